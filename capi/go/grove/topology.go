package grove

import (
	"regexp"

	"github.com/ai-dynamo/grove/operator/api/common/constants"
	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	kaiv1 "github.com/kai-scheduler/api/kai/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	maxLevels    = 16 // in gangfit and in KAI
	maxKeyLength = 63
	keyPart      = `[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?`
)

var (
	domainPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)
	keyPattern    = regexp.MustCompile(`^(` + keyPart + `/)?` + keyPart + `$`)
	levelsField   = field.NewPath("spec", "levels")
)

// Topology returns the binding's levels, in its order and under its name.
func Topology(binding *grovev1.ClusterTopologyBinding) (gangfit.Topology, error) {
	if err := invalid(constants.KindClusterTopology, binding.Name, levelFaults(binding.Spec.Levels)); err != nil {
		return gangfit.Topology{}, err
	}
	topology := gangfit.Topology{Name: binding.Name}
	for _, level := range binding.Spec.Levels {
		topology.Levels = append(topology.Levels, gangfit.Level{Name: string(level.Domain), Key: level.Key})
	}
	return topology, nil
}

// KAITopology returns the Topology that Grove keeps in KAI for the binding. If the binding has a UID,
// it is the controller: Grove does not take over a Topology that it does not own.
func KAITopology(binding *grovev1.ClusterTopologyBinding) (*kaiv1.Topology, error) {
	topology := &kaiv1.Topology{
		TypeMeta:   metav1.TypeMeta{APIVersion: kaiv1.GroupVersion.String(), Kind: "Topology"},
		ObjectMeta: metav1.ObjectMeta{Name: binding.Name},
	}
	faults := levelFaults(binding.Spec.Levels)
	for i, level := range binding.Spec.Levels {
		if level.Key == gangfit.HostnameKey && i < len(binding.Spec.Levels)-1 {
			faults = append(faults, field.Invalid(levelsField.Index(i).Child("key"), level.Key, "KAI takes it only as the last level"))
		}
		topology.Spec.Levels = append(topology.Spec.Levels, kaiv1.TopologyLevel{NodeLabel: level.Key})
	}
	if err := invalid(constants.KindClusterTopology, binding.Name, faults); err != nil {
		return nil, err
	}
	if binding.UID != "" {
		kind := grovev1.SchemeGroupVersion.WithKind(constants.KindClusterTopology)
		topology.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(binding, kind)}
	}
	return topology, nil
}

func levelFaults(levels []grovev1.TopologyLevel) field.ErrorList {
	if len(levels) == 0 {
		return field.ErrorList{field.Required(levelsField, "needs at least one level")}
	}
	if len(levels) > maxLevels {
		return field.ErrorList{field.TooMany(levelsField, len(levels), maxLevels)}
	}
	var faults field.ErrorList
	domains, keys := sets.New[string](), sets.New[string]()
	for i, level := range levels {
		at, domain := levelsField.Index(i), string(level.Domain)
		if !domainPattern.MatchString(domain) {
			faults = append(faults, field.Invalid(at.Child("domain"), domain,
				"must be a lower-case letter, then up to 62 of those, digits and dashes"))
		} else if domains.Has(domain) {
			faults = append(faults, field.Duplicate(at.Child("domain"), domain))
		}
		if len(level.Key) > maxKeyLength || !keyPattern.MatchString(level.Key) {
			faults = append(faults, field.Invalid(at.Child("key"), level.Key, "must be a label key of at most 63 characters"))
		} else if keys.Has(level.Key) {
			faults = append(faults, field.Duplicate(at.Child("key"), level.Key))
		}
		domains.Insert(domain)
		keys.Insert(level.Key)
	}
	return faults
}
