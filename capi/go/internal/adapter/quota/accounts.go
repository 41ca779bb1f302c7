package quota

import (
	"fmt"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Accounts keep the nodes that each queue holds within its quota. They are valid for one session.
//
// A held node costs a queue, and each queue above it, whatever that queue's own pods do not use of the node.
// So the sum of its use and its holds stays the same while those pods drain. A node is charged for in one go,
// at the cost of its pods and of the siblings of those queues.
type Accounts struct {
	source   Source
	capacity gangfit.Resources
	byName   map[string]*account
	top      []*account      // the queues that have no parent
	shared   map[string]bool // the resources of which some queue has a share
	weighted bool            // shares go by weight, and so cover every resource
}

// An account is a queue whose Used and Pending include those of the queues below it.
type account struct {
	Queue
	parent   *account
	children []*account

	nodes map[string]bool // held by it or a queue below it
	// What those nodes cost. The limit and the shares may count them in different resources.
	heldOfLimit, heldOfShare gangfit.Resources
}

// Open reads the queues, and returns accounts in which nothing is held.
func Open(source Source) *Accounts {
	a := &Accounts{source: source, capacity: source.Capacity(), byName: map[string]*account{}, shared: map[string]bool{}}
	queues := source.Queues()
	for _, queue := range queues {
		queue.Used, queue.Pending = gangfit.Resources{}, gangfit.Resources{}
		a.byName[queue.Name] = &account{Queue: queue}
		a.weighted = a.weighted || queue.Weight > 0
		for _, share := range []gangfit.Resources{queue.Guaranteed, queue.Deserved} {
			for resource := range share {
				a.shared[resource] = true
			}
		}
	}
	for _, queue := range queues {
		own := a.byName[queue.Name]
		if parent := a.byName[queue.Parent]; parent == nil || parent.isWithin(own) { // a cycle is cut here
			a.top = append(a.top, own)
		} else {
			own.parent, parent.children = parent, append(parent.children, own)
		}
	}
	for _, queue := range queues {
		for each := a.byName[queue.Name]; each != nil; each = each.parent {
			add(each.Used, queue.Used, 1)
			add(each.Pending, queue.Pending, 1)
		}
	}
	a.ReleaseAll()
	return a
}

// isWithin reports whether q is the other queue or below it. It is false for a nil q.
func (q *account) isWithin(other *account) bool {
	return q != nil && (q == other || q.parent.isWithin(other))
}

func add(to, amounts gangfit.Resources, times int64) {
	for resource, amount := range amounts {
		to[resource] += times * amount
	}
}

// ReleaseAll takes back every [Accounts.Hold].
func (a *Accounts) ReleaseAll() {
	for _, q := range a.byName {
		q.nodes, q.heldOfLimit, q.heldOfShare = map[string]bool{}, gangfit.Resources{}, gangfit.Resources{}
	}
}

// Start counts pending pods of a queue as running from now on.
func (a *Accounts) Start(queue string, requests gangfit.Resources) {
	for q := a.byName[queue]; q != nil; q = q.parent {
		add(q.Used, requests, 1)
		add(q.Pending, requests, -1)
	}
}

// CheckDemand returns an error if the queue could not run pods with these requests even if it ran no others.
func (a *Accounts) CheckDemand(queue string, demand gangfit.Resources) error {
	for q := a.byName[queue]; q != nil; q = q.parent {
		for _, resource := range slices.Sorted(maps.Keys(demand)) {
			if limit, isLimited := q.Limit[resource]; isLimited && demand[resource] > limit {
				return fmt.Errorf("it needs more %s than the limit of queue %s", resource, q.Name)
			}
		}
	}
	return nil
}

// Hold charges all the nodes to a queue, or charges none and returns the reason. A node that the queue holds
// already is free.
func (a *Accounts) Hold(queue string, nodes []string) error {
	holder := a.byName[queue]
	if holder == nil {
		return fmt.Errorf("there is no queue %q", queue)
	}
	var charges []charge
	for q := holder; q != nil; q = q.parent {
		charges = append(charges, a.chargeFor(q, nodes))
	}
	if err := a.check(charges); err != nil {
		return err
	}
	for _, each := range charges {
		add(each.account.heldOfLimit, each.ofLimit, 1)
		add(each.account.heldOfShare, each.ofShare, 1)
		for _, node := range nodes {
			each.account.nodes[node] = true
		}
	}
	return nil
}

// check takes the charges to a holder and to each queue above it, in that order.
func (a *Accounts) check(charges []charge) error {
	for _, each := range charges {
		q := each.account
		for _, resource := range slices.Sorted(maps.Keys(each.ofLimit)) {
			if limit, isLimited := q.Limit[resource]; isLimited && q.Used[resource]+q.heldOfLimit[resource]+each.ofLimit[resource] > limit {
				return fmt.Errorf("they would take queue %s past its limit of %s", q.Name, resource)
			}
		}
	}
	holder, more := charges[0].account, charges[0].ofShare
	for _, resource := range slices.Sorted(maps.Keys(more)) {
		if !a.leavesOthersTheirShares(holder, resource, holder.Used[resource]+holder.heldOfShare[resource]+more[resource]) {
			return fmt.Errorf("they would take %s that is due to other queues than %s", resource, holder.Name)
		}
	}
	return nil
}
