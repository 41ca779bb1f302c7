package adapter

import "time"

const (
	forgetJobAfter  = 5 * time.Minute
	forgetMissAfter = time.Minute
	// maxMisses is how many plans in a row the host may fail to follow before the job is left to it.
	maxMisses = 3
)

// A jobHistory is what is remembered of the recent attempts at one job.
type jobHistory struct {
	lastTried time.Time
	logged    map[string]string // the last outcome in the log, by heading
	dumped    string            // the last value of the dump annotation that was served

	// These are of the planned nodes that the host did not use, in attempts that followed each other closely.
	missedNodes []string
	misses      int
	lastMissed  time.Time

	fallBackOnce bool
}

// historyOf returns the job's history, and notes that the job is being tried.
func (p *Planner) historyOf(job string) *jobHistory {
	h := p.histories[job]
	if h == nil {
		h = &jobHistory{logged: map[string]string{}}
		p.histories[job] = h
	}
	h.lastTried = p.now()
	if h.lastTried.Sub(h.lastMissed) > forgetMissAfter {
		h.missedNodes, h.misses = nil, 0
	}
	return h
}

// NoteMissedNode says that the host did not put a pod of the job on its planned node. That happens if the
// host takes the pods in another order than was planned, or has a rule among them that no pod's spec shows. Later
// plans avoid the node, and the host judges them with the earlier pods in place.
func (c *Cycle) NoteMissedNode(job, node string) {
	h := c.planner.historyOf(job)
	h.missedNodes, h.misses, h.lastMissed = append(h.missedNodes, node), h.misses+1, h.lastTried
	if len(h.missedNodes) > maxMisses {
		h.missedNodes = h.missedNodes[1:]
	}
	delete(c.placements, job)
}

// FallBackOnce makes the job's next decision a fallback. Call it when the host's quota admitted none of the
// planned pods, but might have admitted others of the job.
func (c *Cycle) FallBackOnce(job string) { c.planner.historyOf(job).fallBackOnce = true }
