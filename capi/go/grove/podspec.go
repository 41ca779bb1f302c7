package grove

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	podresource "k8s.io/component-helpers/resource"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

var tolerationOperators = []corev1.TolerationOperator{
	corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt,
}

// leaf returns the requests and node rules of a pod. It shares no memory with the spec.
func (f *findings) leaf(spec *corev1.PodSpec, at *field.Path) gangfit.Group {
	if len(spec.Containers) == 0 {
		f.refuse(field.Required(at.Child("containers"), ""))
	}
	// NodeRules is for admitted pods, and would read these faults as leave to go anywhere.
	if required := nodeAffinity(spec).RequiredDuringSchedulingIgnoredDuringExecution; required != nil &&
		len(required.NodeSelectorTerms) == 0 {
		f.refuse(field.Required(at.Child("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution",
			"nodeSelectorTerms"), "needs at least one term"))
	}
	for i, toleration := range spec.Tolerations {
		switch at := at.Child("tolerations").Index(i); {
		case toleration.Operator != "" && !slices.Contains(tolerationOperators, toleration.Operator):
			f.refuse(field.NotSupported(at.Child("operator"), toleration.Operator, tolerationOperators))
		case toleration.Operator == corev1.TolerationOpExists && toleration.Value != "":
			f.refuse(field.Invalid(at.Child("value"), toleration.Value, "must be empty with Exists"))
		}
	}
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	leaf := translate.NodeRules(&pod.Spec)
	leaf.Requests = f.requests(pod, at)
	return leaf
}

func nodeAffinity(spec *corev1.PodSpec) corev1.NodeAffinity {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return corev1.NodeAffinity{}
	}
	return *spec.Affinity.NodeAffinity
}

// requests returns what the scheduler counts for a pod. It fills in the pod's defaults, as the API
// server has not done so for a template.
func (f *findings) requests(pod *corev1.Pod, spec *field.Path) gangfit.Resources {
	f.defaultRequests(pod.Spec.InitContainers, spec.Child("initContainers"))
	f.defaultRequests(pod.Spec.Containers, spec.Child("containers"))
	total := podresource.PodRequests(pod, podresource.PodResourcesOptions{UseStatusResources: true, ExcludeOverhead: true})
	if pod.Spec.Resources != nil {
		for name, limit := range pod.Spec.Resources.Limits {
			_, isAsked := total[name]
			_, isStated := pod.Spec.Resources.Requests[name]
			// Huge pages are never overcommitted. For the rest, a limit stands in only where no container asks.
			isHuge := strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
			if podresource.IsSupportedPodLevelResource(name) && (!isAsked || isHuge && !isStated) {
				total[name] = limit
			}
		}
	}
	for name, overhead := range pod.Spec.Overhead {
		sum := total[name].DeepCopy()
		sum.Add(overhead)
		total[name] = sum
	}
	return f.amounts(total, spec)
}

func (f *findings) defaultRequests(containers []corev1.Container, list *field.Path) {
	for i := range containers {
		resources := &containers[i].Resources
		resources.Requests = withDefaults(resources.Requests, resources.Limits)
		// Each is checked alone, since a sum can hide a negative amount.
		f.amounts(resources.Requests, list.Key(containers[i].Name).Child("resources"))
		for name, quantity := range resources.Requests {
			quantity.RoundUp(resource.Milli)
			resources.Requests[name] = quantity
		}
	}
}

func withDefaults(requests, limits corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	maps.Copy(merged, limits)
	maps.Copy(merged, requests)
	return merged
}

// amounts returns the quantities rounded up to gangfit's units, and refuses those out of range.
func (f *findings) amounts(list corev1.ResourceList, at *field.Path) gangfit.Resources {
	amounts := gangfit.Resources{}
	for _, name := range slices.Sorted(maps.Keys(list)) {
		quantity, unit := list[name], unitOf(name)
		if quantity.Sign() < 0 || quantity.Cmp(*resource.NewScaledQuantity(math.MaxInt64, unit)) > 0 {
			f.refuse(field.Invalid(at, quantity.String(), string(name)+" must be from 0 to the limit of 2^63-1"))
			quantity = resource.Quantity{}
		}
		amounts[string(name)] = quantity.ScaledValue(unit)
	}
	return amounts
}

func unitOf(name corev1.ResourceName) resource.Scale {
	if name == corev1.ResourceCPU {
		return resource.Milli
	}
	return 0
}
