package adapter

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

var verdicts = map[planning.Action]gangfit.Verdict{
	planning.Steer: gangfit.Placed, planning.Wait: gangfit.Infeasible, planning.FallBack: gangfit.Undecided,
}

// verdictOf returns the label under which a decision is counted.
func verdictOf(d planning.Decision) gangfit.Verdict {
	// None of these is a proof that the job does not fit.
	switch d.Reason {
	case gangfit.ReasonWaitingForLocality, gangfit.ReasonWaitingForRoom, planning.TooFewPods,
		planning.UnsupportedPodRequest, planning.InvalidAnnotation, planning.Repairing, planning.Moving, planning.ClaimNotReady:
		return gangfit.Waiting
	}
	return verdicts[d.Action]
}

func (c *Cycle) mode() string {
	if c.Config.Shadow {
		return "shadow"
	}
	return "active"
}

// ReportRefusal counts and logs a decision to keep a job pending that the plugin made without a search.
func (c *Cycle) ReportRefusal(job string, decision planning.Decision) { c.report(job, decision, 0) }

// report counts and logs a decision on a job's nodes.
func (c *Cycle) report(job string, decision planning.Decision, took time.Duration) {
	m := c.planner.metrics
	m.planSeconds.WithLabelValues(c.mode()).Observe(took.Seconds())
	m.plans.WithLabelValues(c.mode(), string(verdictOf(decision)), string(decision.Reason)).Inc()
	if decision.Action == planning.FallBack && !c.Config.Shadow {
		m.fallbacks.WithLabelValues(string(decision.Reason)).Inc()
	}
	c.log("gangfit planned", job, decision)
}

func (c *Cycle) reportEviction(job, action string, decision planning.Decision) {
	m := c.planner.metrics
	m.evictions.WithLabelValues(c.mode(), string(verdictOf(decision)), string(decision.Reason)).Inc()
	m.victims.WithLabelValues(c.mode()).Add(float64(len(decision.Victims)))
	c.log("gangfit planned for "+action, job, decision)
}

// log writes a decision to the log, unless it equals the job's last one under this heading.
func (c *Cycle) log(heading, job string, decision planning.Decision) {
	verbosity := klog.Level(3)
	if c.Config.Shadow || decision.Action == planning.FallBack {
		verbosity = 0
	}
	log := klog.V(verbosity)
	if !log.Enabled() {
		return
	}
	detail := decision.Message
	if decision.Action == planning.Steer {
		detail = describeNodes(decision.Placement)
	}
	if len(decision.Victims) > 0 {
		detail += fmt.Sprintf(", after evicting %d", len(decision.Victims))
	}
	if h := c.planner.historyOf(job); h.logged[heading] != detail {
		h.logged[heading] = detail
		log.InfoS(heading, "mode", c.mode(), "job", job, "verdict", verdictOf(decision), "reason", decision.Reason,
			"detail", detail)
	}
}

func describeNodes(placement translate.Placement) string {
	const mostNamed = 32
	nodes := slices.Compact(slices.Sorted(maps.Values(placement)))
	return fmt.Sprintf("%d pods on %s", len(placement), planning.JoinAtMost(nodes, mostNamed, ", "))
}
