package lifetime

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// Metrics count the held nodes. Two queues may hold one node, so the whole is not the sum of the queues.
type Metrics struct {
	Held        prometheus.Gauge
	HeldByQueue *prometheus.GaugeVec
}

// An Event tells a job's owner what it holds.
type Event struct {
	Job, UID              string
	Type, Reason, Message string
}

// Announce brings the metrics of held nodes up to date, and returns an event for each job whose hold has
// changed since its last one. Call it at the end of the session, as a hold may move several times within it.
func (c *Cycle) Announce() (events []Event) {
	byQueue := map[string]map[string]bool{}
	for h := range c.holders() {
		if h.hold != nil {
			if byQueue[h.queue] == nil {
				byQueue[h.queue] = map[string]bool{}
			}
			for _, node := range h.hold.Nodes {
				byQueue[h.queue][node] = true
			}
		}
		if c.forMoves[h.name] != nil {
			continue // moves have events of their own
		}
		if event := h.event(); !h.provisional && event.Message != h.announced && (h.request != nil || h.announced != "") {
			events, h.announced = append(events, event), event.Message
		}
	}
	c.state.metrics.Held.Set(float64(len(c.holdsByNode)))
	for queue := range c.state.reported {
		if byQueue[queue] == nil {
			c.state.metrics.HeldByQueue.DeleteLabelValues(queue)
			delete(c.state.reported, queue)
		}
	}
	for queue, nodes := range byQueue {
		c.state.metrics.HeldByQueue.WithLabelValues(queue).Set(float64(len(nodes)))
		c.state.reported[queue] = true
	}
	return events
}

func (h *holdState) event() Event {
	event := Event{Job: h.name, UID: h.uid, Type: corev1.EventTypeNormal, Reason: "HoldEnded", Message: "gangfit holds no node for it"}
	if h.hold != nil {
		const mostNamed = 8
		event.Reason, event.Message = "NodesHeld", "gangfit holds "+planning.JoinAtMost(h.hold.Nodes, mostNamed, ", ")
		if len(h.request.Nodes) > 0 {
			event.Message += " for it until " + h.hold.Until.UTC().Format(time.RFC3339)
		} else {
			event.Message += " for it as spares"
		}
	}
	if h.shortfall != nil {
		event.Type, event.Reason = corev1.EventTypeWarning, "HoldLimited"
		event.Message += fmt.Sprintf(", and no more of those that it asks for: %v", h.shortfall)
		if h.hold == nil {
			event.Message = fmt.Sprintf("gangfit holds none of the nodes that it asks for: %v", h.shortfall)
		}
	}
	return event
}
