package adapter

import (
	"math/rand/v2"
	"slices"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// keepsWhole reports whether each part that was met, and is no longer, has lost all its running pods.
func keepsWhole(part *Part, stays func(*Pod) bool) bool {
	if !part.met(anyPod) {
		return true // its pods go singly
	}
	if !part.met(stays) {
		return !slices.ContainsFunc(slices.Collect(part.AllPods()), func(pod *Pod) bool { return stays(pod) && !pod.Done })
	}
	return !slices.ContainsFunc(part.Parts, func(child *Part) bool { return !keepsWhole(child, stays) })
}

func TestNoRandomVictimGangIsLeftInPart(t *testing.T) {
	h := newHost(t, []int64{0, 0, 0, 0, 0, 0})
	nodes := []string{"r0-0", "r0-1", "r0-2", "r0-3", "r0-4", "r0-5"}
	broken, shrunk := 0, 0
	for seed := range uint64(3000) {
		r := &randomJob{Rand: rand.New(rand.NewPCG(seed, 0)), nodes: nodes}
		old := &Job{Name: "team/old", Root: r.part(0)}
		old.MinPods, old.MinByRole = r.IntN(len(r.pods)+1), map[string]int{"x": r.IntN(3)}
		if len(old.Root.Parts) > 0 && r.IntN(3) == 0 {
			old.Root.Parts[0].MinPods += 4 // it has lost pods already
		}
		gang := RunningGang{Job: old}
		for i, pod := range r.pods {
			if pod.ID, pod.Needed, pod.Node = "old-"+pod.ID, false, ""; !pod.Done {
				pod.Node = nodes[i]
				gang.Candidates = append(gang.Candidates, Candidate{pod.ID, pod.Node, gangfit.Resources{"gpu": 8}})
			}
		}
		job, spare := inOneRack(1+r.IntN(2)), r.IntN(3) == 0
		if !old.met(anyPod) || len(gang.Candidates) < job.MinPods {
			continue
		}
		decision := h.open().Evict(Eviction{Job: job.Name,
			Offer: func() *Offer {
				return &Offer{Gangs: []RunningGang{gang}, SpareGangs: spare,
					Without: func(_ []string, use func() error) error { return use() }}
			},
			Describe: func() (*Job, error) { return job, nil },
			CarryOut: func(*Job, Decision) error { return nil },
		})
		stays := func(pod *Pod) bool { return !slices.Contains(decision.Victims, pod.ID) }
		switch {
		case spare && decision.Action == Wait:
		case decision.Action != Steer || !keepsWhole(old.Root, stays):
			t.Fatalf("seed %d: %+v", seed, decision)
		case old.met(stays):
			shrunk++
		case spare || len(decision.Victims) < len(gang.Candidates):
			t.Fatalf("seed %d: the gang is below its minimum without %v", seed, decision.Victims)
		default:
			broken++
		}
	}
	if broken < 100 || shrunk < 100 {
		t.Errorf("only %d gangs went whole, and %d shrank", broken, shrunk)
	}
}
