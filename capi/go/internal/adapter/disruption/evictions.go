package disruption

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
)

const (
	// firstRetry is how long the host's own delete gets. Each later wait is as long as all before it.
	firstRetry = time.Second
	// After stuckAfter, other victims are chosen in the place of a pod that is still there.
	stuckAfter  = 30 * time.Second
	giveUpAfter = 10 * time.Minute
	// budgetLag is how long a pod that has begun to leave still counts against its budgets' status.
	budgetLag = 10 * time.Second
	// mostRetries, in one session, leaves the client's rate limit to the host's own deletes and binds.
	mostRetries = 8
)

// An Eviction is a pod that the scheduler has decided to evict.
type Eviction struct {
	UID   types.UID `json:"uid"`
	Job   string    `json:"job"` // namespace/name
	Since time.Time `json:"since"`
}

type eviction struct {
	Eviction
	pod       *corev1.Pod // nil after a restart, until a session has shown the pod
	retryAt   time.Time
	isOverdue bool      // a later session has shown the pod as not leaving
	leftAt    time.Time // when a session first showed it as leaving or gone
}

// Evictions are the pods that have been told to go. An eviction that fails in part would leave a gang in part,
// and its claimant without room, so a pod that does not begin to leave is deleted again.
type Evictions struct {
	now      func() time.Time
	retries  prometheus.Counter
	byUID    map[types.UID]*eviction
	retrying atomic.Bool
}

// NewEvictions returns an empty set, which counts each delete of its own in retries.
func NewEvictions(now func() time.Time, retries prometheus.Counter) *Evictions {
	return &Evictions{now: now, retries: retries, byUID: map[types.UID]*eviction{}}
}

// Note says that the host has been told to evict a pod of a job. It may be said twice.
func (e *Evictions) Note(job string, pod *corev1.Pod) {
	if e.byUID[pod.UID] == nil {
		now := e.now()
		e.byUID[pod.UID] = &eviction{Eviction: Eviction{pod.UID, job, now}, pod: pod, retryAt: now.Add(firstRetry)}
	}
}

// Unfinished returns the evictions whose pods have not been seen to leave, in a fixed order.
func (e *Evictions) Unfinished() (unfinished []Eviction) {
	for _, each := range e.byUID {
		if each.leftAt.IsZero() {
			unfinished = append(unfinished, each.Eviction)
		}
	}
	slices.SortFunc(unfinished, func(a, b Eviction) int { return cmp.Compare(a.UID, b.UID) })
	return unfinished
}

// Restore takes over the unfinished evictions of an earlier process.
func (e *Evictions) Restore(unfinished []Eviction) {
	for _, each := range unfinished {
		if e.byUID[each.UID] == nil {
			e.byUID[each.UID] = &eviction{Eviction: each}
		}
	}
}

// Finish looks each pod up with find, which returns nil for one that has gone, and deletes in the background
// those that are overdue. Call it at the start of each session.
func (e *Evictions) Finish(ctx context.Context, client kubernetes.Interface, find func(job string, uid types.UID) *corev1.Pod) {
	now, mayRetry := e.now(), !e.retrying.Load()
	maps.DeleteFunc(e.byUID, func(_ types.UID, each *eviction) bool {
		return now.Sub(each.Since) > giveUpAfter || !each.leftAt.IsZero() && now.Sub(each.leftAt) > budgetLag
	})
	var due []*corev1.Pod
	for _, each := range e.byUID {
		if !each.leftAt.IsZero() {
			continue
		}
		pod := find(each.Job, each.UID)
		each.pod, each.isOverdue = cmp.Or(pod, each.pod), pod != nil && pod.DeletionTimestamp == nil
		if !each.isOverdue {
			each.leftAt = now
		} else if mayRetry && len(due) < mostRetries && !now.Before(each.retryAt) {
			due, each.retryAt = append(due, pod), now.Add(now.Sub(each.Since))
		}
	}
	if len(due) > 0 {
		e.retrying.Store(true)
		go e.delete(ctx, client, due)
	}
}

func (e *Evictions) delete(ctx context.Context, client kubernetes.Interface, pods []*corev1.Pod) {
	defer e.retrying.Store(false)
	ctx, cancel := context.WithTimeout(ctx, stuckAfter)
	defer cancel()
	for _, pod := range pods {
		e.retries.Inc()
		// A conflict comes from a status that has changed since it was read, or from a pod that has been made anew.
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return markAndDelete(ctx, client, pod) })
		if err != nil && !apierrors.IsNotFound(err) {
			klog.ErrorS(err, "gangfit could not finish an eviction", "pod", klog.KObj(pod))
		}
	}
}

// markAndDelete deletes a pod once it has the condition DisruptionTarget, which the host may have failed to set.
// Without it, the pod's Job would count a failure. A pod that has been made anew under the same name is spared.
func markAndDelete(ctx context.Context, client kubernetes.Interface, victim *corev1.Pod) error {
	pods := client.CoreV1().Pods(victim.Namespace)
	pod, err := pods.Get(ctx, victim.Name, metav1.GetOptions{})
	if err != nil || pod.UID != victim.UID {
		return err
	}
	isMark := func(each corev1.PodCondition) bool { return each.Type == corev1.DisruptionTarget }
	if at := slices.IndexFunc(pod.Status.Conditions, isMark); at < 0 || pod.Status.Conditions[at].Status != corev1.ConditionTrue {
		pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, isMark), corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
			Message: "gangfit is finishing its eviction", LastTransitionTime: metav1.Now()})
		if _, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return pods.Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
}

func (e *Evictions) isStuck(each *eviction) bool {
	return each.isOverdue && e.now().Sub(each.Since) > stuckAfter
}

// IsFreeing reports whether one of the nodes has a pod that the host shows as staying, though it is still
// expected to go.
func (e *Evictions) IsFreeing(nodes []string) bool {
	for _, each := range e.byUID {
		if each.isOverdue && !e.isStuck(each) && slices.Contains(nodes, each.pod.Spec.NodeName) {
			return true
		}
	}
	return false
}

// IsEvicting reports whether a pod of the job has been told to go and has not been seen to leave.
func (e *Evictions) IsEvicting(job string) bool {
	for _, each := range e.byUID {
		if each.Job == job && each.leftAt.IsZero() {
			return true
		}
	}
	return false
}
