package moves_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// newPairWorld has a gang that needs the rack r0, which fits if both pods of "pair" move to r1.
func newPairWorld(t *testing.T) (w *world, pair, gang *job) {
	w = newWorld(t, 2, 2)
	w.running("team/fixed", "", 4, "r1-0", "r1-1")
	pair = w.running("team/pair", "whole", 4, "r0-0", "r0-1")
	pair.required = "rack"
	return w, pair, w.waiting("big/gang", 2)
}

func TestARefusedDryRunEvictsNothing(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	second := pair.pods[1].Name
	w.api.Refuse(func(pod string, _ bool) error {
		if pod == second {
			return apierrors.NewTooManyRequests("a webhook says no", 0)
		}
		return nil
	})
	w.wait()
	w.untilCounted("runs", "refused")
	w.wantEvicted("")
	fakehost.WantEqual(t, w.held, "")
	w.wantEvent("MovesStopped", "a webhook says no")

	w.api.Refuse(nil)
	w.wait()
	w.untilCounted("plans", "infeasible") // it is passed over for a while, though not for its quiet time
	w.wait()
	w.untilAllRun()
}

func TestAUnitThatIsEvictedInPartGoesBack(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	second := pair.pods[1].Name
	w.api.Refuse(func(pod string, isDryRun bool) error {
		if pod == second && !isDryRun {
			return apierrors.NewTooManyRequests("its budget has changed", 0)
		}
		return nil
	})
	pair.isStuck = true
	w.wait()
	w.untilCounted("runs", "refused")
	w.waiting("team/late", 1)
	w.sessions()
	fakehost.WantEqual(t, w.held, "r0-0:pair r0-1:pair r1-0:pair r1-1:pair")
	pair.isStuck = false
	w.until("the pair to be back", pair.isUp)
	fakehost.WantEqual(t, fakehost.RackOf(pair.nodes()[0]), "r0")
	fakehost.WantEqual(t, fakehost.RackOf(pair.nodes()[1]), "r0")
	w.until("the holds to end", func() bool { return w.held == "" })
	w.wantEvicted("pair")
	fakehost.WantEqual(t, w.Count("gangfit_moved_pods_total"), 1)
}

func TestAMoverThatDoesNotComeBackEndsTheRun(t *testing.T) {
	w, a, b, _ := newBlockedWorld(t)
	a.isStuck, b.isStuck = true, true
	w.wait()
	w.until("an eviction", func() bool { return !a.isUp() || !b.isUp() })
	w.Now = w.Now.Add(9 * time.Minute)
	w.sessions()
	fakehost.WantEqual(t, strings.Count(w.held, ":"), 4)
	w.Now = w.Now.Add(2 * time.Minute)
	w.session()
	fakehost.WantEqual(t, w.held, "")
	fakehost.WantEqual(t, w.Count("gangfit_move_runs_total", "timeout"), 1)
	fakehost.WantEqual(t, len(w.api.Accepted()), 1)
	w.wantEvent("MoveTimedOut", "10m")
}

func TestAStepEndsSoonAfterItsJobIsDeleted(t *testing.T) {
	w, pair, gang := newPairWorld(t)
	pair.isStuck = true
	w.wait()
	w.untilDown(pair)
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool { return j == pair })
	w.sessions()
	w.Now = w.Now.Add(2 * time.Minute)
	w.sessions()
	wantOn(t, gang, "r0-0 r0-1")
	fakehost.WantEqual(t, w.held, "")
	fakehost.WantEqual(t, w.Count("gangfit_move_runs_total", "started"), 1)
}

func TestAStepOutlastsAPodGroupThatIsMadeAnew(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	pair.isStuck = true
	pair.editPods(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(120)) })
	w.wait()
	w.untilDown(pair)
	all := w.jobs
	for range 2 { // the absences do not add up
		w.jobs = slices.DeleteFunc(slices.Clone(all), func(j *job) bool { return j == pair })
		w.session()
		w.Now = w.Now.Add(2 * time.Minute)
		w.session()
		fakehost.WantEqual(t, w.held, "r0-0:gang r0-1:gang r1-0:pair r1-1:pair")
		w.jobs = all
		w.session()
	}
	pair.isStuck = false
	w.untilAllRun()
	wantOn(t, pair, "r1-0 r1-1")
}

func TestAStepHasItsPodsGracePeriodOnTopOfItsTime(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	pair.isStuck = true
	pair.editPods(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(900)) })
	w.wait()
	w.untilDown(pair)
	w.Now = w.Now.Add(24 * time.Minute)
	w.sessions()
	fakehost.WantEqual(t, strings.Count(w.held, ":"), 4)
	w.Now = w.Now.Add(2 * time.Minute)
	w.session()
	w.wantEvent("MoveTimedOut", "25m")
}

func TestAStepOutlastsTheAbsenceOfTheScheduler(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	pair.isStuck = true
	w.wait()
	w.untilDown(pair)
	w.RestartOnceSaved(`"stage":"begun"`)
	w.Now = w.Now.Add(time.Hour)
	w.sessions()
	fakehost.WantEqual(t, w.held, "r0-0:gang r0-1:gang r1-0:pair r1-1:pair")
}

func TestAStepEndsThoughItsJobHasShrunk(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.running("team/fixed", "", 4, "r1-0", "r1-1")
	web := w.running("team/web", "singly", 4, "r0-0", "r1-1")
	w.waiting("big/gang", 1)
	w.wait()
	w.untilDown(web)
	web.size, web.pods = 1, slices.Delete(web.pods, 1, 2)
	w.untilAllRun()
	w.wantEvent("Moved", "")
}

func TestAJobThatAMoveWouldNowEndIsNotEvicted(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	setFailed := w.ownByJob(pair, 2)
	w.wait()
	w.untilCounted("plans", "planned")
	setFailed(1)
	w.untilCounted("runs", "refused")
	w.wantEvicted("")
}

func TestAMoverWhoseDestinationIsTakenGoesBack(t *testing.T) {
	w, pair, gang := newPairWorld(t)
	gang.priority, pair.isStuck = 100, true
	w.wait()
	w.untilDown(pair)
	w.running("other/intruder", "", 4, "r1-0")
	pair.isStuck = false
	w.until("the pair to be back", pair.isUp)
	fakehost.WantEqual(t, w.Count("gangfit_move_runs_total", "changed"), 1)
	w.wantEvicted("pair pair")
}

func TestTheRestIsPlannedAgainWhenTheClusterChanges(t *testing.T) {
	w, a, b, _ := newBlockedWorld(t)
	w.wait()
	w.untilCounted("plans", "planned")
	w.running("other/intruder", "", 4, "r1-0")
	w.Add("r2-0", 0)
	w.running("other/small", "", 4, "r2-0")
	w.untilAllRun()
	fakehost.WantEqual(t, slices.Contains([]string{"[r1-1] [r2-0]", "[r2-0] [r1-1]"}, fmt.Sprint(a.nodes(), b.nodes())), true)
	fakehost.WantEqual(t, w.Count("gangfit_move_plans_total", "planned"), 2)
	w.wantEvicted("a b")
}

func TestARunStopsBeforeAStepThatNoLongerServes(t *testing.T) {
	for name, change := range map[string]func(w *world, a *job){
		"a pod is in the way":     func(w *world, _ *job) { w.running("other/intruder", "", 1, "r0-0") },
		"a job opts out":          func(_ *world, a *job) { clear(a.annotations) },
		"the gang has gone":       func(w *world, _ *job) { w.jobs = w.jobs[:3] },
		"moves are off":           func(w *world, _ *job) { w.arguments = nil },
		"shadow mode":             func(w *world, _ *job) { w.set("shadow", "true") },
		"moves: off":              func(w *world, _ *job) { w.set("moves", "off") },
		"no moves, and a typo":    func(w *world, _ *job) { w.arguments = []string{"tiemout", "1s"} },
		"shadow mode, and a typo": func(w *world, _ *job) { w.set("shadow", "true", "tiemout", "1s") },
		"quota":                   func(w *world, _ *job) { w.Tenants[0].Limit = gangfit.Resources{"gpu": 8} },
	} {
		t.Run(name, func(t *testing.T) {
			w, a, _, _ := newBlockedWorld(t)
			w.Tenants = []quota.Queue{{Name: "big"}}
			w.wait()
			w.untilCounted("plans", "planned")
			change(w, a)
			w.untilCounted("runs")
			w.wantEvicted("")
			fakehost.WantEqual(t, w.held, "")
		})
	}
}

func TestNothingIsEvictedUntilTheStepIsSaved(t *testing.T) {
	w, _, _, _ := newBlockedWorld(t)
	var isDown atomic.Bool
	w.Client.PrependReactor("update", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return isDown.Load(), nil, errors.New("in a test")
	})
	isDown.Store(true)
	w.wait()
	w.untilCounted("plans", "planned")
	w.sessions()
	w.Now = w.Now.Add(2 * time.Minute)
	w.untilCounted("runs", "timeout")
	w.wantEvicted("")
	w.wantEvent("MovesStopped", "cannot save")
}

func TestARestartAtAnyStageMovesEachJobOnce(t *testing.T) {
	for sessions := range 12 {
		w, a, b, gang := newBlockedWorld(t)
		w.wait()
		w.untilCounted("plans", "planned")
		for range sessions {
			w.session()
			time.Sleep(2 * time.Millisecond)
		}
		w.RestartOnceSaved(`"moves":{`)
		late := w.waiting("team/late", 1)
		late.gpus = 2
		w.until("the gang to start", func() bool { return gang.isUp() && a.isUp() && b.isUp() })
		w.wantEvicted("a b")
		fakehost.WantEqual(t, w.mostDown, 1)
	}
}

func TestANewLeaderFinishesAStepThatWasOnlyAnnounced(t *testing.T) {
	w, pair, gang := newPairWorld(t)
	w.wait()
	w.untilCounted("plans", "planned")
	w.session()
	w.RestartOnceSaved(`"stage":"announced"`)
	pair.pods = pair.pods[1:] // the old leader's last act
	w.untilAllRun()
	wantOn(t, pair, "r1-0 r1-1")
	wantOn(t, gang, "r0-0 r0-1")
	w.wantEvicted("pair")
}

func TestANewLeaderEvictsNothingWithoutCause(t *testing.T) {
	for name, change := range map[string]func(w *world, pair *job){
		"a pod has only ended": func(w *world, pair *job) {
			pair.pods[0].Status.Phase = corev1.PodSucceeded
			clear(pair.annotations)
		},
		"the gang has gone": func(w *world, pair *job) { pair.pods, w.jobs = pair.pods[1:], w.jobs[:2] },
	} {
		t.Run(name, func(t *testing.T) {
			w, pair, _ := newPairWorld(t)
			w.wait()
			w.untilCounted("plans", "planned")
			w.session()
			w.RestartOnceSaved(`"stage":"announced"`)
			change(w, pair)
			w.untilCounted("runs")
			w.sessions()
			w.wantEvicted("")
		})
	}
}

func TestANewLeaderVerifiesAStepOfWhichNothingWasEvicted(t *testing.T) {
	w, pair, _ := newPairWorld(t)
	asked := make(chan struct{})
	w.api.Refuse(func(string, bool) error {
		close(asked)
		return errors.New("the old leader has gone")
	})
	w.wait()
	w.until("the step to begin", func() bool { return w.isBlocked(pair) })
	<-asked
	w.RestartOnceSaved(`"stage":"begun"`)
	w.api.Refuse(nil)
	w.running("other/intruder", "", 4, "r1-0")
	w.untilCounted("runs", "changed")
	w.wantEvicted("")
	wantOn(t, pair, "r0-0 r0-1")
}
