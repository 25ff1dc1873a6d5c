package doctor

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"source-salesforce/internal/salesforce"
)

// The size of the sample: the oldest rows of one object, with some of its short texts and numbers.
const (
	sampleRows   = 100
	sampleFields = 40
)

// sample is rows of one object. Its query spells every name in lower case.
type sample struct {
	object  string
	fields  []*salesforce.Field
	records []row
}

var (
	replyHasDefinedCase = claim{"reply_has_defined_case", "Names in a query ignore letter case, and the reply spells them as the describe does."}
	emptyTextIsNull     = claim{"empty_text_is_null", "Empty text is stored as null, so Bulk's empty cell loses nothing."}
	tinyNumbers         = claim{"tiny_numbers_have_exponent", "A number below 0.001 is written with an exponent."}
	sizesAreExceeded    = claim{"values_exceed_declared_size", "A value can be wider than its field's declared size."}
	fractionIsTaken     = claim{"literal_takes_fraction", "Stamps have whole seconds, and a datetime in a filter may have a fraction."}
	newFieldKeepsStamp  = claim{"new_field_keeps_stamps", "A new field does not move the SystemModstamp of old rows."}
)

// testValues tests what a sample of rows can show, in three calls.
func testValues(ctx context.Context, org *org, subjects []*object) []Assumption {
	untested := func(reason string) (all []Assumption) {
		for _, claim := range []claim{replyHasDefinedCase, emptyTextIsNull, tinyNumbers, sizesAreExceeded, fractionIsTaken, newFieldKeepsStamp} {
			all = append(all, claim.untested("%s", reason))
		}
		return all
	}
	if len(subjects) == 0 {
		return untested(noSubject)
	}
	s, err := readSample(ctx, org, subjects[0])
	if err != nil || len(s.records) == 0 {
		return untested(refusedBecause("a sample of "+s.object, err))
	}
	return []Assumption{
		judgeCase(s), judgeEmptyText(s), judgeTinyNumbers(s), judgeSizes(s),
		testFraction(ctx, org, s), testNewField(ctx, org, s),
	}
}

func isText(field *salesforce.Field) bool {
	return slices.Contains([]string{"string", "email", "phone", "url"}, field.Type)
}

func isNumber(field *salesforce.Field) bool {
	return slices.Contains([]string{"double", "currency", "percent"}, field.Type)
}

// readSample keeps to the object's columns, so that it reads nothing that a sync would not.
func readSample(ctx context.Context, org *org, subject *object) (sample, error) {
	s := sample{object: subject.Name}
	names := []string{"Id", stampField}
	for _, column := range subject.shape.Columns {
		if field := column.Field; (isText(field) || isNumber(field)) && !field.Calculated && !column.Masked() && len(s.fields) < sampleFields {
			s.fields = append(s.fields, field)
			names = append(names, field.Name)
		}
	}
	path := org.live("SELECT %s FROM %s ORDER BY %s LIMIT %d", strings.ToLower(strings.Join(names, ", ")), strings.ToLower(s.object), stampField, sampleRows)
	found, err := pageOf(org.get(ctx, path))
	s.records = found.Records
	return s, err
}

// find returns the first field, of those that pass kind, which has a value that passes test; or "".
func (s sample) find(kind func(*salesforce.Field) bool, test func(*salesforce.Field, row) bool) string {
	for _, field := range s.fields {
		if kind(field) && slices.ContainsFunc(s.records, func(record row) bool { return test(field, record) }) {
			return s.object + "." + field.Name
		}
	}
	return ""
}

func (s sample) String() string { return counted(len(s.records), "row") + " of " + s.object }

func judgeCase(s sample) Assumption {
	if _, found := s.records[0][stampField]; !found {
		return replyHasDefinedCase.fails("a query in lower case got other spellings")
	}
	return replyHasDefinedCase.holds("a query in lower case got the defined spellings")
}

func judgeEmptyText(s sample) Assumption {
	spelled := func(text string) string {
		return s.find(isText, func(field *salesforce.Field, record row) bool { return record.raw(field.Name) == text })
	}
	if field := spelled(`""`); field != "" {
		return emptyTextIsNull.fails("%s holds empty text", field)
	}
	if spelled("null") == "" {
		return emptyTextIsNull.untested("every text has a value, in %v", s)
	}
	return emptyTextIsNull.holds("%v have nulls, and no empty text", s)
}

// magnitude returns the absolute value of a number, or 0 for anything else.
func magnitude(field *salesforce.Field, record row) float64 {
	number, _ := strconv.ParseFloat(record.raw(field.Name), 64)
	return math.Abs(number)
}

func judgeTinyNumbers(s sample) Assumption {
	tiny := func(withExponent bool) string {
		return s.find(isNumber, func(field *salesforce.Field, record row) bool {
			size := magnitude(field, record)
			return size > 0 && size < 0.001 && strings.ContainsAny(record.raw(field.Name), "Ee") == withExponent
		})
	}
	if field := tiny(false); field != "" {
		return tinyNumbers.fails("%s has one without", field)
	}
	if field := tiny(true); field != "" {
		return tinyNumbers.holds("%s has one", field)
	}
	return tinyNumbers.untested("there is no such number in %v", s)
}

func judgeSizes(s sample) Assumption {
	field := s.find(func(*salesforce.Field) bool { return true }, func(field *salesforce.Field, record row) bool {
		if isText(field) {
			return field.Length > 0 && utf8.RuneCountInString(record.text(field.Name)) > field.Length
		}
		return field.Precision > 0 && magnitude(field, record) >= math.Pow10(field.Precision-field.Scale)
	})
	if field == "" {
		return sizesAreExceeded.untested("every value fits, in %v", s)
	}
	return sizesAreExceeded.holds("%s has one", field)
}

// testFraction asks for a row by a time half a second after its stamp.
func testFraction(ctx context.Context, org *org, s sample) Assumption {
	if slices.ContainsFunc(s.records, func(record row) bool { return record.time(stampField).Nanosecond() != 0 }) {
		return fractionIsTaken.fails("a stamp of %s has a fraction", s.object)
	}
	record := s.records[0]
	literal := record.time(stampField).Add(time.Second / 2).Format("2006-01-02T15:04:05.000Z")
	path := org.live("SELECT Id FROM %s WHERE %s AND %s >= %s", s.object, salesforce.In("Id", []string{record.text("Id")}), stampField, literal)
	found, err := pageOf(org.get(ctx, path))
	return judgeFraction(len(found.Records) > 0, err)
}

func judgeFraction(matched bool, err error) Assumption {
	switch {
	case salesforce.IsRefusal(err) && !salesforce.IsTooLarge(err):
		return fractionIsTaken.fails("the filter is refused (%s)", codeOf(err))
	case err != nil:
		return fractionIsTaken.untested("%s", refusedBecause("the row", err))
	case matched:
		return fractionIsTaken.holds("the fraction is dropped")
	}
	return fractionIsTaken.holds("the fraction is compared")
}

// testNewField sets the object's newest custom field against its oldest stamp.
func testNewField(ctx context.Context, org *org, s sample) Assumption {
	soql := "SELECT CreatedDate FROM CustomField WHERE EntityDefinition.QualifiedApiName = '" + s.object + "' ORDER BY CreatedDate DESC LIMIT 1"
	found, err := pageOf(org.get(ctx, org.SOQLPath(salesforce.QueryTooling, soql)))
	if err != nil {
		return newFieldKeepsStamp.untested("%s", refusedBecause("the dates of custom fields", err))
	}
	var created time.Time
	if len(found.Records) > 0 {
		created = found.Records[0].time("CreatedDate")
	}
	return judgeNewField(s, created)
}

func judgeNewField(s sample, fieldCreated time.Time) Assumption {
	if s.records[0].time(stampField).Before(fieldCreated) {
		return newFieldKeepsStamp.holds("%s has a row whose stamp is older than one of its fields", s.object)
	}
	return newFieldKeepsStamp.untested("%s has no custom field that is newer than a row's stamp", s.object)
}
