package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

// A Claim is one pod's reserved devices, on their way to its bind. It outlives its cycle.
type Claim struct {
	devices   *devices
	token     allocation.Token
	pod, node string
	timeout   time.Duration
}

// No session waits for a bind, so its backend may take longer.
const prepareTimeout = 30 * time.Second

// Prepare commits the claim, and returns the annotations to bind the pod with. Its error is fit for
// the pod's events.
func (c *Claim) Prepare(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	handoff, err := c.devices.allocator.Prepare(ctx, c.token, c.pod)
	if err != nil {
		c.devices.metrics.rollbacks.WithLabelValues("prepare").Inc()
		c.devices.unbound.Store(c.pod, true)
		return nil, refusedClaim(c.pod, err).Err()
	}
	annotations := map[string]string{}
	maps.Copy(annotations, handoff.Annotations)
	annotations[IDsAnnotation] = formatIDs(handoff.Devices)
	return annotations, nil
}

// RollBack follows a bind that has failed.
func (c *Claim) RollBack() {
	c.devices.unbound.Store(c.pod, true)
	c.release("bind")
}

func (c *Claim) release(stage string) {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	c.devices.metrics.rollbacks.WithLabelValues(stage).Inc()
	c.devices.release(ctx, c.token, c.pod)
}

// refusedClaim keeps the error's own text, which may have ids, for the log.
func refusedClaim(owner string, err error) Decision {
	klog.V(2).InfoS("gangfit could not claim devices", "for", owner, "err", err)
	return Decision{Action: Wait, Reason: allocation.ReasonOf(err),
		Message: "the planned devices could not be claimed, and will be planned again"}
}

// Err spells a refusal as workloads see it.
func (d Decision) Err() error { return fmt.Errorf("%s: %s", d.Reason, d.Message) }

// reserve holds the ids of a search's plan.
func (c *Cycle) reserve(s *search) error {
	hasIDs := func(planned gangfit.PlacedPod) bool { return len(planned.Devices) > 0 }
	if c.Config.Shadow || !slices.ContainsFunc(s.plan.Pods, hasIDs) {
		return nil
	}
	c.claimant = s.job.Name
	var pods []string
	for _, planned := range s.plan.Pods {
		pods = append(pods, s.request.podOf(planned).ID)
	}
	// Keys and holds cross in each session, so Reserve must leave none in the cluster.
	gang, plan, members := s.request.gang, s.plan, slices.Clone(s.request.members)
	for i := range members { // the cluster's totals have what a search may have weighed
		members[i].Requests = gangfit.Resources{podsResource: 0}
	}
	s.mirror.dress(members)
	gang.Root.Together, gang.Root.Exclusive, plan.Hold = gangfit.Together{}, gangfit.Exclusive{}, nil
	return s.mirror.withMembers(members, func() error { return c.hold(gang, plan, pods, s.options) })
}

func (c *Cycle) hold(gang gangfit.Gang, plan gangfit.Plan, pods []string, options gangfit.PlaceOptions) error {
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	d := c.planner.mirror.devices
	token, err := d.allocator.Reserve(ctx, gang, plan, pods, options)
	if err != nil {
		d.metrics.rollbacks.WithLabelValues("reserve").Inc()
		return err
	}
	for i, planned := range plan.Pods {
		if len(planned.Devices) > 0 {
			d.unbound.Delete(pods[i])
			c.claims[pods[i]] = &Claim{d, token, pods[i], planned.Node, c.Config.Timeout}
		}
	}
	return nil
}

// Claim takes the ids that the last decision reserved for a pod on this node, if there are any.
func (c *Cycle) Claim(pod, node string) *Claim {
	claim := c.claims[pod]
	if claim == nil {
		return nil
	}
	c.claims[pod] = nil
	if claim.node != node {
		claim.release("unused")
		return nil
	}
	return claim
}

// keepsClaims reports whether every pending pod that was planned with ids still has them.
func (c *Cycle) keepsClaims(job *Job) bool {
	for pod := range job.Root.AllPods() {
		if claim, planned := c.claims[pod.ID]; planned && claim == nil && pod.pending() {
			return false
		}
	}
	return true
}

// DropClaims releases those that the host has not taken, and forgets their plan. They last while the
// host adds that job's surplus pods one by one, but must not stand in another job's way.
func (c *Cycle) DropClaims() {
	for _, claim := range c.claims {
		if claim != nil {
			claim.release("unused")
		}
	}
	clear(c.claims)
	delete(c.placements, c.claimant)
	c.claimant = ""
}

// Assign reserves ids for a tentative pod whose node the host has chosen, since one pod with none
// leaves its node with only counts. It returns nil if the node has no ids to give.
func (c *Cycle) Assign(pod, node string, requests gangfit.Resources) (claim *Claim, err error) {
	if len(requests) == 0 || c.Config.Shadow || c.Sync() != nil {
		return nil, nil
	}
	m := c.planner.mirror
	if !m.devices.enforced && m.devices.complaint == "" {
		return nil, nil
	}
	defer func() {
		if err = cmp.Or(asError(recover()), err); err != nil {
			m.devices.unbound.Store(pod, true)
			claim, err = nil, refusedClaim(pod, err).Err()
		}
	}()
	if !m.devices.enforced {
		return nil, errors.New("the backend has not recovered")
	}
	m.devices.unbound.Delete(pod)
	if c.placements[c.claimant][pod] == "" {
		c.DropClaims()
	}
	c.Touch(node)
	m.devices.assigning = pod
	err = c.Sync()
	m.devices.assigning = ""
	c.Touch(node)
	if err != nil {
		return nil, err
	}

	gang := gangfit.Gang{Root: gangfit.Group{Name: pod, Pods: 1, Requests: requests,
		Tolerations: []gangfit.Toleration{{Operator: gangfit.TolerationExists}}}}
	options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Allow: &[]string{node}}}}
	session, err := m.cluster.OpenSession()
	if err != nil {
		return nil, err
	}
	defer session.Close()
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	plan, err := session.Place(ctx, gang, options)
	if plan.Verdict == gangfit.Undecided {
		return nil, errors.New(plan.Message)
	}
	if err != nil || len(plan.Pods) == 0 || len(plan.Pods[0].Devices) == 0 {
		return nil, err
	}
	err = c.hold(gang, plan, []string{pod}, options)
	return c.Claim(pod, node), err
}
