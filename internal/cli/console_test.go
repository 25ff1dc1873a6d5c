package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextCannotActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"café 日本 'a' \\":  "café 日本 'a' \\",
		"\x1b[31mred\x07": `\x1b[31mred\a`,
		"a\r\nb\tc":       `a\r\nb\tc`,
		"\u202eabc\u2028": `\u202eabc\u2028`,
		"\u009b2J":        `\u009b2J`,
	} {
		assert.Equal(t, want, printable(text))
	}
}

func TestLogsKeepTheirLinesAndGoToStandardError(t *testing.T) {
	var out, errOut strings.Builder
	c := &console{out: &out, errOut: &errOut}
	c.log().Infof("one\ntwo\r")
	c.log().Warnf("%d%%", 70)
	assert.Equal(t, "one\ntwo\\r\nWarning: 70%\n", errOut.String())

	errOut.Reset()
	c.stamped = true
	c.log().Warnf("later")
	assert.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d Warning: later\n$`, errOut.String())
	assert.Empty(t, out.String())
}

func TestACellCannotBreakItsTable(t *testing.T) {
	var out strings.Builder
	table := (&console{out: &out}).table("NAME", "ROWS", "NOTE")
	table.row("a\tb\nc", "1", "x")
	table.row("d", "22", "")
	require.NoError(t, table.Flush())
	assert.Equal(t, "NAME     ROWS  NOTE\na\\tb\\nc  1     x\nd        22\n", out.String())
}

func TestNumbersAndTimesLookTheSameEverywhere(t *testing.T) {
	assert.Equal(t, "999", count(999))
	assert.Equal(t, "1,234,567", count(1_234_567))
	assert.Equal(t, "61.3s", seconds(61.26))
	assert.Equal(t, "-", moment(time.Time{}))
	assert.Equal(t, "2024-05-01T12:00:00Z", moment(time.Date(2024, time.May, 1, 14, 0, 0, 5, time.FixedZone("", 2*3600))))
}

func TestMaxAgeTakesBothFormsInAnyCase(t *testing.T) {
	for _, text := range []string{"90m", "1H30M", "PT1H30M", "pt1.5h"} {
		var flag age
		require.NoError(t, flag.Set(text))
		assert.Equal(t, "1h30m0s", flag.String(), text)
	}
}
