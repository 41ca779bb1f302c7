package moves_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

func TestAGangStartsAfterOneMoveAtATime(t *testing.T) {
	for _, priorities := range [][2]int32{{0, 0}, {0, 100}, {100, 0}} {
		w, a, b, gang := newBlockedWorld(t)
		a.priority, b.priority, gang.priority = priorities[0], priorities[0], priorities[1]
		w.wait()
		w.untilAllRun()
		wantOn(t, gang, "r0-0 r0-1")
		w.wantEvicted("a b")
		fakehost.WantEqual(t, w.mostDown, 1)
		fakehost.WantEqual(t, w.Count("gangfit_move_plans_total", "active", "planned"), 1)
		fakehost.WantEqual(t, w.Count("gangfit_moved_pods_total", "active"), 2)
		fakehost.WantEqual(t, w.Count("gangfit_move_runs_total", "started"), 1)
		w.wantEvent("Moving", "to make room for big/gang")
	}
}

func TestAChainMovesInOrder(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.running("team/fixed", "", 2, "r1-0")
	w.running("team/full", "", 6, "r1-1")
	small, large := w.running("team/small", "whole", 2, "r1-0"), w.running("team/large", "whole", 6, "r0-0")
	w.waiting("big/gang", 1)
	w.wait()
	w.untilAllRun()
	wantOn(t, small, "r1-1")
	wantOn(t, large, "r1-0")
	fakehost.WantEqual(t, w.api.Accepted()[0][:5], "small")
}

func TestNothingMovesUnlessItIsTurnedOnAndTheGangHasWaited(t *testing.T) {
	for name, prepare := range map[string]func(*world, *job){
		"off":              func(w *world, _ *job) { w.arguments = nil },
		"too early":        func(w *world, _ *job) { w.set("moveAfter", "6m") },
		"another queue":    func(w *world, _ *job) { w.set("moveQueues", "serving") },
		"preemption Never": func(_ *world, gang *job) { gang.neverPreempts = true },
	} {
		t.Run(name, func(t *testing.T) {
			w, _, _, gang := newBlockedWorld(t)
			prepare(w, gang)
			w.wait()
			w.sessions()
			fakehost.WantEqual(t, w.Count("gangfit_move_plans_total"), 0)
			w.wantEvicted("")
		})
	}
}

func TestShadowModeOnlyReports(t *testing.T) {
	for _, arguments := range [][]string{{"moves", "shadow"}, {"shadow", "true"}} {
		w, _, _, _ := newBlockedWorld(t)
		w.set(arguments...)
		w.wait()
		w.untilCounted("plans", "shadow", "planned")
		fakehost.WantEqual(t, w.held, "")
		w.sessions()
		w.wantEvicted("")
		fakehost.WantEqual(t, w.Count("gangfit_moved_pods_total", "shadow"), 2)
		w.wantEvent("MovesProposed", "team/a from r0-0 to r1-")
	}
}

func TestSomePodsStay(t *testing.T) {
	annotate := func(key, value string) func(*world, *job) {
		return func(_ *world, j *job) { j.pods[0].Annotations = map[string]string{key: value} }
	}
	for name, pin := range map[string]func(*world, *job){
		"no opt-in":          func(_ *world, j *job) { clear(j.annotations) },
		"a misspelt opt-in":  func(_ *world, j *job) { j.annotations["gangfit.github.io/moves"] = "yes" },
		"a queue that can't": func(w *world, _ *job) { w.set("allow.moves", "serving") },
		"do-not-disrupt":     annotate("karpenter.sh/do-not-disrupt", "true"),
		"prefer-no-eviction": annotate("descheduler.alpha.kubernetes.io/prefer-no-eviction", ""),
		"safe-to-evict":      annotate("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
		"no controller":      func(_ *world, j *job) { j.pods[0].OwnerReferences = nil },
		"a DaemonSet":        func(_ *world, j *job) { j.pods[0].OwnerReferences[0].Kind = "DaemonSet" },
		"claims":             func(_ *world, j *job) { j.pods[0].Spec.ResourceClaims = []corev1.PodResourceClaim{{}} },
		"a key":              func(_ *world, j *job) { j.annotations["gangfit.github.io/together"] = `{"level": "rack", "key": "k"}` },
		"a spent budget":     func(w *world, _ *job) { w.addBudget("spent", "a", 0); w.set("keepDisruptionBudgets", "false") },
		"two budgets":        func(w *world, _ *job) { w.addBudget("one", "a", 5); w.addBudget("two", "a", 5) },
		"the host's filters": func(_ *world, j *job) { j.refused = []string{"r1-0", "r1-1"} },
		"the cap":            func(w *world, _ *job) { w.set("maxMovesPerHour", "1") },
	} {
		t.Run(name, func(t *testing.T) {
			w, a, _, _ := newBlockedWorld(t)
			pin(w, a)
			w.wait()
			w.untilCounted("plans", "infeasible")
			w.wantEvicted("")
			fakehost.WantEqual(t, w.held, "")
			w.wantEvent("NoMoves", "")
		})
	}
}

func TestABudgetLetsReplicasGoSinglyButNotTogether(t *testing.T) {
	for moves, evicted := range map[string]string{"singly": "web web", "whole": ""} {
		w := newWorld(t, 2, 2)
		w.running("team/fixed", "", 4, "r1-0", "r1-1")
		web := w.running("team/web", moves, 4, "r0-0", "r0-1")
		web.isSlow = true
		w.addBudget("one", "web", 1)
		w.waiting("big/gang", 2)
		w.wait()
		if moves == "whole" {
			w.untilCounted("plans", "infeasible", "DisruptionBudget")
		} else {
			w.untilDown(web)
			w.sessions()
			w.wantEvicted("web") // the second waits until the first is ready
			web.isSlow = false
			w.untilAllRun()
		}
		w.wantEvicted(evicted)
	}
}

func TestAJobThatAMoveWouldEndIsPassedOver(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	w.running("team/fixed", "", 4, "r2-0")
	w.ownByJob(w.running("team/frail", "whole", 4, "r0-0"), 0)
	w.ownByJob(w.running("team/hardy", "whole", 2, "r1-0", "r1-0"), 2)
	w.waiting("big/gang", 1)
	w.wait()
	w.untilAllRun()
	w.wantEvicted("hardy hardy")
	w.wantEvent("MoveRefused", "could end Job team/frail, by its backoffLimit")
}

func TestASessionLeavesAStepTheDisruptionsThatItNeeds(t *testing.T) {
	w := newWorld(t, 1, 1)
	web := w.running("team/web", "singly", 4, "r0-0", "r1-0")
	w.addBudget("one", "web", 1)
	w.waiting("big/gang", 1)
	w.wait()
	w.until("the budget to be read", func() bool { return w.budgets.Allow(web.pods[0]) })
	w.until("the step to begin", func() bool { return w.isBlocked(web) })
	fakehost.WantEqual(t, w.budgets.Allow(web.pods[0]) || w.budgets.Allow(web.pods[1]), false)
}

func TestPodsWithVolumesSwapNodesOnlyIfTheHostAgrees(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	w.running("team/fixed", "", 4, "r1-0")
	w.running("team/full", "", 8, "r2-0")
	pair := w.running("team/pair", "whole", 2, "r0-0", "r1-0")
	pair.editPods(func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
	})
	pair.refused = []string{"r1-0"}
	w.waiting("big/gang", 1)
	w.wait()
	w.untilCounted("plans", "infeasible")
	w.wantEvicted("")
}

func TestMoversKeepTheRulesAmongTheirPods(t *testing.T) {
	for _, moves := range []string{"whole", "singly"} {
		w := newWorld(t, 2, 2)
		w.running("team/fixed", "", 4, "r1-0")
		w.running("team/full", "", 6, "r1-1")
		web := w.running("team/web", moves, 1, "r0-0", "r0-1")
		web.editPods(func(pod *corev1.Pod) {
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: gangfit.HostnameKey,
					LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}}}}}
		})
		w.waiting("big/gang", 2)
		w.wait()
		w.untilAllRun()
		wantOn(t, web, "r1-0 r1-1")
		w.wantEvicted("web web")
	}
}

func TestAPlanAvoidsWhatTheHostRefuses(t *testing.T) {
	for refused, other := range map[string]string{"r1-0": "r1-1", "r1-1": "r1-0"} {
		w, a, _, _ := newBlockedWorld(t)
		a.refused = []string{refused}
		w.wait()
		w.untilAllRun()
		wantOn(t, a, other)
		w.wantEvicted("a b")
	}
}

func TestNoOtherJobTakesADestinationOrTheFreedRoom(t *testing.T) {
	w, a, b, gang := newBlockedWorld(t)
	w.wait()
	w.untilCounted("plans", "planned")
	fakehost.WantEqual(t, strings.HasPrefix(w.held, "r0-0:gang r0-1:gang r1-0:"), true)
	late := w.waiting("team/late", 1)
	late.gpus = 2
	w.until("the gang to start", func() bool { return gang.isUp() && a.isUp() && b.isUp() })
	w.sessions()
	wantOn(t, late, "")
}

func TestTheCapAndTheQuietTimeSurviveARestart(t *testing.T) {
	for _, c := range []struct {
		limit, reason string
		lasts         time.Duration
		arguments     []string
	}{
		{"the cap", "MaxCost", time.Hour, []string{"maxMovesPerHour", "1", "moveQuietTime", "1m"}},
		{"the quiet time", "Unmovable", 6 * time.Hour, nil},
	} {
		t.Run(c.limit, func(t *testing.T) {
			w := newWorld(t, 1, 1)
			w.set(c.arguments...)
			fixed, a := w.running("team/fixed", "", 4, "r1-0"), w.running("team/a", "whole", 4, "r0-0")
			w.waiting("big/first", 1)
			w.wait()
			w.untilAllRun()
			w.RestartOnceSaved(`"moves":{"history"`)

			w.jobs, fixed.pods[0].Spec.NodeName = w.jobs[:2], "r0-0"
			w.waiting("big/second", 1)
			w.wait()
			w.untilCounted("plans", "infeasible", c.reason)
			w.Now = w.Now.Add(c.lasts)
			w.wait()
			w.untilAllRun()
			wantOn(t, a, "r0-0")
		})
	}
}

func TestHoldsForMovesStayWithinQuota(t *testing.T) {
	for queue, limit := range map[string]int64{"big": 8, "team": 4} {
		w, _, _, _ := newBlockedWorld(t)
		w.Tenants = []quota.Queue{{Name: queue, Limit: gangfit.Resources{"gpu": limit}}}
		w.wait()
		w.untilCounted("plans", "infeasible")
		w.wantEvicted("")
		fakehost.WantEqual(t, w.held, "")
		w.wantEvent("NoMoves", "queue "+queue)
	}
}

func TestBadJobsDoNotStopTheOthers(t *testing.T) {
	w, _, _, gang := newBlockedWorld(t)
	w.Add("r2-0", 0)
	w.running("bad/panics", "whole", 1, "r2-0").describe = func() error { panic("in a test") }
	w.running("bad/fails", "whole", 1, "r2-0").describe = func() error { return errors.New("in a test") }
	w.running("bad/malformed", "whole", 1, "r2-0").required = "no such level"
	w.running("bad/full", "", 5, "r2-0")
	for i := range 3 {
		w.waiting(fmt.Sprint("bad/hopeless", i), 3).priority = 100
	}
	w.wait()
	w.until("the gang to start", gang.isUp)
	fakehost.WantEqual(t, w.Count("gangfit_move_plans_total", "infeasible"), 3)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for key, value := range map[string]string{
		"moves": "true", "moveQueues": "", "moveAfter": "0s", "moveTimeout": "soon", "moveQuietTime": "-1h", "maxMovesPerHour": "0",
	} {
		if _, err := adapter.ParseConfig(map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
