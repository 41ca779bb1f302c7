package grove_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

func readPodGang(t *testing.T, pods podsByName, edits ...string) grove.PodGang {
	t.Helper()
	env, _ := serving(t)
	gang, err := env.ReadPodGang(podGang(t, edits...), pods.list())
	must(t, err)
	return gang
}

// place also returns the planned node of each Pod.
func place(t *testing.T, gang grove.PodGang, gpus map[string]int) (gangfit.Plan, map[string]string) {
	t.Helper()
	env, _ := serving(t)
	session := openSession(t, env, gangfit.Changes{Nodes: nodesWith(gpus), Pods: gang.Members})
	plan, err := session.Place(t.Context(), gang.Gang, gangfit.PlaceOptions{Hints: gang.Hints})
	must(t, err)
	nodeOf := map[string]string{}
	for _, planned := range plan.Pods {
		name, found := gang.PodName(planned)
		if !found || name.Namespace != "ml" {
			t.Fatalf("%+v is %q", planned, name)
		}
		nodeOf[name.Name] = planned.Node
	}
	return plan, nodeOf
}

func TestAPodGangIsPlacedWithinItsThreeLevels(t *testing.T) {
	gang := readPodGang(t, gangPods())
	equal(t, "tree", outline(gang.Gang.Root),
		"ml/llm-0<block,>(decode-0<rack,>(leader-0 worker-0<host,>) decode-1<rack,>(leader-1 worker-1<host,>) router)")
	equal(t, "priority", gang.Gang.Priority, 70)
	equal(t, "ignored", gang.Ignored, nil)
	_, nodeOf := place(t, gang, gpus)
	checkDomains(t, nodeOf)
}

func TestTypedAndUnstructuredPodGangsReadAlike(t *testing.T) {
	env, _ := serving(t)
	gang, err := env.ReadPodGang(typed(t, podGang(t)), gangPods().list())
	must(t, err)
	if diff := cmp.Diff(readPodGang(t, gangPods()), gang, cmp.AllowUnexported(gang)); diff != "" {
		t.Error(diff)
	}
}

func TestBoundPodsAnchorTheRest(t *testing.T) {
	pods := gangPods()
	pods["worker-0-a"].Spec.NodeName = "c-2-1"
	gang := readPodGang(t, pods)
	equal(t, "members", gang.Members, []gangfit.Pod{{
		Name: "ml/worker-0-a", Node: "c-2-1", Requests: gangfit.Resources{gpu: 1}, Gang: "ml/llm-0", Group: "decode-0/worker-0",
	}})
	_, found := gang.PodName(gangfit.PlacedPod{Group: "decode-0/worker-0", Index: 0})
	equal(t, "a bound pod is found", found, false)

	_, nodeOf := place(t, gang, gpus)
	equal(t, "new pods", len(nodeOf), 6)
	equal(t, "its partner", nodeOf["worker-0-b"], "c-2-1")
	equal(t, "its leader", nodeOf["leader-0-a"], "c-2-2")
}

func TestIndexesFollowRanksAndNotNames(t *testing.T) {
	pods := gangPods()
	pods["worker-0-a"].Labels["grove.io/podclique-pod-index"] = "10"
	pods["worker-0-b"].Labels["grove.io/podclique-pod-index"] = "9"
	name, _ := readPodGang(t, pods).PodName(gangfit.PlacedPod{Group: "decode-0/worker-0", Index: 0})
	equal(t, "the first pod", name.Name, "worker-0-b")
}

func TestPodsAboveTheMinimumMayStayPending(t *testing.T) {
	pods := gangPods()
	pods.add("router-b")
	pods.add("router-c")
	gang := readPodGang(t, pods, "name: router-a}", "name: router-a}, {name: router-b}, {name: router-c}")
	_, nodeOf := place(t, gang, gpus)
	equal(t, "pods in a block of 8 GPUs", len(nodeOf), 8)
	equal(t, "the last router", nodeOf["router-c"], "")
}

func TestTooFewLivePodsAreIncomplete(t *testing.T) {
	env, _ := serving(t)
	for _, lose := range []func(*corev1.Pod){
		func(pod *corev1.Pod) { pod.Namespace = "other" },
		func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{} },
		func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed },
		func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded },
	} {
		pods := gangPods()
		lose(pods["worker-1-a"])
		_, err := env.ReadPodGang(podGang(t), pods.list())
		refused(t, err, grove.ErrIncomplete, "worker-1 has 1 of the 2")
	}
}

func TestAnEmptyPodGangGivesNoGang(t *testing.T) {
	env, _ := serving(t)
	gang := typed(t, podGang(t))
	for i := range gang.Spec.PodGroups {
		gang.Spec.PodGroups[i].Min = 0
	}
	_, err := env.ReadPodGang(gang, nil)
	refused(t, err, grove.ErrIncomplete, "has none")
	_, err = env.ReadPodGang(&typedPodGang{}, nil)
	refused(t, err, gangfit.ErrInvalidArgument, "spec.podgroups: Required")
}

func TestAPodGroupThatNeedsAndHasNoPodIsLeftOut(t *testing.T) {
	pods := gangPods()
	delete(pods, "router-a")
	plan, _ := place(t, readPodGang(t, pods, "minReplicas: 1", "minReplicas: 0"), gpus)
	equal(t, "pods", len(plan.Pods), 6)
}

func TestUnlikePodsShareTheLargestRequestAndListTheirIgnoredRules(t *testing.T) {
	pods := gangPods()
	a, b := pods["worker-0-a"], pods["worker-0-b"]
	a.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("2")
	b.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse("3")
	a.Spec.RuntimeClassName = ptr.To("kata")
	a.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}}
	b.Annotations = map[string]string{"gpu-memory": "5"}
	gang := readPodGang(t, pods)
	equal(t, "requests", gang.Gang.Root.Groups[0].Groups[1].Requests, gangfit.Resources{gpu: 2, "cpu": 3000})
	equal(t, "ignored", gang.Ignored, []string{"decode-0/worker-0: annotation gpu-memory", "decode-0/worker-0: schedulingGates"})

	b.Spec.NodeSelector = map[string]string{"pool": "new"}
	env, _ := serving(t)
	_, err := env.ReadPodGang(podGang(t), pods.list())
	refused(t, err, gangfit.ErrInvalidArgument, `spec.podgroups[worker-0].podReferences: Invalid value: "worker-0-b"`)
}

func TestAPodGangLosesConstraintsOnAVanishedKey(t *testing.T) {
	env, _ := serving(t, "key: example.com/rack", "key: example.com/row")
	gang, err := env.ReadPodGang(podGang(t), gangPods().list())
	must(t, err)
	equal(t, "tree", outline(gang.Gang.Root),
		"ml/llm-0<block,>(decode-0(leader-0 worker-0<host,>) decode-1(leader-1 worker-1<host,>) router)")
	equal(t, "reason", gang.Condition.Reason, "ClusterTopologyLevelsUnavailable")
	equal(t, "ignored rules", len(gang.Ignored), 2)
}

func TestKAIsAnnotationAlsoNamesTheTopology(t *testing.T) {
	gang := readPodGang(t, gangPods(), "grove.io/topology-name", "kai.scheduler/topology")
	equal(t, "topology", gang.Gang.Root.Topology, "net")
}

func TestAMalformedPodGangIsRefused(t *testing.T) {
	env, _ := serving(t)
	for part, edits := range map[string][]string{
		"Kind=PodGroup, not":                           {"kind: PodGang", "kind: PodGroup"},
		"packConstraint.spread":                        {"{required: example.com/block}", "{spread: example.com/block}"},
		"metadata.annotations[grove.io/topology-name]": {"{grove.io/topology-name: net}", "{}"},
		"spec.podgroups[leader-0].name: Duplicate":     {"name: router\n", "name: leader-0\n"},
		"spec.podgroups[router].minReplicas":           {"minReplicas: 1", "minReplicas: -1"},
		"spec.podgroups[worker-0].podReferences[1]":    {"worker-0-b", "worker-0-a"},
		"GroupConfigs[router].name: Duplicate":         {"name: decode-1", "name: router"},
		"GroupConfigs[decode-0].podGroupNames[0]":      {"[leader-0,", "[cook,"},
		"GroupConfigs[decode-1].podGroupNames[0]":      {"[leader-1,", "[leader-0,"},
	} {
		_, err := env.ReadPodGang(podGang(t, edits...), gangPods().list())
		refused(t, err, gangfit.ErrInvalidArgument, part)
	}
}

func TestReuseReservationRefDrawsTheGangToTheEarlierNodes(t *testing.T) {
	twins := map[string]int{"a-1-1": 8, "b-1-1": 8}
	for node := range twins {
		pods := gangPods()
		earlier := pods.add("earlier")
		earlier.Labels["grove.io/podgang"], earlier.Spec.NodeName = "old", node
		earlier.DeletionTimestamp = &metav1.Time{}
		namesake := pods.add("namesake")
		namesake.Labels["grove.io/podgang"], namesake.Spec.NodeName, namesake.Namespace = "old", "x", "other"
		pods.add("unrelated").Spec.NodeName = "y"
		equal(t, "hints without the reference", readPodGang(t, pods).Hints, nil)

		gang := readPodGang(t, pods, "spec:\n", "spec:\n  reuseReservationRef: {namespace: ml, name: old}\n")
		equal(t, "hints", gang.Hints, []string{node})
		_, nodeOf := place(t, gang, twins)
		equal(t, "node", nodeOf["router-a"], node)
	}
}

func TestPlacementScoreFallsAsTheGangSpreads(t *testing.T) {
	gang := readPodGang(t, gangPods(), "{required: example.com/block}", "{preferred: example.com/block}")
	plan, _ := place(t, gang, gpus)
	equal(t, "in one block", grove.PlacementScore(plan), ptr.To(1.0))
	plan, _ = place(t, gang, map[string]int{"b-1-1": 5, "b-2-1": 1, "b-3-1": 1, "c-1-1": 3})
	equal(t, "in two, where one has the GPUs", grove.PlacementScore(plan), ptr.To(0.5))
	plan, _ = place(t, gang, map[string]int{"a-1-1": 1})
	equal(t, "not placed", grove.PlacementScore(plan), nil)
}
