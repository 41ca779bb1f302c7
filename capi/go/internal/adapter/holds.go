package adapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A tenure is what is kept between sessions of a job that is waiting to start, or that holds nodes.
type tenure struct {
	uid       string
	since     time.Time // of its first refusal, or of the end of its last hold
	waitUntil time.Time // for locality; zero until it has declined a plan
	hold      *gangfit.Hold
	unstarted bool // the hold is of spares for a plan that the host has yet to carry out
	repaired  bool // and its moved pods are not back yet
}

// review reports whether there is still anything to keep.
func (t *tenure) review(e *entry, now time.Time) bool {
	if t.hold != nil && (!now.Before(t.hold.Until) || t.unstarted && !e.Started) {
		t.endHold(now)
	}
	if t.hold != nil {
		t.hold.Priority = e.Priority
	}
	if e.Started {
		*t = tenure{uid: t.uid, since: now, hold: t.hold}
		return t.hold != nil && e.spares > 0 && len(e.Nodes()) > 0
	}
	return e.Pending || t.repaired || len(e.Nodes()) > 0
}

func (t *tenure) endHold(now time.Time) {
	*t = tenure{uid: t.uid, since: now, waitUntil: t.waitUntil}
}

func (p *Planner) tenureOf(job, uid string) *tenure {
	if p.tenures[job] == nil {
		p.tenures[job] = &tenure{uid: uid, since: p.now()}
	}
	return p.tenures[job]
}

func (p *Planner) holdOf(job string) *gangfit.Hold {
	if t := p.tenures[job]; t != nil {
		return t.hold
	}
	return nil
}

func (c *Cycle) holdEnd() time.Time { return c.planner.now().Add(c.Config.HoldFor) }

// setHold replaces a job's hold, or with nil ends it.
func (c *Cycle) setHold(t *tenure, hold *gangfit.Hold, until time.Time) {
	old := t.hold
	if hold == nil && old == nil {
		return
	}
	if hold == nil {
		t.endHold(c.planner.now())
	} else {
		hold.Until, t.hold = until, hold
	}
	if hold != nil && old != nil && slices.Equal(hold.Nodes, old.Nodes) {
		return
	}
	if hold != nil {
		klog.V(2).InfoS("gangfit holds nodes", "job", hold.Gang, "nodes", len(hold.Nodes), "until", until)
	}
	c.indexHolds()
}

func (c *Cycle) indexHolds() {
	clear(c.held)
	for _, t := range c.planner.tenures {
		if t.hold == nil {
			continue
		}
		for _, node := range t.hold.Nodes {
			c.held[node] = append(c.held[node], t.hold)
		}
	}
	c.planner.metrics.heldNodes.Set(float64(len(c.held)))
}

// HasHolds reports whether [Cycle.CheckHolds] can refuse anything.
func (c *Cycle) HasHolds() bool { return len(c.held) > 0 }

// CheckHolds refuses a node that is held against a job, as a plan would. It costs few look-ups, and may be
// called from many goroutines while no other method runs.
func (c *Cycle) CheckHolds(job string, priority int32, node string) error {
	holds := c.held[node]
	isHolder := slices.ContainsFunc(holds, func(hold *gangfit.Hold) bool { return hold.Gang == job })
	for _, hold := range holds {
		binds := hold.Gang != job && (hold.Priority > priority || hold.Priority == priority && !isHolder)
		if binds && !c.admitted[job][entrance{hold.Gang, node}] {
			return fmt.Errorf("node(s) held for %s", hold.Gang)
		}
	}
	return nil
}

// An entrance is one node of one hold.
type entrance struct{ holder, node string }

// admit opens the held nodes of a plan to its job. A plan has such nodes if the job runs in that hold and
// is below its minimum: the holder waits for it to end, which it cannot do as it is.
func (c *Cycle) admit(job string, plan *gangfit.Plan) {
	open := map[entrance]bool{}
	for _, planned := range plan.Pods {
		for _, hold := range c.held[planned.Node] {
			open[entrance{hold.Gang, planned.Node}] = true
		}
	}
	c.admitted[job] = open
}

// closedToGrowth returns the nodes held against a job that has its minimum and runs on one of them. KAI calls
// each further pod needed, so a plan would take the job for one that is below its minimum.
func (c *Cycle) closedToGrowth(job *Job) []string {
	isOpen := func(node string) bool { return c.CheckHolds(job.Name, job.Priority, node) == nil }
	for pod := range job.Root.AllPods() {
		if job.Started && !isOpen(pod.Node) {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(c.held)), isOpen)
		}
	}
	return nil
}

func (c *Cycle) entersAHold(job *Job, placement Placement) bool {
	for pod := range job.Root.AllPods() {
		if pod.pending() && c.CheckHolds(job.Name, job.Priority, placement[pod.ID]) != nil {
			return true
		}
	}
	return false
}

// RefreshHolds plans each holder anew, and each running job that asks for spares. Call it once the host's
// predicates work, and before it places any pod: a node that has come free then goes to a holder.
func (c *Cycle) RefreshHolds() {
	if c.refreshed || c.Config.Shadow {
		return
	}
	c.refreshed = true
	var due []*entry
	for _, e := range c.entries {
		wantsSpares := e.Started && e.spares > 0 && c.Handles(e.Queues...) && len(e.Nodes()) > 0
		if e.fault == nil && (wantsSpares || c.planner.holdOf(e.Name) != nil) {
			c.planner.tenureOf(e.Name, e.UID)
			due = append(due, e)
		}
	}
	slices.SortFunc(due, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority),
			c.planner.tenures[a.Name].since.Compare(c.planner.tenures[b.Name].since), cmp.Compare(a.Name, b.Name))
	})
	for _, e := range due {
		c.refreshHold(e, c.planner.tenures[e.Name])
	}
}

// refreshHold leaves the hold as it is if the job cannot be planned.
func (c *Cycle) refreshHold(e *entry, t *tenure) {
	defer func() { _ = asError(recover()) }()
	if c.Sync() != nil {
		return
	}
	job, err := e.Describe()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	s := newSearch(ctx, c, job, c.planner.historyOf(job.Name).missed)
	until := c.holdEnd()
	if s.forSpares = e.Started; !e.Started {
		until = t.hold.Until
	}
	if !e.Started && c.Config.HoldAfter > 0 {
		s.holdUntil = until
	}
	decision := s.run()
	if s.last.Verdict == "" {
		return
	}
	hold := s.last.Hold
	if s.last.Verdict == gangfit.Placed && !e.Started {
		if decision.Action != Steer {
			return
		}
		// It fits, but the host may come to other jobs first.
		hold = widened(job, hold, slices.Collect(maps.Keys(decision.Placement.demand(job))))
	}
	c.setHold(t, hold, until)
}

// widened returns a closed hold of the nodes, and of those of hold if there is one.
func widened(job *Job, hold *gangfit.Hold, nodes []string) *gangfit.Hold {
	if hold != nil {
		nodes = slices.Concat(nodes, hold.Nodes)
	}
	if len(nodes) == 0 {
		return nil
	}
	slices.Sort(nodes)
	return &gangfit.Hold{Gang: job.Name, Priority: job.Priority, Nodes: slices.Compact(nodes), Closed: true}
}

// isDueAHold reports whether the job has been refused for long enough, and has none.
func (c *Cycle) isDueAHold(job *Job) bool {
	t := c.planner.tenures[job.Name]
	return c.Config.HoldAfter > 0 && !job.Trial && !job.Started && t != nil && t.hold == nil &&
		c.planner.now().Sub(t.since) >= c.Config.HoldAfter
}

// remember starts what follows from a decision: a wait for locality, the time to a hold, a hold or a repair.
// It returns the decision as that leaves it.
func (c *Cycle) remember(s *search, decision Decision) Decision {
	job := s.job
	if c.Config.Shadow || job.Started {
		return decision
	}
	c.noteWait(s)
	switch {
	case job.Trial:
	case decision.Reason == gangfit.ReasonWaitingForLocality, decision.Reason == InvalidAnnotation:
		c.settled[job.Name] = decision
	case decision.Action == Steer:
		if s.last.Hold != nil && c.planner.holdOf(job.Name) == nil {
			t := c.planner.tenureOf(job.Name, job.UID)
			c.setHold(t, s.last.Hold, c.holdEnd())
			t.unstarted = true
		}
	case s.last.Verdict == gangfit.Infeasible:
		if repairing, ok := c.repair(s, decision); ok {
			return repairing
		}
		if c.Config.HoldAfter > 0 {
			if t := c.planner.tenureOf(job.Name, job.UID); t.hold == nil {
				c.setHold(t, s.last.Hold, s.holdUntil)
			}
		}
	}
	return decision
}

// noteWait starts the time of a wait for locality at the first plan that the job declines.
func (c *Cycle) noteWait(s *search) {
	if s.last.Verdict == gangfit.Waiting && !c.Config.Shadow {
		c.planner.tenureOf(s.job.Name, s.job.UID).waitUntil = s.request.gang.Wait.Until
	}
}

// Close ends a cycle. It holds the room that evictions have freed, for each job that the host has pipelined there.
func (c *Cycle) Close() {
	for _, each := range c.evicted {
		if hold := widened(each.job, nil, each.pipelined()); hold != nil {
			t := c.planner.tenureOf(each.job.Name, each.job.UID)
			c.setHold(t, hold, c.holdEnd())
			t.unstarted = false
		}
	}
	c.evicted = nil
}
