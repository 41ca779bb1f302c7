package volcano

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/gpushare"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

const (
	ascendPrefix = "huawei.com/"
	memorySuffix = "-memory"
)

// ascendChips are spelt as in the names of their resources.
var ascendChips = []string{"Ascend310P", "Ascend910A", "Ascend910B2", "Ascend910B3", "Ascend910B4", "Ascend910B4-1", "Ascend910C"}

func formatOfChip(chip string) gangfit.WireFormat {
	return adapter.AnyAscend + "-" + gangfit.WireFormat(strings.ToLower(strings.TrimPrefix(chip, "Ascend")))
}

// chipOfLimit returns the chip whose count or memory the resource is, or "".
func chipOfLimit(name corev1.ResourceName) string {
	chip, isHuaweis := strings.CutPrefix(string(name), ascendPrefix)
	if chip = strings.TrimSuffix(chip, memorySuffix); !isHuaweis || !slices.Contains(ascendChips, chip) {
		return ""
	}
	return chip
}

// isLimitOf reports whether the resource is one of the format's, which may be adapter.AnyAscend.
func isLimitOf(format gangfit.WireFormat, name corev1.ResourceName) bool {
	switch format {
	case gangfit.VolcanoVGPU:
		return strings.HasPrefix(string(name), "volcano.sh/vgpu-")
	case gangfit.VolcanoGPUShare:
		return name == gpushare.VolcanoGPUResource || name == gpushare.VolcanoGPUNumber
	default:
		return format == adapter.AnyAscend && chipOfLimit(name) != ""
	}
}

// anyLimit reports whether any container of the pod has a limit for which matches is true.
func anyLimit(pod *corev1.Pod, matches func(corev1.ResourceName) bool) bool {
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			for name := range containers[i].Resources.Limits {
				if matches(name) {
					return true
				}
			}
		}
	}
	return false
}

func hasLimitsOf(format gangfit.WireFormat, pod *corev1.Pod) bool {
	return anyLimit(pod, func(name corev1.ResourceName) bool { return isLimitOf(format, name) })
}

func asksForAscendMemory(pod *corev1.Pod) bool {
	return anyLimit(pod, func(name corev1.ResourceName) bool {
		return strings.HasSuffix(string(name), memorySuffix) && chipOfLimit(name) != ""
	})
}

// chipsOf returns the Ascend chips that the pod asks for, sorted.
func chipsOf(pod *corev1.Pod) []string {
	return slices.DeleteFunc(slices.Clone(ascendChips), func(chip string) bool {
		return !anyLimit(pod, func(name corev1.ResourceName) bool { return chipOfLimit(name) == chip })
	})
}

// formatOf returns the format of the shares of a pod that has limits of the configured one.
func formatOf(configured gangfit.WireFormat, pod *corev1.Pod) gangfit.WireFormat {
	if configured == adapter.AnyAscend {
		return formatOfChip(chipsOf(pod)[0])
	}
	return configured
}

// formatsOn returns the formats, among the configured ones, whose device plugins run on the node. A registration
// outlives its device plugin, so this goes by the node's resources.
func formatsOn(configured gangfit.WireFormat, node *corev1.Node) (formats []gangfit.WireFormat) {
	offers := func(name string) bool {
		count := node.Status.Allocatable[corev1.ResourceName(name)]
		return !count.IsZero()
	}
	if configured == adapter.AnyAscend {
		for _, chip := range ascendChips {
			if offers(ascendPrefix + chip) {
				formats = append(formats, formatOfChip(chip))
			}
		}
	} else if configured != gangfit.VolcanoVGPU || offers(config.VolcanoVGPUNumber) {
		formats = append(formats, configured)
	}
	return formats
}

// checkContainers returns an error if the device plugin could not give each container of the pod its own record.
func checkContainers(configured gangfit.WireFormat, pod *corev1.Pod) error {
	if configured == adapter.AnyAscend && len(chipsOf(pod)) > 1 {
		return errors.New("it asks for more than one kind of Ascend chip")
	}
	for _, container := range pod.Spec.InitContainers {
		count := container.Resources.Limits[config.VolcanoVGPUNumber]
		if configured == gangfit.VolcanoVGPU && !count.IsZero() {
			return errors.New("the vGPU device plugin would give its init container the cards of another container")
		}
		// The wire formats take an init container to have ended before the others start.
		isSidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		for name := range container.Resources.Limits {
			if configured == adapter.AnyAscend && isSidecar && chipOfLimit(name) != "" {
				return errors.New("a sidecar cannot have an Ascend chip")
			}
		}
	}
	return nil
}
