package agreement

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

const (
	gpu       corev1.ResourceName = "nvidia.com/gpu"
	hugePages corev1.ResourceName = "hugepages-2Mi"
)

var resourceNames = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, hugePages, gpu,
}

func (r random) amount(name corev1.ResourceName) resource.Quantity {
	n := r.IntN(9)
	switch name {
	case gpu:
		return resource.MustParse(fmt.Sprint(n))
	case hugePages:
		return resource.MustParse(fmt.Sprint(2*n, "Mi"))
	case corev1.ResourceCPU:
		return resource.MustParse(fmt.Sprint(n, pick(r, "", "50m", ".5", "100u", "n")))
	}
	return resource.MustParse(fmt.Sprint(n, pick(r, "Gi", "00M", ".1Gi", ".3Ki", "00m", "333u", "0Pi")))
}

// resourceList has about one in n of the names.
func (r random) resourceList(n int, names ...corev1.ResourceName) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range names {
		if r.oneIn(n) {
			list[name] = r.amount(name)
		}
	}
	return list
}

// A container's request of what is never overcommitted is mostly its limit, as the API server
// demands. A template that has not been through the server may differ.
func (r random) container(name string) corev1.Container {
	requests := r.resourceList(2, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)
	limits := r.resourceList(3, resourceNames...)
	for _, name := range []corev1.ResourceName{hugePages, gpu} {
		if limit, ok := limits[name]; ok && r.oneIn(2) {
			requests[name] = limit
		} else if r.oneIn(6) {
			requests[name] = r.amount(name)
		}
	}
	return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits}}
}

func (r random) statuses(containers []corev1.Container) (statuses []corev1.ContainerStatus) {
	for _, i := range r.Perm(len(containers)) {
		status := corev1.ContainerStatus{Name: containers[i].Name, AllocatedResources: r.resourceList(3, resourceNames...)}
		if !r.oneIn(3) {
			status.Resources = &corev1.ResourceRequirements{
				Requests: r.resourceList(3, resourceNames...), Limits: r.resourceList(3, resourceNames...),
			}
		}
		if !r.oneIn(5) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func (r random) podWithResources(name string) *corev1.Pod {
	pod := newPod(name)
	spec := &pod.Spec
	for i := range 1 + r.IntN(3) {
		spec.Containers = append(spec.Containers, r.container(fmt.Sprint("main-", i)))
	}
	for i := range r.IntN(5) {
		container := r.container(fmt.Sprint("init-", i))
		if policy := pick[corev1.ContainerRestartPolicy](r, "", "", "Always", "Always", "Never"); policy != "" {
			container.RestartPolicy = &policy
		}
		spec.InitContainers = append(spec.InitContainers, container)
	}
	if r.oneIn(3) {
		spec.Overhead = r.resourceList(2, resourceNames...)
	}
	if r.oneIn(2) {
		names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, hugePages}
		if r.oneIn(8) {
			names = resourceNames
		}
		spec.Resources = &corev1.ResourceRequirements{
			Requests: r.resourceList(3, names...), Limits: r.resourceList(3, names...),
		}
	}
	if !r.oneIn(3) {
		spec.NodeName = "node"
	}
	if r.oneIn(2) {
		pod.Status.ContainerStatuses = r.statuses(spec.Containers)
		pod.Status.InitContainerStatuses = r.statuses(spec.InitContainers)
		pod.Status.AllocatedResources = r.resourceList(3, resourceNames...)
		if !r.oneIn(3) {
			pod.Status.Resources = &corev1.ResourceRequirements{Requests: r.resourceList(2, resourceNames...)}
		}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady}, {
			Type:   pick(r, corev1.PodResizePending, corev1.PodResizePending, corev1.PodResizeInProgress),
			Reason: pick(r, corev1.PodReasonInfeasible, corev1.PodReasonDeferred),
		}}
	}
	return pod
}

// filled returns `list` with those of `defaults` that it lacks and that are wanted.
func filled(list, defaults corev1.ResourceList, wanted func(corev1.ResourceName) bool) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for name, amount := range defaults {
		if wanted(name) {
			merged[name] = amount.DeepCopy()
		}
	}
	maps.Copy(merged, list)
	return merged
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// stored returns the pod with the defaults that the API server gives its resources. Those are
// SetDefaults_Pod and SetDefaults_ResourceList of k8s.io/kubernetes, which is no library.
func stored(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	lists := []corev1.ResourceList{pod.Spec.Overhead}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			own := &containers[i].Resources
			own.Requests = filled(own.Requests, own.Limits, func(corev1.ResourceName) bool { return true })
			lists = append(lists, own.Requests)
		}
	}
	if own := pod.Spec.Resources; own != nil && len(own.Requests)+len(own.Limits) > 0 {
		var plainly podresource.PodResourcesOptions
		own.Limits = filled(own.Limits, podresource.AggregateContainerLimits(pod, plainly),
			func(name corev1.ResourceName) bool {
				_, isRequested := own.Requests[name]
				return isHugePages(name) && !isRequested
			})
		if len(own.Limits) > 0 {
			own.Requests = filled(own.Requests, podresource.AggregateContainerRequests(pod, plainly),
				func(name corev1.ResourceName) bool {
					return podresource.IsSupportedPodLevelResource(name) && !isHugePages(name)
				})
			own.Requests = filled(own.Requests, own.Limits, podresource.IsSupportedPodLevelResource)
		}
		lists = append(lists, own.Requests)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		lists = append(lists, status.AllocatedResources)
		if status.Resources != nil {
			lists = append(lists, status.Resources.Requests)
		}
	}
	lists = append(lists, pod.Status.AllocatedResources)
	if pod.Status.Resources != nil {
		lists = append(lists, pod.Status.Resources.Requests)
	}
	for _, list := range lists {
		for name, amount := range list {
			amount.RoundUp(resource.Milli)
			list[name] = amount
		}
	}
	return pod
}

// counted is what kube-scheduler counts for a pod. It reads the status only of one that is bound.
// A pod has a pod-level status only in a cluster that resizes pod-level resources.
func counted(pod *corev1.Pod) map[corev1.ResourceName]int64 {
	options := podresource.PodResourcesOptions{
		UseStatusResources: pod.Spec.NodeName != "",
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}
	return amounts(podresource.PodRequests(stored(pod), options))
}

// Each takes one feature out of a pod. If the requests then change, the case has tested it.
var withoutFeature = map[string]func(*corev1.Pod){
	"init containers":    func(pod *corev1.Pod) { pod.Spec.InitContainers = nil },
	"their order":        func(pod *corev1.Pod) { slices.Reverse(pod.Spec.InitContainers) },
	"overhead":           func(pod *corev1.Pod) { pod.Spec.Overhead = nil },
	"pod-level amounts":  func(pod *corev1.Pod) { pod.Spec.Resources = nil },
	"container statuses": func(pod *corev1.Pod) { pod.Status.ContainerStatuses = nil },
	"pod-level status":   func(pod *corev1.Pod) { pod.Status.Resources = nil },
	"sidecar statuses":   func(pod *corev1.Pod) { pod.Status.InitContainerStatuses = nil },
	"infeasible resizes": func(pod *corev1.Pod) { pod.Status.Conditions = nil },
	"limits":             func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Limits = nil },
	"pod-level limits": func(pod *corev1.Pod) {
		if pod.Spec.Resources != nil {
			pod.Spec.Resources.Limits = nil
		}
	},
	"sidecars": func(pod *corev1.Pod) {
		for i := range pod.Spec.InitContainers {
			pod.Spec.InitContainers[i].RestartPolicy = nil
		}
	},
}

func TestEffectiveRequests(t *testing.T) {
	t.Parallel()
	r, seen := seeded(2), tally{}
	var pods []*corev1.Pod
	for i := range 3000 {
		pods = append(pods, r.podWithResources(fmt.Sprint("pod-", i)))
	}
	converted := ask[scenario](t, append(objectsOf(pods), nodeWith("node", nil)), "convert")
	got := byName(converted.Running, converted.Gangs)
	require.Len(t, got, len(pods))
	for _, pod := range pods {
		want := counted(pod)
		require.Equal(t, want, amounts(got[pod.Name].Requests), show(pod))
		for feature, remove := range withoutFeature {
			plainer := pod.DeepCopy()
			remove(plainer)
			seen.note(feature, !maps.Equal(want, counted(plainer)))
		}
	}
	seen.requireEach(t, bothWays(slices.Sorted(maps.Keys(withoutFeature))...)...)
}

// Kubernetes' count would overflow. gangfit refuses the pod.
func TestRequestsThatAddUpPastTheLimit(t *testing.T) {
	t.Parallel()
	r, seen := seeded(3), tally{}
	for range 40 {
		name := pick(r, corev1.ResourceCPU, corev1.ResourceMemory)
		half := func() corev1.ResourceList {
			return corev1.ResourceList{name: *resource.NewScaledQuantity(1<<62-2+r.Int64N(4), unitOf(name))}
		}
		pod := newPod("pod")
		pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Limits: half()}}}
		pod.Spec.Overhead = half()
		total := podresource.PodRequests(stored(pod), podresource.PodResourcesOptions{})[name]
		fits := total.Cmp(*resource.NewScaledQuantity(1<<63-1, unitOf(name))) <= 0
		seen.note("within the limit", fits)
		if !fits {
			requireRefused(t, pod, "limit")
			continue
		}
		got := byName(ask[scenario](t, []any{pod}, "convert").Gangs)[pod.Name]
		require.Equal(t, counted(pod), amounts(got.Requests), show(pod))
	}
	seen.requireEach(t, bothWays("within the limit")...)
}
