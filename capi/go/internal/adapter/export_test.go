package adapter

const (
	MaxMisses       = maxMisses
	ForgetMissAfter = forgetMissAfter
)

func (p *Planner) RememberedJobs() int { return len(p.histories) }

func (p *Planner) LastConfigError() string { return p.lastConfigError }
