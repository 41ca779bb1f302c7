package adapter

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func refuse(refused ...string) func(*Pod, []string) ([]string, error) {
	return func(_ *Pod, nodes []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !slices.Contains(refused, node) }), nil
	}
}

func TestARefusedNodeIsPlannedAround(t *testing.T) {
	host := newHost(t, []int64{8, 8}, []int64{8, 8, 8})
	job := inOneRack(2)
	job.Refused = refuse("r0-1", "r1-0")
	wantNodes(t, decide(host.open(), job), "r1-1", "r1-2")
	wantEqual(t, host.count("gangfit_replans_total"), 2)

	job.Refused = refuse("r0-1", "r1-0", "r1-1")
	wantOutcome(t, decide(host.open(), job), FallBack, HostRefused)
	job.Refused = func(*Pod, []string) ([]string, error) { return nil, errors.New("no such claim") }
	wantOutcome(t, decide(host.open(), job), FallBack, HostRefused)
	wantEqual(t, host.count("gangfit_fallbacks_total", "HostRefused"), 2)
}

func TestManyRefusalsAreLearntInOneScan(t *testing.T) {
	host := newHost(t, slices.Repeat([][]int64{{8}}, 50)...)
	job := inOneRack(1)
	job.Refused = refuse(slices.DeleteFunc(slices.Collect(host.Nodes()), func(node string) bool { return node == "r9-0" })...)
	wantNodes(t, decide(host.open(), job), "r9-0")
}

func TestMissedNodesAreAvoidedUntilTheHostTakesOver(t *testing.T) {
	host := newHost(t, slices.Repeat([]int64{8}, 8))
	job := inOneRack(1)
	for i := range mostMisses + 1 {
		cycle := host.open()
		wantNodes(t, decide(cycle, job), fmt.Sprint("r0-", i))
		cycle.Missed(job.Name, fmt.Sprint("r0-", i))
	}
	wantOutcome(t, decide(host.open(), job), FallBack, HostRefused)
	host.now = host.now.Add(2 * forgetMissAfter)
	wantNodes(t, decide(host.open(), job), "r0-0")
}

func TestIdleRoomGoesBeforeReleasingRoom(t *testing.T) {
	host := newHost(t, []int64{8, 0}, []int64{8, 8, 8})
	host.nodes["r0-1"].releasing = 8
	wantNodes(t, decide(host.open(), inOneRack(2)), "r1-0", "r1-1")
	host.nodes["r1-0"].idle, host.nodes["r1-1"].idle = 0, 0
	wantNodes(t, decide(host.open(), inOneRack(2)), "r0-0", "r0-1")
}

func TestAGangThatGrowsPodByPodIsPlannedOnce(t *testing.T) {
	host := newHost(t, []int64{8}, []int64{8, 8, 8, 8})
	job := inOneRack(3)
	job.MinPods = 1
	cycle := host.open()
	for _, pod := range job.Root.Pods[:2] {
		pod.Node = decide(cycle, job).Placement[pod.ID]
		host.nodes[pod.Node].idle = 0
		cycle.Touch(pod.Node)
	}
	wantNodes(t, decide(cycle, job), "r1-0", "r1-1", "r1-2")
	wantEqual(t, host.count("gangfit_plans_total"), 1)

	host.nodes["r1-2"].idle = 0
	cycle.Touch("r1-2")
	wantNodes(t, decide(cycle, job), "r1-0", "r1-1", "r1-3")
}

func TestLikePartsBecomeReplicas(t *testing.T) {
	job := &Job{Name: "job", Root: &Part{MinParts: 2}}
	for i := range 3 {
		name := fmt.Sprint("decode-", i)
		job.Root.Parts = append(job.Root.Parts, &Part{Name: name, Pods: []*Pod{newPod(name, 8)}, MinPods: 1})
	}
	groups := newRequest(job, nil, false).gang.Root.Groups
	if len(groups) != 1 || groups[0].Name != "decode" || groups[0].Replicas != 3 || *groups[0].MinReplicas != 2 {
		t.Errorf("got %+v", groups)
	}
}

func TestPodsWithAHostPortGetAHostEach(t *testing.T) {
	job := inOneRack(2)
	for _, pod := range job.Root.Pods {
		pod.Requests["gpu"] = 1
		pod.Object.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 80}}}}
	}
	wantNodes(t, decide(newHost(t, []int64{2}, []int64{8, 8}).open(), job), "r1-0", "r1-1")

	job.Root.Pods[1].Object.Spec.Containers[0].Ports[0].HostPort = 81
	wantNodes(t, decide(newHost(t, []int64{2}).open(), job), "r0-0", "r0-0")
}

func TestAPanicInASyncIsAnErrorAndTheNextSessionLoadsAnew(t *testing.T) {
	host := newHost(t, []int64{8})
	wantNodes(t, decide(host.open(), inOneRack(1)), "r0-0")
	host.nodes["r0-1"] = &fakeNode{} // with no object
	wantOutcome(t, decide(host.open(), inOneRack(1)), FallBack, InternalError)
	host.add("r0-1", 8)
	wantNodes(t, decide(host.open(), inOneRack(2)), "r0-0", "r0-1")
	wantEqual(t, host.count("gangfit_resyncs_total"), 2)
}

func TestNodeRulesAreHonoured(t *testing.T) {
	host := newHost(t, []int64{8}, []int64{8}, []int64{8}, []int64{8}, []int64{8})
	host.nodes["r0-0"].object.Spec.Unschedulable = true
	host.nodes["r1-0"].object.Spec.Taints = []corev1.Taint{{Key: "team", Value: "a", Effect: "NoSchedule"}}
	host.nodes["r4-0"].object.Spec.Taints = []corev1.Taint{{Key: "team", Value: "b", Effect: "NoSchedule"}}
	for name, node := range host.nodes {
		if name != "r3-0" {
			node.object.Labels["zone"] = "z"
		}
	}
	job := inOneRack(1)
	job.Root.NodeLabels = []string{"zone"}
	spec := &job.Root.Pods[0].Object.Spec
	spec.Tolerations = []corev1.Toleration{{Key: "team", Value: "b"}}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{}, {MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "rack", Operator: "NotIn", Values: []string{"r2"}}}},
		}},
	}}
	wantNodes(t, decide(host.open(), job), "r4-0")
}

func TestWhatCannotBeSettledFallsBack(t *testing.T) {
	host := newHost(t, []int64{8, 8})
	wantOutcome(t, decide(host.open("timeout", "1ns"), inOneRack(2)), FallBack, gangfit.ReasonPlanningBudgetExceeded)
	wantOutcome(t, decide(host.open("budget", "1"), inOneRack(2)), FallBack, gangfit.ReasonPlanningBudgetExceeded)
	wantOutcome(t, host.open().Decide("job", func() (*Job, error) { panic("a bug") }), FallBack, InternalError)

	job := inOneRack(2)
	job.Root.Required = "row"
	wantOutcome(t, decide(host.open(), job), FallBack, InvalidGang)
	job = inOneRack(2)
	job.Root.Pods[0].Node = "not-ready"
	wantOutcome(t, decide(host.open(), job), FallBack, Unsupported)
	wantEqual(t, host.count("gangfit_fallbacks_total"), 5)
}

func TestShadowModeOnlyReports(t *testing.T) {
	host := newHost(t, []int64{8, 8})
	wantOutcome(t, decide(host.open("shadow", "true"), inOneRack(2)), Pass, "")
	wantOutcome(t, decide(host.open("shadow", "true"), inOneRack(3)), Pass, "")
	wantEqual(t, host.count("gangfit_plans_total", "shadow", "placed"), 1)
	wantEqual(t, host.count("gangfit_plans_total", "shadow", "infeasible", "InsufficientCapacity"), 1)
}

func TestBadArgumentsAreNamedAndTurnThePluginOff(t *testing.T) {
	for key, value := range map[string]string{"shadw": "true", "shadow": "maybe", "budget": "0", "timeout": "5", "queues": " "} {
		if _, err := ParseConfig(map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %s gave %v", key, value, err)
		}
		wantEqual(t, newHost(t).open(key, value).Handles("any"), false)
	}
	cycle := newHost(t).open("queues", "a, b")
	wantEqual(t, cycle.Handles("leaf", "b"), true)
	wantEqual(t, cycle.Handles("leaf", "c"), false)
}

func TestAFailedPlacementIsDumpedOnceForEachRequest(t *testing.T) {
	host, folder := newHost(t, []int64{8, 8}), t.TempDir()
	job := inOneRack(3)
	dumped := func(request string) bool {
		job.Annotations = map[string]string{DumpAnnotation: request}
		host.now = host.now.Add(time.Second)
		decide(host.open("dumpDir", folder), job)
		path := filepath.Join(folder, "team_job.json")
		text, err := os.ReadFile(path)
		var scenario struct{ Nodes, Gangs []any }
		return err == nil && os.Remove(path) == nil && json.Unmarshal(text, &scenario) == nil &&
			len(scenario.Nodes) == 2 && len(scenario.Gangs) == 1
	}
	if got := []bool{dumped(""), dumped("1"), dumped("1"), dumped("2")}; !slices.Equal(got, []bool{false, true, false, true}) {
		t.Errorf("got %v", got)
	}
}
