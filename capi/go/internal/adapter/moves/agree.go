package moves

import (
	"fmt"
	"slices"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A refusal is a planned node that the host's predicates, or a rule between pods, deny to a pod of a job.
type refusal struct {
	job, node string
	denied    []string // all the nodes that the predicates deny to the pod; none if a rule refused it
}

func (r refusal) Error() string {
	return fmt.Sprintf("the host would not put a pod of %s on %s", r.job, r.node)
}

// askHost returns a [refusal] unless the host would take each pod of a verified run on its planned node. The host
// judges the cluster as it is now, with the pods that are to move still in place.
func (p *problem) askHost(r *run) error {
	for _, s := range r.Steps {
		if err := p.askHostOfStep(s); err != nil {
			return err
		}
	}
	for _, planned := range r.fitted.Pods {
		if err := p.askHostOfPod(p.gang, p.question.PodOf(planned), planned.Node); err != nil {
			return err
		}
	}
	return nil
}

func (p *problem) askHostOfStep(s *step) error {
	m := p.movers[s.Job]
	var ids []string
	for _, pod := range s.Pods {
		ids = append(ids, pod.ID)
	}
	// The predicates judge each pod alone, so they miss the rules among the step's own pods.
	occupancy := translate.NewPodRules(m.job, p.mirror, translate.Leaving{Members: true}).NewOccupancy(ids)
	sources := s.sources()
	for _, moved := range s.Pods {
		pod := m.pods[moved.ID]
		// On the step's own nodes they might refuse a pod for those that it replaces. Only they know its volumes.
		if moved.To != moved.From && (!slices.Contains(sources, moved.To) || translate.HasClaims(pod.Object)) {
			if err := p.askHostOfPod(m.job, pod, moved.To); err != nil {
				return err
			}
		}
		if !occupancy.Allows(pod, moved.To) {
			return refusal{job: s.Job, node: moved.To}
		}
		occupancy.Add(pod, moved.To)
	}
	return nil
}

// askHostOfPod tries a refused pod on every node, so that the next search learns all its refusals at once.
func (p *problem) askHostOfPod(job *translate.Job, pod *translate.Pod, node string) error {
	if refused, err := job.RefusedNodes(pod, []string{node}); err == nil && len(refused) == 0 {
		return nil
	}
	all := slices.Sorted(p.mirror.Nodes())
	refused, err := job.RefusedNodes(pod, all)
	if err != nil {
		refused = all
	}
	return refusal{job.Name, node, append(refused, node)}
}
