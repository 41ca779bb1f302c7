package dra

import (
	"context"
	"iter"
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

// A GangPod is a pod of a gang that the plugin plans.
type GangPod struct {
	Object    *corev1.Pod
	IsPending bool // it has no node, and no bind of it is under way
}

// A usedClaim is an allocated claim, with the pods of one gang that name it.
type usedClaim struct {
	claim *resourceapi.ResourceClaim
	users []GangPod
}

// ClearAbandoned clears the allocations that only pending pods of one of the gangs have, once they have stayed so
// for abandonAfter. Until then the pods are planned on those devices, which is how a bind that was cut short goes on.
// A pod whose claim it clears waits for the next session, in which the host can see that.
//
// Call it before the host places any pod, and never in a simulation. Only the first call of a session does anything.
// It costs one look-up for each claim of the gangs, and its requests to the API server share one timeout.
func (in *Inventory) ClearAbandoned(gangs iter.Seq[[]GangPod]) {
	if in.swept || in.session.DryRun || in.host() == nil {
		return
	}
	in.swept = true
	host, now := in.host(), in.now()
	ctx, cancel := context.WithTimeout(context.Background(), in.session.Timeout)
	defer cancel()
	for pods := range gangs {
		for uid, used := range host.allocatedClaimsOf(pods) {
			if !isAbandoned(used.claim, used.users) {
				continue
			}
			key := claimVersion{uid, used.claim.ResourceVersion}
			if in.abandoned[key].IsZero() {
				in.abandoned[key] = now
			}
			if now.Sub(in.abandoned[key]) < abandonAfter || ctx.Err() != nil {
				continue
			}
			in.abandoned[key] = now // a failure is not tried again at once
			if isCleared, err := clearAllocation(ctx, host.Client, used); err != nil {
				klog.ErrorS(err, "gangfit could not clear an abandoned allocation", "claim", klog.KObj(used.claim))
			} else if isCleared {
				in.cleared.Insert(uid)
			}
		}
	}
}

// allocatedClaimsOf returns the allocated claims of the pods that have not finished.
func (h *Host) allocatedClaimsOf(pods []GangPod) map[types.UID]usedClaim {
	byUID := map[types.UID]usedClaim{}
	for _, pod := range pods {
		if phase := pod.Object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
			continue
		}
		claims, _ := h.claimsOf(pod.Object) // a missing claim has no allocation
		for _, claim := range claims {
			if claim.Status.Allocation != nil {
				byUID[claim.UID] = usedClaim{claim.ResourceClaim, append(byUID[claim.UID].users, pod)}
			}
		}
	}
	return byUID
}

// isAbandoned reports whether a claim was allocated for some of its users, who are all still pending. An allocation
// with no reservation may be an administrator's, unless the claim belongs to a pod.
func isAbandoned(claim *resourceapi.ResourceClaim, users []GangPod) bool {
	if claim.Status.Allocation == nil || slices.ContainsFunc(users, func(pod GangPod) bool { return !pod.IsPending }) {
		return false
	}
	if len(claim.Status.ReservedFor) == 0 {
		return metav1.IsControlledBy(claim, users[0].Object)
	}
	return !slices.ContainsFunc(claim.Status.ReservedFor, func(holder resourceapi.ResourceClaimConsumerReference) bool {
		return !slices.ContainsFunc(users, func(pod GangPod) bool { return pod.Object.UID == holder.UID })
	})
}

// clearAllocation clears a claim if the API server's copy is abandoned too, and reports whether it has. The host's
// copy is no proof: KAI takes the pods that it evicts in a simulation off it, and keeps its resource version.
func clearAllocation(ctx context.Context, client kubernetes.Interface, used usedClaim) (bool, error) {
	claims := client.ResourceV1().ResourceClaims(used.claim.Namespace)
	live, err := claims.Get(ctx, used.claim.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil || live.UID != used.claim.UID || live.ResourceVersion != used.claim.ResourceVersion || !isAbandoned(live, used.users) {
		return false, err
	}
	for _, pod := range used.users {
		if bound, err := isBound(ctx, client, pod.Object); bound || err != nil {
			return false, err
		}
	}
	live.Status = resourceapi.ResourceClaimStatus{}
	_, err = claims.UpdateStatus(ctx, live, metav1.UpdateOptions{})
	return err == nil, err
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
