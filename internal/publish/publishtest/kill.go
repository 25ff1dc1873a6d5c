package publishtest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/publish"
)

// victimVariable gives the process that is to be killed its target and its files, a line each.
const victimVariable = "PUBLISHTEST_VICTIM"

// Kills is a whole top-level test, which it runs again in a process of its own. That
// process publishes two files by turns, and is killed at a random moment. The
// target has to hold either file's table then. afterwards is called once the next publish has ended.
func Kills(t *testing.T, parse func(string) (publish.Address, error), newHarness func(*testing.T) Harness, afterwards func(Harness)) {
	if job := os.Getenv(victimVariable); job != "" {
		publishUntilKilled(t, parse, strings.Split(job, "\n"))
	}
	tr := &trial{T: t, Harness: newHarness(t)}
	job := []string{tr.Address().String()}
	var either []expectation
	for i := range 2 {
		tr.file = NewFile(t)
		tr.file.Upsert(account, Numbered(0, 2000+i, ID(i))...)
		tr.publish()
		either = append(either, tr.wanted("account"))
		job = append(job, tr.file.Path)
	}
	for range 3 {
		killMidway(t, job)
		tr.requireHolds("account", either...)
		tr.publish()
		afterwards(tr.Harness)
	}
}

// publishUntilKilled prints how long each publish took.
func publishUntilKilled(t *testing.T, parse func(string) (publish.Address, error), job []string) {
	address, err := parse(job[0])
	require.NoError(t, err)
	for turn := 0; ; turn++ {
		began := time.Now()
		_, err := publish.Run(t.Context(), job[1+turn%2], []publish.Address{address}, publish.Options{})
		require.NoError(t, err)
		fmt.Fprintln(os.Stdout, time.Since(began))
	}
}

func killMidway(t *testing.T, job []string) {
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"="+strings.Join(job, "\n"))
	printed, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, _ := bufio.NewReader(printed).ReadString('\n') // the line's parser reports an early end
	took, err := time.ParseDuration(strings.TrimSpace(line))
	time.Sleep(rand.N(took + 1))
	_ = victim.Process.Kill() // Wait tells how it ended
	require.ErrorContains(t, victim.Wait(), "killed")
	require.NoError(t, err, line)
}
