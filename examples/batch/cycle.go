package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A cycle is one round, from its snapshot to its commit.
type cycle struct {
	setup   gangfit.PoolSetup
	session *gangfit.Session
	gangs   []gangfit.GangRequest
	round   gangfit.Round
}

// Schedule plans one round and carries it out. If an event or another goroutine's commit gets in
// between, it plans again.
func (s *Scheduler) Schedule(ctx context.Context) error {
	for {
		c, err := s.begin()
		if err != nil {
			return err
		}
		if err := c.plan(ctx); err != nil {
			return err
		}
		if err := s.commit(c); !errors.Is(err, gangfit.ErrAborted) {
			return err
		}
	}
}

// begin takes a snapshot of the cluster and of the jobs that lack pods.
func (s *Scheduler) begin() (*cycle, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session, err := s.cluster.OpenSession()
	if err != nil {
		return nil, err
	}
	c := &cycle{setup: s.setup, session: session}
	members := s.members()
	for _, job := range s.jobsByArrival() {
		if len(members[job.gang.Root.Name]) < job.gang.Root.Pods {
			c.gangs = append(c.gangs, gangfit.GangRequest{Gang: s.resumed(job.gang)})
		}
	}
	return c, nil
}

// resumed keeps a job with an orphaned pod to the pool and the fallback of that pod, where it finds
// the room that its victims are leaving. A round would try its others first, and might evict there too.
func (s *Scheduler) resumed(gang gangfit.Gang) gangfit.Gang {
	for _, orphan := range s.orphans {
		if orphan.Gang != gang.Root.Name {
			continue
		}
		for _, fallback := range gang.Away {
			if fallback.Priority == orphan.Priority {
				own := append([]gangfit.Toleration(nil), gang.Root.Tolerations...)
				gang.Root.Tolerations = append(own, fallback.Tolerations...)
			}
		}
		gang.Pools, gang.Priority, gang.Away = []string{orphan.Pool}, orphan.Priority, nil
	}
	return gang
}

// plan runs the round on the snapshot. It is the slow step, and changes nothing.
func (c *cycle) plan(ctx context.Context) (err error) {
	defer c.session.Close()
	c.round, err = c.session.RunRound(ctx, c.setup, c.gangs)
	return err
}

// commit makes the whole round take effect, or returns ErrAborted if it is out of date.
func (s *Scheduler) commit(c *cycle) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	names, err := s.namePods(c.round)
	if err != nil {
		return err
	}
	commitments, err := s.cluster.CommitRound(c.setup, c.gangs, c.round, names)
	if err != nil {
		return err
	}
	for _, orphan := range s.orphans {
		s.backend.Delete(orphan.Name)
	}
	s.orphans = nil
	s.carryOut(commitments)
	for _, fault := range c.round.Faults {
		if fault.Kind == gangfit.FaultGang {
			s.backend.Reject(fault.Name, fault.Message)
		} else {
			log.Printf("%s %s: %s", fault.Kind, fault.Name, fault.Message)
		}
	}
	return nil
}

// namePods names the round's new pods. gangfit cannot know that a pending job has ended since the
// snapshot, so this returns ErrAborted if such a job would get pods or a hold.
func (s *Scheduler) namePods(round gangfit.Round) (map[string][]string, error) {
	names := map[string][]string{}
	for _, plan := range round.Gangs {
		if s.jobs[plan.Gang] == nil && (len(plan.Pods) > 0 || plan.Hold != nil) {
			return nil, fmt.Errorf("job %s has ended: %w", plan.Gang, gangfit.ErrAborted)
		}
		for range plan.Pods {
			names[plan.Gang] = append(names[plan.Gang], s.backend.NewPodName(plan.Gang))
		}
	}
	return names, nil
}

// carryOut evicts a round's victims, nominates its pods and binds those that need not wait.
func (s *Scheduler) carryOut(commitments []gangfit.Commitment) {
	for _, commitment := range commitments {
		for _, victim := range commitment.Evictions {
			s.pods[victim.Pod].leaving = true
			s.backend.Evict(victim, commitment.Pods[0].Pod)
		}
	}
	for _, commitment := range commitments {
		for _, reserved := range commitment.Pods {
			s.pods[reserved.Pod.Name] = &pod{job: commitment.Gang}
			s.unbound = append(s.unbound, reserved)
			s.backend.Nominate(reserved.Pod)
		}
	}
	s.bindReadyPods()
}
