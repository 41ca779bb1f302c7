package grove

import (
	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Environment is what a workload refers to outside itself.
type Environment struct {
	Bindings        []grovev1.ClusterTopologyBinding
	PriorityClasses []schedulingv1.PriorityClass
	// The opposite of topologyAwareScheduling.enabled in the operator's configuration.
	TopologyDisabled bool
}

// priority returns the value of the PriorityClass, or of the global default if none is named.
func (e Environment) priority(class string, found *findings) int32 {
	for _, known := range e.PriorityClasses {
		if known.Name == class || class == "" && known.GlobalDefault {
			return known.Value
		}
	}
	if class != "" {
		found.ignore("", "PriorityClass "+class+" (not in the input)")
	}
	return 0
}

// qualify names a pod or gang as the gangfit command does.
func qualify(namespace, name string) string {
	if namespace == "" || namespace == metav1.NamespaceDefault {
		return name
	}
	return namespace + "/" + name
}
