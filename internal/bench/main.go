// Command bench measures the binary against the simulated org, which runs in
// this process with its pages rendered ahead, and prints ratios within the run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// bench is one run of the command.
type bench struct {
	rows, runs  int
	binary, dir string
	// kinds names the kinds of target to publish to, and is empty for all.
	kinds   string
	against string
	missed  int
}

type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{
	{"speed", (*bench).speed},
	{"hashing", (*bench).hashing},
	{"formulas", (*bench).formulas},
	{"text", (*bench).largeText},
	{"rows", (*bench).longRows},
	{"repeats", (*bench).repeatedKeys},
	{"lines", (*bench).longLines},
	{"objects", (*bench).manyObjects},
	{"calls", (*bench).calls},
	{"network", (*bench).network},
	{"streaming", (*bench).streaming},
	{"files", (*bench).files},
	{"publish", (*bench).publish},
	{"publish-scale", (*bench).publishScale},
	{"compare", (*bench).compare},
	{"scale", (*bench).scale},
	{"features", (*bench).everyFeature},
	{"rename", (*bench).renamedParent},
	{"soak", (*bench).soak},
}

func main() {
	b := &bench{}
	flag.IntVar(&b.rows, "rows", 500_000, "rows of the speed and publish sections")
	flag.IntVar(&b.runs, "runs", 3, "timed runs of each measure; the median counts")
	flag.StringVar(&b.against, "against", "", "the other binary of the compare section")
	flag.StringVar(&b.binary, "binary", "", "the binary to measure; by default the module is built")
	flag.StringVar(&b.kinds, "targets", "", "the publish sections' targets beside postgres, from duckdb,csv,parquet,s3,iceberg; by default all that the binary has")
	only := flag.String("only", "speed,hashing,formulas,text,rows,repeats,lines,objects,calls,network,streaming,files,publish", "the sections to run; scale, publish-scale, features, rename and soak are long, and run only when named")
	flag.Parse()
	if err := b.run(strings.Split(*only, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only []string) (err error) {
	if b.dir, err = os.MkdirTemp("", "source-salesforce-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.binary == "" {
		b.binary = b.path("source-salesforce")
		if output, err := exec.Command("go", "build", "-o", b.binary, "source-salesforce").CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w: %s", err, output)
		}
	}
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, name := range only {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("there is no section %q", name)
		}
		fmt.Printf("\n== %s\n", name)
		if err := sections[i].run(b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("%d targets were missed", b.missed)
	}
	return nil
}

func say(format string, args ...any) { fmt.Printf(format, args...) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// target is the limit that a figure is held to, and the goal beyond it. A goal
// above the limit means that more is better.
type target struct {
	limit, goal float64
	format      string
}

func (b *bench) report(measure string, figure float64, t target, detail string) {
	reached := func(mark float64) bool { return figure == mark || figure > mark == (t.goal > t.limit) }
	verdict := "goal met"
	if !reached(t.limit) {
		verdict = "MISSED"
		b.missed++
	} else if !reached(t.goal) {
		verdict = "met"
	}
	show := func(value float64) string { return fmt.Sprintf(t.format, value) }
	fmt.Printf("%-46s %10s  limit %-9s goal %-9s %-8s %s\n", measure, show(figure), show(t.limit), show(t.goal), verdict, detail)
}
