package planning_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

type randomJob struct {
	*rand.Rand
	nodes []string
	pods  []*translate.Pod
}

func (r *randomJob) subGroup(depth int) *translate.SubGroup {
	subGroup := &translate.SubGroup{Name: []string{"a", "a-1", "b/[c]"}[r.IntN(3)]}
	subGroup.Required = []string{"", "", "rack", "rack", gangfit.HostnameKey}[r.IntN(5)]
	subGroup.Preferred = []string{"", "rack"}[r.IntN(2)]
	if depth < 2 && r.IntN(3) > 0 {
		for range 1 + r.IntN(3) {
			subGroup.SubGroups = append(subGroup.SubGroups, r.subGroup(depth+1+r.IntN(2)))
		}
		subGroup.MinSubGroups = r.IntN(len(subGroup.SubGroups) + 1)
		return subGroup
	}
	for range min(1+r.IntN(3), 6-len(r.pods)) {
		pod := fakehost.NewPod(fmt.Sprint(len(r.pods)), []int64{4, 4, 4, 8}[r.IntN(4)])
		pod.Role = []string{"x", "x", "y"}[r.IntN(3)]
		switch r.IntN(16) {
		case 0, 1:
			pod.Node = r.nodes[r.IntN(len(r.nodes))]
		case 2:
			pod.Done = true
		case 3:
			pod.Needed = true
		}
		subGroup.Pods, r.pods = append(subGroup.Pods, pod), append(r.pods, pod)
	}
	subGroup.MinPods = r.IntN(len(subGroup.Pods) + 1)
	return subGroup
}

// A model checks an assignment of new pods by the plainest reading of a Job.
type model struct {
	host  *fakehost.Host
	job   *translate.Job
	pods  []*translate.Pod
	nodes map[string]string

	alsoValid func() bool // unless nil, a further test of the assignment
}

func (m *model) check(subGroup *translate.SubGroup) (met, anyNew, valid bool, nodes []string) {
	valid = true
	pods, subGroups := 0, 0
	for _, pod := range subGroup.Pods {
		node := pod.Node
		if pod.IsPending() && m.nodes[pod.ID] != "" {
			node, anyNew = m.nodes[pod.ID], true
		}
		if node != "" {
			nodes = append(nodes, node)
		}
		if node != "" || pod.Done {
			pods++
		}
	}
	for _, child := range subGroup.SubGroups {
		childMet, childNew, childValid, childNodes := m.check(child)
		if childMet {
			subGroups++
		}
		anyNew, valid, nodes = anyNew || childNew, valid && childValid, append(nodes, childNodes...)
	}
	met = pods >= subGroup.MinPods && subGroups >= subGroup.MinSubGroups
	apart := slices.ContainsFunc(nodes, func(node string) bool {
		return subGroup.Required == "rack" && fakehost.RackOf(node) != fakehost.RackOf(nodes[0]) ||
			subGroup.Required == gangfit.HostnameKey && node != nodes[0]
	})
	return met, anyNew, valid && (!anyNew || met && !apart), nodes
}

func (m *model) valid() bool {
	taken, total, byRole := map[string]int64{}, 0, map[string]int{}
	for _, pod := range m.pods {
		if node := m.nodes[pod.ID]; pod.IsPending() && node == "" {
			if pod.Needed {
				return false
			}
			continue
		} else if pod.IsPending() {
			if taken[node] += pod.Requests["gpu"]; taken[node] > m.host.ByName[node].Idle {
				return false
			}
		}
		total++
		byRole[pod.Role]++
	}
	met, _, valid, _ := m.check(m.job.Root)
	return met && valid && (m.alsoValid == nil || m.alsoValid()) && total >= m.job.MinPods && byRole["x"] >= m.job.MinByRole["x"] && byRole["y"] >= m.job.MinByRole["y"]
}

func (m *model) anyValid(pods []*translate.Pod) bool {
	if len(pods) == 0 {
		return m.valid()
	}
	for node := range m.host.ByName {
		if m.nodes[pods[0].ID] = node; m.anyValid(pods[1:]) {
			return true
		}
	}
	delete(m.nodes, pods[0].ID)
	return m.anyValid(pods[1:])
}

func TestRandomJobsAgreeWithBruteForce(t *testing.T) {
	const seeds = 4000
	seen := map[planning.Action]int{}
	for seed := range uint64(seeds) {
		r := &randomJob{Rand: rand.New(rand.NewPCG(seed, 0))}
		idle := func() int64 { return int64(4 * r.IntN(3)) }
		host := fakehost.New(t, []int64{idle(), idle()}, []int64{idle(), idle()})
		r.nodes = slices.Sorted(maps.Keys(host.ByName))
		job := &translate.Job{Name: "job", Root: r.subGroup(0), RefusedNodes: fakehost.AcceptAll}
		job.MinPods = r.IntN(len(r.pods) + 1)
		job.MinByRole = map[string]int{"x": r.IntN(2) * r.IntN(3), "y": r.IntN(2) * r.IntN(2)}
		pending := slices.DeleteFunc(slices.Clone(r.pods), func(pod *translate.Pod) bool { return !pod.IsPending() })
		if len(pending) == 0 {
			continue
		}

		decision := fakehost.Decide(host.Open(), job)
		host.Planner.Close()
		seen[decision.Action]++
		m := &model{host: host, job: job, pods: r.pods, nodes: map[string]string{}}
		switch decision.Action {
		case planning.Steer:
			if m.nodes = decision.Placement; !m.valid() {
				t.Errorf("seed %d: %v breaks a rule", seed, decision.Placement)
			}
		case planning.Wait:
			if m.anyValid(pending) {
				t.Errorf("seed %d: %q, but %v is valid", seed, decision.Message, m.nodes)
			}
		case planning.FallBack, planning.Pass:
			if decision.Reason != planning.Unsupported {
				t.Errorf("seed %d: %+v", seed, decision)
			}
		}
	}
	if t.Log(seen); seen[planning.Steer] < seeds/4 || seen[planning.Wait] < seeds/4 || seen[planning.FallBack] > seeds/20 {
		t.Error("too few jobs got each answer")
	}
}
