package config

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"source-salesforce/internal/fault"
)

// folder is a local path with its ~ expanded. A relative one stays relative.
type folder string

var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

func (f *folder) parse(text string) *fault.Error {
	if rest, found := strings.CutPrefix(text, "file:///"); found {
		text = "/" + rest
	}
	switch {
	case urlScheme.MatchString(text):
		// The text is not repeated, as a URL may hold a password.
		return fault.Configf("is a URL, and only a local folder will do").Fix("Give a path, such as files or /data/files.")
	case strings.ContainsRune(text, 0):
		return invalidValue(text).Fix("Give a path, such as files or /data/files.")
	case text == "~" || strings.HasPrefix(text, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return fault.Configf("starts with a ~ that cannot be expanded: %w", err).Fix("Spell the folder out.")
		}
		text = home + text[1:]
	case strings.HasPrefix(text, "~") || strings.HasPrefix(text, "$"):
		return fault.Configf("starts with a %c that no shell has expanded", text[0]).Fix("Spell the folder out.")
	}
	*f = folder(filepath.Clean(text))
	return nil
}

// byteCount is a size, written as a number or like 500MB.
type byteCount int64

// largestByteCount is far above any file, and leaves room for arithmetic.
const largestByteCount = 1 << 62

// decimalComma matches a comma that does not group thousands, as in 1,5 GB.
var decimalComma = regexp.MustCompile(`,(\d{0,2}|\d{4,})(\D|$)`)

func (b *byteCount) parse(text string) *fault.Error {
	count, err := strconv.ParseFloat(text, 64)
	if err != nil {
		var whole uint64
		whole, err = humanize.ParseBytes(text)
		count = float64(whole)
	}
	if err != nil || math.IsNaN(count) || count < 1 || count != math.Trunc(count) || decimalComma.MatchString(text) {
		return invalidValue(text).Fix("Give a number of bytes above 0, or a size such as 500MB or 10GB.")
	}
	*b = byteCount(min(count, largestByteCount))
	return nil
}
