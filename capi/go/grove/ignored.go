package grove

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	deviceAnnotations = []string{"gpu-fraction", "gpu-memory", "grove.io/mnnvl-group"}
	// Any other kind may be tied to some nodes, or count against a node's attachments.
	unboundVolumes = []string{
		"configMap", "secret", "emptyDir", "projected", "downwardAPI", "hostPath", "image", "nfs", "gitRepo",
	}
)

// ignoredInSpec lists the rules that bear on placement and that a leaf does not carry, in the words
// of the gangfit command.
func ignoredInSpec(spec *corev1.PodSpec) []string {
	rules := ignoredInAffinity(spec)
	rules = append(rules, trueKeys(map[string]bool{
		"nodeName":                  spec.NodeName != "",
		"resourceClaims":            len(spec.ResourceClaims) > 0,
		"runtimeClassName":          spec.RuntimeClassName != nil && *spec.RuntimeClassName != "",
		"schedulingGates":           len(spec.SchedulingGates) > 0,
		"topologySpreadConstraints": len(spec.TopologySpreadConstraints) > 0,
		"workloadRef":               spec.WorkloadRef != nil,
	})...)
	for _, toleration := range spec.Tolerations {
		if toleration.Operator == corev1.TolerationOpLt || toleration.Operator == corev1.TolerationOpGt {
			rules = append(rules, "the bound of the toleration "+toleration.Key)
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, port := range container.Ports {
			if port.HostPort == 0 && spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				rules = append(rules, fmt.Sprintf("hostPort %d", port.HostPort))
			}
		}
	}
	for _, volume := range spec.Volumes {
		for kind, source := range reflect.ValueOf(volume.VolumeSource).Fields() {
			name, _, _ := strings.Cut(kind.Tag.Get("json"), ",")
			if !source.IsZero() && !slices.Contains(unboundVolumes, name) {
				rules = append(rules, name+" volume "+volume.Name)
			}
		}
	}
	return rules
}

func ignoredInAffinity(spec *corev1.PodSpec) []string {
	if spec.Affinity == nil {
		return nil
	}
	node := nodeAffinity(spec)
	has := map[string]bool{"preferred nodeAffinity": len(node.PreferredDuringSchedulingIgnoredDuringExecution) > 0}
	if required := node.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		has["nodeAffinity matchFields"] = slices.ContainsFunc(required.NodeSelectorTerms,
			func(term corev1.NodeSelectorTerm) bool { return len(term.MatchFields) > 0 })
	}
	if near := spec.Affinity.PodAffinity; near != nil {
		has["required podAffinity"] = len(near.RequiredDuringSchedulingIgnoredDuringExecution) > 0
		has["preferred podAffinity"] = len(near.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	}
	if apart := spec.Affinity.PodAntiAffinity; apart != nil {
		has["required podAntiAffinity"] = len(apart.RequiredDuringSchedulingIgnoredDuringExecution) > 0
		has["preferred podAntiAffinity"] = len(apart.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	}
	return trueKeys(has)
}

func ignoredInAnnotations(annotations map[string]string) []string {
	has := map[string]bool{}
	for key, value := range annotations {
		onTopology := strings.Contains(key, "topology") &&
			(strings.HasPrefix(key, "kai.scheduler/") || strings.HasPrefix(key, "kueue.x-k8s.io/"))
		has["annotation "+key] = (onTopology || slices.Contains(deviceAnnotations, key)) && value != "" && value != "none"
	}
	return trueKeys(has)
}

// trueKeys returns the sorted keys whose value is true. It deletes the others from the map.
func trueKeys(has map[string]bool) []string {
	maps.DeleteFunc(has, func(_ string, isTrue bool) bool { return !isTrue })
	return slices.Sorted(maps.Keys(has))
}
