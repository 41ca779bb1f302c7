package planning_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// keepsWhole reports whether each sub-group that was met, and is no longer, has lost all its running pods.
func keepsWhole(subGroup *translate.SubGroup, stays func(*translate.Pod) bool) bool {
	if !subGroup.IsMet(translate.AnyPod) {
		return true // its pods go singly
	}
	if !subGroup.IsMet(stays) {
		return !slices.ContainsFunc(slices.Collect(subGroup.AllPods()), func(pod *translate.Pod) bool { return stays(pod) && !pod.Done })
	}
	return !slices.ContainsFunc(subGroup.SubGroups, func(child *translate.SubGroup) bool { return !keepsWhole(child, stays) })
}

func TestNoRandomVictimGangIsLeftInPart(t *testing.T) {
	h := fakehost.New(t, []int64{0, 0, 0, 0, 0, 0})
	nodes := []string{"r0-0", "r0-1", "r0-2", "r0-3", "r0-4", "r0-5"}
	broken, shrunk := 0, 0
	for seed := range uint64(3000) {
		r := &randomJob{Rand: rand.New(rand.NewPCG(seed, 0)), nodes: nodes}
		old := &translate.Job{Name: "team/old", Root: r.subGroup(0)}
		old.MinPods, old.MinByRole = r.IntN(len(r.pods)+1), map[string]int{"x": r.IntN(3)}
		if len(old.Root.SubGroups) > 0 && r.IntN(3) == 0 {
			old.Root.SubGroups[0].MinPods += 4 // it has lost pods already
		}
		gang := planning.VictimJob{Job: old}
		for i, pod := range r.pods {
			if pod.ID, pod.Needed, pod.Node = "old-"+pod.ID, false, ""; !pod.Done {
				pod.Node = nodes[i]
				gang.Candidates = append(gang.Candidates, mirror.PodUsage{ID: pod.ID, Node: pod.Node, Requests: gangfit.Resources{"gpu": 8}})
			}
		}
		job, surplusOnly := fakehost.InOneRack(1+r.IntN(2)), r.IntN(3) == 0
		if !old.IsMet(translate.AnyPod) || len(gang.Candidates) < job.MinPods {
			continue
		}
		decision := h.Open().Evict(adapter.Eviction{Job: job.Name,
			Offer: func() *planning.Offer {
				return &planning.Offer{Jobs: []planning.VictimJob{gang}, SurplusOnly: surplusOnly,
					WithoutVictims: func(_ []string, use func() error) error { return use() }}
			},
			Describe: func() (*translate.Job, error) { return job, nil },
			CarryOut: func(*translate.Job, planning.Decision) error { return nil },
		})
		stays := func(pod *translate.Pod) bool { return !slices.Contains(decision.Victims, pod.ID) }
		switch {
		case surplusOnly && decision.Action == planning.Wait:
		case decision.Action != planning.Steer || !keepsWhole(old.Root, stays):
			t.Fatalf("seed %d: %+v", seed, decision)
		case old.IsMet(stays):
			shrunk++
		case surplusOnly || len(decision.Victims) < len(gang.Candidates):
			t.Fatalf("seed %d: the gang is below its minimum without %v", seed, decision.Victims)
		default:
			broken++
		}
	}
	if broken < 100 || shrunk < 100 {
		t.Errorf("only %d gangs went whole, and %d shrank", broken, shrunk)
	}
}

func TestAPodThatRepelsTheGangIsEvictedThoughThereIsRoom(t *testing.T) {
	for name, rule := range map[string]adaptertest.PodRule{
		"port": adaptertest.HostPort("", 80),
		"node": adaptertest.Apart(corev1.LabelHostname, "app", 0),
		"rack": adaptertest.Apart("rack", "app", 0),
	} {
		t.Run(name, func(t *testing.T) {
			host := fakehost.New(t, []int64{8})
			rival := podsWith("rival", 1, 0, rule, adaptertest.Labelled("app", "old"))[0]
			rival.Node = "r0-0"
			job := jobOf(podsWith("new", 1, 8, rule))
			job.RunningPods = slices.Values([]translate.RunningPod{{ID: rival.ID, Node: rival.Node, Object: rival.Object}})
			victim := planning.VictimJob{Job: jobOf([]*translate.Pod{rival}), Candidates: []mirror.PodUsage{{ID: rival.ID, Node: rival.Node}}}
			decision := host.Open().Evict(adapter.Eviction{Job: job.Name,
				Offer: func() *planning.Offer {
					return &planning.Offer{Jobs: []planning.VictimJob{victim},
						WithoutVictims: func(_ []string, use func() error) error { return use() }}
				},
				Describe: func() (*translate.Job, error) { return job, nil },
				CarryOut: func(*translate.Job, planning.Decision) error { return nil },
			})
			fakehost.WantNodes(t, decision, "r0-0")
			fakehost.WantEqual(t, slices.Equal(decision.Victims, []string{rival.ID}), true)
		})
	}
}
