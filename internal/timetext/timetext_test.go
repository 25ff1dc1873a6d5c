package timetext

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// releasedLayouts are the 1,024 layouts that release 0.1.0 tried on a date.
// They are written out again here, so that no edit to the parser can drop one.
func releasedLayouts() []string {
	var layouts []string
	for _, day := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "1/2/2006", "2/1/2006", "1-2-2006", "2-1-2006",
		"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	} {
		for _, clock := range []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405", " 3:04 PM", " 3:04:05 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				layouts = append(layouts, day+clock+zone)
			}
		}
	}
	return layouts
}

// requireAsReleased compares Parse with a trial of every whole layout, and
// returns the error that both gave.
func requireAsReleased(t require.TestingT, layouts []string, text string) error {
	var want time.Time
	wantErr := ErrUnknown
	upper := strings.ToUpper(text)
	for _, layout := range layouts {
		reading, err := time.Parse(layout, upper)
		if err != nil {
			continue
		}
		if wantErr == nil && !reading.Equal(want) {
			want, wantErr = time.Time{}, ErrAmbiguous
			break
		}
		want, wantErr = reading.UTC(), nil
	}
	got, err := Parse(text)
	require.Equal(t, wantErr, err, "%q", text)
	require.Equal(t, want, got, "%q", text)
	return err
}

func TestEveryReleasedLayoutKeepsItsMeaning(t *testing.T) {
	layouts := releasedLayouts()
	require.Len(t, layouts, 1024)
	plain := time.Date(2024, 8, 21, 15, 4, 59, 0, time.FixedZone("", -(3*60+30)*60))
	swappable := time.Date(1999, 5, 6, 0, 30, 0, 0, time.UTC)
	ambiguous := 0
	for _, layout := range layouts {
		require.NoError(t, requireAsReleased(t, layouts, plain.Format(layout)))
		if requireAsReleased(t, layouts, swappable.Format(layout)) != nil {
			ambiguous++
		}
	}
	assert.Equal(t, 4*8*8, ambiguous, "the four day layouts that come in both orders")
}

func TestMistypedDatesAreJudgedAsReleased(t *testing.T) {
	layouts := releasedLayouts()
	typos := []string{"", " ", "  ", "0", "1", "9", "-", "+", ":", ".", ",", ".250", "/", "T", "t", "Z", "am", "\n"}
	rapid.Check(t, func(t *rapid.T) {
		moment := time.Unix(rapid.Int64Range(-1e10, 1e11).Draw(t, "seconds"), 0)
		zone := time.FixedZone("", 900*rapid.IntRange(-56, 56).Draw(t, "quarter hours"))
		text := moment.In(zone).Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		for range 2 {
			from := rapid.IntRange(0, len(text)).Draw(t, "at")
			to := min(from+rapid.IntRange(0, 1).Draw(t, "erased"), len(text))
			text = text[:from] + rapid.SampledFrom(typos).Draw(t, "typo") + text[to:]
			_ = requireAsReleased(t, layouts, text)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"2024-05-21", "20240521T101112,5-07", "2024-5-1-07", "1/2/2024", "1-1-2024 -0700", "21.05.2024  0:05 am gmt",
		"May 21,  2024 12:00:00.25 PM +02:00", "21-oct-2024T10:11z", "2024-02-30", "0001-01-01", "",
	} {
		f.Add(text)
	}
	layouts := releasedLayouts()
	f.Fuzz(func(t *testing.T, text string) { _ = requireAsReleased(t, layouts, text) })
}

func TestParseISOTakesOnlyWhatProgramsWrite(t *testing.T) {
	for text, want := range map[string]string{
		"2024-05-01T12:00:00Z":         "2024-05-01T12:00:00Z",
		"2024-05-01T12:00:00.250+0000": "2024-05-01T12:00:00.25Z",
		"2024-05-01 14:00:00+02:00":    "2024-05-01T12:00:00Z",
		" 2024-05-01 12:00:00 ":        "2024-05-01T12:00:00Z",
		"2024-05-01":                   "2024-05-01T00:00:00Z",
	} {
		got, err := ParseISO(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Format(time.RFC3339Nano))
	}
	for _, text := range []string{"", "20240501", "5/21/2024", "2024-05-01T12:00", "1714564800"} {
		_, err := ParseISO(text)
		assert.ErrorIs(t, err, ErrUnknown, text)
	}
}

func TestDurationsInBothForms(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "PT0S": 0, "1h30m": 90 * time.Minute, "pt90m": 90 * time.Minute, "PT1.5H": 90 * time.Minute,
		"P1W2D": 9 * day, "P1Y": 365 * day, "P12M": 365 * day, "-PT1M": -time.Minute, "-1m": -time.Minute,
		"P600Y": math.MaxInt64, "PT99999999999999999999S": math.MaxInt64, "-P600Y": math.MinInt64,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	// 10M could be minutes or months.
	for _, text := range []string{"", "600", "10M", "2d", "P1H", "PT5", "weekly"} {
		_, err := ParseDuration(text)
		assert.ErrorIs(t, err, ErrUnknown, text)
	}
}

func FuzzDurationKeepsItsSign(f *testing.F) {
	for _, text := range []string{"P289Y11M30DT23H", "P293Y", "-P1D", "2562047h"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if length, err := ParseDuration(text); err == nil && length != 0 {
			assert.Equal(t, strings.HasPrefix(text, "-"), length < 0)
		}
	})
}
