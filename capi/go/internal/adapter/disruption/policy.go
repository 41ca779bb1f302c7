package disruption

import (
	corev1 "k8s.io/api/core/v1"
	schedulinglisters "k8s.io/client-go/listers/scheduling/v1"
)

// NeverPreempts reports whether nothing may be evicted for a pod, by its own preemptionPolicy or by that of
// its PodGroup's priority class.
func NeverPreempts(pod *corev1.Pod, groupClass string, classes schedulinglisters.PriorityClassLister) bool {
	isNever := func(policy *corev1.PreemptionPolicy) bool { return policy != nil && *policy == corev1.PreemptNever }
	class, err := classes.Get(groupClass)
	return isNever(pod.Spec.PreemptionPolicy) || err == nil && isNever(class.PreemptionPolicy)
}
