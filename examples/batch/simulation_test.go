package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	planners   = 3
	drainTicks = 5000 // the longest that the last jobs may take
)

// A simulation drives a scheduler through a random workload, under the eyes of a referee.
type simulation struct {
	cluster  *simCluster
	referee  *referee
	workload *workload
	random   *rand.Rand

	// The scheduler under test. By default it is the example's.
	start  func(Backend, gangfit.PoolSetup) (*Scheduler, error)
	commit func(*Scheduler, *cycle) error
	// schedule is one tick's planning: by default interleave.
	schedule func() error

	scheduler *Scheduler
	planning  []*plannedCycle
}

// A plannedCycle is a cycle whose round runs on a goroutine of its own.
type plannedCycle struct {
	*cycle
	ticksLeft int
	planned   chan error
}

func newSimulation(seed int64) *simulation {
	s := &simulation{cluster: newSimCluster(seed), start: NewScheduler, commit: (*Scheduler).commit}
	s.cluster.bindFailures = 0.04
	s.random = s.cluster.random
	s.referee = newReferee(s.cluster)
	s.workload = &workload{cluster: s.cluster, random: s.random}
	s.schedule = s.interleave
	return s
}

// run plays that many ticks, lets the work drain and has the referee judge what is left. It returns
// an error only if a call of the scheduler does.
func (s *simulation) run(ticks int) error {
	if err := s.restart(); err != nil {
		return err
	}
	defer s.stop()
	for i := 0; i < ticks || i < ticks+drainTicks && len(s.cluster.jobs)+len(s.cluster.pods) > 0; i++ {
		if err := s.step(i < ticks); err != nil {
			return fmt.Errorf("tick %d: %w", i, err)
		}
	}
	s.abandonCycles()
	if err := s.scheduler.Sync(); err != nil {
		return err
	}
	stats, err := s.scheduler.cluster.Stats()
	s.referee.endRun(stats)
	return err
}

func (s *simulation) step(eventful bool) error {
	s.cluster.advance()
	if eventful {
		s.workload.step()
		if s.restartIsDue() {
			if err := s.restart(); err != nil {
				return err
			}
		}
	}
	if err := s.scheduler.Sync(); err != nil {
		return err
	}
	if err := s.schedule(); err != nil {
		return err
	}
	s.referee.note("tick with a pod waiting for room", len(s.scheduler.unbound) > 0)
	s.referee.endTick()
	return nil
}

// restartIsDue picks the worst moments most often: those at which pods wait for their victims.
func (s *simulation) restartIsDue() bool {
	if len(s.scheduler.unbound) > 0 {
		return s.workload.oneIn(40)
	}
	return s.workload.oneIn(600)
}

func (s *simulation) restart() (err error) {
	s.stop()
	s.scheduler, err = s.start(s.cluster.connect(), siteSetup)
	return err
}

func (s *simulation) stop() {
	s.abandonCycles()
	if s.scheduler != nil {
		s.scheduler.Close()
	}
}

func (s *simulation) abandonCycles() {
	for _, c := range s.planning {
		<-c.planned
	}
	s.planning = nil
}

// interleave takes the steps of Scheduler.Schedule for several cycles at once. Their rounds run in
// parallel with events and with other commits, but the seed says when each begins and commits, so a
// run can be repeated.
func (s *simulation) interleave() error {
	for len(s.planning) < planners && s.workload.oneIn(3) {
		c, err := s.scheduler.begin()
		if err != nil {
			return err
		}
		planning := &plannedCycle{cycle: c, ticksLeft: s.random.Intn(4), planned: make(chan error, 1)}
		go func() { planning.planned <- c.plan(context.Background()) }()
		s.planning = append(s.planning, planning)
	}
	for _, c := range s.planning {
		if c.ticksLeft--; c.ticksLeft >= 0 {
			continue
		}
		s.planning = without(s.planning, c)
		if err := <-c.planned; err != nil {
			return err
		}
		if err := s.finish(c.cycle); err != nil {
			return err
		}
	}
	return nil
}

// finish commits a planned cycle, and notes what came of it.
func (s *simulation) finish(c *cycle) error {
	err := s.commit(s.scheduler, c)
	s.referee.seen["round"]++
	if errors.Is(err, gangfit.ErrAborted) {
		s.referee.seen["round aborted"]++
		return nil
	}
	for _, plan := range c.round.Gangs {
		s.referee.note("nodes held", plan.Hold != nil && len(plan.Pods) == 0)
		s.referee.note("barred by a hold", plan.Reason == gangfit.ReasonHeld)
		s.referee.note("barred by a limit", plan.Reason == gangfit.ReasonQueueLimit)
	}
	return err
}

// race calls Scheduler.Schedule itself from several goroutines, in whatever order they run.
func (s *simulation) race() (err error) {
	if !s.workload.oneIn(4) {
		return nil
	}
	results := make(chan error)
	for i := 0; i < planners; i++ {
		go func() { results <- s.scheduler.Schedule(context.Background()) }()
	}
	for i := 0; i < planners; i++ {
		if result := <-results; result != nil {
			err = result
		}
	}
	return err
}
