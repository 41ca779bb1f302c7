package moves

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// An outcome is how a run has ended.
type outcome string

const (
	started           outcome = "started"
	stoppedByChange   outcome = "changed"
	stoppedByEviction outcome = "refused"
	stoppedByQuota    outcome = "quota"
	stoppedByTimeout  outcome = "timeout"
)

// The reasons for which a gang has no moves, besides the core's and those of [planning.Failure].
const (
	reasonHoldLimited   = "HoldLimited"
	reasonUnsettled     = "Unsettled"
	reasonInternalError = string(planning.InternalError)
)

// metrics are described in docs/live-moves.md.
type metrics struct {
	plans, pods, runs *prometheus.CounterVec
	stepsLeft         prometheus.Gauge
	searchSeconds     prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	return metrics{
		plans: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_move_plans_total",
			Help: "Plans of moves for a waiting gang, by verdict and reason.",
		}, []string{"mode", "verdict", "reason"}),
		pods: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_moved_pods_total",
			Help: "Pods that were evicted to move, or in shadow mode would have been.",
		}, []string{"mode"}),
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_move_runs_total",
			Help: "Runs of moves that have ended, by outcome.",
		}, []string{"outcome"}),
		stepsLeft: with.NewGauge(prometheus.GaugeOpts{
			Name: "gangfit_move_steps_left",
			Help: "Steps of the present run of moves that are not done.",
		}),
		searchSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "gangfit_move_search_duration_seconds",
			Help:    "Time of one search for moves, which runs beside the sessions.",
			Buckets: prometheus.ExponentialBuckets(1e-3, 4, 8), // up to 16 s
		}),
	}
}

func timed(seconds prometheus.Observer, run func()) {
	defer prometheus.NewTimer(seconds).ObserveDuration()
	run()
}

func (c *Cycle) tell(to party, kind, reason, message string) {
	klog.InfoS("gangfit moves", "mode", c.Mode, "job", to.Job, "reason", reason, "detail", message)
	c.Announce(lifetime.Event{Job: to.Job, UID: to.UID, Type: kind, Reason: reason, Message: message})
}

// giveUp ends the turn of a gang that has no plan, and its run if it has one.
func (c *Cycle) giveUp(verdict gangfit.MoveVerdict, reason string, why error) {
	if c.turn == nil {
		return
	}
	c.metrics.plans.WithLabelValues(string(c.Mode), string(verdict), reason).Inc()
	if c.saved.Run != nil {
		c.stop(stoppedByChange, why)
		return
	}
	message := fmt.Sprintf("gangfit has no moves that make room for it: %s: %v", reason, why)
	if w := c.waiters[c.turn.gang.Job]; w != nil && w.told != message {
		w.told = message
		c.tell(c.turn.gang, corev1.EventTypeNormal, "NoMoves", message)
	}
	c.endTurn()
}

func (c *Cycle) giveUpFor(err error) {
	failure := planning.Failure(err)
	c.giveUp(gangfit.MoveUndecided, string(failure.Reason), errors.New(failure.Message))
}

func (c *Cycle) reportPlan(r *run) {
	var steps []string
	pods := 0
	for _, s := range r.Steps {
		steps, pods = append(steps, s.Job+" "+s.route()), pods+len(s.Pods)
	}
	c.metrics.plans.WithLabelValues(string(c.Mode), string(gangfit.MovePlanned), "").Inc()
	reason, verb := "MovesPlanned", "moves"
	if c.Mode == Shadow {
		reason, verb = "MovesProposed", "would move"
		c.metrics.pods.WithLabelValues(string(Shadow)).Add(float64(pods))
	}
	if pods > 0 {
		c.tell(r.Gang, corev1.EventTypeNormal, reason, fmt.Sprintf("to make room for it on %s, gangfit %s %s", list(r.Nodes, ", "), verb, list(steps, "; ")))
	}
}

func (c *Cycle) reportUnmovable(job party, why error) {
	c.tell(job, corev1.EventTypeWarning, "MoveRefused", "gangfit does not move it: "+why.Error())
}

func (c *Cycle) reportStep(s *step) {
	c.tell(s.party, corev1.EventTypeNormal, "Moving", fmt.Sprintf("gangfit moves it %s, to make room for %s", s.route(), c.saved.Run.Gang.Job))
}

func (c *Cycle) reportBack(s *step) {
	c.tell(s.party, corev1.EventTypeNormal, "Moved", "it runs again")
}

func (c *Cycle) reportLost(s *step) {
	c.tell(s.party, corev1.EventTypeWarning, "MoveTimedOut", fmt.Sprintf("it is not back after %v, so gangfit holds no node for it any more", c.timeFor(s)))
}

func (c *Cycle) reportEnd(outcome outcome, why error) {
	c.metrics.runs.WithLabelValues(string(outcome)).Inc()
	c.metrics.stepsLeft.Set(0)
	if why != nil {
		c.tell(c.saved.Run.Gang, corev1.EventTypeWarning, "MovesStopped", "gangfit has stopped the moves for it: "+why.Error())
	}
}

func (s *step) route() string {
	return fmt.Sprintf("from %s to %s", list(s.sources(), ", "), list(s.destinations(), ", "))
}

func list(items []string, separator string) string {
	const mostNamed = 4
	return planning.JoinAtMost(items, mostNamed, separator)
}
