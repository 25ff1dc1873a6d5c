package logs

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMessagesReachAnySlogHandlerWithTheirLevel(t *testing.T) {
	var printed bytes.Buffer
	log := New(slog.NewTextHandler(&printed, &slog.HandlerOptions{Level: slog.LevelWarn}))
	log.Infof("read %d rows", 5)
	log.Warnf("%s is stale", "Account")
	require.NotContains(t, printed.String(), "read 5 rows")
	require.Contains(t, printed.String(), `level=WARN msg="Account is stale"`)
}

func TestOnceDropsRepeatedMessages(t *testing.T) {
	var printed []string
	log := To(func(_ slog.Level, message string) { printed = append(printed, message) }).Once()
	log.Warnf("first")
	log.Infof("second")
	log.Warnf("first")
	require.Equal(t, []string{"first", "second"}, printed)
}

func TestTheZeroLoggerDiscards(t *testing.T) {
	require.NotPanics(t, func() { Logger{}.Once().Warnf("nobody listens") })
}
