package grove

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/ai-dynamo/grove/operator/api/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(pod.Namespace, metav1.NamespaceDefault), Name: pod.Name}
}

func specOf(pod *corev1.Pod) *field.Path {
	return field.NewPath("pods").Key(nameOf(pod).String()).Child("spec")
}

func (r *podGangReader) target(reference wireReference) types.NamespacedName {
	namespace := cmp.Or(reference.Namespace, r.wire.Metadata.Namespace, metav1.NamespaceDefault)
	return types.NamespacedName{Namespace: namespace, Name: reference.Name}
}

func livePods(pods []*corev1.Pod) map[types.NamespacedName]*corev1.Pod {
	live := make(map[types.NamespacedName]*corev1.Pod, len(pods))
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			live[nameOf(pod)] = pod
		}
	}
	return live
}

// podsOf orders the live pods by rank, since a plan keeps neighbouring indexes close. Grove lists
// them by name, whose end is random.
func (r *podGangReader) podsOf(podGroup *wirePodGroup, at *field.Path) (pods []*corev1.Pod) {
	for i, reference := range podGroup.Pods {
		name := r.target(reference)
		if r.listed.Has(name) {
			r.refuse(field.Duplicate(at.Index(i), name.String()))
		} else if pod := r.live[name]; pod != nil {
			pods = append(pods, pod)
		}
		r.listed.Insert(name)
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(rankOf(a), rankOf(b)), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

func rankOf(pod *corev1.Pod) int {
	rank, err := strconv.Atoi(pod.Labels[common.LabelPodCliquePodIndex])
	if err != nil {
		return math.MaxInt
	}
	return rank
}

// indexPods gives each pod its index in the leaf at path, adds the bound ones to the members, and returns the
// others.
func (r *podGangReader) indexPods(pods []*corev1.Pod, path string) (unbound []*corev1.Pod) {
	for i, pod := range pods {
		if pod.Spec.NodeName == "" {
			r.read.pending[slot{path, int32(i)}] = nameOf(pod)
			unbound = append(unbound, pod)
			continue
		}
		member := mirror.Member{ID: qualify(pod.Namespace, pod.Name), Node: pod.Spec.NodeName,
			Gang: r.wire.name(), Group: path, Index: int32(i)}
		r.read.Members = append(r.read.Members, member.Record(r.requests(pod.DeepCopy(), specOf(pod))))
	}
	return unbound
}

// commonLeaf returns a leaf that any of the pods fits in. They can differ in the middle of an update.
func (r *podGangReader) commonLeaf(pods []*corev1.Pod, path string, at *field.Path) (commonLeaf gangfit.Group) {
	requests, ignored := gangfit.Resources{}, sets.New[string]()
	for i, pod := range pods {
		leaf := r.leaf(&pod.Spec, specOf(pod))
		for name, amount := range leaf.Requests {
			requests[name] = max(requests[name], amount)
		}
		leaf.Requests = nil
		if i == 0 {
			commonLeaf = leaf
		} else if !reflect.DeepEqual(commonLeaf, leaf) {
			r.refuse(field.Invalid(at, pod.Name, "differs from "+pods[0].Name+" in its selector, node affinity or tolerations"))
		}
		spec := pod.Spec
		spec.RuntimeClassName = nil // admission has merged the class into the pod
		ignored.Insert(ignoredInSpec(&spec)...).Insert(ignoredInAnnotations(pod.Annotations)...)
	}
	commonLeaf.Requests = requests
	r.ignore(path, sets.List(ignored)...)
	return commonLeaf
}

// hints returns the nodes of the gang that reuseReservationRef names. They include those of pods that are
// being deleted, since theirs is the room to reuse.
func (r *podGangReader) hints(pods []*corev1.Pod) []string {
	earlier := r.target(r.wire.Spec.Reuse)
	if earlier.Name == "" {
		return nil
	}
	nodes := sets.New[string]()
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && nameOf(pod).Namespace == earlier.Namespace && pod.Labels[common.LabelPodGang] == earlier.Name {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	return sets.List(nodes)
}
