package translate_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func TestLikeSubGroupsBecomeReplicas(t *testing.T) {
	job := &translate.Job{Name: "job", Root: &translate.SubGroup{MinSubGroups: 2}}
	for i := range 3 {
		name := fmt.Sprint("decode-", i)
		job.Root.SubGroups = append(job.Root.SubGroups, &translate.SubGroup{Name: name, Pods: []*translate.Pod{fakehost.NewPod(name, 8)}, MinPods: 1})
	}
	groups := translate.NewRequest(job, nil, false).Gang.Root.Groups
	if len(groups) != 1 || groups[0].Name != "decode" || groups[0].Replicas != 3 || *groups[0].MinReplicas != 2 {
		t.Errorf("got %+v", groups)
	}
}

func TestPodsWithAHostPortGetAHostEach(t *testing.T) {
	job := fakehost.InOneRack(2)
	for _, pod := range job.Root.Pods {
		pod.Requests["gpu"] = 1
		pod.Object.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 80}}}}
	}
	fakehost.WantNodes(t, fakehost.Decide(fakehost.New(t, []int64{2}, []int64{8, 8}).Open(), job), "r1-0", "r1-1")

	job.Root.Pods[1].Object.Spec.Containers[0].Ports[0].HostPort = 81
	fakehost.WantNodes(t, fakehost.Decide(fakehost.New(t, []int64{2}).Open(), job), "r0-0", "r0-0")
}

func TestNodeRulesAreHonoured(t *testing.T) {
	host := fakehost.New(t, []int64{8}, []int64{8}, []int64{8}, []int64{8}, []int64{8})
	host.ByName["r0-0"].Object.Spec.Unschedulable = true
	host.ByName["r1-0"].Object.Spec.Taints = []corev1.Taint{{Key: "team", Value: "a", Effect: "NoSchedule"}}
	host.ByName["r4-0"].Object.Spec.Taints = []corev1.Taint{{Key: "team", Value: "b", Effect: "NoSchedule"}}
	for name, node := range host.ByName {
		if name != "r3-0" {
			node.Object.Labels["zone"] = "z"
		}
	}
	job := fakehost.InOneRack(1)
	job.Root.NodeLabels = []string{"zone"}
	spec := &job.Root.Pods[0].Object.Spec
	spec.Tolerations = []corev1.Toleration{{Key: "team", Value: "b"}}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{}, {MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "rack", Operator: "NotIn", Values: []string{"r2"}}}},
		}},
	}}
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r4-0")
}
