package mirror

import (
	"context"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An Overlay is a set of records that one search sees on top of the cluster. It is valid until the next
// sync. The zero value is empty. A search may have only one from [Mirror.CandidatesOverlay], [Mirror.DrainOverlay] or
// [Mirror.MoversOverlay], since each replaces the totals of its nodes.
type Overlay struct{ changes gangfit.Changes }

// Place is [gangfit.Session.Place] on the cluster with the overlays applied in order.
func (m *Mirror) Place(ctx context.Context, gang gangfit.Gang, options gangfit.PlaceOptions,
	overlays ...Overlay) (plan gangfit.Plan, err error) {
	err = m.inSession(overlays, func(session *gangfit.Session) (err error) {
		plan, err = session.Place(ctx, gang, options)
		return err
	})
	return plan, err
}

// Dump returns a scenario file that replays [Mirror.Place] with the same arguments.
func (m *Mirror) Dump(gang gangfit.Gang, options gangfit.PlaceOptions, overlays ...Overlay) (scenario []byte, err error) {
	err = m.inSession(overlays, func(session *gangfit.Session) (err error) {
		scenario, err = session.Dump(gang, options)
		return err
	})
	return scenario, err
}

// inSession keeps a session open only while use runs, so none is left open whatever the host does.
func (m *Mirror) inSession(overlays []Overlay, use func(*gangfit.Session) error) error {
	session, err := m.openSession(overlays)
	if err != nil {
		return err
	}
	defer session.Close()
	return use(session)
}

func (m *Mirror) openSession(overlays []Overlay) (*gangfit.Session, error) {
	session, err := m.cluster.OpenSession()
	if err != nil {
		return nil, err
	}
	for _, overlay := range overlays {
		changes := overlay.changes
		if len(changes.Pods)+len(changes.RemovedPods)+len(changes.Holds) == 0 {
			continue
		}
		if err := session.Update(changes); err != nil {
			session.Close()
			return nil, err
		}
	}
	return session, nil
}
