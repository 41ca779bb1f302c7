package main

import (
	"fmt"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A script plays the part of a scheduler, one call at a time.
type script struct {
	Backend
	cluster *simCluster
	referee *referee
}

func (s *script) submit(gang gangfit.Gang) *simJob {
	job := &simJob{Gang: gang, work: time.Hour}
	s.cluster.submit(job)
	return job
}

// newPod returns the job's pod of that index, on a node's cards from firstCard on.
func (s *script) newPod(job *simJob, index int, node string, firstCard int) gangfit.Pod {
	pod := gangfit.Pod{Name: s.NewPodName(job.Root.Name), Gang: job.Root.Name, Index: int32(index),
		Node: node, Pool: job.Pools[0], Priority: job.Priority}
	for i := 0; float64(i) < cardsOfPod(job); i++ {
		pod.Devices = append(pod.Devices, gangfit.DeviceUse{ID: fmt.Sprint("gpu", firstCard+i)})
	}
	return pod
}

// run starts one pod of the job on each node, and returns their names.
func (s *script) run(job *simJob, firstCard int, nodes ...string) (names []string) {
	for i, node := range nodes {
		pod := s.newPod(job, i, node, firstCard)
		s.Nominate(pod)
		s.Bind(pod.Name)
		names = append(names, pod.Name)
	}
	s.wait(maxDelay)
	return names
}

// preempt evicts pods for a new pod of the job.
func (s *script) preempt(job *simJob, node string, victims ...string) string {
	pod := s.newPod(job, 0, node, 0)
	for _, victim := range victims {
		s.Evict(gangfit.Eviction{Pod: victim}, pod)
	}
	s.Nominate(pod)
	s.referee.endTick()
	return pod.Name
}

func (s *script) wait(duration time.Duration) {
	for ; duration > 0; duration -= tick {
		s.cluster.advance()
		s.referee.endTick()
	}
}

// homeJob submits a rigid job of pool home, in the queue that has no limit.
func (s *script) homeJob(name string, pods int, cards int64) *simJob {
	return s.submit(wholeCardJob(name, "research", "home", pods, cards))
}

// evictAcrossRestart makes a job evict on a1, and after a restart on a2.
func (s *script) evictAcrossRestart(meanwhile func()) {
	first, second := s.run(s.homeJob("first", 1, 4), 0, "a1"), s.run(s.homeJob("second", 1, 4), 0, "a2")
	urgent := s.homeJob("urgent", 1, 4)
	orphan := s.preempt(urgent, "a1", first...)
	s.cluster.connect()
	s.Delete(orphan)
	meanwhile()
	s.preempt(urgent, "a2", second...)
}

func TestRefereeCatchesEachBreach(t *testing.T) {
	for _, test := range []struct {
		name string
		want rule // empty if the script is within the rules
		play func(s *script)
	}{
		{"too little cpu", overfullNode, func(s *script) {
			for card := 0; card < 3; card++ {
				s.run(s.submit(sharedCardJob(fmt.Sprint("job", card), "research", "home", 3, 25)), card, "a1", "a1", "a1")
			}
		}},
		{"two large shares", overfullCard, func(s *script) {
			s.run(s.submit(sharedCardJob("job", "research", "home", 2, 60)), 0, "a1", "a1")
		}},
		{"a bind before the victim has left", overfullCard, func(s *script) {
			victims := s.run(s.homeJob("old", 1, 1), 0, "a1")
			s.Bind(s.preempt(s.homeJob("new", 1, 1), "a1", victims...))
		}},
		{"a lender on a borrower's node", misplacedPod, func(s *script) { s.run(s.homeJob("job", 1, 1), 0, "c1") }},
		{"half a gang placed", gangInPart, func(s *script) { s.run(s.homeJob("job", 2, 1), 0, "a1") }},
		{"half a gang evicted", gangInPart, func(s *script) {
			victims := s.run(s.homeJob("old", 2, 4), 0, "a1", "a2")
			s.preempt(s.homeJob("new", 1, 4), "a1", victims[0])
		}},
		{"a lost pod that is never replaced", gangInPart, func(s *script) {
			s.run(s.homeJob("job", 2, 4), 0, "a1", "a2")
			s.cluster.loseNode(s.cluster.node("a1"), time.Hour)
			s.wait(longestInPart + 2*tick)
		}},
		{"one victim for two jobs", evictedTwice, func(s *script) {
			victims := s.run(s.homeJob("old", 1, 4), 0, "a1")
			s.preempt(s.homeJob("new", 1, 1), "a1", victims...)
			s.preempt(s.homeJob("newer", 1, 1), "a1", victims...)
		}},
		{"evicting again after a restart", secondVictims, func(s *script) { s.evictAcrossRestart(func() {}) }},
		{"evicting again once the room is taken", "", func(s *script) {
			s.evictAcrossRestart(func() { s.preempt(s.homeJob("thief", 1, 4), "a1") })
		}},
		{"a borrower that evicts", lenderDisplaced, func(s *script) {
			victims := s.run(s.homeJob("lender", 1, 4), 0, "a1")
			s.preempt(s.submit(wholeCardJob("borrower", "research", "away", 1, 4)), "a1", victims...)
		}},
		{"a victim of a higher priority", protectedVictim, func(s *script) {
			high := s.homeJob("high", 1, 4)
			high.Priority = 1
			s.preempt(s.homeJob("low", 1, 4), "a1", s.run(high, 0, "a1")...)
		}},
		{"16 of 28 cards for a limit of 0.45", pastLimit, func(s *script) {
			s.run(s.submit(wholeCardJob("job", "students", "home", 4, 4)), 0, "a1", "a2", "a3", "b1")
		}},
		{"two guarded victims", pastBudget, func(s *script) {
			service := s.homeJob("service", 2, 1)
			service.guarded = true
			s.preempt(s.homeJob("new", 1, 4), "a1", s.run(service, 0, "a1", "a2")...)
		}},
		{"a job left pending", jobNeverRan, func(s *script) {
			s.homeJob("job", 1, 1)
			s.referee.endRun(gangfit.ClusterStats{})
		}},
		{"a hold left behind", leak, func(s *script) {
			s.referee.endRun(gangfit.ClusterStats{Holds: []gangfit.Hold{{Gang: "job"}}})
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			cluster := newSimCluster(1)
			referee := newReferee(cluster)
			test.play(&script{cluster.connect(), cluster, referee})
			if test.want != "" && referee.breaches[test.want] == 0 {
				t.Errorf("the referee saw no %s", test.want)
			}
			for broken, first := range referee.first {
				if broken != test.want {
					t.Errorf("the referee saw %s on %s", broken, first)
				}
			}
		})
	}
}
