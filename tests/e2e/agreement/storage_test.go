package agreement

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"
)

const claimsOfEachKind = 40

// storage has each claim by its name, followed by the volume or class that it needs. All worlds share
// it, so that one scheduler serves them all.
var storage = newStorage(seeded(1))

func claimName(kind string, i int) string { return fmt.Sprint(kind, "-", i) }

func newStorage(r random) map[string][]runtime.Object {
	all := map[string][]runtime.Object{}
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	newClaim := func(name string) *corev1.PersistentVolumeClaim {
		claim := &corev1.PersistentVolumeClaim{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: home, Annotations: map[string]string{}},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
			},
		}
		all[name] = []runtime.Object{claim}
		return claim
	}
	newVolume := func(name string) *corev1.PersistentVolume {
		made := &corev1.PersistentVolume{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}},
			Spec:       corev1.PersistentVolumeSpec{AccessModes: modes, Capacity: size},
			Status:     corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
		}
		all[name] = append(all[name], made)
		return made
	}
	bound := func(name string) *corev1.PersistentVolume {
		claim, made := newClaim(name), newVolume(name)
		claim.Spec.VolumeName, claim.Annotations[volume.AnnBindCompleted] = name, "yes"
		made.Spec.ClaimRef, made.Status.Phase = &corev1.ObjectReference{Namespace: home, Name: name}, corev1.VolumeBound
		return made
	}
	unbound := func(name string) *corev1.PersistentVolumeClaim {
		claim := newClaim(name)
		if r.oneIn(4) {
			claim.Annotations[corev1.BetaStorageClassAnnotation] = name
		} else {
			claim.Spec.StorageClassName = &name
		}
		class := &storagev1.StorageClass{
			TypeMeta:          metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"},
			ObjectMeta:        metav1.ObjectMeta{Name: name},
			Provisioner:       "example.com/disks",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
		for range r.IntN(3) {
			var term corev1.TopologySelectorTerm
			for _, key := range []string{zoneKey, rackKey}[:1+r.IntN(2)] {
				term.MatchLabelExpressions = append(term.MatchLabelExpressions,
					corev1.TopologySelectorLabelRequirement{Key: key, Values: r.some(places)})
			}
			class.AllowedTopologies = append(class.AllowedTopologies, term)
		}
		all[name] = append(all[name], class)
		return claim
	}
	for i := range claimsOfEachKind {
		terms := r.nodeTerms()
		if r.oneIn(4) {
			terms[0].MatchFields = r.nodeFields()
		}
		bound(claimName("affine", i)).Spec.NodeAffinity = &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: terms},
		}
		zonal := bound(claimName("zonal", i))
		for _, key := range r.some(append([]string{zoneKey}, otherZoneKeys...)) {
			zonal.Labels[key] = pick(r, "a", "b", "a__b", "b__c", "a__b__c", "a____b")
		}
		unbound(claimName("unbound", i))
		unbound(claimName("selected", i)).Annotations[volume.AnnSelectedNode] = r.nodeName()
		spare := claimName("spare", i)
		unbound(spare)
		available := newVolume(spare)
		available.Spec.StorageClassName = spare
		available.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: r.nodeTerms()}}
	}
	return all
}
