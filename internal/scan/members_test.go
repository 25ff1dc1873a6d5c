package scan

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"source-salesforce/internal/rows"
)

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' })
}

func TestMembersAreWrittenAsTheirCellsWouldBeOneByOne(t *testing.T) {
	texts := rapid.OneOf(rapid.StringMatching(`[a1é]{0,40}`), rapid.StringMatching(`[a"\\\n]{0,40}`))
	rapid.Check(t, func(t *rapid.T) {
		var batch rows.Batch
		var members []Member
		var want []byte
		for range rapid.IntRange(1, 8).Draw(t, "columns") {
			key := rapid.StringMatching(`k{1,40}:`).Draw(t, "key")
			kind := rapid.SampledFrom([]rows.Kind{rows.Text, rows.Double, rows.Date, rows.JSON}).Draw(t, "kind")
			text := texts.Draw(t, "text")
			cell := batch.Store([]byte(text))
			if isPlain(text) {
				cell = rows.PlainSpan(len(batch.Buf)-len(text), len(batch.Buf))
			}
			cell = rapid.SampledFrom([]rows.Cell{cell, cell, cell.AsMisfit(), rows.Null}).Draw(t, "cell")
			batch.Cells = append(batch.Cells, cell)
			members = append(members, NewMember(key, kind))
			want = AppendCell(append(want, key...), &batch, cell, kind)
		}
		batch.Buf = slices.Clip(batch.Buf)
		room := make([]byte, 0, rapid.IntRange(0, 600).Draw(t, "room"))
		require.Equal(t, string(want), string(AppendMembers(room, &batch, batch.Cells, members)))
	})
}
