package timetext

import (
	"math"
	"strings"
	"time"

	"github.com/sosodev/duration"
)

// maxDays is a little under the 292 years that a time.Duration holds.
const maxDays = 290 * 365

// ParseDuration reads Go's form, such as 1h30m, or ISO 8601's in any letter
// case, such as PT90M. A year has 365 days, and a month is a twelfth of that.
// An ISO duration of over 290 years becomes the largest time.Duration of its
// sign. The error is ErrUnknown.
func ParseDuration(text string) (time.Duration, error) {
	if length, err := time.ParseDuration(text); err == nil {
		return length, nil
	}
	iso, err := duration.Parse(strings.ToUpper(text))
	if err != nil {
		return 0, ErrUnknown
	}
	// The library's conversion would overflow without an error.
	days := (iso.Years+iso.Months/12)*365 + iso.Weeks*7 + iso.Days + (iso.Hours+iso.Minutes/60+iso.Seconds/3600)/24
	switch {
	case days <= maxDays:
		return iso.ToTimeDuration(), nil
	case iso.Negative:
		return math.MinInt64, nil
	}
	return math.MaxInt64, nil
}
