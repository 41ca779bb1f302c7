package disruption

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Budgets say which pods may still be evicted in one session. They are not safe for concurrent use.
type Budgets struct {
	watcher   *Watcher // nil if PodDisruptionBudgets are not kept
	evictions *Evictions

	byNamespace map[string][]*budget
	byPod       map[types.UID][]*budget
	reserved    []*corev1.Pod
	refusals    int
	areWaived   bool
}

// A budget is a number of pods that may go.
type budget struct {
	name     string
	allowed  int
	selector labels.Selector
	counted  map[string]metav1.Time // by name, the pods that allowed has been lowered for already
}

var (
	unlisted    = &budget{name: "the scheduler cannot list PodDisruptionBudgets"}
	undeletable = &budget{name: "a pod that was evicted before cannot be deleted"}
)

// Open returns the budgets of a session. With a nil watcher, they protect only the pods that cannot be deleted.
func Open(watcher *Watcher, evictions *Evictions) *Budgets {
	return &Budgets{watcher: watcher, evictions: evictions, byNamespace: map[string][]*budget{}, byPod: map[types.UID][]*budget{}}
}

// Refused returns those of the pods that may not go, if they are taken in order.
func (b *Budgets) Refused(pods []*corev1.Pod) []*corev1.Pod {
	refused, _ := b.take(pods)
	return refused
}

// Check returns nil if all the pods may go together. Otherwise its error names the first budget that forbids it.
func (b *Budgets) Check(pods ...*corev1.Pod) error {
	switch _, spent := b.take(pods); spent {
	case nil:
		return nil
	case unlisted, undeletable:
		return errors.New(spent.name)
	default:
		return fmt.Errorf("the PodDisruptionBudget %s allows too few disruptions", spent.name)
	}
}

// take returns the pods that may not go if they are taken in order, and the budget that stops the first of those.
func (b *Budgets) take(pods []*corev1.Pod) (refused []*corev1.Pod, spent *budget) {
	left := map[*budget]int{}
	isSpent := func(each *budget) bool {
		if _, known := left[each]; !known {
			left[each] = b.left(each)
		}
		return left[each] == 0
	}
	for _, pod := range pods {
		budgets := b.chargedFor(pod)
		if at := slices.IndexFunc(budgets, isSpent); at >= 0 {
			refused, spent = append(refused, pod), cmp.Or(spent, budgets[at])
			continue
		}
		for _, each := range budgets {
			left[each]--
		}
	}
	b.refusals += len(refused)
	return refused, spent
}

// Reserve counts the pods against their budgets, in the place of those of an earlier call. It is for pods that are
// being evicted beside the session.
func (b *Budgets) Reserve(pods []*corev1.Pod) { b.reserved = pods }

// Refusals returns how often the budgets have refused a pod in this session.
func (b *Budgets) Refusals() int { return b.refusals }

// Waive lets every pod go while ask runs, which must evict nothing.
func (b *Budgets) Waive(ask func()) {
	b.areWaived = true
	defer func() { b.areWaived = false }()
	ask()
}

// Allow reports whether all the pods may go together.
func (b *Budgets) Allow(pods ...*corev1.Pod) bool { return len(b.Refused(pods)) == 0 }

// CountOver returns how many budgets select the pod.
func (b *Budgets) CountOver(pod *corev1.Pod) int { return len(b.covering(pod)) }

// Among returns the budgets of the candidates for a search of the core. The pods are named by their keys.
func (b *Budgets) Among(candidates map[string]*corev1.Pod) []gangfit.DisruptionBudget {
	pods := map[*budget][]string{}
	var order []*budget
	for _, id := range slices.Sorted(maps.Keys(candidates)) {
		for _, each := range b.chargedFor(candidates[id]) {
			if pods[each] == nil {
				order = append(order, each)
			}
			pods[each] = append(pods[each], id)
		}
	}
	converted := make([]gangfit.DisruptionBudget, len(order))
	for i, each := range order {
		converted[i] = gangfit.DisruptionBudget{Name: each.name, Pods: pods[each], Allowed: b.left(each)}
	}
	return converted
}

// left returns how many more pods the budget lets go. Its status does not show the latest evictions yet.
func (b *Budgets) left(own *budget) int {
	left := own.allowed
	for _, evicted := range b.evictions.byUID {
		if left > 0 && evicted.pod != nil && slices.Contains(b.covering(evicted.pod), own) {
			left--
		}
	}
	for _, pod := range b.reserved {
		if left > 0 && slices.Contains(b.chargedFor(pod), own) {
			left--
		}
	}
	return left
}

// chargedFor returns the budgets that evicting the pod would lower. A pod on its way out has been paid for.
func (b *Budgets) chargedFor(pod *corev1.Pod) []*budget {
	if b.areWaived {
		return nil
	}
	if evicted := b.evictions.byUID[pod.UID]; evicted != nil && b.evictions.isStuck(evicted) {
		return []*budget{undeletable}
	} else if evicted != nil {
		return nil
	}
	return b.covering(pod)
}

func (b *Budgets) covering(pod *corev1.Pod) []*budget {
	if b.watcher == nil {
		return nil
	}
	if !b.watcher.HasListed() {
		return []*budget{unlisted}
	}
	budgets, known := b.byPod[pod.UID]
	if !known {
		for _, each := range b.inNamespace(pod.Namespace) {
			if _, isCounted := each.counted[pod.Name]; !isCounted && each.selector.Matches(labels.Set(pod.Labels)) {
				budgets = append(budgets, each)
			}
		}
		b.byPod[pod.UID] = budgets
	}
	return budgets
}

// inNamespace reads the budgets as Kubernetes' Eviction API does: one with a faulty selector covers no pod, and
// one whose status is out of date lets none go.
func (b *Budgets) inNamespace(namespace string) []*budget {
	budgets, known := b.byNamespace[namespace]
	if known {
		return budgets
	}
	objects, _ := b.watcher.lister.PodDisruptionBudgets(namespace).List(labels.Everything()) // a cache cannot fail
	slices.SortFunc(objects, func(a, b *policyv1.PodDisruptionBudget) int { return cmp.Compare(a.Name, b.Name) })
	for _, object := range objects {
		selector, err := metav1.LabelSelectorAsSelector(object.Spec.Selector)
		if err != nil {
			continue
		}
		each := &budget{name: namespace + "/" + object.Name, selector: selector, counted: object.Status.DisruptedPods}
		if object.Status.ObservedGeneration >= object.Generation {
			each.allowed = max(0, int(object.Status.DisruptionsAllowed))
		}
		budgets = append(budgets, each)
	}
	b.byNamespace[namespace] = budgets
	return budgets
}
