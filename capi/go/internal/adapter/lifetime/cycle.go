package lifetime

import (
	"iter"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Job is a job that a cycle follows whether or not the host tries it. Its fields are as at the start of
// the session, and its functions read the present.
type Job struct {
	Name, UID   string
	Annotations map[string]string
	Queues      []string // its own queue and that queue's ancestors
	Priority    int32
	Topology    string    // of its root
	Pending     bool      // it has a pending pod
	Started     bool      // it has its minimum
	Base        *BaseGang // nil for most jobs

	Nodes      func() []string // of its pods, be they pipelined, running or leaving
	Describe   func() (*translate.Job, error)
	PlacedPods iter.Seq[*corev1.Pod] // those that have a node and are not leaving

	// Pinned means that the host knows of a reason not to move its pods, whatever its annotations say.
	Pinned bool
	// NeverPreempts, unless nil, reports whether nothing may be evicted for its pending pods.
	NeverPreempts func() bool
}

// A BaseGang is another job, in whose domain of Level a job must stay. The base is not bound in return.
type BaseGang struct {
	Name, Topology, Level string
	Nodes                 func() []string
}

// followed is a Job with its annotations read.
type followed struct {
	Job
	rules           translate.AnnotationRules
	annotationError error
	otherOwners     []string // of its exclusive key, as of its last search
}

func (j *Job) queue() string {
	if len(j.Queues) == 0 {
		return ""
	}
	return j.Queues[0]
}

// A Scope says for which queues the plugin acts. Each method takes a queue with its ancestors.
type Scope interface {
	// Covers reports whether the queue is one of the plugin's, whatever its mode.
	Covers(queues ...string) bool
	// Allows reports whether the queue's jobs may have the annotation of that name, such as "spares".
	Allows(annotation string, queues ...string) bool
	// Handles reports whether the plugin plans the queue's jobs, if only in shadow mode.
	Handles(queues ...string) bool
	// Enforces reports whether the plugin must keep the hard rules of the queue's jobs.
	Enforces(queues ...string) bool
	// WhyOff returns the mistake that has turned the plugin off, or nil.
	WhyOff() error
}

// A Host is a session of the host, as far as holds go.
type Host interface {
	quota.Source
	// QueueOf returns the queue of the job with that namespace/name.
	QueueOf(job string) string
}

// Options are the settings of one cycle, and what it needs of the rest of the plugin.
type Options struct {
	HoldAfter time.Duration // how long a job is refused before it holds nodes; 0 means never
	HoldFor   time.Duration // how long a hold lasts
	WiderKeys bool          // across namespaces, an exclusive key binds at both gangs' levels
	Scope     Scope
	Host      Host

	// MaxSpares returns how many nodes may be held as spares in all.
	MaxSpares func() int
	// CheckBudgets returns an error that names a disruption budget, unless they let all the pods go.
	CheckBudgets func(pods ...*corev1.Pod) error
	// CheckControllers is [disruption.CheckControllers] with the scheduler's client, and with a short timeout.
	CheckControllers func(pods []*corev1.Pod, marking disruption.Marking) error
	// NoteEvicted is told of each pod that a repair has evicted.
	NoteEvicted func(job string, pod *corev1.Pod)
	// IsEvicting reports whether an evicted pod of the job has yet to begin leaving.
	IsEvicting func(job string) bool
	// AwaitsMoves reports whether moves are considered for a job, which is then followed.
	AwaitsMoves func(job string) bool
	// MoveHolds returns the holds that moves ask for at the start of the session.
	MoveHolds func() []MoveHold
	// NodesSharingDomains is [mirror.Mirror.NodesSharingDomains]. It is called only during a search.
	NodesSharingDomains func(nodes []string, levels []gangfit.Level) []string
}

// A Cycle applies a [State] to one session of the host, and is the [planning.Rules] of its searches.
// [Cycle.CheckHolds] and [Cycle.RequiresPlan] may be called from many goroutines while no other method runs.
type Cycle struct {
	state   *State
	options Options
	opened  *quota.Accounts // see accounts

	jobs        map[string]*followed
	withKeys    []*followed // the jobs of the plugin's queues that have a together or exclusive key
	holdsByNode map[string][]*gangfit.Hold
	admitted    map[string]map[heldNode]bool // by job: where its last plan enters holds
	blocked     map[string]planning.Decision // by job: see Blocked
	evictions   []eviction
	forMoves    map[string]*holdState // by job; each takes the place of the job's own hold

	hasTimedOut bool // a read of a controller has, so the session waits for no other
}

// Open starts a cycle, which follows no job until [Cycle.Follow].
func (s *State) Open(options Options) *Cycle {
	return &Cycle{state: s, options: options, jobs: map[string]*followed{}, holdsByNode: map[string][]*gangfit.Hold{},
		admitted: map[string]map[heldNode]bool{}, blocked: map[string]planning.Decision{}}
}

// accounts reads the host's queues at its first call, so a session with no hold pays nothing for them.
func (c *Cycle) accounts() *quota.Accounts {
	if c.opened == nil {
		c.opened = quota.Open(c.options.Host)
	}
	return c.opened
}

// MustFollow reports whether [Cycle.Follow] needs a job. It also needs every job that has a base gang.
func (c *Cycle) MustFollow(job string, annotations map[string]string) bool {
	return c.state.jobs[job] != nil || c.options.AwaitsMoves(job) || translate.HasAnnotationRules(annotations)
}

// Follow reads the jobs' annotations, ends the holds that are over or past their quota, and forgets every
// job that is not listed. Call it once, at the start of the session. It plans nothing.
func (c *Cycle) Follow(jobs []Job) {
	for _, each := range jobs {
		job := &followed{Job: each}
		job.rules, job.annotationError = translate.ParseAnnotations(job.Name, job.Annotations,
			func(annotation string) bool { return c.options.Scope.Allows(annotation, job.Queues...) })
		if job.rules.Spares > 0 {
			// Each spare costs a search. One more than can be granted is enough to tell the job why it has no more.
			job.rules.Spares = min(job.rules.Spares, c.options.MaxSpares()+1)
		}
		if job.rules.Together.Key != "" {
			job.Base = nil
		} else if job.Base != nil {
			job.rules.Together = gangfit.Together{Level: job.Base.Level, Key: "base " + job.Base.Name}
		}
		if c.jobs[job.Name] = job; job.rules.HasKeys() && c.options.Scope.Covers(job.Queues...) {
			c.withKeys = append(c.withKeys, job)
		}
	}
	maps.DeleteFunc(c.state.jobs, func(name string, h *holdState) bool {
		job := c.jobs[name]
		return job == nil || job.UID != h.uid || !c.mayHold(job) || !h.update(job, c.state.now())
	})
	_ = c.HoldForMoves(c.options.MoveHolds()) // the moves ask again before they go on
}

// mayHold is false in shadow mode, with bad arguments and outside the plugin's queues.
func (c *Cycle) mayHold(job *followed) bool {
	return c.options.Scope.Handles(job.Queues...) && c.options.Scope.Enforces(job.Queues...)
}

// jobNamed returns a job with no rules if the cycle does not follow that name.
func (c *Cycle) jobNamed(name string) *followed {
	if job := c.jobs[name]; job != nil {
		return job
	}
	return &followed{}
}

// AnnotationError returns the first fault in the job's annotations, or nil.
func (c *Cycle) AnnotationError(job string) error { return c.jobNamed(job).annotationError }

// Blocked returns the decision by which a job waits for the rest of the cycle, whatever the host would
// evict for it. That follows a wait for locality, a repair, or an annotation that cannot apply.
func (c *Cycle) Blocked(job string) (why planning.Decision, isBlocked bool) {
	why, isBlocked = c.blocked[job]
	return why, isBlocked
}

// Block has a job wait for the rest of the cycle.
func (c *Cycle) Block(job string, why planning.Decision) { c.blocked[job] = why }

// RequiresPlan reports whether a job's pods may go only where a plan has them, and if so why. The host must
// not place such a job by itself.
func (c *Cycle) RequiresPlan(name string) (why planning.Decision, required bool) {
	job := c.jobs[name]
	if job == nil || !c.options.Scope.Enforces(job.Queues...) {
		return planning.Decision{}, false
	}
	if job.annotationError != nil {
		return planning.Failure(job.annotationError), true
	}
	if why, required = c.blocked[name]; required || !job.rules.HasKeys() {
		return why, required
	}
	message := "a gang that is kept together with others, or apart from them, goes only where gangfit has planned it"
	if err := c.options.Scope.WhyOff(); err != nil {
		message = err.Error() + "; " + message
	}
	return planning.Decision{Action: planning.Wait, Reason: planning.Unsupported, Message: message}, true
}
