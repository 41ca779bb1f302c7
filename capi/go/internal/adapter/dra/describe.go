package dra

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func notReady(format string, values ...any) error {
	return translate.WaitError{Reason: planning.ClaimNotReady, Message: fmt.Sprintf(format, values...)}
}

// A claimant is a pod of a job that has claims.
type claimant struct {
	*translate.Pod
	subGroup *translate.SubGroup
	object   *corev1.Pod
	claims   []podClaim

	// These go to the pod once all the job's claims have been translated.
	planned []gangfit.DeviceClaim
	nodes   []*corev1.NodeSelector
	bound   []boundResource
}

// A jobClaims translates the claims of one job.
type jobClaims struct {
	*Inventory
	host      *Host
	selected  sets.Set[string] // the attributes of its selectors
	claimants []*claimant
	joined    sets.Set[types.UID]       // the allocated claims of its pending pods
	users     map[types.UID][]*claimant // by claim
}

// Describe gives a job's pods their claims, and brings the mirror's devices up to date for it. objectOf returns
// the object of a placed pod. Call it last, when the pods have their shares and device rules.
//
// If whyNot is not empty, or the claims have something that the core cannot say, the pods stay as they are: the
// host then allocates their claims, and its predicates judge each plan. That is logged and counted, and is an
// error only if a hard device rule binds a claim. A pod whose claims are not ready is dropped from the job, and
// the job waits if it needs that pod.
func (in *Inventory) Describe(job *translate.Job, objectOf func(*translate.Pod) *corev1.Pod, whyNot string) error {
	j := &jobClaims{Inventory: in, users: map[types.UID][]*claimant{}, joined: sets.New[types.UID](), selected: sets.New[string]()}
	j.collect(job.Root, objectOf)
	isPending := func(c *claimant) bool { return c.IsPending() }
	// Spares and repairs need room for pods like those that run.
	if !slices.ContainsFunc(j.claimants, isPending) && (len(j.claimants) == 0 || !translate.HasAnnotationRules(job.Annotations)) {
		return nil
	}
	if j.host = in.host(); j.host == nil {
		return nil
	}
	in.lastUsed = in.now()
	if err := j.lookUp(job); err != nil {
		return err
	}
	var err error = translate.UnsupportedError(whyNot)
	if job.HasShares() {
		err = translate.UnsupportedError("it also asks for shares of devices")
	} else if in.lastUsed.Before(in.refusedUntil) {
		err = translate.UnsupportedError("the core has refused the cluster's devices: " + in.refusal.Error())
	} else if whyNot == "" {
		err = j.translate()
	}
	if errors.As(err, new(translate.UnsupportedError)) {
		return j.leaveToHost(job.Name, err)
	}
	if err == nil {
		err = in.readUsage(j.host, j.joined)
	}
	if err == nil {
		err = in.resync()
	}
	if err == nil {
		j.apply()
	}
	return err
}

func (j *jobClaims) collect(subGroup *translate.SubGroup, objectOf func(*translate.Pod) *corev1.Pod) {
	for _, pod := range subGroup.Pods {
		object := pod.Object
		if pod.Node != "" {
			object = objectOf(pod)
		}
		if !pod.Done && len(object.Spec.ResourceClaims) > 0 {
			j.claimants = append(j.claimants, &claimant{Pod: pod, subGroup: subGroup, object: object})
		}
	}
	for _, child := range subGroup.SubGroups {
		j.collect(child, objectOf)
	}
}

// lookUp finds each pod's claims, and drops the pending pods that cannot be bound yet.
func (j *jobClaims) lookUp(job *translate.Job) error {
	faults := map[*translate.Pod]error{}
	var first error
	for _, c := range j.claimants {
		var err error
		if c.claims, err = j.host.claimsOf(c.object); c.IsPending() {
			if err = cmp.Or(err, j.checkReady(c)); err != nil {
				faults[c.Pod], first = err, cmp.Or(first, notReady("pod %s: %v", c.object.Name, err))
			}
		}
		for _, claim := range c.claims {
			j.users[claim.UID] = append(j.users[claim.UID], c)
		}
	}
	if first == nil {
		return nil
	}
	isFaulty := func(pod *translate.Pod) bool { return faults[pod] != nil }
	if !job.IsMet(func(pod *translate.Pod) bool { return !isFaulty(pod) }) {
		return first
	}
	j.claimants = slices.DeleteFunc(j.claimants, func(c *claimant) bool {
		if isFaulty(c.Pod) {
			c.subGroup.Pods = slices.DeleteFunc(c.subGroup.Pods, isFaulty)
		}
		return isFaulty(c.Pod)
	})
	return nil
}

func (j *jobClaims) checkReady(c *claimant) error {
	if j.host.IsSettling != nil && j.host.IsSettling(c.object.UID) {
		return errors.New("its last bind is still being undone")
	}
	for _, claim := range c.claims {
		if j.cleared.Has(claim.UID) {
			return fmt.Errorf("the abandoned allocation of claim %s has just been cleared", claim.Name)
		}
		if claim.DeletionTimestamp != nil {
			return fmt.Errorf("claim %s is being deleted", claim.Name)
		}
		if len(claim.Status.ReservedFor) >= resourceapi.ResourceClaimReservedForMaxSize && !isReservedFor(claim.ResourceClaim, c.object.UID) {
			return fmt.Errorf("claim %s has as many pods as it may", claim.Name)
		}
		for _, request := range requestsOf(claim.ResourceClaim) {
			if _, err := j.host.Classes.Get(request.DeviceClassName); err != nil && claim.Status.Allocation == nil {
				return fmt.Errorf("claim %s: %w", claim.Name, err)
			}
		}
	}
	return nil
}

func (j *jobClaims) translate() error {
	if err := j.readPools(j.host); err != nil {
		return err
	}
	for _, c := range j.claimants {
		for i, claim := range c.claims {
			err := j.translateClaim(c, claim)
			if slices.ContainsFunc(c.claims[:i], func(other podClaim) bool { return other.UID == claim.UID }) {
				err = translate.UnsupportedError("one pod names it twice")
			}
			if errors.As(err, new(translate.UnsupportedError)) {
				return fmt.Errorf("claim %s: %w", claim.Name, err)
			} else if err != nil {
				return err
			}
		}
	}
	j.listDevices()
	return j.checkCrowding(j.selected)
}

// translateClaim adds a claim to its pod. One that is allocated already only limits the pod's nodes.
func (j *jobClaims) translateClaim(c *claimant, claim podClaim) error {
	allocation, isShared := j.host.allocationOf(claim.ResourceClaim), len(j.users[claim.UID]) > 1
	if !c.IsPending() {
		if isShared {
			return nil
		}
	} else if (allocation != nil || isShared) && j.hasHardRule(c, claim) {
		if isShared {
			return refusePolicy("claim %s is shared, so a hard device policy cannot bind it", claim.Name)
		}
		return notReady("claim %s is allocated already, so a hard device policy cannot bind it", claim.Name)
	} else if allocation != nil {
		if j.joined.Insert(claim.UID); allocation.NodeSelector != nil {
			c.nodes = append(c.nodes, j.byLabels(allocation.NodeSelector))
		}
		return nil
	}
	planned, err := j.convertClaim(c, claim, isShared)
	if err == nil {
		c.planned = append(c.planned, planned)
	}
	return err
}

func refusePolicy(format string, values ...any) error {
	return translate.WaitError{Reason: planning.UnsupportedPodRequest, Message: fmt.Sprintf(format, values...)}
}

// hasHardRule reports whether a hard device rule of a pod binds any request of the claim.
func (j *jobClaims) hasHardRule(c *claimant, claim podClaim) bool {
	return slices.ContainsFunc([]translate.DeviceRule{c.DeviceDomain, c.subGroup.Fabric}, func(rule translate.DeviceRule) bool {
		return rule.Strength == gangfit.RuleRequired &&
			slices.ContainsFunc(rule.Resources, func(resource string) bool { return j.host.asksFor(claim.ResourceClaim, resource) })
	})
}

func (j *jobClaims) leaveToHost(job string, why error) error {
	for _, c := range j.claimants {
		if c.IsPending() && slices.ContainsFunc(c.claims, func(claim podClaim) bool { return j.hasHardRule(c, claim) }) {
			return refusePolicy("its claims cannot be planned, as its hard device policy requires: %v", why)
		}
	}
	j.fallbacks.Inc()
	if key := job + " " + why.Error(); j.fallbackLogged[key].IsZero() {
		j.fallbackLogged[key] = j.lastUsed
		klog.InfoS("gangfit plans the gang's nodes, but leaves its claims to the host", "job", job, "why", why)
	}
	return nil
}

// NoteFallback logs and counts that the host has chosen the devices of a pod, since its planned ones could not be had.
func (in *Inventory) NoteFallback(pod *corev1.Pod, why error) {
	in.fallbacks.Inc()
	klog.InfoS("gangfit leaves a pod's devices to the host", "pod", klog.KObj(pod), "why", why)
}

// apply gives the pods what has been translated, and has their device rules bind the claimed devices.
func (j *jobClaims) apply() {
	for _, c := range j.claimants {
		c.Claims, c.ClaimNodes, c.ClaimsPlanned = c.planned, c.nodes, true
		for _, rule := range []*translate.DeviceRule{&c.DeviceDomain, &c.subGroup.Fabric} {
			for _, bound := range c.bound {
				if slices.Contains(rule.Resources, bound.named) && !slices.Contains(rule.Resources, bound.inCore) {
					rule.Resources = append(slices.Clip(rule.Resources), bound.inCore)
				}
			}
		}
	}
}
