package source

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/simorg"
)

// BenchmarkRead is for profiling; internal/bench has the figures that count.
func BenchmarkRead(b *testing.B) {
	for _, api := range []string{"bulk", "rest"} {
		for _, gzip := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/gzip=%v", api, gzip), func(b *testing.B) {
				org := simorg.New(b, func(s *simorg.Settings) { s.NoGzip = !gzip })
				org.DefineWorkload(simorg.Workload{Rows: 100_000})
				config, catalog := org.ConfigFile(b, map[string]any{"api": api}), filepath.Join(b.TempDir(), "catalog.json")
				require.NoError(b, os.WriteFile(catalog, []byte(`{"streams":[{"stream":{"name":"Account"},"sync_mode":"full_refresh"}]}`), 0o600))
				require.NoError(b, Read(b.Context(), io.Discard, config, catalog, ""))
				for b.Loop() {
					require.NoError(b, Read(b.Context(), io.Discard, config, catalog, ""))
				}
			})
		}
	}
}
