package erase

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"source-salesforce/internal/fault"
)

const (
	// maxInputBytes has room for three million Ids.
	maxInputBytes = 64 << 20
	// maxProblems is how many wrong Ids one error names.
	maxProblems = 10
)

// cell is a text that should be an Id. line is 0 for one from the command line.
type cell struct {
	text string
	line int
}

// row is the cells of a line, of which some may be empty.
type row []cell

func (r row) isBlank() bool {
	return !slices.ContainsFunc(r, func(c cell) bool { return c.text != "" })
}

// idLike matches what is meant for an Id, though it may be cut short or turned into a number.
var idLike = regexp.MustCompile(`^\d\S*$|^\S*\d\S*\d\S*\d\S*$|[0-9A-Za-z]{3}\d{3}[0-9A-Za-z]{9}`)

func (r row) isHeading() bool {
	return !slices.ContainsFunc(r, func(c cell) bool { return hasIDShape(c.text) || idLike.MatchString(c.text) })
}

// ParseIDs reads the values of --ids. It returns each Id once, with 18 characters.
func ParseIDs(values []string) ([]string, error) {
	var cells []cell
	for _, value := range values {
		cells = append(cells, cell{text: value})
	}
	return parseCells(words(cells))
}

// ReadIDs is ParseIDs for a list or a sheet, as a spreadsheet saves it. A sheet
// that has more than Ids needs a heading, by which the column of the object's is found.
func ReadIDs(input io.Reader, object string) ([]string, error) {
	decoded := transform.NewReader(input, textunicode.BOMOverride(textunicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, maxInputBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the Ids: %w", err)
	case len(data) > maxInputBytes:
		return nil, fault.Configf("the list of Ids is over %d MB", maxInputBytes>>20).Fix("Erase it in parts.")
	case slices.Contains(data, 0):
		return nil, fault.Configf("the list of Ids is not text, or is UTF-16 without a byte-order mark").Fix("Save the sheet as CSV.")
	}
	sheet := splitSheet(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	var heading row
	for len(sheet) > 0 && sheet[0].isHeading() {
		heading = sheet[0]
		sheet = sheet[1:]
	}
	column, err := chooseColumn(heading, sheet, object)
	if err != nil {
		return nil, err
	}
	var cells []cell
	for _, r := range sheet {
		switch {
		case column < 0:
			cells = append(cells, words(r)...)
		case column < len(r):
			cells = append(cells, r[column])
		default:
			cells = append(cells, cell{line: r[0].line})
		}
	}
	return parseCells(cells)
}

// splitSheet returns the rows that are not blank, by the delimiter that gives the most Ids.
func splitSheet(text string) (best []row) {
	most := -1
	for _, delimiter := range ",;\t|" {
		sheet := split(text, delimiter)
		found := 0
		for _, r := range sheet {
			for _, c := range r {
				if hasIDShape(c.text) {
					found++
				}
			}
		}
		if found > most {
			best = sheet
			most = found
		}
	}
	return best
}

func split(text string, delimiter rune) (sheet []row) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	for {
		// With those settings and a text in memory, the only error is the end.
		record, err := reader.Read()
		if err != nil {
			return sheet
		}
		line, _ := reader.FieldPos(0)
		r := make(row, len(record))
		for i, text := range record {
			r[i] = cell{text: trim(text), line: line}
		}
		if !r.isBlank() {
			sheet = append(sheet, r)
		}
	}
}

// trim removes what people and spreadsheets put around an Id to keep it text.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("\"'=\x1a", r)
	})
}

// words splits cells that hold several Ids, and drops the empty ones.
func words(cells []cell) (split []cell) {
	for _, c := range cells {
		for word := range strings.FieldsFuncSeq(c.text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }) {
			if word = trim(word); word != "" {
				split = append(split, cell{text: word, line: c.line})
			}
		}
	}
	return split
}

// chooseColumn returns the position of the Ids, or -1 if every cell should be one.
func chooseColumn(heading row, sheet []row, object string) (int, error) {
	if len(heading) < 2 {
		return -1, nil
	}
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if !unicode.IsLetter(r) {
				return -1
			}
			return unicode.ToLower(r)
		}, text)
	}
	for _, name := range []string{letters(strings.TrimSuffix(object, "__c")) + "id", "id", "recordid"} {
		if i := slices.IndexFunc(heading, func(c cell) bool { return letters(c.text) == name }); i >= 0 && hasIDs(sheet, i) {
			return i, nil
		}
	}
	column := -1
	for i := range heading {
		if hasIDs(sheet, i) && column >= 0 {
			return 0, fault.Configf("the columns %q and %q both have Ids", heading[column].text, heading[i].text).Fix("Name the one to erase Id, or save it alone.")
		}
		if hasIDs(sheet, i) {
			column = i
		}
	}
	return column, nil
}

func hasIDs(sheet []row, column int) bool {
	return slices.ContainsFunc(sheet, func(r row) bool { return column < len(r) && hasIDShape(r[column].text) })
}

func parseCells(cells []cell) ([]string, error) {
	var ids []string
	var problems []error
	seen := map[string]bool{}
	for _, c := range cells {
		id, err := parseID(c.text)
		switch {
		case err != nil && c.line > 0:
			problems = append(problems, fmt.Errorf("line %d: %.40q is no Id: %w", c.line, c.text, err))
		case err != nil:
			problems = append(problems, fmt.Errorf("%.40q is no Id: %w", c.text, err))
		case !seen[id]:
			seen[id] = true
			ids = append(ids, id)
		}
	}
	switch {
	case len(problems) > 0:
		return nil, refuse(problems).Fix("Nothing was erased. Give only Ids, or a sheet with a heading and a column named Id.")
	case len(ids) == 0:
		return nil, fault.Configf("--ids has no Id").Fix("Give Ids with commas between them, or - to read them from standard input.")
	}
	return ids, nil
}

func refuse(problems []error) *fault.Error {
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Errorf("and %d more", more))
	}
	return fault.Configf("%w", errors.Join(problems...))
}
