package mirror

import (
	"context"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// MoversOverlay returns an overlay with the members of gangs that may move. Those that requests lists, by ID, are
// taken out of their nodes' totals, so that moving them frees that room. The others are permanent, and so stay. The
// mirror must have the members' nodes.
func (m *Mirror) MoversOverlay(members []Member, requests map[string]gangfit.Resources) Overlay {
	overlay := m.DrainOverlay(members, requests, nil)
	for i, member := range members {
		_, mayMove := requests[member.ID]
		overlay.changes.Pods[i].Permanent = !mayMove && !member.Done
	}
	return overlay
}

// HasTenant reports whether a pod on the node has a [Tenant].
func (m *Mirror) HasTenant(node, pod string) bool {
	_, isTenant := m.nodes[node].tenants[pod]
	return isTenant
}

// PrepareMoves returns [gangfit.Session.PlanMoves] on the cluster as it is now, with the overlays applied in order.
// Call it exactly once, from any goroutine: it uses nothing of the mirror.
func (m *Mirror) PrepareMoves(goal gangfit.MoveGoal, gangs []gangfit.GangRequest,
	overlays ...Overlay) (plan func(context.Context) (gangfit.MovePlan, error), err error) {
	session, err := m.openSession(overlays)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (gangfit.MovePlan, error) {
		defer session.Close()
		return session.PlanMoves(ctx, goal, gangs, gangfit.MoveOptions{})
	}, nil
}

// CheckMoves is [gangfit.Session.CheckMoves] on the cluster with the overlays applied in order.
func (m *Mirror) CheckMoves(goal gangfit.MoveGoal, gangs []gangfit.GangRequest, plan gangfit.MovePlan, overlays ...Overlay) error {
	return m.inSession(overlays, func(session *gangfit.Session) error { return session.CheckMoves(goal, gangs, plan) })
}
