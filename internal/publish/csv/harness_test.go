package csv

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
)

func TestPassesTheSuiteOfAllTargets(t *testing.T) {
	t.Parallel()
	publishtest.Run(t, func(t *testing.T) publishtest.Harness { return newHarness(t) })
}

func TestAKillLeavesTheLastPublish(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	publishtest.Kills(t, Parse, func(t *testing.T) publishtest.Harness { return newHarness(t) }, func(h publishtest.Harness) {
		require.Len(t, publishtest.Tree(t, h.(*harness).dir), 5, "the folder, the table, and our own folder with its lock and ledger")
	})
}

type harness struct {
	t    *testing.T
	dir  string
	file *publishtest.File
}

func newHarness(t *testing.T) *harness {
	return &harness{t: t, dir: filepath.Join(t.TempDir(), "it's [out]"), file: publishtest.NewFile(t)}
}

func (h *harness) path(table string) string { return filepath.Join(h.dir, table+".csv") }

func (h *harness) text(table string) string {
	text, err := os.ReadFile(h.path(table))
	require.NoError(h.t, err)
	return string(text)
}

func (h *harness) write(table, text string) {
	require.NoError(h.t, os.MkdirAll(h.dir, 0o700))
	require.NoError(h.t, os.WriteFile(h.path(table), []byte(text), 0o600))
}

func (h *harness) Address() publish.Address     { return address{h.dir} }
func (h *harness) Unreachable() publish.Address { return address{publishtest.UnusablePath(h.t)} }

// cellPattern is RFC 4180. encoding/csv drops the CR of a CR LF within a cell, and cannot tell null from empty text.
var cellPattern = regexp.MustCompile(`^(?:"((?:[^"]+|"")*)"|([^",\n]*))([,\n])`)

func (h *harness) Read(table string) (found []publishtest.Row) {
	var lines [][]*string
	var line []*string
	for rest := strings.TrimPrefix(h.text(table), "\uFEFF"); rest != ""; {
		match := cellPattern.FindStringSubmatch(rest)
		require.NotNil(h.t, match, "%.80q", rest)
		rest = rest[len(match[0]):]
		var cell *string
		if match[0] != match[3] {
			cell = new(strings.ReplaceAll(match[1], `""`, `"`) + match[2])
		}
		if line = append(line, cell); match[3] == "\n" {
			lines = append(lines, line)
			line = nil
		}
	}
	for _, cells := range lines[1:] {
		require.Len(h.t, cells, len(lines[0]))
		row := publishtest.Row{}
		for i, name := range lines[0] {
			row[*name] = cells[i]
		}
		found = append(found, row)
	}
	return found
}

func (h *harness) Revision(table string) string {
	return publishtest.Tree(h.t, h.path(table))[""] + h.text(table)
}

func (h *harness) Tamper(table, id string) {
	h.write(table, regexp.MustCompile(`(`+id+`",false,).*`).ReplaceAllString(h.text(table), "${1}tampered"))
}

func (h *harness) Empty(table string)       { h.write(table, strings.SplitAfter(h.text(table), "\n")[0]) }
func (h *harness) Remove(table string)      { require.NoError(h.t, os.Remove(h.path(table))) }
func (h *harness) MakeForeign(table string) { h.write(table, "note\nmine\n") }
func (h *harness) Backup() (restore func()) { return publishtest.BackupFolder(h.t, h.dir) }
