package gangfit_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func second[T any](_ T, err error) error { return err }

func TestUseAfterCloseIsAnError(t *testing.T) {
	closedCluster, closedSession := open(t, racks(2))
	gang := rackGang("train", 2)
	must(t, closedCluster.Close())
	plan := place(t, closedSession, gang, defaults) // a session outlives its cluster
	must(t, closedSession.Close())
	wantEqual(t, nodesOf(plan), "n0 n1")

	var errs []error
	for _, c := range []*gangfit.Cluster{closedCluster, {}, nil} {
		must(t, c.Close())
		errs = append(errs, c.Update(racks(1)), hold(c, gang, plan),
			second(c.OpenSession()), second(c.Stats()))
	}
	for _, s := range []*gangfit.Session{closedSession, {}, nil} {
		must(t, s.Close())
		errs = append(errs, second(s.Place(context.Background(), gang, defaults)),
			s.Apply(gang, plan), s.Release("train"), s.Update(gangfit.Changes{}),
			second(s.Checkpoint()), s.Rollback(0), s.Check(gang, plan, defaults),
			second(s.Dump(gang, defaults)))
	}
	for _, err := range errs {
		wantError(t, err, gangfit.ErrClosed, "")
	}
}

func TestAForgottenSessionIsClosed(t *testing.T) {
	cluster, _ := open(t, racks(2))
	must(t, second(cluster.OpenSession()))
	eventually(t, "the finalizer runs", func() bool { return stats(t, cluster).OpenSessions == 1 })
}

func TestCloseMayRaceWithCalls(t *testing.T) {
	for round := 0; round < 50; round++ {
		cluster, session := open(t, racks(4, 4))
		ctx, gang := context.Background(), rackGang("train", 2)
		calls := []func() error{
			func() error { return second(session.Place(ctx, gang, defaults)) },
			func() error { return second(session.Dump(gang, defaults)) },
			func() error { return cluster.Update(racks(4, 4)) },
			func() error { return second(cluster.Stats()) },
		}
		var started, ended sync.WaitGroup
		started.Add(len(calls))
		ended.Add(len(calls))
		for _, call := range calls {
			go func(call func() error) {
				defer ended.Done()
				err := call()
				started.Done()
				for err == nil {
					err = call()
				}
				wantError(t, err, gangfit.ErrClosed, "")
			}(call)
		}
		started.Wait()
		must(t, cluster.Close())
		must(t, session.Close())
		ended.Wait()
	}
}

func TestAStalePlanIsAborted(t *testing.T) {
	cluster, session := open(t, racks(2))
	first, rival := rackGang("first", 2), rackGang("rival", 2)
	firstPlan, rivalPlan := place(t, session, first, defaults), place(t, session, rival, defaults)
	must(t, hold(cluster, first, firstPlan))
	wantError(t, hold(cluster, rival, rivalPlan), gangfit.ErrAborted, "")
	must(t, cluster.Update(gangfit.Changes{RemovedPods: podNames(firstPlan)}))
	must(t, hold(cluster, rival, rivalPlan))
}

// reserve plans in new sessions until the gang is reserved or does not fit.
func reserve(cluster *gangfit.Cluster, gang gangfit.Gang) (gangfit.Plan, error) {
	for {
		session, err := cluster.OpenSession()
		if err != nil {
			return gangfit.Plan{}, err
		}
		plan, err := session.Place(context.Background(), gang, defaults)
		session.Close()
		if err != nil || plan.Verdict != gangfit.Placed {
			return plan, err
		}
		if err := hold(cluster, gang, plan); !errors.Is(err, gangfit.ErrAborted) {
			return plan, err
		}
	}
}

func TestConcurrentSessionsBookEachNodeOnce(t *testing.T) {
	cluster, _ := open(t, racks(8, 8, 8, 8, 8, 8, 8, 8))
	plans := make([]gangfit.Plan, 40) // there is room for 32
	var ended sync.WaitGroup
	for i := range plans {
		ended.Add(1)
		go func(i int) {
			defer ended.Done()
			var err error
			if plans[i], err = reserve(cluster, rackGang(fmt.Sprint("g", i), 2)); err != nil {
				t.Error(err)
			}
		}(i)
	}
	ended.Wait()

	owners := map[string]string{}
	for _, plan := range plans {
		for _, pod := range plan.Pods {
			if owner, taken := owners[pod.Node]; taken {
				t.Errorf("%s and %s both hold %s", owner, plan.Gang, pod.Node)
			}
			owners[pod.Node] = plan.Gang
		}
	}
	wantEqual(t, len(owners), 64)
	wantEqual(t, stats(t, cluster).Reserved, 64)
}
