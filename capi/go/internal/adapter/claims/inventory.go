package claims

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const defaultMaxAge = 2 * time.Minute // the core's default for Config.MaxAge

// A sentInventory is a node's last inventory annotation, and what the core made of it.
type sentInventory struct {
	uid, document string
	settled       bool      // accepted, or refused for good
	loggedCause   string    // of the last refusal that was logged
	acceptedAt    time.Time // of the node's last valid inventory; zero if that has been cleared since
}

// publishInventories sends the annotations that are new, and again those whose refusal may not last: a clash
// ends when the other node gives up the device, and a timestamp in the future comes to pass.
func (l *Ledger) publishInventories(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	maps.DeleteFunc(l.inventories, func(node string, _ *sentInventory) bool { return !l.mirror.HasNode(node) })
	for update := range l.mirror.Inventories() {
		sent := l.inventories[update.Node]
		if sent == nil {
			sent = &sentInventory{}
			l.inventories[update.Node] = sent
		}
		if sent.uid != update.UID || sent.document != update.Document {
			*sent = sentInventory{uid: update.UID, document: update.Document, acceptedAt: sent.acceptedAt}
		}
		if sent.settled {
			continue
		}
		update.Provider = Provider
		err := l.allocator.Publish(ctx, update)
		now := l.now()
		if err == nil {
			sent.acceptedAt = now
		} else if errors.Is(err, gangfit.ErrFailedPrecondition) && !sent.acceptedAt.IsZero() &&
			now.Sub(sent.acceptedAt) > cmp.Or(l.config.MaxAge, defaultMaxAge) {
			// The last inventory is stale by now, and may be the cause of the clash. An agent that restarts
			// its generations clears its annotation first, but no session may have seen that.
			update.Document, sent.acceptedAt = "", time.Time{}
			err = errors.Join(err, l.allocator.Publish(ctx, update))
		}
		sent.settled = err == nil || errors.Is(err, gangfit.ErrInvalidArgument)
		if err != nil && causeOf(err) != sent.loggedCause {
			sent.loggedCause = causeOf(err)
			l.metrics.refusedInventories.WithLabelValues(sent.loggedCause).Inc()
			klog.ErrorS(err, "gangfit refused a node's device inventory", "node", update.Node)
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
