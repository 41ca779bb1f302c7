package gangfit_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestApplyReleaseAndUpdateRollBack(t *testing.T) {
	_, session := open(t, racks(2, 3))
	next := func() string { return nodesOf(place(t, session, rackGang("next", 2), defaults)) }
	empty, err := session.Checkpoint()
	must(t, err)

	first := rackGang("first", 2)
	must(t, session.Apply(first, place(t, session, first, defaults)))
	wantEqual(t, next(), "n2 n3")
	applied, err := session.Checkpoint()
	must(t, err)
	must(t, session.Release("first"))
	wantEqual(t, next(), "n0 n1")
	must(t, session.Rollback(applied))
	wantEqual(t, next(), "n2 n3")

	pod := gangfit.Pod{Name: "web", Node: "n2", Requests: gangfit.Resources{"gpu": 1}}
	must(t, session.Update(gangfit.Changes{Pods: []gangfit.Pod{pod}}))
	wantEqual(t, next(), "n3 n4")
	must(t, session.Rollback(empty))
	wantEqual(t, next(), "n0 n1")
	wantError(t, session.Rollback(applied), gangfit.ErrInvalidArgument, "")
	wantError(t, session.Update(racks(1)), gangfit.ErrInvalidArgument, "")
}

func TestCheckSeesThePlanAndTheOptions(t *testing.T) {
	_, session := open(t, racks(2, 3))
	gang := rackGang("train", 2)
	plan := place(t, session, gang, defaults)
	must(t, session.Check(gang, plan, defaults))
	deny := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: []string{"n1"}}}}
	wantError(t, session.Check(gang, plan, deny), gangfit.ErrFailedPrecondition, "n1")
	plan.Pods[1].Node = "n2"
	wantError(t, session.Check(gang, plan, defaults), gangfit.ErrFailedPrecondition, "rack")
}

// hardPacking cannot fit, for a reason that no bound sees: even pods waste a unit of each odd node.
// The search would take ages to prove it.
func hardPacking() (gangfit.Changes, gangfit.Gang) {
	var changes gangfit.Changes
	gang := gangfit.Gang{Root: gangfit.Group{Name: "hard"}}
	addPod := func(size int64) {
		gang.Root.Groups = append(gang.Root.Groups, gangfit.Group{
			Name: fmt.Sprint("p", size), Pods: 1, Requests: gangfit.Resources{"memory": size},
		})
	}
	for i := int64(0); i < 30; i++ {
		sizes := []int64{1000 + 2*i, 2000 + 6*i, 3000 + 10*i}
		changes.Nodes = append(changes.Nodes, gangfit.Node{
			Name:        fmt.Sprint("n", i),
			Allocatable: gangfit.Resources{"memory": sizes[0] + sizes[1] + sizes[2] + 1},
		})
		for _, size := range sizes {
			addPod(size)
		}
	}
	addPod(1)
	addPod(2)
	return changes, gang
}

var endless = gangfit.PlaceOptions{Budget: math.MaxInt64}

func TestASpentBudgetIsNoError(t *testing.T) {
	changes, gang := hardPacking()
	_, session := open(t, changes)
	plan := place(t, session, gang, gangfit.PlaceOptions{Budget: 1000})
	wantEqual(t, plan.Verdict, gangfit.Undecided)
	wantEqual(t, plan.Reason, gangfit.ReasonPlanningBudgetExceeded)
}

// cancelledOnWatch ends when Place begins to watch it, and so after the check on entry.
type cancelledOnWatch struct {
	context.Context
	cancel context.CancelFunc
}

func (c cancelledOnWatch) Done() <-chan struct{} {
	c.cancel()
	return c.Context.Done()
}

// silentDeadline never fires, so only the library's own clock can keep it.
type silentDeadline struct {
	context.Context
	at time.Time
}

func (c silentDeadline) Deadline() (time.Time, bool) { return c.at, true }

func TestTheContextEndsAnEndlessSearch(t *testing.T) {
	changes, gang := hardPacking()
	_, session := open(t, changes)
	expect := func(ctx context.Context, want error) {
		t.Helper()
		plan, err := session.Place(ctx, gang, endless)
		wantError(t, err, want, "")
		wantEqual(t, plan.Verdict, gangfit.Undecided)
	}
	ctx, cancel := context.WithCancel(context.Background())
	expect(cancelledOnWatch{ctx, cancel}, context.Canceled)
	expect(ctx, context.Canceled)
	soon := time.Now().Add(50 * time.Millisecond)
	expect(silentDeadline{context.Background(), soon}, context.DeadlineExceeded)

	easy := gangfit.Gang{Root: gangfit.Group{Name: "easy", Pods: 1}}
	wantEqual(t, place(t, session, easy, defaults).Verdict, gangfit.Placed)
}

// BenchmarkCancel times only how long an endless search goes on once its context is cancelled.
func BenchmarkCancel(b *testing.B) {
	changes, gang := hardPacking()
	_, session := open(b, changes)
	var lag time.Duration
	for i := 0; i < b.N; i++ {
		ctx, cancel := context.WithCancel(context.Background())
		cancelled := make(chan time.Time, 1)
		time.AfterFunc(20*time.Millisecond, func() {
			cancelled <- time.Now()
			cancel()
		})
		_, err := session.Place(ctx, gang, endless)
		lag += time.Since(<-cancelled)
		wantError(b, err, context.Canceled, "")
	}
	b.ReportMetric(float64(lag.Nanoseconds())/float64(b.N), "ns/op")
}

func TestALiveContextLeavesNoGoroutine(t *testing.T) {
	_, session := open(t, racks(2))
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	before := runtime.NumGoroutine()
	for i := 0; i < 100; i++ {
		plan, err := session.Place(ctx, rackGang("train", 2), defaults)
		must(t, err)
		wantEqual(t, plan.Verdict, gangfit.Placed)
	}
	eventually(t, "the watchers end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestPlaceCrossesIntoCTwice(t *testing.T) {
	_, session := open(t, racks(8))
	// The counter is the process's, so take the least of a few runs.
	least := int64(math.MaxInt64)
	for i := 0; i < 10; i++ {
		before := runtime.NumCgoCall()
		place(t, session, rackGang("train", 8), defaults)
		if calls := runtime.NumCgoCall() - before; calls < least {
			least = calls
		}
	}
	wantEqual(t, least, 2)
}

// BenchmarkPlace8 places 8 pods among 5,120 nodes, applies them and releases an older gang.
func BenchmarkPlace8(b *testing.B) {
	sizes := make([]int, 320)
	for i := range sizes {
		sizes[i] = 16
	}
	_, session := open(b, racks(sizes...))
	gangs := make([]gangfit.Gang, 64)
	for i := range gangs {
		gangs[i] = rackGang(fmt.Sprint("g", i), 8)
	}
	b.ReportAllocs()
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		gang := gangs[i%len(gangs)]
		if err := session.Release(gang.Root.Name); err != nil {
			b.Fatal(err)
		}
		plan, err := session.Place(context.Background(), gang, defaults)
		if err == nil {
			err = session.Apply(gang, plan)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
