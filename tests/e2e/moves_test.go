package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each scheduler runs with the roles that the manual gives it.
func TestMoves(t *testing.T) {
	roles := func(t *testing.T, file string) manifests {
		return parseManifests(t, contentsOf(t, hostExamples+"/"+file))
	}
	turnOn := func(c *cluster) { c.arguments = fields{"moves": "active", "moveAfter": "1ms"} }
	t.Run("volcano", func(t *testing.T) {
		t.Parallel()
		objects := slices.Concat(renderManualsCommands(t, volcano{})[0], roles(t, "moves-rbac.yaml"))
		movesJobsForARackAcrossAKill(t, deployScheduler(t, volcano{}, "volcano-system", "volcano-scheduler", objects, turnOn).scheduler)
	})
	t.Run("kai", func(t *testing.T) {
		t.Parallel()
		objects := slices.Concat(renderManualsCommands(t, kai{})[1], roles(t, "kai-rbac.yaml"), roles(t, "moves-rbac.yaml"))
		movesJobsForARackAcrossAKill(t, deployScheduler(t, kai{}, "kai-scheduler", "scheduler", objects, turnOn).scheduler)
	})
}

// A gang needs a whole rack. Rack 0 has a job that moves whole, and two replicas of which a budget lets one go. Racks
// 1 to 3 have one pod each, which would be cheaper to move, but a budget keeps the first, the second has not opted
// in, and the third's Job would fail. The other racks have a pod of another scheduler. The scheduler is killed while
// the first pods are down.
func movesJobsForARackAcrossAKill(t *testing.T, s *scheduler) {
	for r := 4; r < racks; r++ {
		s.occupy(r, 1)
	}
	firstNodes := map[string][]string{"train": {nodeName(0, 0), nodeName(0, 1)}, "web": {nodeName(0, 2), nodeName(0, 3)},
		"guarded": {nodeName(1, 0)}, "unwilling": {nodeName(2, 0)}, "frail": {nodeName(3, 0)}}
	controllers := newStandIns(s.cluster)
	controllers.editPod = func(j *job, index int, pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", j.name)
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: j.name, UID: types.UID(j.name), Controller: new(true)}}
		if nodes := firstNodes[j.name]; nodes != nil && j.evictions[index] == 0 {
			pod.Spec.NodeName = nodes[index]
		}
	}
	start := func(name, moves string, within level) *job {
		g := gang{name: name, within: within, pods: len(firstNodes[name]), gpus: 2}
		if moves != "" {
			g.annotations = map[string]string{"gangfit.github.io/moves": moves}
		}
		return controllers.startJob(arrival{gang: g})
	}
	train, web, guarded, unwilling := start("train", "whole", rack), start("web", "singly", 0), start("guarded", "whole", rack), start("unwilling", "", rack)
	frail := start("frail", "whole", rack)
	for name, backoffLimit := range map[string]int32{"train": 6, "web": 6, "guarded": 6, "unwilling": 6, "frail": 0} {
		s.create(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{BackoffLimit: &backoffLimit,
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "main", Image: "none"}}}}}})
	}
	budgets := []*budget{s.addBudget(web, 1), s.addBudget(guarded, 1)}
	reconcileUntil := func(what string, done func() bool) {
		s.awaitEvery(100*time.Millisecond, what, func() bool {
			controllers.reconcile()
			for _, each := range budgets {
				each.reconcile(controllers)
			}
			return done()
		})
	}
	isDown := func(j *job) bool { return controllers.readyPods(j) < j.pods }
	reconcileUntil("the jobs to run", func() bool { return !slices.ContainsFunc(controllers.jobs, isDown) })

	large := controllers.startJob(arrival{gang: gang{name: "large", within: rack, pods: nodesPerRack, gpus: gpusPerNode}})
	reconcileUntil("the first eviction", func() bool { return isDown(train) || isDown(web) })
	s.kill()
	s = s.startScheduler(fast)
	reconcileUntil("every job to run", func() bool {
		require.False(t, isDown(train) && isDown(web), "two steps are under way")
		return !slices.ContainsFunc(controllers.jobs, isDown)
	})

	for j, evictions := range map[*job]string{train: "[1 1]", web: "[1 1]", guarded: "[0]", unwilling: "[0]", frail: "[0]", large: "[0 0 0 0 0 0 0 0]"} {
		assert.Equal(t, evictions, fmt.Sprint(j.evictions), "evictions of %s", j.name)
		assert.Empty(t, j.faults(controllers.placementsOf(j)))
	}
	assert.Equal(t, rack.around(nodeName(0, 0)), rack.around(controllers.placementsOf(large)[large.podName(0)]))
	s.audit()
	reconcileUntil("the holds to end", func() bool {
		return s.total("gangfit_move_runs_total") == 1 && s.total("gangfit_held_nodes") == 0
	})
	s.checkPlanned("placed", 2)
}

func (s *standIns) readyPods(j *job) (ready int) {
	for index := range j.pods {
		if pod := s.pods[j.currentPod(index)]; pod != nil && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			ready++
		}
	}
	return ready
}

// A budget is the PodDisruptionBudget of a job, with a stand-in for its controller.
type budget struct {
	job     *job
	least   int
	wasKept bool
	object  *policyv1.PodDisruptionBudget // as read before the pods were
}

func (c *cluster) addBudget(j *job, least int) *budget {
	object := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: j.name}, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt(least)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": j.name}}}}
	c.create(object)
	return &budget{job: j, least: least, object: object}
}

// reconcile fails the test if the budget is broken, and writes its status. An eviction since the pods were read has
// changed the object, so the write then fails and gives no disruption back.
func (b *budget) reconcile(s *standIns) {
	ready := s.readyPods(b.job)
	require.False(s.t, b.wasKept && ready < b.least, "the budget of %s is broken", b.job.name)
	b.wasKept = ready >= b.least
	b.object.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: b.object.Generation, ExpectedPods: int32(b.job.pods),
		CurrentHealthy: int32(ready), DesiredHealthy: int32(b.least), DisruptionsAllowed: int32(max(0, ready-b.least))}
	if err := s.client.Status().Update(s.ctx, b.object); !apierrors.IsConflict(err) {
		require.NoError(s.t, err)
	}
	fresh := &policyv1.PodDisruptionBudget{}
	require.NoError(s.t, s.client.Get(s.ctx, client.ObjectKeyFromObject(b.object), fresh))
	b.object = fresh
}
