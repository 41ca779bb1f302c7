package dra

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
)

// abandonAfter is how long an allocation may wait for the bind of its pod. A bind that an earlier process or
// KAI's binder has begun ends well within it.
const abandonAfter = 5 * time.Second

type claimVersion struct {
	uid     types.UID
	version string
}

// clearAbandoned clears the allocations that only pending pods of the job have, once they have stayed so for
// abandonAfter. Until then the pods are planned on those devices, which is how a bind that was cut short goes on.
// If it clears any, the job waits for the host to see that.
func (j *jobClaims) clearAbandoned() (wait error) {
	if j.session.DryRun {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), j.session.Timeout)
	defer cancel()
	for _, c := range j.claimants {
		for _, claim := range c.claims {
			users := j.users[claim.UID]
			if users[0] != c || !isAbandoned(claim.ResourceClaim, users) {
				continue
			}
			key := claimVersion{claim.UID, claim.ResourceVersion}
			if j.abandoned[key].IsZero() {
				j.abandoned[key] = j.lastUsed
			}
			if j.lastUsed.Sub(j.abandoned[key]) < abandonAfter || ctx.Err() != nil {
				continue
			}
			j.abandoned[key] = j.lastUsed // a failure is not tried again at once
			if err := clearAllocation(ctx, j.host.Client, claim.ResourceClaim, users); err != nil {
				klog.ErrorS(err, "gangfit could not clear an abandoned allocation", "claim", klog.KObj(claim))
			} else {
				wait = notReady("the abandoned allocation of claim %s has just been cleared", claim.Name)
			}
		}
	}
	return wait
}

// isAbandoned reports whether a claim was allocated for some of its users, who are all still pending. An allocation
// with no reservation may be an administrator's, unless the claim belongs to a pod.
func isAbandoned(claim *resourceapi.ResourceClaim, users []*claimant) bool {
	if claim.Status.Allocation == nil || slices.ContainsFunc(users, func(c *claimant) bool { return !c.IsPending() }) {
		return false
	}
	if len(claim.Status.ReservedFor) == 0 {
		return metav1.IsControlledBy(claim, users[0].object)
	}
	return !slices.ContainsFunc(claim.Status.ReservedFor, func(holder resourceapi.ResourceClaimConsumerReference) bool {
		return !slices.ContainsFunc(users, func(c *claimant) bool { return c.object.UID == holder.UID })
	})
}

// clearAllocation fails if a user has been bound, or the claim has changed, since the host's snapshot.
func clearAllocation(ctx context.Context, client kubernetes.Interface, claim *resourceapi.ResourceClaim, users []*claimant) error {
	for _, c := range users {
		if bound, err := isBound(ctx, client, c.object); err != nil {
			return err
		} else if bound {
			return errors.New("a pod of it has been bound after all")
		}
	}
	cleared := claim.DeepCopy()
	cleared.Status = resourceapi.ResourceClaimStatus{}
	_, err := client.ResourceV1().ResourceClaims(claim.Namespace).UpdateStatus(ctx, cleared, metav1.UpdateOptions{})
	return err
}

// isBound asks the API server, and not a cache, whether the pod has a node.
func isBound(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) (bool, error) {
	current, err := client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && current.UID == pod.UID && current.Spec.NodeName != "", err
}

func isReservedFor(claim *resourceapi.ResourceClaim, pod types.UID) bool {
	return slices.ContainsFunc(claim.Status.ReservedFor, func(holder resourceapi.ResourceClaimConsumerReference) bool { return holder.UID == pod })
}
