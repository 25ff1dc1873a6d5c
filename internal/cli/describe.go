package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"source-salesforce/internal/auth"
	"source-salesforce/internal/config"
	"source-salesforce/internal/describe"
	"source-salesforce/internal/meta"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/terminal"
)

func (a *app) describe() *cobra.Command {
	var path, object string
	command := a.command("describe --config F [OBJECT]", "List the org's objects, or one object's fields", func(ctx context.Context) error {
		return a.runDescribe(ctx, path, object)
	})
	command.Long = `List the objects that the user can see, or one object's fields with their labels,
types, references and picklist values, and say whether sync takes each and if
not, why. It reads no row, and needs no DuckDB file.`
	command.Example = "  source-salesforce describe --config config.json opportunity"
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return errors.New("give one object, or none to list them")
		case len(args) == 1 && strings.TrimSpace(args[0]) == "":
			return errors.New("the object's name is empty")
		case len(args) == 1:
			object = args[0]
		}
		return nil
	}
	configFlag(command, &path)
	a.jsonFlag(command)
	return command
}

func (a *app) runDescribe(ctx context.Context, path, object string) error {
	cfg, err := config.Load(path, config.ForLocal, a.log())
	if err != nil {
		return err
	}
	client := salesforce.New(cfg, auth.ForLocal(cfg, a.log()), a.log())
	defer client.Close()
	// Somebody waits for the answer, and so few calls endanger no quota.
	client.Unguard()
	client.WaitBriefly()
	org := describe.Org{Client: client, Config: cfg, Log: a.log()}
	for _, feature := range a.features(cfg) {
		org.ForFeatures = append(org.ForFeatures, feature.Objects...)
	}
	if object == "" {
		objects, err := org.Objects(ctx)
		if err != nil {
			return err
		}
		return a.printObjects(objects)
	}
	details, err := org.Details(ctx, object)
	if err != nil {
		return err
	}
	return a.printDetails(details)
}

func (a *app) printObjects(objects []describe.Object) error {
	if a.json {
		return a.printJSON(struct {
			Objects []describe.Object `json:"objects"`
		}{objects})
	}
	rows := [][]string{{"OBJECT", "LABEL", "SYNCED", "WHY NOT"}}
	for _, object := range objects {
		rows = append(rows, []string{object.Name, object.Label, yesOrNo(object.Synced), object.Reason})
	}
	return a.printWithNotes(rows)
}

func (a *app) printDetails(details *describe.Details) error {
	if a.json {
		return a.printJSON(details)
	}
	title := fmt.Sprintf("%s (%s)", details.Name, details.Label)
	if details.KeyPrefix != "" {
		title += ", key prefix " + details.KeyPrefix
	}
	if details.Synced {
		a.printf("%s: sync takes it.\n", printable(title))
	} else {
		a.printf("%s: left out, because %s.\n", printable(title), printable(strings.TrimSuffix(details.Reason, ".")))
	}
	rows := [][]string{{"FIELD", "LABEL", "TYPE", "SYNCED", "NOTES"}}
	for _, field := range details.Fields {
		rows = append(rows, []string{field.Name, field.Label, field.Type, yesOrNo(field.Synced), notesOn(field)})
	}
	return a.printWithNotes(rows)
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func notesOn(field meta.Field) string {
	var notes []string
	if !field.Synced {
		notes = append(notes, "left out, because "+field.Reason)
	}
	if field.Hashed {
		notes = append(notes, "hashed")
	}
	if len(field.References) > 0 {
		notes = append(notes, "refers to "+strings.Join(field.References, ", "))
	}
	if field.Formula != "" {
		notes = append(notes, "formula: "+strings.Join(strings.Fields(field.Formula), " "))
	}
	var values []string
	for _, entry := range field.PicklistValues {
		value := entry.Value
		if entry.Label != entry.Value {
			value += " (" + entry.Label + ")"
		}
		if !entry.Active {
			value += " [inactive]"
		}
		values = append(values, value)
	}
	if len(values) > 0 {
		notes = append(notes, "values: "+strings.Join(values, ", "))
	}
	return strings.Join(notes, "; ")
}

// printWithNotes prints a table whose last column can be long. On a terminal, a
// note that does not fit goes below its row. Nothing is cut, as people copy the names.
func (a *app) printWithNotes(rows [][]string) error {
	var aligned, text strings.Builder
	t := (&console{out: &aligned}).table(rows[0]...)
	for _, row := range rows[1:] {
		// A row that ends early would part the columns above it from those below.
		row[len(row)-1] = cmp.Or(row[len(row)-1], " ")
		t.row(row...)
	}
	_ = t.Flush() // a builder takes every write
	width := terminal.Width(a.out)
	for i, line := range strings.Split(aligned.String(), "\n")[:len(rows)] {
		if note := printable(rows[i][len(rows[i])-1]); width > 0 && runewidth.StringWidth(line) > width && note != " " {
			line = strings.TrimRight(strings.TrimSuffix(line, note), " ") + "\n" + terminal.Paragraph(note, "    ", width)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(a.out, text.String())
	return err
}
