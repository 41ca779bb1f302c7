package volcano

// The examples of docs/volcano.md, docs/tenants.md, docs/dra.md, docs/live-moves.md and docs/pod-rules.md.

import (
	"testing"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/conf"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// configOf reads the first plugin of some tiers.
func configOf(t *testing.T, text string) adapter.Config {
	t.Helper()
	var tiers []conf.Tier
	want(t, "error", yaml.UnmarshalStrict([]byte(text), &tiers), nil)
	want(t, "name", tiers[0].Plugins[0].Name, Name)
	config, err := adapter.ParseConfig(argumentsAsText(tiers[0].Plugins[0].Arguments))
	want(t, "error", err, nil)
	return config
}

func TestTheManualsConfigurationsAreRead(t *testing.T) {
	want(t, "queues", configOf(t, `
- plugins:
  # ...
  - name: gangfit
    arguments:
      queues: training, serving
  - name: network-topology-aware
`).Queues, []string{"training", "serving"})

	sharing := configOf(t, `
- plugins:
  - name: gangfit
    arguments:
      sharing: vgpu          # or gpushare
      sharePolicy: binpack   # optional
`)
	want(t, "sharing", sharing.Sharing, gangfit.VolcanoVGPU)
	want(t, "policy", sharing.SharePolicy, gangfit.PolicyBinpack)

	tenants := configOf(t, `
- plugins:
  - name: gangfit
    arguments:
      maxSpares: "2%"
      allow.spares: serving
      allow.exclusive: serving, training
`)
	want(t, "spares", tenants.MaxSpares, intstr.FromString("2%"))
	want(t, "allowed", tenants.Allowed, map[string][]string{"spares": {"serving"}, "exclusive": {"serving", "training"}})
}

func TestTheManualTurnsMovesOn(t *testing.T) {
	want(t, "mode", configOf(t, `
- plugins:
  - name: gangfit
    arguments:
      moves: shadow
`).Moves.Mode, moves.Shadow)

	var group v1beta1.PodGroup
	want(t, "error", yaml.UnmarshalStrict([]byte(`
metadata:
  annotations:
    gangfit.github.io/moves: whole
`), &group), nil)
	rules, err := translate.ParseAnnotations("ns/job", group.Annotations, func(string) bool { return true })
	want(t, "error", err, nil)
	want(t, "moves", rules.Moves, gangfit.MovesWhole)
}

func TestTheManualsPodRulesSpreadOverHealthyNodes(t *testing.T) {
	w := newLabelledWorld(t)
	for _, node := range w.nodes {
		node.Labels["example.com/block"], node.Labels["example.com/rack"] = "b0", node.Labels["rack"]
		if node.Labels["feed"] >= "2" {
			node.Labels["example.com/healthy"] = "yes"
		}
	}
	w.addGroup("job", 6, "hard", blockTier)
	for _, pod := range w.addPods("job", "job", 6, 8) {
		want(t, "error", yaml.UnmarshalStrict([]byte(`
metadata:
  labels: {job: chat}
spec:
  topologySpreadConstraints:
  - {topologyKey: example.com/rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {job: chat}}}
  nodeSelector: {example.com/block: b0}
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 50, preference: {matchExpressions: [{key: example.com/healthy, operator: Exists}]}}
`), pod), nil)
	}
	bound := w.run(ours).bound
	want(t, "pods by rack", w.countsBy("rack", bound, ""), []int{1, 1, 2, 2})
	want(t, "pods by health", w.countsBy("example.com/healthy", bound, ""), []int{6})
}

func TestTheManualsClaimsAreAlignedInOneClique(t *testing.T) {
	var template resourceapi.ResourceClaimTemplate
	want(t, "error", yaml.UnmarshalStrict([]byte(`
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu-with-nic}
spec:
  spec:
    devices:
      requests:
      - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com, allocationMode: ExactCount, count: 1}}
      - {name: nic, exactly: {deviceClassName: nic.example.com, allocationMode: ExactCount, count: 1}}
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
`), &template), nil)
	w := newClaimWorld(t, 3, "a", "b")
	want(t, "error", yaml.UnmarshalStrict([]byte(`
metadata:
  annotations:
    volcano.sh/device-topology: |
      {"requirements": [{"resource": {"extendedResourceName": "nvidia.com/gpu"}, "mode": "soft"}],
       "fabric": {"mode": "hard"}}
`), w.addGroup("job", 2, "", 0)), nil)
	for i, clique := range []string{"x", "y", "x"} {
		w.nodes[i].Labels["nvidia.com/gpu.clique"] = clique
		w.slices = append(w.slices, dratest.Slice(dratest.NIC, w.nodes[i].Name, "b"))
	}
	for _, pod := range w.addPods("job", "job", 2, 0) {
		w.claimFor(0, 0, pod).Spec = template.Spec.Spec
	}
	bound := w.run(ours).bound
	want(t, "bound", len(bound), 2)
	for pod, node := range bound {
		want(t, "it is in the small clique", node == "b0.r0.1", false)
		want(t, "devices", w.claimed(pod), []string{node + "/gpu-1", node + "/nic-0"})
	}
}
