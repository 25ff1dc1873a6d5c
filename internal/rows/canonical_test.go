package rows

import (
	"encoding/json"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
)

func canonical(kind Kind, text string) (string, bool) {
	var batch Batch
	cell := batch.Canonical(kind, batch.Store([]byte(text)))
	return string(batch.Text(cell)), !cell.Misfit()
}

func TestCanonicalText(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{Integer, "12.0", "12"},
		{Decimal, "12.345", "12.345"},
		{Decimal, "1.0E7", "10000000"},
		{Double, "-1.25E-5", "-0.0000125"},
		{Double, "912345678901234567", "912345678901234567"},
		{Boolean, "true", "true"},
		{Date, "1700-01-01", "1700-01-01"},
		{Timestamp, "4000-12-31T00:00:00.000+0000", "4000-12-31T00:00:00.000Z"},
		{Timestamp, "2024-05-01T14:00:00+02:00", "2024-05-01T12:00:00.000Z"},
		{Time, "13:45:00.000Z", "13:45:00.000Z"},
	} {
		got, fits := canonical(c.kind, c.text)
		require.True(t, fits, c.text)
		require.Equal(t, c.want, got)
	}
}

func TestMisfitsKeepTheirText(t *testing.T) {
	for text, kind := range map[string]Kind{"NaN": Double, "#Error!": Decimal, "2024-13-01": Date, "2023-02-29": Date, "soon": Timestamp, "maybe": Boolean} {
		got, fits := canonical(kind, text)
		require.False(t, fits, text)
		require.Equal(t, text, got)
	}
}

func FuzzNumbersKeepTheirValue(f *testing.F) {
	for _, seed := range []string{"0.0", "-0.0", "9.9999999E7", "1e-50", "00742", "1.", ".5", "+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, fits := canonical(Double, text)
		if !fits {
			require.Equal(t, text, got)
			return
		}
		require.True(t, json.Valid([]byte(got)), got)
		want, _, err := big.ParseFloat(text, 10, 4000, big.ToNearestEven)
		if err != nil || len(text) > 200 {
			return
		}
		value, _, err := big.ParseFloat(got, 10, 4000, big.ToNearestEven)
		require.NoError(t, err)
		if !want.IsInf() && want.MantExp(nil) < 5000 && want.MantExp(nil) > -5000 && want.Sign() != 0 {
			require.Equal(t, want.Text('e', 300), value.Text('e', 300))
		}
	})
}
