package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"source-salesforce/internal/local"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/terminal"
)

// console prints for people: results on standard output, all else on standard error.
type console struct {
	out, errOut io.Writer
	// json is the --json flag.
	json bool
	// reported is set once a JSON result is printed. The result includes any
	// failure, so fail must not print a second one.
	reported bool
	// stamped puts the time before each log line, for a run that lasts.
	stamped bool
	loudness

	mu sync.Mutex
	// aboveBars is set while progress bars are drawn, and prints above them.
	aboveBars io.Writer
	// failures holds the objects that have failed, the first one for each text.
	failures []objectFailure
}

type objectFailure struct{ object, text string }

func (c *console) jsonFlag(command *cobra.Command) {
	command.Flags().BoolVar(&c.json, "json", false, "print the result as JSON")
}

// printable makes text from the org safe for a terminal.
func printable(text string) string { return terminal.Printable(text) }

// log returns the logger that prints to standard error.
func (c *console) log() logs.Logger { return logs.From(c.level(), c.printLog) }

func (c *console) printLog(level slog.Level, text string) {
	// "Error:" is kept for the failure that ends the command.
	if level >= slog.LevelWarn {
		text = "Warning: " + text
	}
	c.printMessage(text)
}

func (c *console) printMessage(text string) {
	if c.stamped {
		text = time.Now().Format(time.DateTime) + " " + text
	}
	var lines strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		lines.WriteString(printable(line) + "\n")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	to := c.errOut
	if c.aboveBars != nil {
		to = c.aboveBars
	}
	_, _ = io.WriteString(to, lines.String()) // there is nowhere left to report a failure
}

// noteFailure keeps an object's error for fail. It returns false for a text that
// it has already, as a failure of the whole org reaches every object.
func (c *console) noteFailure(object string, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	failure := objectFailure{object, err.Error()}
	if slices.ContainsFunc(c.failures, func(noted objectFailure) bool { return noted.text == failure.text }) {
		return false
	}
	c.failures = append(c.failures, failure)
	return true
}

// fail prints each failure once: err gives the reason of only one object, so those of the others go before it.
func (c *console) fail(err error) {
	if c.json && !c.reported {
		_ = c.printJSON(local.FailureOf(err)) // If this fails, the next line still reports the error.
	}
	for _, failure := range c.failures {
		if !strings.Contains(err.Error(), failure.text) {
			c.printMessage(failure.object + ": failed: " + failure.text)
		}
	}
	c.printMessage("Error: " + err.Error())
}

func (c *console) printJSON(result any) error {
	c.reported = true
	encoder := json.NewEncoder(c.jsonOut())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// jsonOut is standard output for JSON.
func (c *console) jsonOut() io.Writer {
	if isTerminal(c.out) {
		return terminal.JSON{To: c.out}
	}
	return c.out
}

// printf prints a line of a result. A failure to write shows when its table is flushed.
func (c *console) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.out, format+"\n", args...)
}

// table prints aligned columns.
type table struct{ *tabwriter.Writer }

func (c *console) table(headings ...string) table {
	t := table{tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = printable(cells[i])
	}
	_, _ = io.WriteString(t, strings.TrimRight(strings.Join(cells, "\t"), "\t")+"\n") // Flush reports it
}

func count(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

func seconds(s float64) string { return fmt.Sprintf("%.1fs", s) }

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}
