package acceptance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/airbyte"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
)

// syncedConnection has loaded three accounts and two contacts.
func syncedConnection(t *testing.T, mode string, supportsRefreshes bool) *connection {
	t.Helper()
	w := newWorld(t)
	w.fill("Account", 3)
	w.fill("Contact", 2)
	c := w.connect(mode)
	c.supportsRefreshes = supportsRefreshes
	c.mustSync()
	require.Equal(t, "3 2", c.counts())
	return c
}

// counts gives the numbers of stored accounts and contacts.
func (c *connection) counts() string {
	c.t.Helper()
	return c.value(`SELECT (SELECT count(*) FROM account) || ' ' || (SELECT count(*) FROM contact)`)
}

// failAtLogin runs a job whose source cannot log in, and so sends nothing.
func (c *connection) failAtLogin(run func() job) {
	c.t.Helper()
	c.set(settings{"client_secret": "wrong"})
	require.Equal(c.t, []fault.Kind{fault.Config}, run().failures)
	c.set(nil)
}

func TestAClearOfTheWholeConnectionEmptiesItsTables(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for name, test := range map[string]struct {
		accounts, contacts string
		supportsRefreshes  bool
	}{
		"append":                {airbyte.Append, airbyte.Append, false},
		"one stream overwrites": {airbyte.AppendDedup, airbyte.Overwrite, false},
		"with generations":      {airbyte.Overwrite, airbyte.Overwrite, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill("Account", 3)
			w.fill("Contact", 2)
			c := w.connect(test.accounts)
			c.supportsRefreshes = test.supportsRefreshes
			c.setMode(test.contacts, "Contact")
			c.mustSync()
			c.failAtLogin(c.runSync)
			require.Equal(t, "3 2", c.counts())
			c.clear()
			require.Equal(t, "0 0", c.counts())
			c.mustSync()
			c.mustSync()
			require.Equal(t, "3 2", c.counts())
		})
	}
}

func TestAClearOfOneStreamSparesTheOthers(t *testing.T) {
	c := syncedConnection(t, airbyte.AppendDedup, false)
	c.clear("Contact")
	require.Equal(t, "3 0", c.counts())
	c.mustSync()
	c.requireMirrored("Account", "Contact")
}

func TestASourceThatFailsAtLoginEmptiesNoOverwrittenTable(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	c := syncedConnection(t, airbyte.Append, false)
	c.setMode(airbyte.Overwrite)
	c.mustSync()
	c.failAtLogin(c.runSync)
	c.failAtLogin(c.runSync)
	require.Equal(t, "3 2", c.counts())

	// A good overwrite ends the doubt, so an append that declines the Clear adds to its rows.
	c.mustSync()
	c.setMode(airbyte.Append)
	clear(c.kept)
	c.mustSync()
	require.Equal(t, "6 4", c.counts())
}

func TestARefreshReplacesTheTablesOnlyOnceItSucceeds(t *testing.T) {
	c := syncedConnection(t, airbyte.AppendDedup, true)
	c.Vanish("Account", c.LiveIDs("Account")[0])
	c.failAtLogin(c.runRefresh)
	require.Equal(t, "3 2", c.counts())
	require.True(t, c.runRefresh().succeeded)
	require.Equal(t, "2 2", c.counts())
}

func TestAClearThatLooksLikeAFailureIsFinishedByTheNextSync(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	t.Parallel()
	for _, mode := range []string{airbyte.Append, airbyte.AppendDedup} {
		t.Run(mode, func(t *testing.T) {
			c := syncedConnection(t, airbyte.Overwrite, false)
			c.Purge("Account", c.LiveIDs("Account")[0])
			c.Purge("Contact", c.LiveIDs("Contact")...)
			c.setMode(mode)
			c.clear()
			c.failAtLogin(c.runSync)
			require.Equal(t, "3 2", c.counts())
			c.mustSync()
			require.Equal(t, "2 0", c.counts())
			c.add("Account", 1)
			c.add("Contact", 1)
			c.mustSync()
			require.Equal(t, "3 1", c.counts())
		})
	}
}

func TestADeferredClearWaitsForAStreamThatFails(t *testing.T) {
	c := syncedConnection(t, airbyte.Overwrite, false)
	c.setMode(airbyte.Append)
	c.clear()
	trap := c.Inject(simorg.Fault{Kind: simorg.KindQuery, Object: "Contact", Status: 403, Code: "REQUEST_LIMIT_EXCEEDED", Message: "TotalRequests Limit exceeded.", Times: simorg.Always})
	c.beforeAttempt = func(attempt int) {
		if attempt == 1 {
			require.Positive(t, trap.Fired())
			require.Equal(t, "3 2", c.counts())
			trap.Remove()
		}
	}
	result := c.runSync()
	require.True(t, result.succeeded)
	require.Len(t, result.failures, 1)
	require.Equal(t, "3 2", c.counts())
}

func TestTablesOfTheFirstReleaseAreNotEmptiedOnAGuess(t *testing.T) {
	r, kept := readByRelease(t, settings{"emit_purged": true})
	c := r.connectAsReleased(kept)
	before := c.counts()
	c.clear()
	require.Equal(t, before, c.counts())
	c.Vanish("Contact", c.LiveIDs("Contact")[0])
	c.mustSync()
	c.requireMirrored("Account", "Contact", "Lead")
	c.clear()
	require.Equal(t, "0 0", c.counts())
}

// connectAsReleased makes a connection of the catalog that the release discovered.
func (r *released) connectAsReleased(kept states) *connection {
	r.t.Helper()
	catalog, err := airbyte.ReadCatalog(r.dir + "/catalog.json")
	require.NoError(r.t, err)
	return &connection{world: r.world, streams: catalog.Streams, kept: kept}
}
