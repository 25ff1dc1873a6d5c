// Package jsonfile reads the JSON files that users hand in, with errors that
// name the file, the place and the fix.
//
// Text reads a file as UTF-8, or as UTF-16 if its byte order mark says so.
// Decode parses the text and rewords encoding/json's errors. Read does both.
//
// Every error is a fault.Config. None quotes a string from the file, which may
// hold secrets, and no more than MaxBytes are held in memory.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"source-salesforce/internal/fault"
)

// MaxBytes is the largest file that is read. A catalog of 3,000 objects takes about 50 MB.
const MaxBytes = 512 << 20

// Read decodes the file into target. role says what the file is for: config,
// catalog or state, which is also the name of its flag.
func Read(role, path string, target any) error {
	text, err := Text(role, path)
	if err != nil {
		return err
	}
	return Decode(role+" "+path, text, target)
}

// Text returns the file's content as UTF-8, honouring a byte order mark.
func Text(role, path string) ([]byte, error) {
	text, err := readText(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fault.Configf("cannot read %s %s: %w", role, path, err).Fix("Give --%s the path of a readable JSON file.", role)
	}
	if len(text) > MaxBytes {
		return nil, fault.Configf("%s %s is larger than %d MB", role, path, MaxBytes>>20).Fix("Check that --%s names the right file.", role)
	}
	return text, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
}

// Decode is json.Unmarshal with errors for people. subject names the text in them.
func Decode(subject string, text []byte, target any) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return fault.Configf("%s is empty", subject).Fix("Put a JSON value in it.")
	}
	err := json.Unmarshal(text, target)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:max(syntax.Offset-1, 0)]
		line := bytes.Count(before, []byte("\n")) + 1
		column := len(before) - bytes.LastIndexByte(before, '\n')
		if json.Valid(before) {
			return fault.Configf("%s holds more than one JSON value: a second starts at line %d", subject, line).
				Fix("Give one value. To make a catalog or a state from a command's messages, see docs/airbyte.md.")
		}
		return fault.Configf("%s is not valid JSON at line %d, column %d: %w", subject, line, column, err).
			Fix("Mend it there; JSON takes straight double quotes, and no comments or trailing commas.")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := mistyped.Field
		if key == "" {
			key = "the top level"
		}
		return fault.Configf("%s: %s is a JSON %s", subject, key, mistyped.Value).Fix("Make it %s.", typeName(mistyped.Type))
	}
	if err != nil {
		return fault.Configf("%s: %w", subject, err)
	}
	return nil
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	}
	return "a number"
}
