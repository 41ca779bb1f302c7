package adapter

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

type randomJob struct {
	*rand.Rand
	nodes []string
	pods  []*Pod
}

func (r *randomJob) part(depth int) *Part {
	part := &Part{Name: []string{"a", "a-1", "b/[c]"}[r.IntN(3)]}
	part.Required = []string{"", "", "rack", "rack", gangfit.HostnameKey}[r.IntN(5)]
	part.Preferred = []string{"", "rack"}[r.IntN(2)]
	if depth < 2 && r.IntN(3) > 0 {
		for range 1 + r.IntN(3) {
			part.Parts = append(part.Parts, r.part(depth+1+r.IntN(2)))
		}
		part.MinParts = r.IntN(len(part.Parts) + 1)
		return part
	}
	for range min(1+r.IntN(3), 6-len(r.pods)) {
		pod := newPod(fmt.Sprint(len(r.pods)), []int64{4, 4, 4, 8}[r.IntN(4)])
		pod.Role = []string{"x", "x", "y"}[r.IntN(3)]
		switch r.IntN(16) {
		case 0, 1:
			pod.Node = r.nodes[r.IntN(len(r.nodes))]
		case 2:
			pod.Done = true
		case 3:
			pod.Needed = true
		}
		part.Pods, r.pods = append(part.Pods, pod), append(r.pods, pod)
	}
	part.MinPods = r.IntN(len(part.Pods) + 1)
	return part
}

// A model checks an assignment of new pods by the plainest reading of a Job.
type model struct {
	host  *fakeHost
	job   *Job
	pods  []*Pod
	nodes map[string]string
}

func (m *model) check(part *Part) (met, anyNew, valid bool, nodes []string) {
	valid = true
	pods, parts := 0, 0
	for _, pod := range part.Pods {
		node := pod.Node
		if pod.pending() && m.nodes[pod.ID] != "" {
			node, anyNew = m.nodes[pod.ID], true
		}
		if node != "" {
			nodes = append(nodes, node)
		}
		if node != "" || pod.Done {
			pods++
		}
	}
	for _, child := range part.Parts {
		childMet, childNew, childValid, childNodes := m.check(child)
		if childMet {
			parts++
		}
		anyNew, valid, nodes = anyNew || childNew, valid && childValid, append(nodes, childNodes...)
	}
	met = pods >= part.MinPods && parts >= part.MinParts
	apart := slices.ContainsFunc(nodes, func(node string) bool {
		return part.Required == "rack" && rackOf(node) != rackOf(nodes[0]) ||
			part.Required == gangfit.HostnameKey && node != nodes[0]
	})
	return met, anyNew, valid && (!anyNew || met && !apart), nodes
}

func (m *model) valid() bool {
	taken, total, byRole := map[string]int64{}, 0, map[string]int{}
	for _, pod := range m.pods {
		if node := m.nodes[pod.ID]; pod.pending() && node == "" {
			if pod.Needed {
				return false
			}
			continue
		} else if pod.pending() {
			if taken[node] += pod.Requests["gpu"]; taken[node] > m.host.nodes[node].idle {
				return false
			}
		}
		total++
		byRole[pod.Role]++
	}
	met, _, valid, _ := m.check(m.job.Root)
	return met && valid && total >= m.job.MinPods && byRole["x"] >= m.job.MinByRole["x"] && byRole["y"] >= m.job.MinByRole["y"]
}

func (m *model) anyValid(pods []*Pod) bool {
	if len(pods) == 0 {
		return m.valid()
	}
	for node := range m.host.nodes {
		if m.nodes[pods[0].ID] = node; m.anyValid(pods[1:]) {
			return true
		}
	}
	delete(m.nodes, pods[0].ID)
	return m.anyValid(pods[1:])
}

func TestRandomJobsAgreeWithBruteForce(t *testing.T) {
	const seeds = 4000
	seen := map[Action]int{}
	for seed := range uint64(seeds) {
		r := &randomJob{Rand: rand.New(rand.NewPCG(seed, 0))}
		idle := func() int64 { return int64(4 * r.IntN(3)) }
		host := newHost(t, []int64{idle(), idle()}, []int64{idle(), idle()})
		r.nodes = slices.Sorted(maps.Keys(host.nodes))
		job := &Job{Name: "job", Root: r.part(0), Refused: acceptAll}
		job.MinPods = r.IntN(len(r.pods) + 1)
		job.MinByRole = map[string]int{"x": r.IntN(2) * r.IntN(3), "y": r.IntN(2) * r.IntN(2)}
		pending := slices.DeleteFunc(slices.Clone(r.pods), func(pod *Pod) bool { return !pod.pending() })
		if len(pending) == 0 {
			continue
		}

		decision := decide(host.open(), job)
		host.planner.Close()
		seen[decision.Action]++
		m := &model{host: host, job: job, pods: r.pods, nodes: map[string]string{}}
		switch decision.Action {
		case Steer:
			if m.nodes = decision.Placement; !m.valid() {
				t.Errorf("seed %d: %v breaks a rule", seed, decision.Placement)
			}
		case Wait:
			if m.anyValid(pending) {
				t.Errorf("seed %d: %q, but %v is valid", seed, decision.Message, m.nodes)
			}
		case FallBack, Pass:
			if decision.Reason != Unsupported {
				t.Errorf("seed %d: %+v", seed, decision)
			}
		}
	}
	if t.Log(seen); seen[Steer] < seeds/4 || seen[Wait] < seeds/4 || seen[FallBack] > seeds/20 {
		t.Error("too few jobs got each answer")
	}
}
