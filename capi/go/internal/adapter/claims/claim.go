package claims

import (
	"context"
	"maps"
	"time"

	"k8s.io/klog/v2"

	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Claim is one pod's reserved devices, on their way to its bind. It outlives its cycle.
type Claim struct {
	ledger    *Ledger
	token     allocation.Token
	pod, node string
	timeout   time.Duration
}

// prepareTimeout is longer than a search's timeout, because no session waits for a bind.
const prepareTimeout = 30 * time.Second

// Prepare commits the claim, and returns the annotations to bind the pod with. Its error is fit for
// the pod's events.
func (c *Claim) Prepare(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	handoff, err := c.ledger.allocator.Prepare(ctx, c.token, c.pod)
	if err != nil {
		c.ledger.metrics.rollbacks.WithLabelValues("prepare").Inc()
		c.ledger.unbound.Store(c.pod, true)
		return nil, Refusal(c.pod, err).Err()
	}
	annotations := map[string]string{}
	maps.Copy(annotations, handoff.Annotations)
	annotations[translate.DeviceIDsAnnotation] = formatIDs(handoff.Devices)
	return annotations, nil
}

// RollBack releases the devices of a pod whose bind has failed.
func (c *Claim) RollBack() {
	c.ledger.unbound.Store(c.pod, true)
	c.release("bind")
}

// release gives up the devices. The stage labels the metric of rollbacks.
func (c *Claim) release(stage string) {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	c.ledger.metrics.rollbacks.WithLabelValues(stage).Inc()
	c.ledger.release(ctx, c.token, c.pod)
}

// Refusal returns the decision for a job or pod whose devices could not be claimed. The error's own text may
// name device ids, so it goes only to the log.
func Refusal(owner string, err error) planning.Decision {
	klog.V(2).InfoS("gangfit could not claim devices", "for", owner, "err", err)
	return planning.Decision{Action: planning.Wait, Reason: allocation.ReasonOf(err),
		Message: "the planned devices could not be claimed, and will be planned again"}
}
