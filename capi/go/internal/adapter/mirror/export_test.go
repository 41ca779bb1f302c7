package mirror

import gangfit "github.com/gangfit/gangfit/capi/go"

// PendingChanges returns what a sync would send for the nodes that the source lists.
func (m *Mirror) PendingChanges(source Source) (changes gangfit.Changes) {
	for name := range source.Nodes() {
		m.compare(source, name, &changes)
	}
	return changes
}
