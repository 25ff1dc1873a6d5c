// Package simorg is a simulated Salesforce org for tests, the benchmark and the
// demo. It listens on loopback only and shares no code with the client.
//
//	org := simorg.New(t, func(s *simorg.Settings) { s.PageSizes = []int{3, 1, 2} })
//	org.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{
//		{Name: "Name"},
//		{Name: "AnnualRevenue", Type: simorg.Currency},
//		{Name: "BillingAddress", Type: simorg.Address}, // adds BillingCity and the rest
//	}})
//	id := org.Insert("Account", simorg.Values{"Name": "Acme", "AnnualRevenue": 1.5e7})
//	org.Advance(time.Hour)
//	org.Delete("Account", id)
//	trap := org.Inject(simorg.Fault{Kind: simorg.KindJobResults, Break: simorg.Cut})
//	config := org.ConfigFile(t, map[string]any{"api": "bulk"})
//	// Run the client, then check trap.Fired(), org.Live("Account") and org.Requests().
//
// Every method is safe for concurrent use, also from a fault's callback or a
// watcher. Names of objects and fields ignore case. A method panics when its
// caller names an object, field or row that does not exist, or gives a value
// that its field cannot hold; nothing that arrives over HTTP causes a panic.
//
// Organization and FieldDefinition can always be queried, and are absent from
// the global describe unless you define them.
package simorg
