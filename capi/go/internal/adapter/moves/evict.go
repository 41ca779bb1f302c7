package moves

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
)

// evictFor bounds the calls to the API server for one step.
const evictFor = time.Minute

type evictionResult struct {
	evicted int // the pods whose eviction was, or may have been, accepted
	err     error
}

// evict has the pods evicted in the background.
func (c *Cycle) evict(s *step, pods []*corev1.Pod) {
	result := make(chan evictionResult, 1)
	s.eviction = result
	c.Lifetime.Block(s.Job, c.awaitsEviction())
	go func(ctx context.Context, client kubernetes.Interface, earlier int) {
		ctx, cancel := context.WithTimeout(ctx, evictFor)
		defer cancel()
		evicted, err := evictAll(ctx, client, pods)
		result <- evictionResult{earlier + evicted, err}
	}(c.Context, c.Client, len(s.Pods)-len(pods))
}

// evictAll reads the pods' controllers, and asks the Eviction API about every pod in a dry run, so that a unit is
// not broken up for a refusal that could be foreseen. It then evicts them in turn, up to the first refusal. It never
// deletes a pod.
func evictAll(ctx context.Context, client kubernetes.Interface, pods []*corev1.Pod) (evicted int, err error) {
	if err := disruption.CheckControllers(ctx, client, pods, disruption.Marked); err != nil {
		return 0, err
	}
	for _, pod := range pods {
		if err := evictOne(ctx, client, pod, metav1.DryRunAll); err != nil {
			return 0, err
		}
	}
	for i, pod := range pods {
		if err := evictOne(ctx, client, pod); apierrors.IsTooManyRequests(err) || apierrors.IsForbidden(err) {
			return i, err
		} else if err != nil {
			return i + 1, err // only the answer may have been lost
		}
	}
	return len(pods), nil
}

func evictOne(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, dryRun ...string) error {
	// The precondition spares a pod that has been made anew under the same name.
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	options.DryRun = dryRun
	err := client.CoreV1().Pods(pod.Namespace).EvictV1(ctx,
		&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("the eviction of %s/%s was refused: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

// takeEvictionResult stops the run if the API server has refused an eviction of the step. Only the pods that were
// evicted then count towards the cap.
func (c *Cycle) takeEvictionResult(s *step) {
	select {
	case result := <-s.eviction:
		s.eviction, s.evicted = nil, result.evicted
		c.metrics.pods.WithLabelValues(string(Active)).Add(float64(result.evicted))
		if result.err == nil {
			return
		}
		if own := c.recordOf(s); own != nil {
			own.Pods = int64(result.evicted)
		}
		if result.evicted == 0 {
			s.Stage = planned
		}
		c.stop(stoppedByEviction, result.err)
	default:
	}
}
