package volcano

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

// newMovingWorld has "job", which fits in the rack r0 once the pod of "web" has moved to one of two other nodes.
func newMovingWorld(t *testing.T) (*world, *adaptertest.EvictionAPI) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {4}, "b0.r2": {4}})
	w.arguments = framework.Arguments{"moves": "active", "moveAfter": "1ns"}
	annotateGroup(w.addRunning("web", 1, 4, "b0.r0.0"), "moves", "whole")
	w.pod("web-0").OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", UID: "web", Controller: new(true)}}
	w.addUrgent(2, 8)
	client := fake.NewClientset()
	w.planner.Client = client
	return w, adaptertest.ServeEvictions(client)
}

func (w *world) runUntil(what string, done func() bool) {
	adaptertest.Await(w.t, what, func() bool {
		w.run(ours)
		return done()
	})
}

func TestAMoverGetsItsDestinationAndTheGangItsRack(t *testing.T) {
	w, api := newMovingWorld(t)
	w.runUntil("the eviction", func() bool { return len(api.Accepted()) > 0 })
	want(t, "evicted", api.Accepted(), []string{"web-0"})
	want(t, "held", w.count("gangfit_held_nodes"), 3)

	w.pod("web-0").DeletionTimestamp = &metav1.Time{}
	w.addPlain("a-first", 4)
	w.addPlain("a-second", 4)
	want(t, "bound while it leaves", len(w.run(ours).bound), 1)

	w.remove("web-0")
	anew := w.addPods("web", "anew", 1, 4)[0]
	got := w.run(ours)
	want(t, "bound, with one of the others", len(got.bound), 2)
	wantText(t, got.conditions["job"], "Moving: ns/web is moved")

	runOn(anew, got.bound[anew.Name])
	want(t, "the gang's rack", w.run(ours).domains("job", rackTier), []string{"b0.r0"})
}

func TestVolcanosPredicatesJudgeADestination(t *testing.T) {
	for taken, free := range map[string]string{"b0.r1.0": "b0.r2.0", "b0.r2.0": "b0.r1.0"} {
		w, api := newMovingWorld(t)
		w.addRunning("daemon", 1, 0, taken)
		ports := []corev1.ContainerPort{{HostPort: 80}}
		w.pod("web-0").Spec.Containers[0].Ports, w.pod("daemon-0").Spec.Containers[0].Ports = ports, ports
		w.runUntil("the eviction", func() bool { return len(api.Accepted()) > 0 })
		w.remove("web-0")
		w.addPods("web", "anew", 1, 4) // with no port, so only the plan keeps it off the other node
		w.runUntil("the mover to be bound", func() bool { return w.run(ours).bound["anew-0"] == free })
		want(t, "stopped", w.count("gangfit_move_runs_total"), 0)
	}
}

func TestAPodThatOwnsItsPodGroupStays(t *testing.T) {
	w, api := newMovingWorld(t)
	w.groups[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Pod"}}
	w.runUntil("a verdict", func() bool { return w.count("gangfit_move_plans_total", "infeasible") > 0 })
	want(t, "evicted", len(api.Accepted()), 0)
}

func TestAPodOfAClosingQueueStays(t *testing.T) {
	w, api := newMovingWorld(t)
	closing := util.BuildQueue("closing", 1, nil)
	closing.Status.State = v1beta1.QueueStateClosing
	w.others, w.groups[0].Spec.Queue = append(w.others, closing), closing.Name
	w.runUntil("a verdict", func() bool { return w.count("gangfit_move_plans_total", "infeasible") > 0 })
	want(t, "evicted", len(api.Accepted()), 0)
}
