package adapter

import (
	"cmp"
	"context"
	"errors"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// ErrNoCards says that a node's cards have no room for a pod's shares.
var ErrNoCards = errors.New("no cards have room for its shares")

func (j *Job) hasShares() bool {
	for pod := range j.Root.AllPods() {
		if len(pod.Shares) > 0 {
			return true
		}
	}
	return false
}

func (c *Cycle) notePlannedCards(s *search) {
	c.plannedCards = map[string]gangfit.PlacedPod{}
	for _, planned := range s.plan.Pods {
		if pod := s.request.podOf(planned); len(pod.Shares) > 0 && !s.job.HostPicksCards {
			c.plannedCards[pod.ID] = planned
		}
	}
}

// keepsCards reports whether every pending pod that was planned with shares still has its cards.
func (c *Cycle) keepsCards(job *Job, placement Placement) bool {
	for pod := range job.Root.AllPods() {
		if node := placement[pod.ID]; node != "" && len(pod.Shares) > 0 && c.PlannedCards(pod.ID, node) == nil {
			return false
		}
	}
	return true
}

// PlannedCards returns those that the last decision has for a pod on this node, if there are any.
func (c *Cycle) PlannedCards(pod, node string) []gangfit.DeviceUse {
	if planned := c.plannedCards[pod]; planned.Node == node {
		return planned.Devices
	}
	return nil
}

// DropPlannedCards must follow any use of cards that was not planned, which may have taken their room.
func (c *Cycle) DropPlannedCards() { c.plannedCards = nil }

// FindCards chooses the devices for one pod's shares on a node that the host has chosen. It holds nothing.
func (c *Cycle) FindCards(shares []gangfit.Share, node string, useReleasing bool) (_ []gangfit.DeviceUse, err error) {
	defer func() { err = cmp.Or(asError(recover()), err) }()
	if err := c.Sync(); err != nil {
		return nil, err
	}
	if sent := c.planner.mirror.nodes[node]; sent == nil || len(sent.node.Devices) == 0 {
		return nil, ErrNoCards
	}
	session, err := c.planner.mirror.cluster.OpenSession()
	if err != nil {
		return nil, err
	}
	defer session.Close()
	// The host has checked the node's totals, which may count the pod already.
	if err := session.Update(gangfit.Changes{RemovedPods: []string{totalsName(gangfit.PodRunning, node)}}); err != nil {
		return nil, err
	}
	gang := gangfit.Gang{Root: gangfit.Group{Name: "pod", Pods: 1, Shares: shares,
		Tolerations: []gangfit.Toleration{{Operator: gangfit.TolerationExists}}}}
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	plan, err := session.Place(ctx, gang, gangfit.PlaceOptions{
		Masks: []gangfit.NodeMask{{Allow: &[]string{node}}}, SharePolicy: c.Config.SharePolicy, UseReleasing: useReleasing})
	if err != nil || len(plan.Pods) == 0 {
		return nil, cmp.Or(err, ErrNoCards)
	}
	return plan.Pods[0].Devices, nil
}
