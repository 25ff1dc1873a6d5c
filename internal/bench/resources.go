package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"source-salesforce/destination"
	"source-salesforce/internal/simorg"
)

var (
	resourceMemory = target{512, 384, "%.0f MB"}
	fileGrowth     = target{1.6, 1.35, "%.2fx"}
)

// textTable is an object whose rows hold random text, which does not compress.
type textTable struct{ rows, columns, length int }

func randomText(random *rand.Rand, length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 ."
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.Uint64()%uint64(len(alphabet))]
	}
	return string(text)
}

// longRows measures memory and file growth over a first sync and two that each edit a seventh of the rows.
func (b *bench) longRows() error {
	for _, table := range []textTable{
		{100_000, 1, 2_000}, {12_000, 1, 5_000}, {72_000, 1, 5_000}, {36_000, 1, 10_000}, {12_000, 1, 30_000},
		{24_000, 1, 30_000}, {12_000, 6, 5_000}, {6_000, 1, 60_000}, {3_000, 1, 130_000}, {1_000, 4, 100_000},
	} {
		if err := b.editLongRows(table); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) editLongRows(table textTable) error {
	org, err := simorg.Start()
	if err != nil {
		return err
	}
	defer org.Close()
	object := simorg.Object{Name: "Document__c"}
	for i := range table.columns {
		object.Fields = append(object.Fields, simorg.Field{Name: fmt.Sprintf("Text_%d__c", i), Type: simorg.TextArea, Length: 131_072})
	}
	org.Define(object)
	random := rand.New(rand.NewPCG(1, 2))
	values := func(int) simorg.Values {
		values := simorg.Values{}
		for _, field := range object.Fields {
			values[field.Name] = randomText(random, table.length)
		}
		return values
	}
	ids := org.InsertMany(object.Name, table.rows, values)
	config, err := b.configure(org, nil)
	if err = errors.Join(err, b.removeDB()); err != nil {
		return err
	}
	var peaks, sizes []float64
	var cpuSeconds float64
	for round := range 3 {
		for i := round; round > 0 && i < len(ids); i += 7 {
			org.Update(object.Name, ids[i], values(i))
		}
		org.Advance(time.Hour)
		s, err := b.pipeline(b.syncCommand(config))
		if err != nil {
			return err
		}
		org.Advance(time.Hour)
		info, err := os.Stat(b.db())
		if err != nil {
			return err
		}
		peaks = append(peaks, s.peakMB)
		sizes = append(sizes, float64(info.Size())/(1<<20))
		cpuSeconds += s.cpuSeconds
	}
	b.report(fmt.Sprintf("%d rows of %d x %d characters: memory", table.rows, table.columns, table.length),
		max(peaks[0], peaks[1], peaks[2]), resourceMemory, fmt.Sprintf("%.0f MB; %.1f s CPU", peaks, cpuSeconds))
	b.report("  growth of the file", max(sizes[1], sizes[2])/sizes[0], fileGrowth, fmt.Sprintf("%.0f MB", sizes))
	return nil
}

const peopleCatalog = `{"streams":[{"sync_mode":"incremental","destination_sync_mode":"append_dedup","primary_key":[["id"]],"cursor_field":["version"],
	"stream":{"name":"people","json_schema":{"type":"object","properties":{"id":{"type":"integer"},"version":{"type":"integer"},
	"name":{"type":"string"},"details":{"type":"object"},"_ab_cdc_deleted_at":{"type":"string"}}}}}]}`

// person writes a record of peopleCatalog. rest is further members, each with a leading comma.
func person(out io.Writer, id, version int, rest string) {
	fmt.Fprintf(out, `{"type":"RECORD","record":{"stream":"people","emitted_at":1,"data":{"id":%d,"version":%d%s}}}`+"\n", id, version, rest)
}

const deletedMember = `,"_ab_cdc_deleted_at":"2024-05-01T12:00:00Z"`

// writeInput makes the input of a write of peopleCatalog, and returns the command.
func (b *bench) writeInput(fill func(io.Writer)) (command []string, err error) {
	file, err := os.Create(b.path("input.jsonl"))
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriter(file)
	fill(buffered)
	if err := errors.Join(buffered.Flush(), file.Close(), os.WriteFile(b.path("catalog.json"), []byte(peopleCatalog), 0o600)); err != nil {
		return nil, err
	}
	return b.writeCommand()
}

// timeWrite runs write on the input that fill makes, with the file as it is.
func (b *bench) timeWrite(fill func(io.Writer)) (sample, error) {
	command, err := b.writeInput(fill)
	if err != nil {
		return sample{}, err
	}
	input, err := os.Open(b.path("input.jsonl"))
	if err != nil {
		return sample{}, err
	}
	return b.pipelineFrom(input, command)
}

// repeatedKeys compares keys that are deleted and inserted in turn with as many plain updates.
func (b *bench) repeatedKeys() error {
	const keys = 20
	for _, records := range []int{4_000, 400_000} {
		var samples [2]sample
		for i, deletes := range []bool{false, true} {
			var err error
			samples[i], err = b.median(func() (sample, error) {
				if err := b.removeDB(); err != nil {
					return sample{}, err
				}
				return b.timeWrite(func(out io.Writer) {
					for n := range records {
						if deletes && n/keys%2 == 1 {
							person(out, n%keys, n, deletedMember)
						} else {
							person(out, n%keys, n, fmt.Sprintf(`,"name":"name %d"`, n))
						}
					}
				})
			})
			if err != nil {
				return err
			}
		}
		b.report(fmt.Sprintf("%d deletes and inserts, times plain updates", records), samples[1].seconds/samples[0].seconds,
			target{5, 2, "%.1fx"}, fmt.Sprintf("%v against %v; %.0f MB", samples[1], samples[0], samples[1].peakMB))
	}
	return nil
}

// longLines measures the memory of write on lines at its limit and far past it.
// The cases share one file, so later ones also replace long rows.
func (b *bench) longLines() error {
	const nearLimit = destination.MaxLineBytes - 1024
	random := rand.New(rand.NewPCG(1, 2))
	name := func(text string) string { return `,"name":"` + text + `"` }
	longNames := func(count, length, version int) func(io.Writer) {
		return func(out io.Writer) {
			for id := range count {
				person(out, id, version, name(randomText(random, length)))
			}
		}
	}
	deletes := func(count, version int) func(io.Writer) {
		return func(out io.Writer) {
			for id := range count {
				person(out, id, version, deletedMember)
			}
		}
	}
	cases := []struct {
		name           string
		fresh, refused bool
		fill           func(io.Writer)
	}{
		{name: "a record of 200 MB", refused: true, fill: longNames(1, 200<<20, 1)},
		{name: "200 MB of junk, with no end of line", refused: true, fill: func(out io.Writer) { fmt.Fprint(out, strings.Repeat("x", 200<<20)) }},
		{name: "a line of brackets", refused: true, fill: func(out io.Writer) { person(out, 1, 1, `,"details":`+strings.Repeat("[", nearLimit)) }},
		{name: "a line of tiny keys", refused: true, fill: func(out io.Writer) { person(out, 1, 1, strings.Repeat(`,"a":1`, nearLimit/6)) }},
		{name: "a record of 8 MB", fresh: true, fill: longNames(1, 8<<20, 1)},
		{name: "12 records at the limit", fill: longNames(12, nearLimit, 2)},
		{name: "  the same again, with new values", fill: longNames(12, nearLimit, 2)},
		{name: "  deleted, which keeps their values", fill: deletes(12, 3)},
		{name: "6 at the limit, of JSON full of quotes", fresh: true, fill: func(out io.Writer) {
			for id := range 6 {
				person(out, id, 1, `,"details":[`+strings.Repeat(`"",`, nearLimit/3)+`""]`)
			}
		}},
		{name: "one key at the limit, deleted 6 times", fresh: true, fill: func(out io.Writer) {
			for version := range 6 {
				longNames(1, nearLimit, version)(out)
				deletes(1, version)(out)
			}
		}},
		{name: "12,000 records of 30,000 characters", fresh: true, fill: longNames(12_000, 30_000, 1)},
		{name: "  deleted, which keeps their values", fill: deletes(12_000, 2)},
	}
	for _, c := range cases {
		if c.fresh {
			if err := b.removeDB(); err != nil {
				return err
			}
		}
		s, err := b.timeWrite(c.fill)
		if c.refused && err == nil {
			return fmt.Errorf("%s was not refused", c.name)
		}
		if !c.refused && err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		b.report(c.name, s.peakMB, resourceMemory, s.String())
	}
	return nil
}
