package mirror

import (
	"reflect"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Tenant is a user of shares of a node's cards. Its other requests are in the node's totals. A tenant with
// shares but no devices is on unknown cards, and so keeps new shares off the node.
type Tenant struct {
	Name string // unique on its node
	gangfit.WireHolding
	Leaving bool
}

func (t Tenant) equal(other Tenant) bool { return reflect.DeepEqual(t, other) }

func sameCards(a, b []gangfit.Device) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || reflect.DeepEqual(a, b))
}

// setTenants adds to changes the records of the node's tenants that have come, changed or gone.
func (m *Mirror) setTenants(node string, sent *sentNode, tenants []Tenant, changes *gangfit.Changes) {
	if len(sent.tenants) == 0 && len(tenants) == 0 {
		return
	}
	recordName := func(tenant string) string { return "shares of " + tenant + " on " + node }
	current := make(map[string]Tenant, len(tenants))
	for _, tenant := range tenants {
		current[tenant.Name] = tenant
		state := gangfit.PodRunning
		if tenant.Leaving {
			state = gangfit.PodReleasing
			m.releasingRecords++
		}
		if !tenant.equal(sent.tenants[tenant.Name]) {
			changes.Pods = append(changes.Pods, gangfit.Pod{Name: recordName(tenant.Name), Node: node, State: state,
				Requests: noRequests(), Shares: tenant.Shares, Devices: tenant.Devices})
		}
	}
	for name, old := range sent.tenants {
		if old.Leaving {
			m.releasingRecords--
		}
		if _, stays := current[name]; !stays {
			changes.RemovedPods = append(changes.RemovedPods, recordName(name))
		}
	}
	sent.tenants = current
}
