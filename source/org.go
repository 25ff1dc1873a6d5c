package source

import (
	"context"
	"slices"

	"source-salesforce/internal/engine"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/salesforce"
)

// bindOrg refuses a state that was made in another org, and notes this org in
// every state. A refreshed sandbox keeps its host and gets another Id, and its
// old rows lie before any progress made in the org that it replaces.
func (r *reader) bindOrg(ctx context.Context) error {
	stateful := slices.DeleteFunc(slices.Concat(r.objects, r.delivered), func(object *engine.Stream) bool { return object.Stateless })
	if len(stateful) == 0 {
		return nil
	}
	id, err := r.client.OrgID(ctx)
	if err != nil || !salesforce.IsID(id) {
		return err
	}
	id = salesforce.LongID(id)
	for _, object := range stateful {
		if was := object.State.Org; was != "" && was != id {
			return fault.Configf("the state of %s was made in another org (%s), and this login is to %s", object.Name, was, id).
				Fix("Log in to the first org, or clear the connection's data and state, as after a sandbox refresh.")
		}
		object.State.Org = id
	}
	return nil
}
