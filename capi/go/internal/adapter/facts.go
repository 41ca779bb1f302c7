package adapter

import (
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// sentFacts are a node's last inventory annotation, and what came of it.
type sentFacts struct {
	uid, document string
	settled       bool // accepted, or refused for good
	refused       bool
}

// publish sends the annotations that are new, and those whose refusal may have passed: a clash ends
// when the other node lets go, and a time in the future comes.
func (m *mirror) publish(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for name, sent := range m.nodes {
		facts, document := &sent.facts, sent.object.Annotations[gangfit.InventoryAnnotation]
		if facts.uid != sent.node.UID || facts.document != document {
			*facts = sentFacts{uid: sent.node.UID, document: document}
		}
		if facts.settled {
			continue
		}
		err := m.devices.allocator.Publish(ctx, gangfit.InventoryUpdate{Provider: DeviceProvider, Node: name,
			UID: sent.node.UID, ResourceVersion: sent.node.ResourceVersion, Document: document})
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
