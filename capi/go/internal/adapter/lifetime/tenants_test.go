package lifetime_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func gpus(amount int64) gangfit.Resources { return gangfit.Resources{"gpu": amount} }

func TestAHoldYieldsToQuotaAndReturns(t *testing.T) {
	host, jobs := newJobWithHold(t)
	for _, step := range []struct {
		queues       []quota.Queue
		held, reason string
	}{
		{[]quota.Queue{{Name: "team", Limit: gpus(16)}}, "r0-0 r0-1", "NodesHeld"},
		{[]quota.Queue{{Name: "team", Limit: gpus(16), Used: gpus(1)}}, "", "HoldLimited"},
		{[]quota.Queue{{Name: "team"}, {Name: "other", Deserved: gpus(24)}}, "r0-0 r0-1", "NodesHeld"},
		{[]quota.Queue{{Name: "team"}, {Name: "other", Deserved: gpus(24), Pending: gpus(24)}}, "", "HoldLimited"},
	} {
		host.Tenants = step.queues
		cycle := session(host, time.Second, jobs, holding...)
		wantHeld(t, host, cycle, step.held)
		if events := cycle.Lifetime.Announce(); len(events) != 1 || events[0].Reason != step.reason {
			t.Errorf("with %v: got the events %v, want one of %s", step.queues, events, step.reason)
		}
		fakehost.WantEqual(t, host.Count("gangfit_queue_held_nodes", "team"), len(strings.Fields(step.held)))
		fakehost.WantEqual(t, len(session(host, time.Second, jobs, holding...).Lifetime.Announce()), 0)
	}
}

func TestTheHigherPriorityGetsAQueuesQuota(t *testing.T) {
	host, jobs := newJobWithHold(t)
	host.Tenants = []quota.Queue{{Name: "team", Limit: gpus(16)}}
	urgent := runningOn(fakehost.InOneRack(2), "team/urgent")
	urgent.Priority, urgent.AllowedNodes = 1, &[]string{"r1-0", "r1-1"}
	fakehost.Decide(session(host, 0, append(jobs, urgent), holding...), urgent)
	cycle := session(host, time.Minute, append(jobs, urgent), holding...)
	fakehost.Decide(cycle, urgent)
	wantHeld(t, host, cycle, "r1-0 r1-1")
}

func TestSparesStayUnderTheCapAndQueuesTakeTurns(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([]int64{8}, 50), slices.Repeat([]int64{8}, 50))
	host.Tenants = []quota.Queue{{Name: "greedy"}, {Name: "modest"}, {Name: "tiny", Limit: gpus(7)}}
	running := func(name, spares, node string) *translate.Job {
		host.ByName[node].Idle = 0
		return runningOn(annotated(fakehost.InOneRack(1), "spares", spares), name, node)
	}
	jobs := []*translate.Job{running("modest/job", "2", "r1-0"), running("tiny/job", "64", "r1-1")}
	for i := range 4 {
		jobs = append(jobs, running(fmt.Sprint("greedy/job", i), "64", fmt.Sprint("r0-", i)))
	}
	for _, step := range []struct {
		arguments      []string
		greedy, modest int
	}{{nil, 3, 2}, {[]string{"maxSpares", "20%"}, 18, 2}, {[]string{"maxSpares", "2"}, 1, 1}, {[]string{"maxSpares", "0"}, 0, 0}} {
		session(host, 0, jobs, step.arguments...).Close()
		got := [...]int{host.Count("gangfit_queue_held_nodes", "greedy"), host.Count("gangfit_queue_held_nodes", "modest"), host.Count("gangfit_queue_held_nodes", "tiny")}
		fakehost.WantEqual(t, got, [...]int{step.greedy, step.modest, 0})
	}
}

func TestAKeyIsNotBlamedForNodesThatAnotherRuleBars(t *testing.T) {
	const rule = `{"level": "rack", "key": "imex"}`
	host := fakehost.New(t, []int64{8}, []int64{8})
	pin := annotated(runningOn(fakehost.InOneRack(1), "team/pin", "r0-0"), "exclusive", rule)
	job := annotated(fakehost.InOneRack(1), "exclusive", rule)
	job.AllowedNodes = &[]string{}
	decision := fakehost.Decide(session(host, 0, []*translate.Job{pin, job}), job)
	if decision.Action != planning.Wait || strings.Contains(decision.Message, "in use by") {
		t.Errorf("got %+v", decision)
	}
}

func TestAcrossNamespacesAKeyBindsAtTheNarrowerLevel(t *testing.T) {
	for _, each := range []struct {
		other, otherLevel, ownLevel string
		arguments                   []string
		fits                        bool
	}{
		{"far/pin", "rack", "host", nil, true},
		{"far/pin", "host", "rack", nil, true},
		{"far/pin", "rack", "rack", nil, false},
		{"team/pin", "rack", "host", nil, false},
		{"far/pin", "rack", "host", []string{"crossNamespaceKeys", "wider"}, false},
		{"far/pin", "rack", "rack", []string{"queues", "team"}, true},
		{"far/pin", "rack", "rack", []string{"allow.exclusive", "team"}, true},
	} {
		host := fakehost.New(t, []int64{8, 8})
		host.Tenants = []quota.Queue{{Name: "team"}, {Name: "far"}}
		rule := func(level string) string { return fmt.Sprintf(`{"level": %q, "key": "imex"}`, level) }
		pin := annotated(runningOn(fakehost.InOneRack(1), each.other, "r0-0"), "exclusive", rule(each.otherLevel))
		job := annotated(fakehost.InOneRack(1), "exclusive", rule(each.ownLevel))
		decision := fakehost.Decide(session(host, 0, []*translate.Job{pin, job}, each.arguments...), job)
		if (decision.Action == planning.Steer) != each.fits || !each.fits && !strings.Contains(decision.Message, "in use by "+each.other) {
			t.Errorf("%+v: got %+v", each, decision)
		}
		if each.fits && each.arguments == nil {
			fakehost.WantNodes(t, decision, "r0-1")
		}
	}
}

func TestAnAnnotationIsAllowedQueueByQueue(t *testing.T) {
	for allowed, held := range map[string]string{"team, far": "r0-1", "far": "", "": ""} {
		host := fakehost.New(t, []int64{0, 8})
		host.Tenants = []quota.Queue{{Name: "team"}, {Name: "far"}}
		job := runningOn(annotated(fakehost.InOneRack(1), "spares", "1"), "team/job", "r0-0")
		wantHeld(t, host, session(host, 0, []*translate.Job{job}), "r0-1")
		cycle := session(host, 0, []*translate.Job{job}, "allow.spares", allowed)
		wantHeld(t, host, cycle, held)
		fakehost.WantEqual(t, cycle.Lifetime.AnnotationError(job.Name) == nil, held != "")
	}
}

func TestAHoldSurvivesARestartWithItsEnd(t *testing.T) {
	host, jobs := newJobWithHold(t)
	session(host, 0, jobs, holding...).Close()
	host.RestartOnceSaved("r0-1")
	wantHeld(t, host, session(host, 4*time.Minute, jobs, holding...), "r0-0 r0-1")
	wantHeld(t, host, session(host, time.Minute, jobs, holding...), "")

	jobs[0].UID = "made anew"
	host.Now = host.Now.Add(-time.Minute)
	host.RestartOnceSaved("r0-1")
	wantHeld(t, host, session(host, 0, jobs, holding...), "")
}

func TestOnlyGrantedNodesAreSaved(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([]int64{8}, 20))
	var jobs []*translate.Job
	for i := range 5 {
		node := fmt.Sprint("r0-", i)
		host.ByName[node].Idle = 0
		jobs = append(jobs, runningOn(annotated(fakehost.InOneRack(1), "spares", "64"), fmt.Sprint("team/job", i), node))
	}
	session(host, 0, jobs, "maxSpares", "3").Close()
	host.RestartOnceSaved("spares")
	stored, err := host.Client.CoreV1().ConfigMaps(store.Namespace()).Get(t.Context(), "gangfit-fake", metav1.GetOptions{})
	fakehost.WantEqual(t, err, nil)
	saved := regexp.MustCompile(`r0-\d+`).FindAllString(stored.Data[store.Key], -1)
	fakehost.WantEqual(t, len(slices.Compact(slices.Sorted(slices.Values(saved)))), 3) // gangs may share a spare
	session(host, 0, jobs, "maxSpares", "3").Close()
	fakehost.WantEqual(t, host.Count("gangfit_held_nodes"), 3)
}
