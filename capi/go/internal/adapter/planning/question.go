package planning

import (
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Question is a job as the core is asked to place it.
type Question struct {
	*translate.Request
	Options  gangfit.PlaceOptions
	Overlays []mirror.Overlay
}

// Question returns the job under the strictest reading of its minimums and pod rules, for a caller that asks the
// core by itself. It runs no predicate of the host, and is valid until the mirror's next sync.
func (s *Search) Question() (*Question, error) {
	r := &run{Search: s, Result: &Result{}}
	if !s.Job.IsMet(translate.AnyPod) {
		return nil, translate.WaitError{Reason: TooFewPods, Message: tooFewPods}
	}
	if err := s.checkNodesAreListed(); err != nil {
		return nil, err
	}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	readings, err := r.podRules.Readings()
	if err != nil {
		return nil, err
	}
	r.buildRequest(readings[0].Restrictions, true)
	return &Question{r.Request, r.Options, r.overlays}, nil
}

const tooFewPods = "too few of its pods can be scheduled yet"

func (s *Search) checkNodesAreListed() error {
	for pod := range s.Job.Root.AllPods() {
		if pod.Node != "" && !s.Mirror.HasNode(pod.Node) {
			return translate.UnsupportedError(fmt.Sprintf("a pod of it is on %s, which the host does not list", pod.Node))
		}
	}
	return nil
}
