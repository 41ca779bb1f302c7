package adapter

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// DumpAnnotation, on a PodGroup, asks for a dump of its next failed placement: one for each value.
const DumpAnnotation = annotationPrefix + "dump"

var verdicts = map[Action]gangfit.Verdict{Steer: gangfit.Placed, Wait: gangfit.Infeasible, FallBack: gangfit.Undecided}

func (d Decision) verdict() gangfit.Verdict {
	// None of these is a proof that the job does not fit.
	switch d.Reason {
	case gangfit.ReasonWaitingForLocality, TooFewPods, UnsupportedPodRequest, InvalidAnnotation, Repairing:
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

// report counts and logs a decision on a job's nodes.
func (c *Cycle) report(job string, decision Decision, took time.Duration) {
	m := c.planner.metrics
	m.planSeconds.WithLabelValues(c.mode()).Observe(took.Seconds())
	m.plans.WithLabelValues(c.mode(), string(decision.verdict()), string(decision.Reason)).Inc()
	if decision.Action == FallBack && !c.Config.Shadow {
		m.fallbacks.WithLabelValues(string(decision.Reason)).Inc()
	}
	c.log("gangfit planned", job, decision)
}

func (c *Cycle) reportEviction(eviction Eviction, decision Decision) {
	m := c.planner.metrics
	m.evictions.WithLabelValues(c.mode(), string(decision.verdict()), string(decision.Reason)).Inc()
	m.victims.WithLabelValues(c.mode()).Add(float64(len(decision.Victims)))
	c.log("gangfit planned for "+eviction.Action, eviction.Job, decision)
}

// log passes over a decision that equals the job's last under this heading.
func (c *Cycle) log(heading, job string, decision Decision) {
	verbosity := klog.Level(3)
	if c.Config.Shadow || decision.Action == FallBack {
		verbosity = 0
	}
	log := klog.V(verbosity)
	if !log.Enabled() {
		return
	}
	detail := decision.Message
	if decision.Action == Steer {
		detail = describeNodes(decision.Placement)
	}
	if len(decision.Victims) > 0 {
		detail += fmt.Sprintf(", after evicting %d", len(decision.Victims))
	}
	if h := c.planner.historyOf(job); h.said[heading] != detail {
		h.said[heading] = detail
		log.InfoS(heading, "mode", c.mode(), "job", job, "verdict", decision.verdict(), "reason", decision.Reason,
			"detail", detail)
	}
}

func describeNodes(placement Placement) string {
	const mostNamed = 32
	nodes := slices.Compact(slices.Sorted(maps.Values(placement)))
	text := fmt.Sprintf("%d pods on %s", len(placement), strings.Join(nodes[:min(len(nodes), mostNamed)], ", "))
	if len(nodes) > mostNamed {
		text += fmt.Sprintf(" and %d more nodes", len(nodes)-mostNamed)
	}
	return text
}

func (c *Cycle) dumpIfAsked(job *Job, h *history, s *search) {
	asked := job.Annotations[DumpAnnotation]
	if asked == "" || asked == h.dumped || c.Config.DumpDir == "" {
		return
	}
	scenario, err := s.dump()
	if scenario == nil && err == nil {
		return
	}
	h.dumped = asked
	// No Kubernetes name has an underscore.
	path := filepath.Join(c.Config.DumpDir, strings.ReplaceAll(job.Name, "/", "_")+".json")
	if err == nil {
		err = os.WriteFile(path, scenario, 0o600)
	}
	if err != nil {
		klog.ErrorS(err, "gangfit could not write a dump", "job", job.Name)
		return
	}
	klog.InfoS("gangfit wrote a dump", "job", job.Name, "path", path)
}
