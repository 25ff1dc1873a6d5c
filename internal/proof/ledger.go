package proof

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"source-salesforce/internal/store"
)

const ledgerKey = "formula_proofs"

// ledger is what the file remembers of the proofs.
type ledger struct {
	// Zone is nil until a formula has needed the user's time zone, and empty if the org did not tell it.
	Zone *string `json:"time_zone,omitempty"`
	// Objects is keyed by API name in lower case.
	Objects map[string]*entry `json:"objects"`
}

// entry is one object's part of the ledger.
type entry struct {
	Table string `json:"table"`
	// Rules is a digest of the rules on personal data that the formulas were compiled under.
	Rules string `json:"rules"`
	// Formulas is keyed by the field's API name.
	Formulas map[string]record `json:"formulas"`
	// Day is the user's date when the formulas that read it were last compared.
	Day string `json:"day,omitempty"`
	// Listing is a digest of the object's rows of meta.formulas.
	Listing string `json:"listing"`
	// ViewReads has, by table, the columns that the object's view reads and their types.
	ViewReads map[string]map[string]string `json:"view_reads,omitempty"`
	// CallsSaved is the calls that the proved formulas spare at each interval.
	CallsSaved int64 `json:"calls_saved,omitempty"`
}

// readLedger takes a damaged ledger for none, so that every proof starts again.
func readLedger(bench *store.Workbench) ledger {
	var l ledger
	if json.Unmarshal([]byte(bench.Setting(ledgerKey)), &l) != nil || l.Objects == nil {
		return ledger{Objects: map[string]*entry{}}
	}
	for name, e := range l.Objects {
		if e == nil {
			delete(l.Objects, name)
		}
	}
	return l
}

// dayOf is the date that the user's calendar shows.
func (l ledger) dayOf(bench *store.Workbench, moment time.Time) (day string) {
	if l.Zone != nil && *l.Zone != "" {
		bench.One("SELECT timezone("+store.Literal(*l.Zone)+", "+store.TimeLiteral(moment)+")::DATE::VARCHAR", &day)
	}
	return day
}

func encode(value any) string {
	text, _ := json.Marshal(value) // the types of this package always encode
	return string(text)
}

func digest(value any) string {
	sum := sha256.Sum256([]byte(encode(value)))
	return hex.EncodeToString(sum[:8])
}
