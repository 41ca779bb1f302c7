package adapter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const defaultMaxAge = 2 * time.Minute // the core's

// sentFacts are a node's last inventory annotation, and what came of it.
type sentFacts struct {
	uid, document string
	settled       bool // accepted, or refused for good
	refused       bool
	accepted      time.Time // when its facts last were, unless they have been cleared since
}

// publish sends the annotations that are new, and those whose refusal may have passed: a clash ends
// when the other node lets go, and a time in the future comes.
func (m *mirror) publish(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for name, sent := range m.nodes {
		facts, document := &sent.facts, sent.object.Annotations[gangfit.InventoryAnnotation]
		if facts.uid != sent.node.UID || facts.document != document {
			*facts = sentFacts{uid: sent.node.UID, document: document, accepted: facts.accepted}
		}
		if facts.settled {
			continue
		}
		update := gangfit.InventoryUpdate{Provider: DeviceProvider, Node: name,
			UID: sent.node.UID, ResourceVersion: sent.node.ResourceVersion, Document: document}
		err := m.devices.allocator.Publish(ctx, update)
		now := m.devices.now()
		if err == nil {
			facts.accepted = now
		} else if errors.Is(err, gangfit.ErrFailedPrecondition) && !facts.accepted.IsZero() &&
			now.Sub(facts.accepted) > cmp.Or(m.devices.config.MaxAge, defaultMaxAge) {
			// The last facts are stale by now, and may be what stands in the way: an agent that starts
			// its generations again clears them first, but a session need not see that.
			update.Document, facts.accepted = "", time.Time{}
			err = errors.Join(err, m.devices.allocator.Publish(ctx, update))
		}
		facts.settled = err == nil || errors.Is(err, gangfit.ErrInvalidArgument)
		if err != nil && !facts.refused {
			facts.refused = true
			m.devices.metrics.refusedFacts.WithLabelValues(causeOf(err)).Inc()
			klog.ErrorS(err, "gangfit refused a node's device inventory", "node", name)
		}
	}
}

func causeOf(refusal error) string {
	switch {
	case errors.Is(refusal, gangfit.ErrInvalidArgument):
		return "invalid"
	case errors.Is(refusal, gangfit.ErrFailedPrecondition):
		return "clash"
	default:
		return "other"
	}
}
