package main

import (
	"errors"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// TestRefereeCatchesVersion1 runs the cycle that version 1.0 documented: reservations lapse after
// 30 seconds, each plan is reserved on its own with no pool, and there are no disruption budgets.
func TestRefereeCatchesVersion1(t *testing.T) {
	s := newSimulation(*seed)
	s.start, s.commit = startVersion1, commitVersion1
	if err := s.run(*ticks); err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
	t.Logf("seed %d, %d ticks:\n%s", *seed, *ticks, table(s.referee.breaches))
	for _, broken := range []rule{overfullNode, overfullCard, pastLimit, pastBudget} {
		if s.referee.breaches[broken] == 0 {
			t.Errorf("seed %d: the referee saw no %s", *seed, broken)
		}
	}
}

func startVersion1(backend Backend, setup gangfit.PoolSetup) (*Scheduler, error) {
	s, err := NewScheduler(version1Backend{backend}, setup)
	if err != nil {
		return nil, err
	}
	return s, s.cluster.Update(gangfit.Changes{DeviceSettings: &gangfit.DeviceSettings{HoldTimeout: 30 * time.Second}})
}

// A version1Backend leaves out what a round of version 1.0 refused or did not know.
type version1Backend struct{ Backend }

func (b version1Backend) Poll() Events {
	events := b.Backend.Poll()
	for _, orphan := range events.Orphans {
		b.Delete(orphan.Name)
	}
	events.DisruptionBudgets, events.Orphans = nil, nil
	var jobs []gangfit.Gang
	for _, job := range events.Jobs {
		if job.Queue == unknownQueue {
			b.Reject(job.Root.Name, "it would stop every round")
			continue
		}
		job.HoldUntil = time.Time{}
		jobs = append(jobs, job)
	}
	events.Jobs = jobs
	return events
}

// commitVersion1 takes each plan in turn: it reports the victims as releasing, and reserves their room.
func commitVersion1(s *Scheduler, c *cycle) error {
	for _, plan := range c.round.Gangs {
		job := s.jobs[plan.Gang]
		if job == nil || len(plan.Pods) == 0 || len(s.members()[plan.Gang])+len(plan.Pods) > job.gang.Root.Pods {
			continue
		}
		commitment := gangfit.Commitment{Gang: plan.Gang}
		var victims, asTheyWere gangfit.Changes
		for _, victim := range plan.Evictions {
			if known := s.pods[victim.Pod]; known != nil && !known.leaving {
				pod := version1Cluster(s).pod(victim.Pod).Pod
				asTheyWere.Pods = append(asTheyWere.Pods, pod)
				pod.State = gangfit.PodReleasing
				victims.Pods = append(victims.Pods, pod)
				commitment.Evictions = append(commitment.Evictions, victim)
			}
		}
		if err := s.cluster.Update(victims); err != nil {
			return err
		}
		names, err := s.namePods(gangfit.Round{Gangs: []gangfit.PoolPlan{plan}})
		if err != nil {
			return err
		}
		if err := reserveVersion1(s, job.gang, plan, names[plan.Gang]); errors.Is(err, gangfit.ErrAborted) {
			return s.cluster.Update(asTheyWere)
		} else if err != nil {
			return err
		}
		commitment.Pods = version1Pods(s, job.gang, plan, names[plan.Gang])
		s.carryOut([]gangfit.Commitment{commitment})
	}
	return nil
}

func reserveVersion1(s *Scheduler, gang gangfit.Gang, plan gangfit.PoolPlan, names []string) error {
	if plan.Priority != gang.Priority {
		gang.Root.Tolerations = gang.Away[0].Tolerations
	}
	gang.Pools, plan.Evictions, plan.Hold = nil, nil, nil
	_, err := s.cluster.Reserve(gang, plan.Plan, names, gangfit.PlaceOptions{UseReleasing: true})
	return err
}

// version1Pods returns the pods to report for a plan. Each waits for all that are leaving its node.
func version1Pods(s *Scheduler, gang gangfit.Gang, plan gangfit.PoolPlan, names []string) []gangfit.CommittedPod {
	departing := map[string][]string{}
	for _, victim := range plan.Evictions {
		departing[victim.Node] = append(departing[victim.Node], victim.Pod)
	}
	for _, pod := range version1Cluster(s).pods {
		if pod.phase == leaving {
			departing[pod.Node] = append(departing[pod.Node], pod.Name)
		}
	}
	var pods []gangfit.CommittedPod
	for i, placed := range plan.Pods {
		pods = append(pods, gangfit.CommittedPod{WaitsFor: departing[placed.Node], Pod: gangfit.Pod{
			Name: names[i], Node: placed.Node, Gang: plan.Gang, Index: placed.Index, Devices: placed.Devices,
			Requests: gang.Root.Requests, Shares: gang.Root.Shares, NotPreemptible: gang.NotPreemptible,
			Queue: gang.Queue, Pool: plan.Pool, Priority: plan.Priority, Started: s.now.UnixNano(),
		}})
	}
	return pods
}

// version1Cluster stands for the copy of every pod that a host of version 1.0 had to keep.
func version1Cluster(s *Scheduler) *simCluster {
	return s.backend.(version1Backend).Backend.(*simBackend).cluster
}
