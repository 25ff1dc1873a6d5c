package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/fault"
)

const (
	standardInput = "-"
	maxQueryBytes = 16 << 20
)

// queryInput is where sql's query comes from: an argument, or else a file.
type queryInput struct{ text, file string }

// withCommentsAsQueries puts a space before an argument of sql that starts with
// an SQL comment, which would otherwise be taken for a flag.
func withCommentsAsQueries(args []string) []string {
	command := slices.Index(args, "sql")
	for i := command + 1; command >= 0 && i < len(args); i++ {
		if strings.HasPrefix(args[i], "-- ") || strings.HasPrefix(args[i], "--") && strings.ContainsAny(args[i], "\r\n") {
			args[i] = " " + args[i]
		}
	}
	return args
}

// take checks that the arguments and --file give exactly one query.
func (q *queryInput) take(args []string, hasFile bool) error {
	switch {
	case hasFile && len(args) > 0:
		return errors.New("give a query or --file, not both")
	case hasFile && q.file == "":
		return errors.New("--file is empty")
	case hasFile:
	case len(args) != 1 || strings.TrimSpace(args[0]) == "":
		return errors.New("give one query, in quotes, or --file, or - for standard input")
	case args[0] == standardInput:
		q.file = standardInput
	case strings.HasSuffix(strings.ToLower(args[0]), ".sql") && len(strings.Fields(args[0])) == 1:
		return fmt.Errorf("%s is no query; to run the one in that file, give --file %[1]s", args[0])
	default:
		q.text = args[0]
	}
	return nil
}

func (q *queryInput) read(ctx context.Context, in io.Reader) (string, error) {
	if q.file == "" {
		return q.text, nil
	}
	if q.file == standardInput {
		return readQuery(ctx, in, "standard input")
	}
	path := q.file
	// A shell leaves the ~ of --file=~/a.sql alone.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = home + path[1:]
	}
	file, err := os.Open(path)
	if err != nil {
		return "", unreadableQuery(q.file, err)
	}
	defer func() { _ = file.Close() }()
	return readQuery(ctx, file, q.file)
}

// readQuery reads UTF-8, or UTF-16 if a byte order mark says so. It refuses any
// other text, in which a name such as München would silently match nothing.
func readQuery(ctx context.Context, from io.Reader, name string) (string, error) {
	decoded := transform.NewReader(cancellable.Reader(ctx, from), unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxQueryBytes+1))
	if err != nil {
		return "", unreadableQuery(name, err)
	}
	if len(text) > maxQueryBytes {
		return "", fault.Configf("the query in %s is larger than %d MB", name, maxQueryBytes>>20).Fix("Check that it is the right file.")
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", fault.Configf("line %d of %s is not UTF-8 text", number, name).Fix("Save the query as UTF-8.")
		}
	}
	return string(text), nil
}

func unreadableQuery(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Configf("cannot read the query from %s: %w", name, err).Fix("Give --file the path of a file of SQL.")
}
