package source

import (
	"maps"
	"slices"
	"strings"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/engine"
	"source-salesforce/internal/privacy"
	"source-salesforce/internal/rows"
	"source-salesforce/internal/schema"
)

// reportRules says what the rules on personal data do to the described streams,
// and what they cannot do: a source has no way to take back a record.
func (r *reader) reportRules() {
	engine.LogProtections(r.objects, r.log)
	for _, object := range r.objects {
		if fields := sentUnderOtherRules(object); len(fields) > 0 {
			r.log.Warnf("%s: earlier reads sent %s under other rules on personal data, and the destination may still hold those values. Clear the stream to remove them.",
				object.Name, strings.Join(fields, ", "))
		}
	}
}

// sentUnderOtherRules lists the protected fields that a stream's state claims in another form than today's.
func sentUnderOtherRules(stream *engine.Stream) []string {
	if stream.Protection() == nil || stream.Protection().Policy().Empty() {
		return nil
	}
	today := stream.Object().Definitions()
	masked := stream.Object().MaskedFields()
	var fields []string
	for _, field := range slices.Sorted(maps.Keys(stream.State.Fields)) {
		blocked := stream.Protection().Field(field).Treatment == privacy.Blocked
		if blocked || slices.Contains(masked, field) && stream.State.Fields[field] != today[field] {
			fields = append(fields, field)
		}
	}
	return fields
}

// warnOfHashesThatAreNoText names the hashed columns to which a catalog from
// before the rule gives another type. Most destinations store null for those.
func (r *reader) warnOfHashesThatAreNoText(object *schema.Object, properties map[string]airbyte.Hints) {
	var names []string
	for _, column := range object.Columns {
		if column.Hashed && rows.KindOfSalesforce(properties[column.Name].SalesforceType) != rows.Text {
			names = append(names, column.Name)
		}
	}
	if len(names) > 0 {
		r.log.Warnf("%s: the catalog gives another type than text to the hashed fields %s. Refresh the source's schema.", object.Name, strings.Join(names, ", "))
	}
}
