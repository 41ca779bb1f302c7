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
const DumpAnnotation = "gangfit.github.io/dump"

// report counts every decision, and logs one if it differs from the job's last.
func (c *Cycle) report(job string, decision Decision, took time.Duration) {
	mode, verbosity := "active", klog.Level(3)
	if c.Config.Shadow {
		mode, verbosity = "shadow", 0
	}
	verdict := map[Action]gangfit.Verdict{
		Steer: gangfit.Placed, Wait: gangfit.Infeasible, FallBack: gangfit.Undecided,
	}[decision.Action]
	m := c.planner.metrics
	m.planSeconds.WithLabelValues(mode).Observe(took.Seconds())
	m.plans.WithLabelValues(mode, string(verdict), string(decision.Reason)).Inc()
	if decision.Action == FallBack && !c.Config.Shadow {
		m.fallbacks.WithLabelValues(string(decision.Reason)).Inc()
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
	if h := c.planner.historyOf(job); h.said != detail {
		h.said = detail
		log.InfoS("gangfit planned", "mode", mode, "job", job, "verdict", verdict, "reason", decision.Reason,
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
