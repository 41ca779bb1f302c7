package moves

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// livePod returns a pod of the step, or nil if it has gone or ended.
func (c *Cycle) livePod(s *step, pod movedPod) *corev1.Pod {
	object := c.FindPod(s.Job, types.UID(pod.ID))
	if object == nil || object.Status.Phase == corev1.PodFailed || object.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	return object
}

// stayingPods returns the pods of the step that have not begun to leave.
func (c *Cycle) stayingPods(s *step) (staying []*corev1.Pod) {
	for _, pod := range s.Pods {
		if object := c.livePod(s, pod); object != nil && object.DeletionTimestamp == nil {
			staying = append(staying, object)
		}
	}
	return staying
}

// placedPods returns the pods of a job that have a node and are not leaving.
func (c *Cycle) placedPods(job string) []*corev1.Pod {
	if followed := c.Lifetime.Followed(job); followed != nil {
		return slices.Collect(followed.PlacedPods)
	}
	return nil
}

func countReady(pods []*corev1.Pod) (ready int) {
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
		}) {
			ready++
		}
	}
	return ready
}

func (c *Cycle) describeBefore(job string) before {
	pods := c.placedPods(job)
	was := before{Placed: len(pods), Ready: countReady(pods)}
	for _, pod := range pods {
		if pod.CreationTimestamp.After(was.Newest) {
			was.Newest = pod.CreationTimestamp.Time
		}
		if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
			was.Grace = max(was.Grace, time.Duration(min(*seconds, int64(longestGrace.Seconds())))*time.Second)
		}
	}
	return was
}

// isBack reports whether the step's job has as many pods with nodes as before, and as many ready ones. A job that
// has shrunk meanwhile needs only a new pod for each that was moved.
func (c *Cycle) isBack(s *step) (placed, ready bool) {
	all := c.placedPods(s.Job)
	fresh := slices.DeleteFunc(slices.Clone(all), func(pod *corev1.Pod) bool { return !pod.CreationTimestamp.After(s.Newest) })
	return len(all) >= s.Placed || len(fresh) >= len(s.Pods), countReady(all) >= s.Ready || countReady(fresh) >= len(s.Pods)
}
