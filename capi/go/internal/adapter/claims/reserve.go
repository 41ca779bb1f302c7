package claims

import (
	"context"
	"errors"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// Reserve reserves the devices of a search's plan, all or none, and returns a claim for each pod that has any.
func (l *Ledger) Reserve(result *planning.Result, timeout time.Duration) (claims Set, err error) {
	var pods []string
	for _, planned := range result.Plan.Pods {
		pods = append(pods, result.Request.PodOf(planned).ID)
	}
	// Keys and holds are sent with each search, so the reservation must leave none in the cluster.
	gang, plan := result.Request.Gang, result.Plan
	gang.Root.Together, gang.Root.Exclusive, plan.Hold = gangfit.Together{}, gangfit.Exclusive{}, nil
	err = l.mirror.WithMembers(result.Request.Members, func() (err error) {
		claims, err = l.reserve(gang, plan, pods, result.Options, timeout)
		return err
	})
	return claims, err
}

// reserve takes the IDs of the plan's pods, in order.
func (l *Ledger) reserve(gang gangfit.Gang, plan gangfit.Plan, pods []string, options gangfit.PlaceOptions,
	timeout time.Duration) (Set, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	token, err := l.allocator.Reserve(ctx, gang, plan, pods, options)
	if err != nil {
		l.metrics.rollbacks.WithLabelValues("reserve").Inc()
		return nil, err
	}
	claims := Set{}
	for i, planned := range plan.Pods {
		if len(planned.Devices) > 0 {
			l.unbound.Delete(pods[i])
			claims[pods[i]] = &Claim{l, token, pods[i], planned.Node, timeout}
		}
	}
	return claims, nil
}

// NeedsIDs reports whether pods must be bound with device ids. They must if a backend enforces ids, even
// while that backend is failing to recover.
func (l *Ledger) NeedsIDs() bool { return l.enforced || l.sweepError != "" }

// HasEnforcer reports whether a vendor's backend has recovered. Ids that go by annotation are only an operator's word.
func (l *Ledger) HasEnforcer() bool { return l.enforced && l.annotationBackend == nil }

// Assign reserves devices for one tentative pod on the node that the host has chosen. It returns no claim
// if the node has no ids to give. It calls syncNode to have the mirror read the node anew, without the pod.
func (l *Ledger) Assign(pod, node string, requests gangfit.Resources, timeout time.Duration, syncNode func() error) (Set, error) {
	if !l.enforced {
		return nil, errors.New("the backend has not recovered")
	}
	l.unbound.Delete(pod)
	l.assigning = pod
	defer func() { l.assigning = "" }()
	if err := syncNode(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	gang, options := planning.OnePodOn(node, gangfit.Group{Name: pod, Requests: requests})
	plan, err := l.mirror.Place(ctx, gang, options)
	if plan.Verdict == gangfit.Undecided {
		return nil, errors.New(plan.Message)
	}
	if err != nil || len(plan.Pods) == 0 || len(plan.Pods[0].Devices) == 0 {
		return nil, err
	}
	return l.reserve(gang, plan, []string{pod}, options, timeout)
}

// RefuseBind notes that a pod will not be bound because of cause, and returns the error for its events.
func (l *Ledger) RefuseBind(pod string, cause error) error {
	l.unbound.Store(pod, true)
	return Refusal(pod, cause).Err()
}
