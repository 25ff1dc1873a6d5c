package formula

// Salesforce allows a formula 3,900 characters, and 15,000 bytes of its own SQL
// once the formulas that it reads are written out. A path has at most 10
// relationships, and an object's formulas use at most 20 between them.
const (
	// maxTextBytes bounds one formula's text.
	maxTextBytes = 32_000
	// maxNesting bounds parentheses, calls and signs inside one another.
	maxNesting = 2_000
	// maxTerms bounds the values, operators and calls of a formula and of all that it reads, each formula counted once.
	maxTerms = 20_000
	// maxChain bounds the formulas that read one another in a row.
	maxChain = 1_000
	// maxJoins bounds the parents that one formula reads.
	maxJoins = 50
	// maxLayers bounds the queries that Render nests. DuckDB 1.x refuses to parse about 490.
	maxLayers = 450
)

func pastLimit(limit int, what string) *Unsupported {
	return unsupported(CauseLimit, "", "it has more than %d %s", limit, what)
}
