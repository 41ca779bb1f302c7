package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"
)

const (
	// A step ends after this many sessions in which no pod has moved.
	quietSessions = 4
	// A gang is left in part if it stays so for this many such sessions. A scheduler that only lags behind the
	// API server has long caught up by then, since each of them also waits for that server to list the pods.
	stuckSessions = 60
	// A pod that is evicted this often in one step, with no job arriving or ending, is in a loop.
	loopEvictions = 6
)

// A faultKind is one of the things that a stream checks.
type faultKind string

const (
	overfullNode   faultKind = "overfull node"
	brokenTopology faultKind = "broken topology"
	gangInPart     faultKind = "gang left in part"
	evictionLoop   faultKind = "eviction loop"
	internalError  faultKind = "InternalError"
)

type fault struct {
	kind   faultKind
	detail string
}

// A streamScheduler is what a stream needs of the scheduler under test.
type streamScheduler interface {
	// awaitSession returns once a session has ended that had not ended before the call.
	awaitSession()
	metrics() map[string]*dto.MetricFamily
}

// A streamResult adds up what became of the jobs of one or more streams. A gang is a job with a topology.
type streamResult struct {
	gangs, placedGangs int
	// These count the placed gangs that may use more than one rack, and the racks of their last placements.
	wideGangs, wideRacks int
	evictedPods          int
	steps, busyGPUs      int // the GPUs of whole jobs, summed over the ends of the steps
	faults               []fault
}

// A stream plays a workload to a scheduler. Its only clock is the scheduler's sessions: each step ends the
// jobs that are done, submits the new ones, and lasts until the cluster is at rest.
type stream struct {
	*standIns
	scheduler streamScheduler
	result    streamResult
}

func (c *cluster) runStream(scheduler streamScheduler, workload [][]arrival) streamResult {
	s := &stream{standIns: newStandIns(c), scheduler: scheduler}
	var all []*job
	for step, arrivals := range workload {
		for _, j := range slices.Clone(s.jobs) {
			if j.runningSince != notRunning && step-j.runningSince >= j.steps {
				s.endJob(j)
			}
		}
		for _, arrived := range arrivals {
			all = append(all, s.startJob(arrived))
		}
		atRest := s.settle()
		if s.recordStep(step); !atRest {
			break // every further step would loop as well
		}
	}
	s.checkMetrics()
	for _, j := range all {
		s.result.addJob(j)
	}
	return s.result
}

func (s *stream) report(kind faultKind, format string, values ...any) {
	if found := (fault{kind, fmt.Sprintf(format, values...)}); !slices.Contains(s.result.faults, found) {
		s.result.faults = append(s.result.faults, found)
	}
}

// settle runs the stand-ins after each session, until the cluster is at rest. It returns false if it finds
// a loop first.
func (s *stream) settle() bool {
	before := map[*job][]int{}
	for _, j := range s.jobs {
		before[j] = slices.Clone(j.evictions)
	}
	for quiet := 0; quiet < quietSessions || quiet < stuckSessions && slices.ContainsFunc(s.jobs, s.isNewlyInPart); {
		s.scheduler.awaitSession()
		if quiet++; s.reconcile() {
			quiet = 0
		}
		s.checkNodes()
		for _, j := range s.jobs {
			for index, evictions := range j.evictions {
				if evictions-before[j][index] >= loopEvictions {
					s.report(evictionLoop, "%s was evicted %d times in one step", j.podName(index), loopEvictions)
					return false
				}
			}
		}
	}
	for _, j := range s.jobs {
		if s.isNewlyInPart(j) {
			j.leftInPart = true
			s.report(gangInPart, "%s has %d of %d pods", j.name, len(s.placementsOf(j)), j.pods)
		}
	}
	return true
}

func (s *stream) isNewlyInPart(j *job) bool {
	placed := len(s.placementsOf(j))
	return placed > 0 && placed < j.pods && !j.leftInPart
}

// checkNodes counts terminating pods too, as a kubelet does. GPUs run out before any other resource.
func (s *stream) checkNodes() {
	used := map[string]int64{}
	for _, pod := range s.pods {
		used[pod.Spec.NodeName] += new(pod.Spec.Containers[0].Resources.Requests[gpu]).Value()
	}
	for node, gpus := range used {
		if node != "" && gpus > gpusPerNode {
			s.report(overfullNode, "%s has pods of %d GPUs", node, gpus)
		}
	}
}

// recordStep notes where the whole jobs run, and checks their topology.
func (s *stream) recordStep(step int) {
	s.result.steps++
	for _, j := range s.jobs {
		placements := s.placementsOf(j)
		if len(placements) < j.pods {
			continue
		}
		for _, broken := range j.faults(placements) {
			s.report(brokenTopology, "%s", broken)
		}
		used := map[string]bool{}
		for _, node := range placements {
			used[rack.around(node)] = true
		}
		if j.racks = len(used); j.runningSince == notRunning {
			j.runningSince = step
		}
		s.result.busyGPUs += j.pods * int(j.gpus)
	}
}

func (s *stream) checkMetrics() {
	for name, family := range s.scheduler.metrics() {
		for _, series := range family.GetMetric() {
			if count := series.GetCounter().GetValue(); count > 0 && hasLabel(series, "reason", string(internalError)) {
				s.report(internalError, "%s counts %v", name, count)
			}
		}
	}
}

func (r *streamResult) addJob(j *job) {
	for _, evictions := range j.evictions {
		r.evictedPods += evictions
	}
	if j.within == 0 && j.prefer == 0 {
		return
	}
	if r.gangs++; j.racks == 0 {
		return
	}
	if r.placedGangs++; j.within != rack {
		r.wideGangs++
		r.wideRacks += j.racks
	}
}

func (r *streamResult) add(other streamResult) {
	r.gangs += other.gangs
	r.placedGangs += other.placedGangs
	r.wideGangs += other.wideGangs
	r.wideRacks += other.wideRacks
	r.evictedPods += other.evictedPods
	r.steps += other.steps
	r.busyGPUs += other.busyGPUs
	r.faults = append(r.faults, other.faults...)
}

// A followedScheduler learns of a scheduler's sessions from its log, since KAI has no metric that counts them.
type followedScheduler struct {
	*scheduler
	log  *bufio.Reader
	line string // as much of the last one as has been written
}

func (s *scheduler) follow() *followedScheduler {
	file, err := os.Open(s.logPath)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, file.Close()) })
	return &followedScheduler{scheduler: s, log: bufio.NewReader(file)}
}

func (f *followedScheduler) awaitSession() {
	f.t.Helper()
	f.readSessions()
	f.awaitEvery(10*time.Millisecond, "a session to end", func() bool { return f.readSessions() > 0 })
}

// readSessions returns how many sessions have ended since the last call.
func (f *followedScheduler) readSessions() (ended int) {
	for {
		text, err := f.log.ReadString('\n')
		if f.line += text; err == io.EOF {
			return ended
		}
		require.NoError(f.t, err)
		if strings.Contains(f.line, "End scheduling") {
			ended++
		}
		f.line = ""
	}
}
