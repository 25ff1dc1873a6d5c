package metrics

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAddressWithoutAHostIsLoopback(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"9464": "127.0.0.1:9464", ":9464\r\n": "127.0.0.1:9464", "[]:0": "127.0.0.1:0",
		"0.0.0.0:9464": "0.0.0.0:9464", "[::1]:80": "[::1]:80", "HTTP://localhost:9464/metrics": "localhost:9464",
		"localhost": "", ":": "", "65536": "", "-1": "", "::1": "", "https://localhost:9464": "", "/run/socket": "",
	} {
		got, err := listenAddress(typed)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want == "", err != nil, typed)
	}
}

func FuzzNoAddressListensEverywhereByOmission(f *testing.F) {
	f.Add(":9464")
	f.Add("http://[::1]:80/metrics")
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := listenAddress(typed)
		if err != nil {
			return
		}
		host, _, err := net.SplitHostPort(address)
		require.NoError(t, err)
		require.NotEmpty(t, host)
		require.True(t, host == loopback || strings.Contains(strings.ToLower(typed), host))
	})
}
