// Package terminal prints for a person's screen: text that cannot drive the
// terminal, and tables that fit its width.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// usualWidth stands in for that of a terminal which does not tell its own.
const usualWidth = 80

// Width returns the number of columns of the terminal that w is, or 0 if it is none.
func Width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Printable escapes the control characters in text, so that it cannot move the
// cursor, recolour the terminal or reorder a line.
func Printable(text string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// JSON escapes the control characters that JSON allows in a string, which
// changes no value. Each write has to end with a whole character.
type JSON struct{ To io.Writer }

func (j JSON) Write(text []byte) (int, error) {
	var safe strings.Builder
	for _, r := range string(text) {
		if r >= ' ' && isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	if _, err := io.WriteString(j.To, safe.String()); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Paragraph breaks printable text between its words, into lines that start with indent and are no wider than width.
func Paragraph(text, indent string, width int) string {
	room := width - len(indent)
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && runewidth.StringWidth(lines[last]+" "+word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, wrap(word, room)...)
		}
	}
	return indent + strings.Join(lines, "\n"+indent)
}
