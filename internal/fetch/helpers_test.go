package fetch

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/logs"
	"source-salesforce/internal/plan"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
	"source-salesforce/internal/simorg"
)

// rig is a Fetcher on a simulated org, with the rows that it has delivered.
type rig struct {
	*simorg.Org
	t       *testing.T
	fetcher *Fetcher
	got     []simorg.Row
}

// newRig starts an org with an empty Account, and logs in with the api setting.
func newRig(t *testing.T, api string, changes ...func(*simorg.Settings)) *rig {
	t.Helper()
	t.Parallel()
	org := simorg.New(t, changes...)
	org.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{{Name: "Name"}}})
	// A session alone needs no login, and so touches no stored token.
	path := filepath.Join(t.TempDir(), "config.json")
	text := fmt.Appendf(nil, `{"domain_url":%[1]q,"instance_url":%[1]q,"access_token":%q,"api":%q,"retry_delay":"1ms"}`, org.URL(), org.NewAccessToken(), api)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	cfg, err := config.Load(path, config.ForAirbyte, logs.Logger{})
	require.NoError(t, err)
	client := salesforce.New(cfg, auth.ForLocal(cfg, logs.Logger{}), logs.Logger{})
	t.Cleanup(client.Close)
	_, err = client.Begin(t.Context())
	require.NoError(t, err)
	return &rig{Org: org, t: t, fetcher: New(client, cfg, logs.Logger{})}
}

// add inserts accounts, and returns their Ids in order.
func (r *rig) add(count int) []string {
	ids := r.InsertMany("Account", count, func(i int) simorg.Values { return simorg.Values{"Name": fmt.Sprint("row ", i)} })
	slices.Sort(ids)
	return ids
}

// task reads every row and column of an object into r.got. It empties the org's log.
func (r *rig) task(name string) Task {
	r.t.Helper()
	described := r.fetcher.client.Describes(r.t.Context(), []string{name}, nil)[0]
	require.NoError(r.t, described.Err)
	object, err := schema.Build(described.Describe, r.fetcher.config, logs.Logger{})
	require.NoError(r.t, err)
	r.ResetLog()
	return Task{
		Object:  object,
		Columns: object.Columns,
		Read:    &plan.Read{Ranges: []plan.Range{{}}},
		Rows: func(batch *rows.Batch) error {
			for i := range batch.Len() {
				row := simorg.Row{}
				for c, cell := range batch.Row(i) {
					row[object.Columns[c].Field.Name] = string(batch.Text(cell))
				}
				r.got = append(r.got, row)
			}
			return nil
		},
	}
}

func (r *rig) run(task Task) error { return r.fetcher.Run(r.t.Context(), task) }

// requireRead runs the task, and requires each row of its object, once and with the org's values.
func (r *rig) requireRead(task Task) {
	r.t.Helper()
	require.NoError(r.t, r.run(task))
	require.Empty(r.t, task.Read.Ranges)
	require.ElementsMatch(r.t, r.Live(task.Object.Name), r.got)
}

// ids returns the delivered Ids in order, repeats included.
func (r *rig) ids() []string {
	var ids []string
	for _, row := range r.got {
		ids = append(ids, row["Id"])
	}
	slices.Sort(ids)
	return ids
}

// stored returns a Read as a later run would get it back from the state.
func (r *rig) stored(read *plan.Read) *plan.Read {
	text, err := json.Marshal(read)
	require.NoError(r.t, err)
	var copied plan.Read
	require.NoError(r.t, json.Unmarshal(text, &copied))
	return &copied
}

func pagesOf(rows int) func(*simorg.Settings) {
	return func(s *simorg.Settings) {
		s.PageSizes = []int{rows}
		s.BulkPageRows = rows
	}
}
