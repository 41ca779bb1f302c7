package e2e

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A gang needs all of its pods, within one domain of a level.
type gang struct {
	name   string
	within level // 0 for no topology, which leaves it to the host
	prefer level // unless 0, it prefers to use few domains of this level, and has no other rule
	pods   int
	gpus   int64 // of each pod
	parts  int   // if not 0, the pods are dealt to so many sub-groups, each of which needs one rack

	rack        string // unless empty, its pods select this one
	queue       string // empty for "default"
	priority    string // unless empty, the name of a PriorityClass
	annotations map[string]string
}

// spec returns the fields that both hosts' PodGroups have in common.
func (g gang) spec() fields {
	spec := fields{"queue": cmp.Or(g.queue, "default")}
	if g.priority != "" {
		spec["priorityClassName"] = g.priority
	}
	return spec
}

func (g gang) podName(index int) string { return fmt.Sprintf("%s-%d", g.name, index) }

// partOf is empty in a flat gang.
func (g gang) partOf(index int) string {
	if g.parts == 0 {
		return ""
	}
	return fmt.Sprintf("part-%d", index%g.parts)
}

func (g gang) pod(h host, index int) *corev1.Pod {
	pod := newPod(g.podName(index), g.gpus)
	pod.Spec.PriorityClassName = g.priority
	if g.rack != "" {
		pod.Spec.NodeSelector = map[string]string{rack.label(): g.rack}
	}
	h.enrol(pod, g.name, g.partOf(index))
	return pod
}

func (g gang) placed(placements map[string]string) (pods int) {
	for i := range g.pods {
		if placements[g.podName(i)] != "" {
			pods++
		}
	}
	return pods
}

// faults lists the constraints that the placed pods break.
func (g gang) faults(placements map[string]string) []string {
	var faults []string
	domains := map[string]string{}
	keep := func(group string, within level, node string) {
		if domains[group] == "" {
			domains[group] = within.around(node)
		} else if domains[group] != within.around(node) {
			faults = append(faults, fmt.Sprintf("%s is in %s and %s", group, domains[group], within.around(node)))
		}
	}
	for i := range g.pods {
		if node := placements[g.podName(i)]; node != "" {
			if g.within != 0 {
				keep(g.name, g.within, node)
			}
			if g.parts > 0 {
				keep(g.name+"/"+g.partOf(i), rack, node)
			}
		}
	}
	return slices.Compact(faults)
}
