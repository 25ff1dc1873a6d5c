package erase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
)

var (
	ann     = salesforce.LongID("003Ab00000xYz1Q")
	bob     = salesforce.LongID("003aB00000XyZ2q")
	company = salesforce.LongID("001Ab00000xYz1Q")
)

func TestAnIdIsReadInEitherLengthAndALongOneInAnyCase(t *testing.T) {
	t.Parallel()
	for _, text := range []string{ann, ann[:shortLength], strings.ToLower(ann), strings.ToUpper(ann)} {
		ids, err := ParseIDs([]string{text + ", " + bob + ",", ann})
		require.NoError(t, err)
		assert.Equal(t, []string{ann, bob}, ids, text)
	}
}

func TestSheetsAreReadAsTheyAreSaved(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Name\tId\r\nZoë\tANN\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"a list":                  "ANN\nBOB",
		"one line":                "ANN, BOB\n",
		"spaces":                  "ANN BOB\n",
		"Excel's CSV":             "\ufeff\"Contact ID\"\r\n\"ANN\"\r\n\"BOB\"\r\n\r\n",
		"old Mac line ends":       "Id\rANN\rBOB\r",
		"a heading as long as Id": "ContactRecordId\nANN\nBOB\n",
		"kept as text":            "'ANN\n=\"BOB\"\u00a0\n",
		"a title":                 "To be forgotten, May 2024\n\nName;Id\nAnn;ANN\n;\n\"Bob; Jr\";BOB\n",
		"the object's column":     "Account ID,Contact ID\n" + company + ",ANN\n" + company + ",BOB\n",
		"the only column of Ids":  "Who\tKey\nAnn\tANN\nBob\tBOB\n",
	} {
		ids, err := ReadIDs(strings.NewReader(strings.NewReplacer("ANN", ann, "BOB", bob).Replace(text)), "Contact")
		assert.NoError(t, err, name)
		assert.Equal(t, []string{ann, bob}, ids, name)
	}
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	ids, err := ReadIDs(strings.NewReader(strings.Replace(utf16, wide("ANN"), wide(ann), 1)), "Contact")
	require.NoError(t, err)
	assert.Equal(t, []string{ann}, ids)
}

func TestWhatIsNoIdIsRefusedByName(t *testing.T) {
	t.Parallel()
	for text, cause := range map[string]string{
		"":                                   "has no Id",
		"Id\n":                               "has no Id",
		ann[:14] + "\n" + bob:                "line 1: \"" + ann[:14] + "\" is no Id: an Id has 15 or 18 characters, and this has 14",
		"3.00E+14\n" + bob:                   "line 1",
		ann + "\nnobody\n":                   "line 2",
		ann + ",nobody\n":                    "\"nobody\" is no Id",
		"003000000000001ZZZ":                 "last three characters",
		"https://x.example/" + ann + "/view": "only the letters",
		"Name,Id\nAnn," + ann + "\nBob,\n":   "line 3",
		"A,B\n" + ann + "," + bob:            "both have Ids",
		"PK\x03\x04\x00\x00":                 "Save the sheet as CSV",
	} {
		_, err := ReadIDs(strings.NewReader(text), "Contact")
		assert.ErrorContains(t, err, cause, text)
		assert.Equal(t, fault.Config, fault.KindOf(err))
	}
}

func FuzzReadIDs(f *testing.F) {
	f.Add("Name;Id\r\n\"Ann\";" + ann)
	f.Add("\xff\xfeI\x00d\x00")
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := ReadIDs(strings.NewReader(text), "Contact")
		require.Equal(t, err == nil, len(ids) > 0)
		for _, id := range ids {
			require.Equal(t, salesforce.LongID(id), id)
		}
	})
}
