package grove

import (
	"cmp"
	"fmt"

	"github.com/ai-dynamo/grove/operator/api/common/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const kaiTopologyAnnotation = "kai.scheduler/topology"

var podGangKind = schema.GroupVersionKind{Group: "scheduler.grove.io", Version: "v1alpha1", Kind: "PodGang"}

// wirePodGang and the other wire types are a PodGang as it is stored. Grove's own Go types for it are in a
// module that this one does not need.
type wirePodGang struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     wireSpec          `json:"spec"`
}

type wireSpec struct {
	PodGroups     []wirePodGroup `json:"podgroups"`
	Constraint    wireConstraint `json:"topologyConstraint"`
	Configs       []wireConfig   `json:"topologyConstraintGroupConfigs"`
	PriorityClass string         `json:"priorityClassName"`
	Reuse         wireReference  `json:"reuseReservationRef"`
}

type wirePodGroup struct {
	Name        string          `json:"name"`
	Pods        []wireReference `json:"podReferences"`
	MinReplicas int             `json:"minReplicas"`
	Constraint  wireConstraint  `json:"topologyConstraint"`
}

type wireConfig struct {
	Name       string         `json:"name"`
	PodGroups  []string       `json:"podGroupNames"`
	Constraint wireConstraint `json:"topologyConstraint"`
}

type wireConstraint struct {
	Pack pack `json:"packConstraint"`
}

type wireReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// decodePodGang reads a typed or unstructured PodGang. It refuses an unknown field in the spec, as that may
// be a rule of a later Grove.
func decodePodGang(object runtime.Object) (*wirePodGang, error) {
	// A typed object from a client has no kind.
	if kind := object.GetObjectKind().GroupVersionKind(); !kind.Empty() && kind != podGangKind {
		return nil, fmt.Errorf("%w: the object is a %s, not a %s", gangfit.ErrInvalidArgument, kind, podGangKind)
	}
	converter := runtime.DefaultUnstructuredConverter
	wire := &wirePodGang{}
	content, err := converter.ToUnstructured(object)
	if err == nil {
		err = converter.FromUnstructured(content, wire)
	}
	if err == nil {
		const strict = true
		err = converter.FromUnstructuredWithValidation(map[string]any{"spec": content["spec"]}, &wirePodGang{}, strict)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: PodGang %q: %w", gangfit.ErrInvalidArgument, wire.name(), err)
	}
	return wire, nil
}

func (w *wirePodGang) name() string { return qualify(w.Metadata.Namespace, w.Metadata.Name) }

// topology returns the name in Grove's annotation, or else in KAI's, as Grove's KAI backend does.
func (w *wirePodGang) topology() string {
	return cmp.Or(w.Metadata.Annotations[constants.AnnotationTopologyName], w.Metadata.Annotations[kaiTopologyAnnotation])
}
