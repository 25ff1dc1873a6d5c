package modeltest

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var mutate = flag.Bool("mutants", false, "put known faults into the product, and require the histories to find each")

// mutant is a fault that a replicator can have, as one edit of the product's source.
type mutant struct {
	fault          string
	file           string
	correct, wrong string
}

var mutants = []mutant{
	{"a full read deletes expired history", "engine/sweep.go", "if step.KeepsIDs {\n\t\t//", "if step.KeepsIDs {\n\t\ts.table.judge.policy.Retention.MaxAge = 0\n\t\t//"},
	{"a table of the user's is written", "engine/destination.go", "streams[i].Err = stored[k].Refusal", ""},
	{"a failed commit is not the object's failure", "engine/run.go", "worse(stream.Err, job.commit(p.commits))", "worse(stream.Err, nil)"},
	{"a keyed table is replaced once DurableId appears", "engine/engine.go", "return schema.KeyID", "return schema.KeyAsDescribed"},
	{"stage history is taken to expire", "schema/retention.go", `"OpportunityHistory": 0,`, ""},
	{"a follower sweeps at every poll after a refusal", "plan/sweep.go", "if refused == nil ||", "if true ||"},
	{"jobs that expire are a mass delete", "schema/retention.go", `"AsyncApexJob":        7 * day,`, ""},
	{"a dropped column comes back empty", "plan/start.go", "withdrawFields(state, table.AbsentFields, goal)", "withdrawFields(state, nil, goal)"},
	{"an object that never loaded is out of sight", "local/inventory.go", "if inv.find(name) == nil {", "if false {"},
	{"marks commit before the state notes the filter", "engine/output.go", "if o.saveFirst && !o.hasCheckpoint {", "if false {"},
	{"a clock that was ahead skips rows", "plan/start.go", "state = withdrawTimes(state, goal)\n", "if state.Through.After(goal.Now) {\nstate.Through, state.DeletesThrough = goal.Now, goal.Now\n}\n"},
	{"a stale column is not named", "plan/fields.go", "state.StaleColumns[field] = column", "_ = column"},
	{"verify does not wait for the delete log", "engine/pending.go", "if logBehind && !pending", "if false && !pending"},
	{"an object in another letter case is another object", "local/choose.go", "shown[strings.ToLower(item.name)] ||", "slices.ContainsFunc(objects, func(o salesforce.Summary) bool { return o.Name == item.name }) ||"},
	{"a restored table is trusted", "plan/start.go", "state.RereadDue || table.RowsAltered", "state.RereadDue"},
	{"a repair under another filter is not noted", "plan/repair.go", "before.RereadDue || !before.Selection.equal(goal.Selection)", "before.RereadDue"},
}

func TestTheHistoriesFindFaultsThatArePutIn(t *testing.T) {
	if !*mutate {
		t.Skip("it builds the product once for each fault; pass -mutants")
	}
	finding := regexp.MustCompile(`(?s)--- FAIL: \S+/seed_(\d+).*?Error:\s+([^\n]+)`)
	for _, m := range mutants {
		t.Run(m.fault, func(t *testing.T) {
			original, err := filepath.Abs(filepath.Join("..", m.file))
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), m.correct), "the product no longer has the line to edit")
			edited := strings.Replace(string(source), m.correct, m.wrong, 1)
			mutated, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: mutated}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(mutated, []byte(edited), 0o600))
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", "InMemory", ".", "-histories", "3000").CombinedOutput()
			found := finding.FindSubmatch(output)
			require.NotNil(t, found, "no history found it:\n%s", output)
			t.Logf("seed %s: %s", found[1], found[2])

			// The same history passes without the fault, so the fault is what it found.
			seed, err := strconv.ParseUint(string(found[1]), 10, 64)
			require.NoError(t, err)
			newHistory(t, seed, newMemoryFile(), map[string]int{}).play()
		})
	}
}
