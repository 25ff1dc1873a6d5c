package salesforce

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
)

func TestUnderARuleNoErrorQuotesAReply(t *testing.T) {
	const value = "ann@example.com"
	for _, reply := range []string{
		value + "\r\n\r\n",
		"HTTP/1.1 200 OK\r\n" + value + "\r\n\r\n",
		"HTTP/1.1 500 Oops\r\n\r\n<p>" + value + "</p>",
		"HTTP/1.1 400 Oops\r\n\r\n" + `[{"errorCode":"UNKNOWN_EXCEPTION","message":"` + value + `"}]`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				_, _ = conn.Write([]byte(reply))
				_ = conn.Close()
			}
		}))
		t.Cleanup(server.Close)
		failure := func(rules ...config.Rule) string {
			cfg := &config.Source{APIVersion: "66.0", StallTimeout: time.Minute, MaxAPIUsagePercent: 70, Privacy: config.Privacy{Rules: rules}}
			client := New(cfg, &fixedSessions{url: server.URL}, logs.Logger{})
			defer client.Close()
			_, _, err := collect(t, client, "Email:email")
			require.Error(t, err)
			return err.Error()
		}
		assert.Contains(t, failure(), value)
		assert.NotContains(t, failure(config.Rule{Setting: config.HashFields}), value)
	}
}
