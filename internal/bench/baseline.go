package main

import (
	"bufio"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // the engine that the product loads with

	"source-salesforce/internal/simorg"
)

// plainRead is what a straightforward connector does with the pages: encoding/csv, a map, and encoding/json.
func plainRead(pages []string, fields []simorg.Field) (sample, error) {
	types := map[string]simorg.Type{}
	for _, field := range fields {
		types[field.Name] = field.Type
	}
	began, encoder := time.Now(), json.NewEncoder(bufio.NewWriter(io.Discard))
	for _, page := range pages {
		file, err := os.Open(page)
		if err != nil {
			return sample{}, err
		}
		if err := errors.Join(plainPage(csv.NewReader(bufio.NewReaderSize(file, 1<<20)), types, encoder), file.Close()); err != nil {
			return sample{}, err
		}
	}
	return sample{seconds: time.Since(began).Seconds()}, nil
}

func plainPage(reader *csv.Reader, types map[string]simorg.Type, encoder *json.Encoder) error {
	type record struct {
		Stream    string         `json:"stream"`
		Data      map[string]any `json:"data"`
		EmittedAt int64          `json:"emitted_at"`
	}
	type message struct {
		Type   string `json:"type"`
		Record record `json:"record"`
	}
	header, err := reader.Read()
	keys := strings.Split(strings.ToLower(strings.Join(header, ",")), ",")
	for err == nil {
		var cells []string
		if cells, err = reader.Read(); err != nil {
			break
		}
		data := make(map[string]any, len(cells))
		for i, cell := range cells {
			data[keys[i]] = plainValue(cell, types[header[i]])
		}
		err = encoder.Encode(message{"RECORD", record{"Account", data, time.Now().UnixMilli()}})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func plainValue(cell string, kind simorg.Type) any {
	switch sqlType := sqlTypes[kind]; {
	case cell == "":
		return nil
	case kind == simorg.Boolean:
		return cell == "true"
	case kind == simorg.Currency || sqlType == "BIGINT" || sqlType == "DOUBLE":
		number, _ := strconv.ParseFloat(cell, 64) // the org prints valid ones
		return number
	}
	return cell
}

var sqlTypes = map[simorg.Type]string{
	simorg.Boolean: "BOOLEAN", simorg.Int: "BIGINT", simorg.Long: "BIGINT", simorg.Double: "DOUBLE", simorg.Percent: "DOUBLE",
	simorg.Currency: "DECIMAL(18,2)", simorg.Date: "DATE", simorg.DateTime: "TIMESTAMPTZ",
}

// tableFromPages is the one statement in which DuckDB loads pages from disk.
func tableFromPages(table string, pages []string, fields []simorg.Field) string {
	var types []string
	for _, field := range fields {
		if sqlType := sqlTypes[field.Type]; sqlType != "" {
			types = append(types, fmt.Sprintf("'%s': '%s'", field.Name, sqlType))
		}
	}
	return fmt.Sprintf(`CREATE TABLE %s AS FROM read_csv(['%s'], header = true, delim = ',', quote = '"', escape = '"',
		auto_type_candidates = ['VARCHAR'], sample_size = 1, types = {%s})`, table, strings.Join(pages, "','"), strings.Join(types, ", "))
}

// plainLoad times a script on a new file of the product's storage version.
func (b *bench) plainLoad(script string) (sample, error) {
	return b.median(func() (sample, error) {
		if err := b.removeDB(); err != nil {
			return sample{}, err
		}
		began := time.Now()
		db, err := sql.Open("duckdb", b.db()+"?storage_compatibility_version=v1.2.0")
		if err != nil {
			return sample{}, err
		}
		_, err = db.Exec(script)
		err = errors.Join(err, db.Close())
		return sample{seconds: time.Since(began).Seconds()}, err
	})
}

// integers reads one column from the file, as another program would.
func integers(path, query string) (values []int, err error) {
	db, err := sql.Open("duckdb", path+"?access_mode=read_only")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	result, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, result.Close()) }()
	for result.Next() {
		var value int
		if err := result.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, result.Err()
}
