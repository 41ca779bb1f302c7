package e2e

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// terminationSessions is how long an evicted pod keeps its node.
const terminationSessions = 2

// A job is an arrival, with what its controller knows of it.
type job struct {
	arrival
	evictions []int // of each pod, by index

	runningSince int  // the step from which it has run without a break, or notRunning
	racks        int  // that it used when it last ran, or 0 if it never has
	leftInPart   bool // a fault that has been reported
}

const notRunning = -1

// currentPod names the pod that has an index now. A replacement has a new name, as under a Job.
func (j *job) currentPod(index int) string {
	return fmt.Sprintf("%s-%d", j.podName(index), j.evictions[index])
}

// standIns do the work of the kubelets, KAI's binder, the garbage collector and a job controller.
type standIns struct {
	*cluster
	jobs        []*job                                   // those that have not ended
	pods        map[string]*corev1.Pod                   // as of the last call of reconcile
	terminating map[string]int                           // for how many sessions, by pod
	editPod     func(j *job, index int, pod *corev1.Pod) // unless nil, it sees each pod before that is created
}

func newStandIns(c *cluster) *standIns {
	return &standIns{cluster: c, terminating: map[string]int{}}
}

func (s *standIns) startJob(arrived arrival) *job {
	j := &job{arrival: arrived, evictions: make([]int, arrived.pods), runningSince: notRunning}
	s.jobs = append(s.jobs, j)
	group := s.host.podGroup(j.gang)
	group.SetAnnotations(j.annotations)
	s.create(group)
	for index := range j.pods {
		s.createPod(j, index)
	}
	return j
}

func (s *standIns) createPod(j *job, index int) {
	pod := j.pod(s.host, index)
	pod.Name = j.currentPod(index)
	if s.editPod != nil {
		s.editPod(j, index, pod)
	}
	s.create(pod)
}

func (s *standIns) endJob(j *job) {
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	for index := range j.pods {
		s.deletePod(j.currentPod(index))
	}
	require.NoError(s.t, s.client.Delete(s.ctx, s.host.podGroup(j.gang)))
}

func (s *standIns) deletePod(name string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(s.t, client.IgnoreNotFound(s.client.Delete(s.ctx, pod, client.GracePeriodSeconds(0))))
}

// reconcile reads the pods and acts on them once. It reports whether any is still on its way to or from a node.
func (s *standIns) reconcile() (busy bool) {
	// The placements are read first, so one whose pod is not listed is of a pod that has gone.
	placements := s.host.placements(s.cluster)
	s.pods = map[string]*corev1.Pod{}
	for _, pod := range s.cluster.pods() {
		s.pods[pod.Name] = &pod
	}
	return slices.Contains([]bool{s.runBinder(placements), s.runKubelets(), s.runController()}, true)
}

// runBinder binds the pods that the host has only chosen a node for, and collects the requests of those that
// have gone.
func (s *standIns) runBinder(placements map[string]string) (busy bool) {
	for name, node := range placements {
		switch pod := s.pods[name]; {
		case pod == nil:
			s.host.collect(s.cluster, name)
		case pod.Spec.NodeName == "":
			s.bind(pod, node)
			busy = true
		}
	}
	return busy
}

func (c *cluster) bind(pod *corev1.Pod, node string) {
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: namespace},
		Target: corev1.ObjectReference{Kind: "Node", Name: node}}
	// The scheduler may have evicted the pod meanwhile.
	if err := c.client.SubResource("binding").Create(c.ctx, pod, binding); !apierrors.IsConflict(err) {
		require.NoError(c.t, client.IgnoreNotFound(err))
	}
}

// runKubelets starts the bound pods, and ends the evicted ones once they have had their time.
func (s *standIns) runKubelets() (busy bool) {
	running := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`))
	for name, pod := range s.pods {
		switch {
		case pod.DeletionTimestamp != nil:
			if s.terminating[name]++; s.terminating[name] > terminationSessions {
				s.deletePod(name)
			}
			busy = true
		case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending:
			require.NoError(s.t, client.IgnoreNotFound(s.client.Status().Patch(s.ctx, pod.DeepCopy(), running)))
			busy = true
		}
	}
	return busy
}

// runController replaces each pod that has gone. Only the scheduler removes a pod of a job that has not ended,
// so each counts as an eviction, and the job's work starts again.
func (s *standIns) runController() (busy bool) {
	for _, j := range s.jobs {
		for index := range j.pods {
			if s.pods[j.currentPod(index)] == nil {
				j.evictions[index]++
				j.runningSince = notRunning
				s.createPod(j, index)
				busy = true
			}
		}
	}
	return busy
}

// placementsOf returns the nodes of the job's pods that are bound and not leaving, under the names that
// [gang.podName] gives.
func (s *standIns) placementsOf(j *job) map[string]string {
	placements := map[string]string{}
	for index := range j.pods {
		if pod := s.pods[j.currentPod(index)]; pod != nil && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			placements[j.podName(index)] = pod.Spec.NodeName
		}
	}
	return placements
}
