package mirror

import (
	"reflect"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Tenant is a user of shares of a node's cards. Its other requests are in the node's totals. A tenant with
// shares but no devices is on unknown cards, and so keeps new shares off the node.
//
// A tenant that is named by a pod's ID is that pod's. A search that may evict or move the pod sees the two as
// one record, so the tenant's shares and devices come free with the pod.
type Tenant struct {
	Name string // unique on its node
	gangfit.WireHolding
	Leaving bool
}

func (t Tenant) equal(other Tenant) bool { return reflect.DeepEqual(t, other) }

func sameCards(a, b []gangfit.Device) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || reflect.DeepEqual(a, b))
}

func tenantRecordName(tenant, node string) string { return "shares of " + tenant + " on " + node }

// setTenants adds to changes the records of the node's tenants that have come, changed or gone.
func (m *Mirror) setTenants(node string, sent *sentNode, tenants []Tenant, changes *gangfit.Changes) {
	if len(sent.tenants) == 0 && len(tenants) == 0 {
		return
	}
	current := make(map[string]Tenant, len(tenants))
	for _, tenant := range tenants {
		current[tenant.Name] = tenant
		state := gangfit.PodRunning
		if tenant.Leaving {
			state = gangfit.PodReleasing
			m.releasingRecords++
		}
		if !tenant.equal(sent.tenants[tenant.Name]) {
			changes.Pods = append(changes.Pods, gangfit.Pod{Name: tenantRecordName(tenant.Name, node), Node: node, State: state,
				Requests: noRequests(), Shares: tenant.Shares, Devices: tenant.Devices})
		}
	}
	for name, old := range sent.tenants {
		if old.Leaving {
			m.releasingRecords--
		}
		if _, stays := current[name]; !stays {
			changes.RemovedPods = append(changes.RemovedPods, tenantRecordName(name, node))
		}
	}
	sent.tenants = current
}
