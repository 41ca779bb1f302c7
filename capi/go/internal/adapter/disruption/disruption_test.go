package disruption_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
)

// A world has three pods with the label app=web on the node "n", and a clock.
type world struct {
	t         *testing.T
	now       time.Time
	pods      []*corev1.Pod
	client    *fake.Clientset
	evictions *disruption.Evictions
}

func newWorld(t *testing.T, objects ...runtime.Object) *world {
	w := &world{t: t, now: time.Unix(1e9, 0)}
	for i := range 3 {
		name := fmt.Sprint("web-", i)
		w.pods = append(w.pods, &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), Labels: map[string]string{"app": "web"}}})
		objects = append(objects, w.pods[i])
	}
	w.client = fake.NewClientset(objects...)
	w.evictions = disruption.NewEvictions(func() time.Time { return w.now }, prometheus.NewCounter(prometheus.CounterOpts{}))
	return w
}

func (w *world) stored(uid types.UID) *corev1.Pod {
	pod, err := w.client.CoreV1().Pods("ns").Get(w.t.Context(), string(uid), metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return pod
}

func (w *world) session(after time.Duration) {
	w.now = w.now.Add(after)
	w.evictions.Finish(w.t.Context(), w.client, func(_ string, uid types.UID) *corev1.Pod { return w.stored(uid) })
}

func (w *world) budgets() *disruption.Budgets {
	return disruption.Open(disruption.Watch(w.t.Context(), w.client), w.evictions)
}

func (w *world) mayGo() int { return len(w.pods) - len(w.budgets().Refused(w.pods)) }

func allowingOne() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web"},
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1}}
}

func TestBudgetsAreReadAsTheEvictionAPIReadsThem(t *testing.T) {
	type budget = *policyv1.PodDisruptionBudget
	for name, each := range map[string]struct {
		edit  func(budget)
		mayGo int
	}{
		"plain":             {func(budget) {}, 1},
		"another namespace": {func(b budget) { b.Namespace = "far" }, 3},
		"other labels":      {func(b budget) { b.Spec.Selector.MatchLabels["app"] = "db" }, 3},
		"no selector":       {func(b budget) { b.Spec.Selector = nil }, 3},
		"an empty selector": {func(b budget) { b.Spec.Selector = &metav1.LabelSelector{} }, 1},
		"an old status":     {func(b budget) { b.Generation = 1 }, 0},
		"a counted pod":     {func(b budget) { b.Status.DisruptedPods = map[string]metav1.Time{"web-2": {}} }, 2},
	} {
		object := allowingOne()
		each.edit(object)
		if got := newWorld(t, object).mayGo(); got != each.mayGo {
			t.Errorf("%s: %d may go, want %d", name, got, each.mayGo)
		}
	}
}

func TestAnEvictionCountsUntilTheStatusCanShowIt(t *testing.T) {
	w := newWorld(t, allowingOne())
	w.evictions.Note("ns/job", w.pods[0])
	fakehost.WantEqual(t, w.client.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("pods"), "ns", "web-0"), nil)
	w.pods = w.pods[1:]
	w.session(time.Second)
	fakehost.WantEqual(t, w.mayGo(), 0)
	w.session(time.Minute)
	fakehost.WantEqual(t, w.mayGo(), 1)
}

func TestNothingMayGoWhileTheBudgetsCannotBeListed(t *testing.T) {
	w := newWorld(t)
	w.client.PrependReactor("list", "poddisruptionbudgets",
		func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
	fakehost.WantEqual(t, w.mayGo(), 0)
	fakehost.WantEqual(t, disruption.Open(nil, w.evictions).Allow(w.pods...), true)
}

func TestAVictimThatStaysIsDeletedAgain(t *testing.T) {
	w := newWorld(t)
	w.evictions.Note("ns/job", w.pods[0])
	w.session(time.Second)
	fakehost.WantEqual(t, w.evictions.IsFreeing([]string{"n"}), true)
	adaptertest.Await(t, "the delete", func() bool { return w.stored("web-0") == nil })
	w.session(time.Second)
	fakehost.WantEqual(t, w.evictions.IsFreeing([]string{"n"}), false)
	fakehost.WantEqual(t, len(w.evictions.Unfinished()), 0)
	fakehost.WantEqual(t, w.stored("web-1") != nil, true)
}

func TestAVictimIsMarkedAsDisruptedBeforeItIsDeletedAgain(t *testing.T) {
	w := newWorld(t)
	conflicts := 1
	w.client.PrependReactor("update", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		conflicts--
		return conflicts >= 0, nil, apierrors.NewConflict(corev1.Resource("pods"), "web-0", errors.New("it has changed"))
	})
	atDelete := make(chan []corev1.PodCondition, 1)
	w.client.PrependReactor("delete", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		pod, err := w.client.Tracker().Get(action.GetResource(), "ns", "web-0")
		atDelete <- pod.(*corev1.Pod).Status.Conditions
		return false, nil, err
	})
	w.evictions.Note("ns/job", w.pods[0])
	w.session(time.Second)
	adaptertest.Await(t, "the delete", func() bool { return w.stored("web-0") == nil })
	conditions := <-atDelete
	if len(conditions) != 1 || conditions[0].Type != corev1.DisruptionTarget || conditions[0].Status != corev1.ConditionTrue {
		t.Errorf("it was deleted with the conditions %v", conditions)
	}
}

func TestAVictimThatCannotBeDeletedGivesWayToOthers(t *testing.T) {
	w := newWorld(t)
	w.client.PrependReactor("delete", "pods",
		func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, errors.New("a webhook denies it")
		})
	w.evictions.Note("ns/job", w.pods[0])
	w.session(time.Minute)
	fakehost.WantEqual(t, w.evictions.IsFreeing([]string{"n"}), false)
	fakehost.WantEqual(t, w.budgets().Allow(w.pods[0]), false)
	fakehost.WantEqual(t, w.budgets().Allow(w.pods[1:]...), true)
	w.session(10 * time.Minute)
	fakehost.WantEqual(t, len(w.evictions.Unfinished()), 0)
}
