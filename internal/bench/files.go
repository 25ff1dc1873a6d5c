package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"source-salesforce/internal/simorg"
)

const (
	smallFiles  = 1000
	fileLatency = 100 * time.Millisecond
	// filesOneByOne is how many files the baseline fetches. Each takes the same time, so the rest is multiplied out.
	filesOneByOne  = 50
	largeFiles     = 3
	largeFileBytes = 200 << 20
)

var fileMemory = target{512, 256, "%.0f MB"}

// files times a first sync of many small files from a distant org, and measures the memory of large ones.
func (b *bench) files() error {
	for _, edition := range []string{"Enterprise Edition", "Developer Edition"} {
		if err := b.smallFiles(edition); err != nil {
			return err
		}
	}
	return b.largeFiles()
}

func (b *bench) smallFiles(edition string) error {
	org, err := simorg.Start(func(s *simorg.Settings) {
		s.Latency = fileLatency
		s.Edition = edition
	})
	if err != nil {
		return err
	}
	defer org.Close()
	ids := addAttachments(org, smallFiles, strings.Repeat("small file ", 1000))
	alone, err := fetchOneByOne(org, ids[:filesOneByOne])
	if err != nil {
		return err
	}
	baseline := alone.Seconds() * smallFiles / filesOneByOne
	s, err := b.syncFiles(org, smallFiles)
	if err != nil {
		return err
	}
	b.report("1,000 files, "+edition+", against one by one", s.seconds/baseline, target{0.25, 0.1, "%.2fx"}, fmt.Sprintf("%v against %.0f s", s, baseline))
	return nil
}

func (b *bench) largeFiles() error {
	org, err := simorg.Start(func(s *simorg.Settings) { s.NoGzip = true })
	if err != nil {
		return err
	}
	defer org.Close()
	addAttachments(org, largeFiles, strings.Repeat("x", largeFileBytes))
	s, err := b.syncFiles(org, largeFiles)
	if err != nil {
		return err
	}
	b.report("peak memory of a sync of 3 files of 200 MB", s.peakMB, fileMemory, s.String())
	return nil
}

func addAttachments(org *simorg.Org, count int, content string) []string {
	org.DefineFiles()
	return org.InsertMany("Attachment", count, func(int) simorg.Values { return simorg.FileValues("Attachment", "file.txt", content) })
}

func fetchOneByOne(org *simorg.Org, ids []string) (time.Duration, error) {
	token := org.NewAccessToken()
	began := time.Now()
	for _, id := range ids {
		request, err := http.NewRequest(http.MethodGet, org.URL()+"/services/data/v66.0/sobjects/Attachment/"+id+"/Body", nil)
		if err != nil {
			return 0, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		_, err = io.Copy(io.Discard, reply.Body)
		if err := errors.Join(err, reply.Body.Close()); err != nil {
			return 0, err
		}
		if reply.StatusCode != http.StatusOK {
			return 0, fmt.Errorf("the org answered %s", reply.Status)
		}
	}
	return time.Since(began), nil
}

// syncFiles times a whole first sync, rows included, and checks that it stored so many files.
func (b *bench) syncFiles(org *simorg.Org, count int) (sample, error) {
	// removeDB takes a folder of this name too.
	folder := b.db() + ".files"
	config, err := b.configure(org, map[string]any{"files_path": folder})
	if err != nil {
		return sample{}, err
	}
	s, err := b.firstLoad("meta.files WHERE status = 'stored'", count, append(b.syncCommand(config), "--objects", "Attachment"))
	return s, errors.Join(err, os.RemoveAll(folder))
}
