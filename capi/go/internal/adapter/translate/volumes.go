package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// maxRequirements is the core's limit on the requirements in all the terms of a node affinity, less one for
// each level that a topology may add.
const maxRequirements = 256 - 16

// HasClaims reports whether the pod claims a volume or a device. Only the host knows all that such a pod needs of
// a node, and what it leaves for the next pod.
func HasClaims(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || hasVolumeClaims(pod)
}

func hasVolumeClaims(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
	})
}

// VolumeNodes returns the node affinity of each volume to which a claim of the pod is bound, for
// [Job.VolumeNodes]. It passes over what it cannot look up, which the host's predicates then judge.
func VolumeNodes(pod *corev1.Pod, claimNamed func(string) (*corev1.PersistentVolumeClaim, error),
	volumeNamed func(string) (*corev1.PersistentVolume, error)) (selectors []*corev1.NodeSelector) {
	for _, source := range pod.Spec.Volumes {
		name := pod.Name + "-" + source.Name // as Kubernetes names the claim of an ephemeral volume
		if source.PersistentVolumeClaim != nil {
			name = source.PersistentVolumeClaim.ClaimName
		} else if source.Ephemeral == nil {
			continue
		}
		claim, err := claimNamed(name)
		if err != nil || claim.Spec.VolumeName == "" {
			continue
		}
		volume, err := volumeNamed(claim.Spec.VolumeName)
		if err == nil && volume.Spec.NodeAffinity != nil && volume.Spec.NodeAffinity.Required != nil {
			selectors = append(selectors, volume.Spec.NodeAffinity.Required)
		}
	}
	return selectors
}

// requireSelector narrows a node affinity to the nodes that a selector matches too. It leaves the affinity as
// it is if the result would be past the core's limit.
func requireSelector(terms []gangfit.AffinityTerm, selector *corev1.NodeSelector) []gangfit.AffinityTerm {
	more := termsOfSelector(selector)
	if len(more) == 0 {
		return terms
	}
	either := terms
	if len(terms) == 0 {
		either = []gangfit.AffinityTerm{nil}
	}
	var both []gangfit.AffinityTerm
	requirements := 0
	for _, a := range either {
		for _, b := range more {
			joined := gangfit.AffinityTerm{} // an empty term matches no node, and must stay so
			if (a == nil || len(a) > 0) && len(b) > 0 {
				joined = slices.Concat(a, b)
			}
			if requirements += max(len(joined), 1); requirements > maxRequirements {
				return terms
			}
			both = append(both, joined)
		}
	}
	return both
}
