package parquet

import (
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/publish/publishtest"
	"source-salesforce/internal/testservers"
)

var account = publishtest.Plain("account")

// inBothPlaces runs a test on targets that hold three accounts.
func inBothPlaces(t *testing.T, test func(*testing.T, *harness)) {
	t.Parallel()
	for name, newHarness := range map[string]func(*testing.T) *harness{"folder": inFolder, "S3": inS3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t)
			h.file.Upsert(account, publishtest.Numbered(0, 3, "first")...)
			h.file.MustPublish(h.Address())
			test(t, h)
		})
	}
}

func TestAFileCutShortIsNoticedAndMended(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, h *harness) {
		whole := h.get("account.parquet")
		for _, length := range []int{0, 3, len(whole) - 1} {
			h.put("account.parquet", whole[:length])
			require.ErrorIs(t, h.file.Publish(h.Address(), publish.Options{Check: true}).Err, publish.ErrDiffers, length)
			h.file.MustPublish(h.Address())
		}
	})
}

func TestTheMarkShowsAFileIsOursWhenTheLedgerIsLost(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, h *harness) {
		h.remove(ledger)
		other := publishtest.NewFile(t)
		other.Org = "00D000000000002"
		other.Upsert(account)
		require.ErrorContains(t, other.Publish(h.Address(), publish.Options{}).Err, "another org")
		h.file.MustPublish(h.Address())
		require.Equal(t, publish.Unchanged, h.file.MustPublish(h.Address()).Tables["account"].Result)
	})
}

func TestFilesThatTheUserMadeFromOursAreLeftAlone(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, h *harness) {
		h.put("contact.parquet", h.get("account.parquet"))
		h.put("lead.parquet", []byte("not Parquet at all"))
		h.write("account", "SELECT *, 'call back' AS my_notes FROM "+h.source("account"))
		h.file.Upsert(publishtest.Plain("contact"))
		h.file.Upsert(publishtest.Plain("lead"))
		outcome := h.file.Publish(h.Address(), publish.Options{})
		for _, table := range []string{"account", "contact", "lead"} {
			require.Contains(t, outcome.Tables[table].Error, table+".parquet was not made by this program")
		}
	})
}

func TestAFileThatAppearsDuringAPublishIsLeftAlone(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, h *harness) {
		h.file.Upsert(publishtest.Plain("contact"))
		outcome := h.file.Publish(h.Address(), publish.Options{Watch: func(progress publish.Progress) {
			if !progress.Ended {
				h.put("contact.parquet", []byte("mine"))
			}
		}})
		require.ErrorContains(t, outcome.Err, "something else wrote contact.parquet")
		require.Equal(t, "mine", string(h.get("contact.parquet")))
	})
}

func TestAwkwardTableNamesStayInTheFolderAndAreFoundAgain(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, h *harness) {
		h.file.Upsert(publishtest.Plain("../Größe + 100% [a]#"))
		h.file.MustPublish(h.Address())
		require.Contains(t, h.names(), "%2E.%2FGröße + 100%25 [a]#.parquet")
		before := h.get(ledger)
		for table, report := range h.file.MustPublish(h.Address()).Tables {
			require.Equal(t, publish.Unchanged, report.Result, table)
		}
		require.Equal(t, before, h.get(ledger))
	})
}

func TestThePartsOfAKilledUploadAreFreed(t *testing.T) {
	t.Parallel()
	h := inS3(t)
	s3 := h.files.(s3Files)
	for _, name := range []string{"account.parquet", "mine.parquet"} {
		_, err := minio.Core{Client: s3.client}.NewMultipartUpload(t.Context(), s3.Bucket, s3.Prefix+"/"+name, minio.PutObjectOptions{})
		require.NoError(t, err)
	}
	h.file.Upsert(account)
	h.file.MustPublish(h.Address())
	var left []string
	for upload := range s3.client.ListIncompleteUploads(t.Context(), s3.Bucket, s3.Prefix+"/", true) {
		left = append(left, upload.Key)
	}
	require.Equal(t, []string{s3.Prefix + "/mine.parquet"}, left)
}

func TestOtherClientsReadEveryType(t *testing.T) {
	t.Parallel()
	h := inFolder(t)
	table, lines := publishtest.Awkward()
	h.file.Upsert(table, lines...)
	h.file.MustPublish(h.Address())
	t.Run("DuckDB", func(t *testing.T) {
		stored := "ATTACH " + publishtest.Literal(h.file.Path) + " AS file (READ_ONLY); "
		require.Equal(t, "23|0", publishtest.AskDuckDBClient(t, "-c", stored+
			"SELECT (SELECT count(*) FROM "+h.source("awkward")+"), count(*) FROM (FROM file.awkward EXCEPT FROM "+h.source("awkward")+")"))
	})
	t.Run("pyarrow", func(t *testing.T) {
		printed := testservers.Python(t, `
import sys, pyarrow.parquet
rows = pyarrow.parquet.read_table(sys.argv[1]).sort_by("id").to_pylist()
print(*(rows[1][name] for name in ["whole", "ratio", "amount", "huge", "day", "clock"]), rows[2]["moment"], sep="|")
print(repr(rows[4]["name"]), repr(rows[11]["name"]), len(rows[22]["name"]), rows[3]["address"], sep="|")`, h.download("awkward"))
		require.Equal(t, []string{
			"9223372036854775807|0.1|-5.25|123456789012345678901.23|1700-01-01|00:00:00|4000-12-31 23:59:59.999000+00:00",
			`'line\r\nbreak\nand\rmore\n'|'a\x00b'|140000|["é😀",1,true]`,
		}, strings.Split(printed, "\n"))
	})
}

func FuzzAFooterLiesWithinItsFile(f *testing.F) {
	f.Add("PAR1xy\x02\x00\x00\x00PAR1")
	f.Add("PAR1\xff\xff\xff\xffPAR1")
	f.Fuzz(func(t *testing.T, file string) {
		footer, err := findFooter(strings.NewReader(file), int64(len(file)))
		require.NoError(t, err)
		if footer != nil {
			require.LessOrEqual(t, footer.Size(), int64(len(file)-len(magic)))
		}
	})
}
