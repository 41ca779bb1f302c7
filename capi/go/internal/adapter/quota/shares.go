package quota

// leavesOthersTheirShares reports whether a queue can have that amount of a resource while every other queue
// gets what is due to it.
//
// An amount within the queue's own share always can. Past that, the queue and the claims of its siblings
// together are what its parent would need, and the same question is asked of the parent. At the top, the sum
// must fit in the cluster.
func (a *Accounts) leavesOthersTheirShares(q *account, resource string, amount int64) bool {
	for ; amount <= a.capacity[resource]; q = q.parent {
		if q == nil || amount <= q.ownShare(resource) {
			return true
		}
		siblings, own := a.top, amount
		if q.parent != nil {
			siblings = q.parent.children
		}
		for _, sibling := range siblings {
			if sibling != q {
				amount += sibling.claim(resource, own, q.Weight)
			}
		}
		if q.parent != nil && amount > q.parent.limit(resource) {
			return false
		}
	}
	return false
}

// ownShare returns the amount that the administrator has set aside for the queue. An unbounded share sets
// nothing aside, or it would outweigh the share of every other queue.
func (q *account) ownShare(resource string) int64 {
	if q.Deserved[resource] == Unbounded {
		return q.Guaranteed[resource]
	}
	return max(q.Guaranteed[resource], q.Deserved[resource])
}

func (q *account) limit(resource string) int64 {
	if limit, isLimited := q.Limit[resource]; isLimited {
		return limit
	}
	return Unbounded
}

// claim returns how much of a resource must be left for the queue if a sibling of that weight has that
// amount. It includes the queue's own holds, so that two holders cannot both count on what is left over.
func (q *account) claim(resource string, siblingAmount int64, siblingWeight float64) int64 {
	due := min(q.Used[resource]+q.Pending[resource], q.limit(resource))
	if siblingWeight == 0 {
		due = min(due, q.Deserved[resource])
	} else if byWeight := float64(siblingAmount) * q.Weight / siblingWeight; byWeight < float64(due) {
		due = int64(byWeight)
	}
	due = max(due, q.Guaranteed[resource])
	return max(due, min(due, q.Used[resource])+q.heldOfShare[resource])
}
