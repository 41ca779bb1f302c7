package adapter

import (
	"cmp"
	"errors"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// ErrNoCards says that a node's cards have no room for a pod's shares.
var ErrNoCards = errors.New("no cards have room for its shares")

func (c *Cycle) notePlannedCards(job *translate.Job, result *planning.Result) {
	c.plannedCards = map[string]gangfit.PlacedPod{}
	for _, planned := range result.Plan.Pods {
		if pod := result.Request.PodOf(planned); len(pod.Shares) > 0 && !job.HostPicksCards {
			c.plannedCards[pod.ID] = planned
		}
	}
}

// keepsCards reports whether every pending pod that was planned with shares still has its cards.
func (c *Cycle) keepsCards(job *translate.Job, placement translate.Placement) bool {
	for pod := range job.Root.AllPods() {
		if node := placement[pod.ID]; node != "" && pod.IsPending() && len(pod.Shares) > 0 && c.PlannedCards(pod.ID, node) == nil {
			return false
		}
	}
	return true
}

// PlannedCards returns the cards that the last decision gave a pod on this node, or nil.
func (c *Cycle) PlannedCards(pod, node string) []gangfit.DeviceUse {
	if planned := c.plannedCards[pod]; planned.Node == node {
		return planned.Devices
	}
	return nil
}

// DropPlannedCards forgets the cards of the last decision. Call it after any use of cards that was not
// planned, since that may have taken their room.
func (c *Cycle) DropPlannedCards() { c.plannedCards = nil }

// FindCards chooses the cards for one pod's shares on a node that the host has chosen, or returns
// [ErrNoCards]. It reserves nothing.
func (c *Cycle) FindCards(shares []gangfit.Share, node string, useReleasing bool) (_ []gangfit.DeviceUse, err error) {
	defer func() { err = cmp.Or(panicToError(recover()), err) }()
	if err := c.Sync(); err != nil {
		return nil, err
	}
	if !c.planner.mirror.HasCards(node) {
		return nil, ErrNoCards
	}
	ctx, cancel := c.searchContext()
	defer cancel()
	gang, options := planning.OnePodOn(node, gangfit.Group{Name: "pod", Shares: shares})
	options.SharePolicy, options.UseReleasing = c.Config.SharePolicy, useReleasing
	// The host has checked the node's totals, which may count the pod already.
	plan, err := c.planner.mirror.Place(ctx, gang, options, mirror.WithoutTotals(node))
	if err != nil || len(plan.Pods) == 0 {
		return nil, cmp.Or(err, ErrNoCards)
	}
	return plan.Pods[0].Devices, nil
}

// MayMoveOrSpare reports whether the job asks for repair or spares. The plugin must then give its placed pods
// their shares too, since a plan may need room for pods like them.
func MayMoveOrSpare(job *translate.Job) bool {
	rules, _ := translate.ParseAnnotations(job.Name, job.Annotations, func(string) bool { return true })
	return rules.Repair || rules.Spares > 0
}
