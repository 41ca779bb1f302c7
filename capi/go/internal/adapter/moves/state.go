package moves

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Mode says how far moves go.
type Mode string

// The modes.
const (
	Off    Mode = ""
	Shadow Mode = "shadow" // plans are logged and counted, but nothing is held or evicted
	Active Mode = "active"
)

// A Config is the arguments of moves. docs/live-moves.md describes them.
type Config struct {
	Mode       Mode
	Queues     []string // whose gangs moves are for; none means all
	After      time.Duration
	Timeout    time.Duration
	QuietTime  time.Duration
	MaxPerHour int64 // pods
}

const (
	// searchFor bounds one search in the background.
	searchFor = 10 * time.Second
	// maxSearches is how many searches a gang gets before it waits again.
	maxSearches = 8
	// leastRetry is the shortest time between a gang's turns.
	leastRetry = 10 * time.Second
	// patience bounds each wait other than that for a step's new pods: for the state to be saved, for a budget to recover,
	// for an evicted pod to begin leaving, for a deleted PodGroup to be made anew, and for the gang to start.
	patience = time.Minute
	// passOverFor is how long a job stays out of plans after a step of it was refused.
	passOverFor = 10 * time.Minute
	// longestGrace bounds the time that a step's pods get to leave, since a tenant sets it and nodes are held meanwhile.
	longestGrace = time.Hour
)

// A State is what is remembered of moves from one session to the next.
type State struct {
	now     func() time.Time
	metrics metrics
	saved   Saved
	waiters map[string]*waiter
	turn    *turn // of the gang that is being planned, or that the run is for
}

// Saved is what must survive a restart.
type Saved struct {
	Run     *run     `json:"run,omitempty"`
	History []record `json:"history,omitempty"`
}

// A record is a step that was begun. It counts towards the cap, and starts its job's quiet time. One with no pods
// was refused.
type record struct {
	Job  string    `json:"job"`
	At   time.Time `json:"at"`
	Pods int64     `json:"pods,omitempty"`
}

// A party is a job as holds and events know it.
type party struct {
	Job      string `json:"job"`
	UID      string `json:"uid"`
	Queue    string `json:"queue"`
	Priority int32  `json:"priority"`
}

// A run is a plan that is being carried out.
type run struct {
	Gang    party             `json:"gang"`
	Nodes   []string          `json:"nodes"` // that the gang is to get
	Demand  gangfit.Resources `json:"demand,omitempty"`
	Steps   []*step           `json:"steps,omitempty"`   // those that are not done
	Since   time.Time         `json:"since"`             // the start of the present wait
	Outcome outcome           `json:"outcome,omitempty"` // once it has stopped

	fitted *gangfit.Plan // the gang's; nil after a restart, and once the steps no longer hold
}

// A step moves some pods of one job.
type step struct {
	party
	Pods  []movedPod `json:"pods"`
	Stage stage      `json:"stage,omitempty"`
	before

	isSaved  func() bool
	eviction chan evictionResult // nil unless the API server is being asked
	evicted  int                 // the pods whose eviction it has accepted
	hasLeft  bool                // the pods are gone
	isPlaced bool                // their replacements have nodes

	missingSince time.Time // when the host stopped listing its job; zero while the host lists it
}

// before describes a step's job as it was when the step began.
type before struct {
	Placed int           `json:"placed,omitempty"`
	Ready  int           `json:"ready,omitempty"`
	Newest time.Time     `json:"newest,omitzero"`   // the creation of its latest pod; replacements are later
	Grace  time.Duration `json:"graceNs,omitempty"` // the longest that one of its pods may take to leave
}

type stage string

const (
	planned   stage = ""
	announced stage = "announced" // a process may have evicted its pods since this was saved
	begun     stage = "begun"
)

type movedPod struct {
	ID   string `json:"id"`
	From string `json:"from"`
	To   string `json:"to"`

	devices []gangfit.DeviceUse
}

func (s *step) sources() []string {
	return s.nodes(func(pod movedPod) string { return pod.From })
}

func (s *step) destinations() []string {
	return s.nodes(func(pod movedPod) string { return pod.To })
}

func (s *step) nodes(of func(movedPod) string) (nodes []string) {
	for _, pod := range s.Pods {
		nodes = append(nodes, of(pod))
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (r *run) hasStopped() bool { return r.Outcome != "" }

// underWay returns the step whose pods have been told to go, or nil. It accepts a nil run.
func (r *run) underWay() *step {
	if r == nil || len(r.Steps) == 0 || r.Steps[0].Stage != begun {
		return nil
	}
	return r.Steps[0]
}

// NewState returns a state with no moves, and registers its metrics.
func NewState(now func() time.Time, registerer prometheus.Registerer) *State {
	return &State{now: now, metrics: newMetrics(registerer), waiters: map[string]*waiter{}}
}

// Save returns what must survive a restart. It is valid until the next cycle.
func (s *State) Save() Saved { return s.saved }

// Restore takes over the moves of an earlier process. No move is planned before the store has been read, so there
// are none here yet. The run's wait starts afresh, since no pod was placed while there was no scheduler.
func (s *State) Restore(saved Saved) {
	if saved.Run != nil {
		saved.Run.Steps = slices.DeleteFunc(saved.Run.Steps, func(each *step) bool { return each == nil })
		saved.Run.Since = s.now()
	}
	s.saved, s.turn = saved, nil
}

// Follows reports whether a job waits for moves, or is part of the run.
func (s *State) Follows(job string) bool {
	r := s.saved.Run
	return s.waiters[job] != nil || r != nil && (r.Gang.Job == job || len(r.Steps) > 0 && r.Steps[0].Job == job)
}

// quietUntil returns when the record stops keeping its job where it is.
func (r record) quietUntil(config Config) time.Time {
	if r.Pods == 0 {
		return r.At.Add(passOverFor)
	}
	return r.At.Add(config.QuietTime)
}

// podsLeft returns how many more pods may move now.
func (s *State) podsLeft(config Config) int64 {
	left := config.MaxPerHour
	for _, each := range s.saved.History {
		if s.now().Sub(each.At) < time.Hour {
			left -= each.Pods
		}
	}
	return max(left, 0)
}
