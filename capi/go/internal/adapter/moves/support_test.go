package moves_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A world is a fake host with jobs, their controllers and kubelets. Its clock moves only when a test moves it.
type world struct {
	*fakehost.Host
	t         *testing.T
	api       *adaptertest.EvictionAPI
	arguments []string
	jobs      []*job
	serial    int
	held      string              // after the last session, as "node:job" in order
	lifetime  *lifetime.Cycle     // of the last session
	budgets   *disruption.Budgets // of the last session
	mostDown  int                 // the most jobs that have lacked a moved pod at once
}

type job struct {
	name          string // namespace/name
	size          int
	gpus          int64
	priority      int32
	required      string
	annotations   map[string]string
	pods          []*corev1.Pod
	refused       []string // by the host's predicates
	edit          func(*corev1.Pod)
	describe      func() error // unless nil, it is called first
	isStuck       bool         // its controller makes no pod
	isSlow        bool         // its new pods do not become ready
	neverPreempts bool
	hasRun        bool
}

func newWorld(t *testing.T, racks ...int) *world {
	var idle [][]int64
	for _, nodes := range racks {
		idle = append(idle, make([]int64, nodes))
	}
	w := &world{Host: fakehost.New(t, idle...), t: t, arguments: []string{"moves", "active"}}
	w.api = adaptertest.ServeEvictions(w.Client)
	return w
}

// newBlockedWorld has a gang that needs the rack r0, which fits if "a" and "b" each move to a node of r1.
func newBlockedWorld(t *testing.T) (w *world, a, b, gang *job) {
	w = newWorld(t, 2, 2)
	w.running("team/fixed", "", 4, "r1-0", "r1-1")
	return w, w.running("team/a", "whole", 3, "r0-0"), w.running("team/b", "whole", 4, "r0-1"), w.waiting("big/gang", 2)
}

func (w *world) set(arguments ...string) { w.arguments = append(w.arguments, arguments...) }

// running adds a job that opts in to moves, unless moves is empty.
func (w *world) running(name, moves string, gpus int64, nodes ...string) *job {
	j := &job{name: name, size: len(nodes), gpus: gpus, annotations: map[string]string{}, hasRun: true}
	if moves != "" {
		j.annotations["gangfit.github.io/moves"] = moves
	}
	for _, node := range nodes {
		pod := w.addPod(j)
		pod.Spec.NodeName, pod.Status.Conditions = node, ready
	}
	w.jobs = append(w.jobs, j)
	return j
}

// waiting adds a gang of whole nodes in one rack.
func (w *world) waiting(name string, pods int) *job {
	w.jobs = append(w.jobs, &job{name: name, size: pods, gpus: 8, required: "rack"})
	return w.jobs[len(w.jobs)-1]
}

var ready = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}

func (w *world) addPod(j *job) *corev1.Pod {
	w.serial++
	namespace, stem, _ := strings.Cut(j.name, "/")
	name := fmt.Sprintf("%s-%02d", stem, w.serial)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), Labels: map[string]string{"job": stem},
		CreationTimestamp: metav1.Unix(int64(w.serial), 0), OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}}}
	if j.edit != nil {
		j.edit(pod)
	}
	j.pods = append(j.pods, pod)
	return pod
}

func (j *job) editPods(edit func(*corev1.Pod)) {
	j.edit = edit
	for _, pod := range j.pods {
		edit(pod)
	}
}

func (w *world) addBudget(name, job string, allowed int32) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name},
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"job": job}}},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed}}
	fakehost.WantEqual(w.t, w.Client.Tracker().Add(budget), nil)
}

// ownByJob puts the pods under a Job of Kubernetes, and returns a function that sets how many of them have failed.
func (w *world) ownByJob(j *job, backoffLimit int32) (setFailed func(int32)) {
	namespace, name, _ := strings.Cut(j.name, "/")
	j.editPods(func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: name, Controller: new(true)}}
	})
	owner := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: batchv1.JobSpec{BackoffLimit: &backoffLimit}}
	fakehost.WantEqual(w.t, w.Client.Tracker().Add(owner), nil)
	return func(failed int32) {
		owner.Status.Failed = failed
		fakehost.WantEqual(w.t, w.Client.Tracker().Update(batchv1.SchemeGroupVersion.WithResource("jobs"), owner, namespace), nil)
	}
}

func (j *job) placed() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(j.pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil })
}

func (j *job) nodes() (nodes []string) {
	for _, pod := range j.placed() {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	slices.Sort(nodes)
	return nodes
}

func (j *job) isUp() bool { return len(j.placed()) == j.size }

func (j *job) isPending() bool {
	return slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

func (j *job) described() (*translate.Job, error) {
	if j.describe != nil {
		if err := j.describe(); err != nil {
			return nil, err
		}
	}
	objects, requests := map[string]*corev1.Pod{}, gangfit.Resources{"gpu": j.gpus}
	described := &translate.Job{Name: j.name, Priority: j.priority, Annotations: j.annotations, MinPods: j.size, Started: j.isUp(),
		Root:       &translate.SubGroup{Required: j.required},
		InspectPod: func(pod *translate.Pod) (*corev1.Pod, gangfit.Resources) { return objects[pod.ID], requests },
		RefusedNodes: func(_ *translate.Pod, nodes []string) ([]string, error) {
			return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !slices.Contains(j.refused, node) }), nil
		}}
	for _, object := range j.pods {
		pod := &translate.Pod{ID: object.Name, Node: object.Spec.NodeName}
		if objects[pod.ID] = object; pod.Node == "" {
			pod.Object, pod.Requests = object, requests
		}
		if object.DeletionTimestamp == nil {
			described.Root.Pods = append(described.Root.Pods, pod)
		}
	}
	return described, nil
}

// reconcile has an evicted pod leave over two sessions, and then replaces it. A bound pod becomes ready.
func (w *world) reconcile() {
	evicted, down := w.api.Accepted(), 0
	for _, j := range w.jobs {
		j.pods = slices.DeleteFunc(j.pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		for _, pod := range j.pods {
			if slices.Contains(evicted, pod.Name) {
				pod.DeletionTimestamp = &metav1.Time{}
			} else if pod.Spec.NodeName != "" && !j.isSlow {
				pod.Status.Conditions = ready
			}
		}
		for len(j.pods) < j.size && !j.isStuck {
			w.addPod(j)
		}
		if j.hasRun && !j.isUp() {
			down++
		}
	}
	w.mostDown = max(w.mostDown, down)
}

// countRoom shows the pods to the host.
func (w *world) countRoom() {
	clear(w.Pods)
	for _, node := range w.ByName {
		node.Idle, node.Releasing = 8, 0
	}
	for _, j := range w.jobs {
		for _, pod := range j.pods {
			if w.Pods[pod.UID] = pod.DeepCopy(); pod.Spec.NodeName == "" {
				continue
			}
			node := w.ByName[pod.Spec.NodeName]
			if node.Idle -= j.gpus; pod.DeletionTimestamp != nil {
				node.Releasing += j.gpus
			}
			if node.Idle < 0 {
				w.t.Fatalf("%s is overfilled", pod.Spec.NodeName)
			}
		}
	}
}

// session runs the controllers and then the scheduler, which tries the jobs by priority and then the latest first.
func (w *world) session() {
	w.reconcile()
	w.countRoom()
	cycle := w.Open(w.arguments...)
	var followed []lifetime.Job
	for _, j := range w.jobs {
		if cycle.Lifetime.MustFollow(j.name, j.annotations) {
			followed = append(followed, lifetime.Job{Name: j.name, Annotations: j.annotations, Queues: []string{w.QueueOf(j.name)},
				Priority: j.priority, Pending: j.isPending(), Started: j.isUp(), Nodes: j.nodes, Describe: j.described,
				PlacedPods: slices.Values(j.placed()), NeverPreempts: func() bool { return j.neverPreempts }})
		}
	}
	w.lifetime, w.budgets = cycle.Lifetime, cycle.Budgets
	cycle.Lifetime.Follow(followed)
	cycle.RefreshHolds()
	order := slices.Clone(w.jobs)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *job) int { return cmp.Compare(b.priority, a.priority) })
	for _, j := range order {
		if j.isPending() {
			w.bind(j, cycle.Decide(j.name, j.described), cycle.MarkNodeChanged)
		}
	}
	var held []string
	for _, node := range slices.Sorted(maps.Keys(w.ByName)) {
		if err := cycle.Lifetime.CheckHolds("other/job", 0, node); err != nil {
			held = append(held, node+":"+err.Error()[strings.LastIndex(err.Error(), "/")+1:])
		}
	}
	w.held = strings.Join(held, " ")
	cycle.Close()
}

// bind carries out a plan that needs only idle room.
func (w *world) bind(j *job, decision planning.Decision, markChanged func(node string)) {
	needs := map[string]int64{}
	for _, pod := range j.pods {
		if pod.Spec.NodeName == "" {
			needs[decision.Placement[pod.Name]] += j.gpus
		}
	}
	for node, gpus := range needs {
		if node == "" || w.ByName[node].Idle < gpus {
			return
		}
	}
	for _, pod := range j.pods {
		if pod.Spec.NodeName == "" {
			pod.Spec.NodeName = decision.Placement[pod.Name]
			markChanged(pod.Spec.NodeName)
		}
	}
	w.countRoom()
}

func (w *world) isBlocked(j *job) bool {
	_, isBlocked := w.lifetime.Blocked(j.name)
	return isBlocked
}

// wait lets the waiting gangs be refused for the default of moveAfter.
func (w *world) wait() {
	for range 2 {
		w.session()
		w.Now = w.Now.Add(150 * time.Second)
	}
}

// until runs sessions while the searches and evictions go on beside them.
func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	adaptertest.Await(w.t, what, func() bool {
		w.session()
		return done()
	})
}

func (w *world) untilCounted(metric string, labels ...string) {
	w.t.Helper()
	w.until(fmt.Sprint(metric, labels), func() bool { return w.Count("gangfit_move_"+metric+"_total", labels...) > 0 })
}

func (w *world) untilDown(j *job) {
	w.t.Helper()
	w.until(j.name+" to be down", func() bool { return !j.isUp() })
}

// untilAllRun also waits for the run to end.
func (w *world) untilAllRun() {
	w.t.Helper()
	w.until("every job to run", func() bool {
		return !slices.ContainsFunc(w.jobs, func(j *job) bool { return !j.isUp() }) && w.held == "" && w.Count("gangfit_move_steps_left") == 0
	})
}

// sessions gives whatever might still happen the time to.
func (w *world) sessions() {
	for range 10 {
		w.session()
		time.Sleep(time.Millisecond)
	}
}

// wantEvicted takes the job of each evicted pod, in sorted order.
func (w *world) wantEvicted(jobs string) {
	w.t.Helper()
	var got []string
	for _, pod := range w.api.Accepted() {
		got = append(got, pod[:strings.LastIndex(pod, "-")])
	}
	slices.Sort(got)
	fakehost.WantEqual(w.t, strings.Join(got, " "), jobs)
}

func (w *world) wantEvent(reason, part string) {
	w.t.Helper()
	adaptertest.Await(w.t, "the event "+reason+" with "+part, func() bool {
		return slices.ContainsFunc(w.events(), func(event *corev1.Event) bool {
			return event.Reason == reason && strings.Contains(event.Message, part)
		})
	})
}

func (w *world) events() (events []*corev1.Event) {
	for _, action := range w.Client.Actions() {
		if created, hasObject := action.(clienttesting.CreateAction); hasObject && action.GetResource().Resource == "events" {
			events = append(events, created.GetObject().(*corev1.Event))
		}
	}
	return events
}

func wantOn(t *testing.T, j *job, nodes string) {
	t.Helper()
	fakehost.WantEqual(t, strings.Join(j.nodes(), " "), nodes)
}
