package adapter

import (
	"reflect"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Tenant has parts of a node's cards. Its other requests are in the node's totals. With shares and no
// devices, it keeps new shares off the node.
type Tenant struct {
	Name string // unique on its node
	gangfit.WireHolding
	Leaving bool
}

func (t Tenant) equal(other Tenant) bool { return reflect.DeepEqual(t, other) }

func sameCards(a, b []gangfit.Device) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || reflect.DeepEqual(a, b))
}

// setTenants keeps a record for each, which takes none of the node's pods.
func (m *mirror) setTenants(node string, sent *sentNode, tenants []Tenant, changes *gangfit.Changes) {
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
			m.releasing++
		}
		if !tenant.equal(sent.tenants[tenant.Name]) {
			changes.Pods = append(changes.Pods, gangfit.Pod{Name: recordName(tenant.Name), Node: node, State: state,
				Requests: gangfit.Resources{podsResource: 0}, Shares: tenant.Shares, Devices: tenant.Devices})
		}
	}
	for name, old := range sent.tenants {
		if old.Leaving {
			m.releasing--
		}
		if _, stays := current[name]; !stays {
			changes.RemovedPods = append(changes.RemovedPods, recordName(name))
		}
	}
	sent.tenants = current
}
