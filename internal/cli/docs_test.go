package cli_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/cli"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/simorg"
)

// This file runs every SQL query of the README and the docs on the demo's file.
// The answers that they have to give are in docs_answers_test.go.

const queryStart = `(?:SELECT|FROM|WITH|PIVOT|UNPIVOT|SUMMARIZE|DESCRIBE)\s`

var (
	// markup matches a fenced block, a heading, or code within a line.
	markup      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$|^#+ ([^\n]*)|`([^`\n]+)`")
	sqlComment  = regexp.MustCompile(`(?m)(^|\s)--.*$`)
	bareQuery   = regexp.MustCompile(`^\(?` + queryStart)
	quotedQuery = regexp.MustCompile(`"(` + queryStart + `[^"]*)"|'(` + queryStart + `[^']*)'`)
	finalOrder  = regexp.MustCompile(`ORDER BY [^)]*$`)
)

// queriesOf finds a page's queries, by the heading that they are under.
func queriesOf(page string) map[string][]string {
	queries := map[string][]string{}
	heading := ""
	for _, match := range markup.FindAllStringSubmatch(page, -1) {
		language, block, title, inline := match[1], match[2], match[3], match[4]
		switch {
		case title != "":
			heading = title
		case strings.EqualFold(language, "sql"):
			for statement := range strings.SplitSeq(sqlComment.ReplaceAllString(block, ""), ";") {
				if statement = strings.TrimSpace(statement); bareQuery.MatchString(strings.ToUpper(statement)) {
					queries[heading] = append(queries[heading], statement)
				}
			}
		case bareQuery.MatchString(inline):
			queries[heading] = append(queries[heading], inline)
		default:
			for _, quoted := range quotedQuery.FindAllStringSubmatch(block+inline, -1) {
				queries[heading] = append(queries[heading], quoted[1]+quoted[2])
			}
		}
	}
	return queries
}

// documentedQueries returns the queries of each section, by a name such as "cookbook.md: Picklist labels".
func documentedQueries(t *testing.T) map[string][]string {
	t.Helper()
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	sections := map[string][]string{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for heading, queries := range queriesOf(string(text)) {
			sections[filepath.Base(page)+": "+heading] = queries
		}
	}
	return sections
}

func TestQueriesAreFoundWhereverAPagePutsThem(t *testing.T) {
	t.Parallel()
	page := "# A\n```sql\nselect 1; -- one; more\nGRANT SELECT ON a TO b;\nFROM\nt\n```\n" +
		"## B\n`SELECT 2`, `duckdb -c \"FROM 'u'\"` and `SELECT`\n```sh\n# no heading\npsql -c 'SELECT 3'\n```\n"
	assert.Equal(t, map[string][]string{"A": {"select 1", "FROM\nt"}, "B": {"SELECT 2", "FROM 'u'", "SELECT 3"}}, queriesOf(page))
}

func TestEveryDocumentedQueryHasAnAnswer(t *testing.T) {
	t.Parallel()
	sections := documentedQueries(t)
	for section, queries := range sections {
		assert.Len(t, answers[section], len(queries), "docs_answers_test.go needs an answer under %q for each of %q", section, queries)
	}
	for section := range answers {
		assert.Contains(t, sections, section, "the section has no query any more")
	}
}

// sqlClient runs a query on a DuckDB file, and returns CSV.
type sqlClient func(t *testing.T, db, query string) string

func ownClient(t *testing.T, db, query string) string {
	return run(t, "sql", "--db", db, "--csv", query)
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	require.Zero(t, cli.Run(t.Context(), args, nil, &stdout, &stderr), &stderr)
	return stdout.String()
}

func duckDBClient(t *testing.T, db, query string) string {
	var stderr bytes.Buffer
	command := exec.Command(publishtest.DuckDBClient(t), "-init", os.DevNull, "-batch", "-bail", "-csv", "-nullvalue", "", "-readonly", db,
		"SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; "+query)
	command.Stderr = &stderr
	printed, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(printed)
}

func TestTheDemoAndEveryDocumentedQueryGiveTheOrgsAnswers(t *testing.T) {
	t.Parallel()
	org := simorg.New(t)
	known := observe(org)
	dir := t.TempDir()
	db := filepath.Join(dir, "demo.duckdb")
	var printed bytes.Buffer
	require.NoError(t, cli.PlayDemo(t.Context(), org, db, &printed), &printed)
	assert.NotContains(t, printed.String(), "Warning")
	run(t, "publish", "--db", db, "--to", "parquet:"+filepath.Join(dir, "lake"), "--objects", "Account")
	// Two queries are written for a published copy.
	relocate := strings.NewReplacer("'lake/", "'"+dir+"/lake/", "salesforce_live.", "live.")

	sections := documentedQueries(t)
	all := maps.Clone(answers)
	sections["demo"] = cli.DemoQueries()
	all["demo"] = demoAnswers
	require.Len(t, demoAnswers, len(sections["demo"]))
	for name, client := range map[string]sqlClient{"sql": ownClient, "duckdb": duckDBClient} {
		for section, queries := range sections {
			for i, query := range queries[:min(len(queries), len(all[section]))] {
				if all[section][i] == nil {
					continue
				}
				t.Run(name+"/"+section, func(t *testing.T) {
					t.Parallel()
					checkAnswer(t, known, all[section][i], query, func() string { return client(t, db, relocate.Replace(query)) })
				})
			}
		}
	}
}

// checkAnswer takes the answer as of either end of the run, since a query may read the clock.
func checkAnswer(t *testing.T, known truth, answer answer, query string, ask func() string) {
	t.Helper()
	began := time.Now().UTC()
	records, err := csv.NewReader(strings.NewReader(ask())).ReadAll()
	ended := time.Now().UTC()
	require.NoError(t, err)
	require.Greater(t, len(records), 1, "a query without rows shows nothing: %s", query)
	lines := func(rows [][]string) (lines []string) {
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = canonical(cell)
			}
			lines = append(lines, strings.Join(cells, " | "))
		}
		if !finalOrder.MatchString(query) {
			slices.Sort(lines)
		}
		return lines
	}
	got := lines(records[1:])
	if !slices.Equal(got, lines(answer(known.asOf(began)))) {
		assert.Equal(t, lines(answer(known.asOf(ended))), got, query)
	}
}

// canonical gives a number or a time one spelling.
func canonical(cell string) string {
	if number, err := strconv.ParseFloat(cell, 64); err == nil {
		return fmt.Sprint(number)
	}
	for _, layout := range []string{time.RFC3339, time.DateTime + "-07"} {
		if at, err := time.Parse(layout, cell); err == nil {
			return at.UTC().Format(time.RFC3339Nano)
		}
	}
	return cell
}
