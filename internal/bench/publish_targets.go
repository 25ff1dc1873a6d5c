package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"source-salesforce/internal/publish"
	"source-salesforce/internal/testservers"
)

// publisher publishes the benchmark's file to the test servers and to folders.
type publisher struct {
	*bench
	servers  testservers.Addresses
	postgres database
	// refused holds the kinds of target that the binary lacks.
	refused map[string]bool
}

type publishTarget struct{ kind, address string }

// withTargets runs measure with a database of its own. What it leaves in S3 goes when the servers stop.
func (b *bench) withTargets(measure func(*publisher) error) (err error) {
	servers, running := testservers.Running()
	if !running {
		say("skipped: this section needs the test servers; run eval \"$(.ci/servers start)\" first\n")
		return nil
	}
	name := uniqueName()
	server := newDatabase(servers, "postgres")
	if _, err := server.psql("CREATE DATABASE " + name); err != nil {
		return err
	}
	defer func() {
		_, dropErr := server.psql("DROP DATABASE " + name + " WITH (FORCE)")
		err = errors.Join(err, dropErr)
	}()
	p := &publisher{bench: b, servers: servers, postgres: newDatabase(servers, name), refused: map[string]bool{}}
	for _, to := range p.newTargets() {
		if complaint := p.refusal(to.address); complaint != "" {
			say("skipped %s: %s\n", to.kind, complaint)
			p.refused[to.kind] = true
		}
	}
	return measure(p)
}

func uniqueName() string { return "bench" + strings.ToLower(rand.Text()[:12]) }

// refusal is empty for a target that the binary accepts, which then goes on to miss the file.
func (p *publisher) refusal(address string) string {
	const absent = "absent.duckdb"
	printed, _ := exec.Command(p.binary, "publish", "--db", p.path(absent), "--to", address).CombinedOutput() // it fails either way
	if bytes.Contains(printed, []byte(absent)) {
		return ""
	}
	return strings.TrimSpace(string(printed))
}

func (p *publisher) folder() string { return p.path("published") }

// newTargets returns one target of each kind. Those in S3 have not been used before.
func (p *publisher) newTargets() (targets []publishTarget) {
	name := uniqueName()
	for _, to := range []publishTarget{
		{"postgres", p.postgres.url},
		{"duckdb", "duckdb:" + filepath.Join(p.folder(), "snapshot.duckdb")},
		{"csv", "csv:" + filepath.Join(p.folder(), "csv")},
		{"parquet", "parquet:" + filepath.Join(p.folder(), "parquet")},
		{"s3", "parquet:s3://files/" + name},
		{"iceberg", "iceberg:http://" + p.servers.Iceberg + "?warehouse=warehouse&namespace=" + name},
	} {
		chosen := p.kinds == "" || to.kind == "postgres" || slices.Contains(strings.Split(p.kinds, ","), to.kind)
		if chosen && !p.refused[to.kind] {
			targets = append(targets, to)
		}
	}
	return targets
}

// emptyTargets returns one target of each kind, with nothing in it.
func (p *publisher) emptyTargets() ([]publishTarget, error) {
	return p.newTargets(), errors.Join(p.postgres.empty(), os.RemoveAll(p.folder()), os.Mkdir(p.folder(), 0o700))
}

// revision is a text that moves with any write to PostgreSQL, or to a file in the folder.
func (p *publisher) revision() (string, error) {
	revision, err := p.postgres.revision()
	if err != nil {
		return "", err
	}
	err = filepath.Walk(p.folder(), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			revision += fmt.Sprintln(path, info.ModTime())
		}
		return err
	})
	return revision, err
}

// publishFirst times a publish to each of the empty targets.
func (p *publisher) publishFirst(targets []publishTarget, rows int) (samples []sample, err error) {
	for _, to := range targets {
		first, err := p.timePublish(to.address, publish.Replaced, rows)
		if err != nil {
			return nil, err
		}
		samples = append(samples, first)
	}
	return samples, nil
}

// runPublish times one run, and returns its report of each object's table.
func (p *publisher) runPublish(address string, flags ...string) (sample, []publish.TableReport, error) {
	var printed bytes.Buffer
	s, err := p.pipelineTo(&printed, nil, append([]string{"publish", "--db", p.db(), "--to", address, "--json"}, flags...))
	if err != nil {
		return s, nil, err
	}
	var report publish.Report
	if err := json.Unmarshal(printed.Bytes(), &report); err != nil {
		return s, nil, err
	}
	isMeta := func(table publish.TableReport) bool { return strings.HasPrefix(table.Object, "meta.") }
	return s, slices.DeleteFunc(report.Targets[0].Tables, isMeta), nil
}

// timePublish fails unless every table has the result, and so many rows were sent in all.
func (p *publisher) timePublish(address string, result publish.Result, rows int) (sample, error) {
	s, tables, err := p.runPublish(address)
	if err != nil {
		return s, err
	}
	var sent int64
	for _, table := range tables {
		if table.Result != result {
			return s, fmt.Errorf("%s: %s was %s instead of %s", address, table.Table, table.Result, result)
		}
		sent += table.Sent
	}
	if sent != int64(rows) {
		return s, fmt.Errorf("%s was sent %d rows instead of %d", address, sent, rows)
	}
	return s, nil
}
