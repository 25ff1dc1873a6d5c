package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/publish"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/testservers"
)

// tables returns the tables of the one target of a --json report, by name.
func (p *process) tables() map[string]publish.TableReport {
	p.t.Helper()
	report := decode[publish.Report](p.t, p.stdout.String())
	require.Len(p.t, report.Targets, 1)
	tables := map[string]publish.TableReport{}
	for _, table := range report.Targets[0].Tables {
		tables[table.Table] = table
	}
	return tables
}

// metaTables counts those of the schema meta, which go with the objects' tables.
const metaTables = 7

func tablesWritten(objects int) string { return fmt.Sprint(objects+metaTables, " written") }

type targetStatus struct {
	publish.Status
	AgeSeconds *float64 `json:"age_seconds"`
}

func (w *world) targetStatuses() []targetStatus {
	w.t.Helper()
	return decode[struct{ Targets []targetStatus }](w.t, w.run("status", "--db", w.db, "--json").exits(0).stdout.String()).Targets
}

func TestATargetFollowsTheFileAndACheckProvesIt(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachTarget(t, func(w *world, to target) {
		ids := w.fill("Account", 4)
		w.fill("Contact", 2)
		w.sync()
		w.ResetLog()
		w.publish(to).exits(0).says(tablesWritten(2))
		require.Zero(w.t, w.Count())
		w.requirePublished(to, "Account", "Contact")

		w.Update("Account", ids[0], simorg.Values{"Name": `Größe, "XL" 😀`})
		w.Delete("Account", ids[1])
		w.add("Account", 1)
		w.sync()
		require.Equal(w.t, publish.Unchanged, w.publish(to, "--json").exits(0).tables()["contact"].Result)
		w.requirePublished(to, "Account", "Contact")

		to.rename("row 2", "row 9")
		tampered := to.names("account")
		require.NotEqual(w.t, w.liveNames("Account"), tampered)
		checked := w.publish(to, "--check", "--json").exits(exitDiffers).tables()
		require.Equal(w.t, []string{ids[2]}, checked["account"].Keys)
		require.Equal(w.t, publish.Equal, checked["contact"].Result)
		require.Equal(w.t, tampered, to.names("account"))
		w.run("status", "--db", w.db).exits(0).says("differs in account")

		w.publish(to).exits(0)
		w.requirePublished(to, "Account")
		w.publish(to, "--check").exits(0).says(fmt.Sprint(2+metaTables, " equal"))
	})
}

func TestAKilledPublishLeavesWholeTablesAndTheNextCarriesOn(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	eachTarget(t, func(w *world, to target) {
		dice := rand.New(rand.NewPCG(*crashSeed, 0))
		ids := w.fill("Account", 500)
		w.sync()
		began := time.Now()
		w.publish(to).exits(0)
		span := time.Since(began)
		held := w.liveNames("Account")
		for round, kills := 0, 0; kills < max(*crashKills/2, 1); round++ {
			for _, id := range ids[round%2*400:] {
				w.Update("Account", id, simorg.Values{"Name": fmt.Sprint("round ", round)})
			}
			if round == 1 {
				w.AddField("Account", simorg.Field{Name: "New__c"})
			}
			w.sync()
			p := w.publish(to)
			delay := time.Duration(dice.Float64() * float64(span))
			time.Sleep(delay)
			p.kill()
			if p.wait() == -1 {
				kills++
			} else {
				p.exits(0)
				span = delay
			}
			if now := to.names("account"); !slices.Equal(now, held) {
				held = w.liveNames("Account")
				require.Equal(w.t, held, now, "seed %d, round %d", *crashSeed, round)
			}
		}
		w.publish(to).exits(0)
		w.requirePublished(to, "Account")
		w.publish(to, "--check").exits(0)
	})
}

func TestPostgreSQLGetsTypedValuesAndDeletedRows(t *testing.T) {
	w := newWorld(t)
	db := testservers.Postgres(t)
	ids := w.fill("Account", 2,
		simorg.Field{Name: "Amount__c", Type: simorg.Currency, Precision: 18, Scale: 2},
		simorg.Field{Name: "Seen__c", Type: simorg.DateTime},
		simorg.Field{Name: "Notes__c", Type: simorg.TextArea, Length: 1000})
	w.Update("Account", ids[0], simorg.Values{"Amount__c": "1234567890123456.78", "Seen__c": "4000-12-31T23:59:59.000Z", "Notes__c": "a\r\n\\.\r\nb"})
	w.Delete("Account", ids[1])
	w.fill("Contact", 1)
	w.sync()
	w.publish(target{text: db.URL + "?schema=crm"}, "--objects", "acc*").exits(0)
	require.Equal(t, "1234567890123456.78|numeric|4000-12-31 23:59:59+00|t",
		db.Psql(t, `SELECT amount__c, pg_typeof(amount__c), seen__c, notes__c = E'a\r\n\\.\r\nb' FROM crm_live.account`))
	require.Equal(t, ids[1], db.Psql(t, `SELECT id FROM crm.account WHERE isdeleted AND _deleted_at IS NOT NULL`))
	require.Equal(t, "account", db.Psql(t, `SELECT tablename FROM pg_tables WHERE schemaname = 'crm'`))
	w.run("status", "--db", w.db).exits(0).says("only acc*")
}

func TestParquetReachesS3WithTheUsualVariables(t *testing.T) {
	w := newWorld(t)
	folder := testservers.S3(t)
	w.fill("Account", 2)
	w.sync()
	w.publish(target{text: "parquet:" + folder.URL()}).exits(0)
	require.Equal(t, w.liveNames("Account"), lines(testservers.Python(t, `
import sys, pyarrow.fs, pyarrow.parquet
s3 = pyarrow.fs.S3FileSystem(endpoint_override=sys.argv[1], region="us-east-1")
for row in pyarrow.parquet.ParquetFile(s3.open_input_file(sys.argv[2])).read().sort_by("id").to_pylist():
    print(row["id"], row["name"], sep="|")
`, folder.Endpoint, folder.Bucket+"/"+folder.Prefix+"/account.parquet")))
}

func TestATargetThatIsDownFailsThePublishAndStopsNoOther(t *testing.T) {
	w := newWorld(t)
	up := postgresTarget(w)
	down := target{text: "postgres://me@" + closedPort(t) + "/crm"}
	w.fill("Account", 2)
	w.sync()
	require.Empty(t, w.targetStatuses())
	w.publish(down, "--to", up.text).exits(exitTransient).says("cannot be reached", tablesWritten(1))
	w.requirePublished(up, "Account")
	w.publish(down, "--check").exits(exitTransient)

	// The targets come in the order of their names, and so of their users.
	statuses := w.targetStatuses()
	require.Len(t, statuses, 2)
	require.NotNil(t, statuses[0].AgeSeconds)
	require.Empty(t, statuses[0].Error)
	require.Nil(t, statuses[1].AgeSeconds)
	require.Equal(t, 1, strings.Count(statuses[1].Error, "connection refused"), statuses[1].Error)
	printed := w.run("status", "--db", w.db).exits(0).stdout.String()
	require.Regexp(t, `(?m)^postgres://admin@\S+ +[\dms]+ .* ok$`, printed)
	require.Regexp(t, `(?m)^postgres://me@\S+ +never finished .* failed: PostgreSQL cannot be reached`, printed)
}
