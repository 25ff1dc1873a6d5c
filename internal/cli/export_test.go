package cli

import (
	"context"
	"io"

	"source-salesforce/internal/simorg"
)

// PlayDemo runs the demo on an org that the test can look into.
func PlayDemo(ctx context.Context, org *simorg.Org, db string, out io.Writer) error {
	return (&app{console: &console{out: out, errOut: out}}).playDemo(ctx, org, db)
}

// DemoQueries returns the queries of the demo's reports.
func DemoQueries() (queries []string) {
	for _, report := range demoReports {
		queries = append(queries, report.query)
	}
	return queries
}
