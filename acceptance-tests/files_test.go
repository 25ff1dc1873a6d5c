package acceptance

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSQLLeavesNothingBehindWhenItsOutputIsCutShort(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 1)
	w.sync()
	const large = "SELECT range, repeat('x', 100) FROM range(100000)"
	for _, args := range [][]string{{large}, {large, "--json"}, {"FROM range(1000000000000000)", "--csv"}, {"COPY (" + large + ") TO '/dev/stdout'"}} {
		for _, interrupted := range []bool{false, true} {
			temporary := t.TempDir()
			head, pipe, err := os.Pipe()
			require.NoError(t, err)
			p := prepare(t, w.dir, append([]string{"sql", "--db", w.db}, args...)...)
			p.cmd.Stdout = pipe
			p.cmd.Env = append(p.cmd.Env, "TMPDIR="+temporary)
			p.start()
			require.NoError(t, pipe.Close())
			_, err = bufio.NewReader(head).ReadString('\n')
			require.NoError(t, err)
			if interrupted {
				p.signal(os.Interrupt)
			}
			require.NoError(t, head.Close())
			require.NotZero(t, p.wait(), "the output was cut short")
			if !interrupted {
				require.Empty(t, p.stderr.String(), "a closed pipe is no error to report")
			}
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			require.Empty(t, left, "%v, interrupted %t: %s", args, interrupted, p.cmd.ProcessState)
		}
	}
}

func TestSyncCreatesTheTargetOfALink(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	target := filepath.Join("volume", "real.duckdb")
	require.NoError(t, os.Symlink(target, w.db))
	w.sync()
	kept, err := os.Readlink(w.db)
	require.NoError(t, err)
	require.Equal(t, target, kept)
	w.db = filepath.Join(w.dir, target)
	w.requireMirrored("Account")
}

func TestSQLRefusesToWriteOverTheFile(t *testing.T) {
	w := newWorld(t)
	w.fill("Account", 2)
	w.sync()
	require.NoError(t, os.Symlink(w.db, filepath.Join(w.dir, "soft.csv")))
	require.NoError(t, os.Link(w.db, filepath.Join(w.dir, "hard.csv")))
	for _, target := range []string{w.db, "crm.duckdb", "crm.duckdb.wal", "soft.csv", "hard.csv"} {
		w.run("sql", "--db", w.db, "COPY (SELECT 1) TO '"+target+"'").exits(exitConfig).says("would write to " + target)
	}
	require.NoFileExists(t, w.db+".wal")
	w.requireMirrored("Account")

	w.run("sql", "--db", w.db, "COPY live.account TO 'accounts.csv'").exits(0)
	require.FileExists(t, filepath.Join(w.dir, "accounts.csv"))
}
