package main

import (
	"sort"
	"sync"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// repairTime is how long a job may wait for lost pods to be replaced, before it starts again whole.
const repairTime = time.Minute

// A Scheduler runs jobs on one cluster. Call Sync whenever there are events, and Schedule from any
// number of goroutines. It stores nothing: to restart, make a new one.
type Scheduler struct {
	setup   gangfit.PoolSetup
	cluster *gangfit.Cluster

	// mu keeps the backend, the cluster and the fields below in step. Planning runs without it.
	mu      sync.Mutex
	backend Backend
	now     time.Time
	jobs    map[string]*job
	arrived int             // jobs so far
	pods    map[string]*pod // from their commit or first report, until they are removed
	unbound []gangfit.CommittedPod
	orphans []gangfit.Pod // of an earlier scheduler, until a round has planned their jobs again
}

type job struct {
	gang        gangfit.Gang
	arrival     int
	brokenSince time.Time // zero unless it has some pods, but fewer than its minimum
}

type pod struct {
	job     string
	leaving bool
}

// NewScheduler returns a scheduler that knows nothing until its first Sync. Close it when done.
func NewScheduler(backend Backend, setup gangfit.PoolSetup) (*Scheduler, error) {
	cluster, err := gangfit.NewCluster()
	if err != nil {
		return nil, err
	}
	return &Scheduler{setup: setup, cluster: cluster, backend: backend,
		jobs: map[string]*job{}, pods: map[string]*pod{}}, nil
}

// Close frees the scheduler. Pods that run or are being bound carry on.
func (s *Scheduler) Close() error { return s.cluster.Close() }

// Sync passes the backend's events on to gangfit, and binds the pods whose room has come free.
// After an error those events are lost, so make a new scheduler.
func (s *Scheduler) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopBrokenJobs() // before Poll, so that no commit takes their pods for members
	events := s.backend.Poll()

	// A reported pod takes the place of its reservation, and a removed name gives it up. So binds,
	// failed binds and lost nodes need no code of their own.
	changes := events.Changes
	for _, gang := range events.Jobs {
		changes.Gangs = append(changes.Gangs, gang.Root) // after a restart, no commit has told its minimum
	}
	changes.RemovedGangs, changes.RemovedHolds = events.EndedJobs, events.EndedJobs
	if err := s.cluster.Update(changes); err != nil {
		return err
	}
	s.record(events)
	s.bindReadyPods()
	return nil
}

// record brings the scheduler's own jobs and pods up to date.
func (s *Scheduler) record(events Events) {
	s.now = events.Now
	s.orphans = append(s.orphans, events.Orphans...)
	for _, name := range events.EndedJobs {
		delete(s.jobs, name)
	}
	for _, gang := range events.Jobs {
		s.arrived++
		s.jobs[gang.Root.Name] = &job{gang: gang, arrival: s.arrived}
	}
	for _, name := range events.RemovedPods {
		delete(s.pods, name)
	}
	for _, reported := range events.Pods {
		s.pods[reported.Name] = &pod{job: reported.Gang, leaving: reported.State == gangfit.PodReleasing}
	}
}

// bindReadyPods binds each reserved pod that has nobody left to wait for.
func (s *Scheduler) bindReadyPods() {
	var waiting []gangfit.CommittedPod
	for _, reserved := range s.unbound {
		switch known := s.pods[reserved.Pod.Name]; {
		case known == nil || known.leaving: // its node or its job has gone, or a lender took its room
		case s.anyRemains(reserved.WaitsFor):
			waiting = append(waiting, reserved)
		default:
			s.backend.Bind(reserved.Pod.Name)
		}
	}
	s.unbound = waiting
}

func (s *Scheduler) anyRemains(pods []string) bool {
	for _, name := range pods {
		if s.pods[name] != nil {
			return true
		}
	}
	return false
}

// stopBrokenJobs deletes the pods of each job that has been below its minimum for repairTime. The
// job keeps its place in its queue.
func (s *Scheduler) stopBrokenJobs() {
	members := s.members()
	for _, job := range s.jobsByArrival() {
		switch pods := members[job.gang.Root.Name]; {
		case len(pods) == 0 || len(pods) >= minPods(job.gang):
			job.brokenSince = time.Time{}
		case job.brokenSince.IsZero():
			job.brokenSince = s.now
		case s.now.Sub(job.brokenSince) >= repairTime:
			sort.Strings(pods)
			for _, name := range pods {
				s.backend.Delete(name)
			}
		}
	}
}

// members returns the names of each job's reserved and running pods.
func (s *Scheduler) members() map[string][]string {
	members := map[string][]string{}
	for name, pod := range s.pods {
		if !pod.leaving {
			members[pod.job] = append(members[pod.job], name)
		}
	}
	return members
}

func (s *Scheduler) jobsByArrival() []*job {
	jobs := make([]*job, 0, len(s.jobs))
	for _, job := range s.jobs {
		jobs = append(jobs, job)
	}
	sort.Slice(jobs, func(a, b int) bool { return jobs[a].arrival < jobs[b].arrival })
	return jobs
}
