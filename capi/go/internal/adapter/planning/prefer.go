package planning

import (
	"maps"
	"math"
	"slices"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const (
	// maxTrials bounds the plans of one round for a job's preferences, less those that the host refuses.
	maxTrials = 24
	// plansPerTrial is how many plans one trial may take to find one that the host accepts.
	plansPerTrial = 4
	// trialWork is the budget of a trial, beyond twice the work of the first plan.
	trialWork = 500_000
)

// A preferrer looks for a plan that is as good as an accepted one, and goes less against the job's soft rules.
//
// The core has no soft rules, so each trial plans again with some made hard. A trial is kept if it has as many
// pods and spares, as much room to grow, no more victims, no worse locality, and a lower weighted sum of misses. The first asks for
// every preference in full, which usually settles it. Otherwise they are taken heaviest first. Each is bisected to
// the lowest limit that can be kept, and then held there. If it is still missed, its best nodes become hints.
type preferrer struct {
	*run
	preferences []translate.Preference
	kept        Result
	held        question // the kept plan keeps to it
	trials      int

	topologies []gangfit.Topology // those that the gang names
	// hintsOnly is for a gang with a device preference. A plan does not show how far it meets that, but hints never cost it.
	hintsOnly bool
	// grows is for a gang that chose its domains for their room to grow.
	grows bool
	// fullSize, unless nil, is the best plan for such a gang's full size. A trial must leave it as good a one.
	fullSize *gangfit.Plan
}

// followPreferences returns the decision, or one like it that suits the job's soft rules better.
func (r *run) followPreferences(decision Decision) Decision {
	p := &preferrer{run: r, preferences: r.podRules.Preferences(decision.Placement)}
	if p.missesOf(decision.Placement) == 0 {
		return decision
	}
	r.Decision = decision
	p.kept = *r.Result
	first := r.question
	p.readGang(&r.Request.Gang.Root, true)
	r.goal.HoldUntil = time.Time{} // a trial that fails needs no nodes to hold
	r.Options.Budget = 2*r.Plan.Work + trialWork
	if r.Budget > 0 {
		r.Options.Budget = min(r.Options.Budget, r.Budget)
	}
	if p.grows {
		// Other domains must have as much room to grow. Within its own, the gang has that room whichever nodes it takes.
		if p.fullSize = p.planFullSize(&p.kept); p.fullSize != nil {
			p.improve(first)
		}
		p.fullSize, first.Restrictions = nil, first.With(p.withinKeptDomains())
	}
	if p.missesOf(p.kept.Decision.Placement) > 0 {
		p.improve(first)
	}
	p.kept.Decision.Score, p.kept.Plan.Score = decision.Score, decision.Score // a trial's is relative to its own rules
	return r.restore(p.kept)
}

// improve makes one round of trials, all of which keep to the question.
func (p *preferrer) improve(q question) {
	p.held, p.trials = q, 0
	p.held.plans = plansPerTrial
	if p.hintsOnly || len(p.preferences) == 1 || !p.tryAllInFull() {
		for _, each := range p.preferences {
			p.follow(each)
		}
	}
}

// planFullSize asks a result's question again for the gang at its full size, with no eviction. It returns nil if the
// result evicts or the core finds no plan.
func (p *preferrer) planFullSize(result *Result) *gangfit.Plan {
	if len(result.Decision.Victims) > 0 {
		return nil
	}
	gang, options := result.Request.Gang, result.Options
	gang.Root, gang.Wait, options.Candidates = atFullSize(gang.Root), gangfit.Wait{}, nil
	plan, err := p.Mirror.Place(p.ctx, gang, options, result.overlays...)
	if err != nil || plan.Verdict != gangfit.Placed {
		return nil
	}
	return &plan
}

// atFullSize returns a copy of the group that has all the pods and replicas that it may grow to, and no spares.
func atFullSize(group gangfit.Group) gangfit.Group {
	group.Pods, group.Replicas = max(group.Pods, group.MaxPods), max(group.Replicas, group.MaxReplicas)
	group.MaxPods, group.MaxReplicas, group.Spares, group.Groups = 0, 0, 0, slices.Clone(group.Groups)
	for i, child := range group.Groups {
		group.Groups[i] = atFullSize(child)
	}
	return group
}

// isAsGood reports whether there is a plan, with as many pods as another and no higher cost.
func isAsGood(plan, other *gangfit.Plan) bool {
	return plan != nil && len(plan.Pods) >= len(other.Pods) && slices.Compare(plan.Cost, other.Cost) <= 0
}

func (p *preferrer) readGang(group *gangfit.Group, isRoot bool) {
	p.hintsOnly = p.hintsOnly || group.Fabric == gangfit.RulePreferred || group.DeviceDomain == gangfit.RulePreferred
	p.grows = p.grows || group.MaxPods+group.MaxReplicas > 0
	for i, each := range p.Mirror.Topologies() {
		isKnown := slices.ContainsFunc(p.topologies, func(known gangfit.Topology) bool { return known.Name == each.Name })
		if !isKnown && (each.Name == group.Topology || isRoot && i == 0 && group.Topology == "") {
			p.topologies = append(p.topologies, each)
		}
	}
	for i := range group.Groups {
		p.readGang(&group.Groups[i], false)
	}
}

func (p *preferrer) missesOf(placement translate.Placement) (weighted int) {
	for _, each := range p.preferences {
		misses, _ := each.Measure(placement)
		weighted += each.Weight * misses
	}
	return weighted
}

func (p *preferrer) tryAllInFull() bool {
	var all []translate.Restrictions
	widens := false
	for _, each := range p.preferences {
		_, limit := each.Measure(p.kept.Decision.Placement)
		if lower := each.LimitsBelow(limit); len(lower) > 0 {
			limit = lower[0]
		}
		all, widens = append(all, each.Within(limit, p.kept.Decision.Placement)), widens || each.Widens
	}
	return p.try(translate.Restrictions{}.With(all...), widens)
}

func (p *preferrer) follow(preference translate.Preference) {
	if !p.hintsOnly {
		_, limit := preference.Measure(p.kept.Decision.Placement)
		// The lowest limit comes first, since it can usually be kept.
		for open, at := preference.LimitsBelow(limit), 0; len(open) > 0; at = len(open) / 2 {
			if p.try(preference.Within(open[at], p.kept.Decision.Placement), preference.Widens) {
				open = open[:at]
			} else {
				open = open[at+1:]
			}
		}
		_, limit = preference.Measure(p.kept.Decision.Placement)
		p.held.Restrictions = p.held.With(preference.Within(limit, p.kept.Decision.Placement))
	}
	if misses, _ := preference.Measure(p.kept.Decision.Placement); misses > 0 && preference.BestNodes != nil {
		p.tryHints(preference.BestNodes(), preference.Widens)
	}
}

// tryHints favours the nodes that a heavier preference favours too, if there are any.
func (p *preferrer) tryHints(nodes []string, widens bool) {
	heavier := p.held.Hints
	if p.held.Hints = nil; len(heavier) > 0 {
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
			_, isFavoured := slices.BinarySearch(heavier, node)
			return !isFavoured
		})
	}
	if len(nodes) == 0 || !p.try(translate.Restrictions{Hints: nodes}, widens) {
		nodes = heavier
	}
	p.held.Hints = nodes
}

// try plans with more restrictions, and keeps the plan if it is better. With widens, it may span more domains
// at the levels for which the gang has no preference.
func (p *preferrer) try(more translate.Restrictions, widens bool) bool {
	if p.trials++; p.trials > maxTrials || p.ctx.Err() != nil {
		return false
	}
	q := p.held
	q.Restrictions = q.With(more)
	p.Decision = p.planUntilHostAgrees(q)
	trial, kept := p.Result, &p.kept
	if trial.Decision.Action != Steer || !trial.Decision.Placement.Completes(p.Job) ||
		p.missesOf(trial.Decision.Placement) >= p.missesOf(kept.Decision.Placement) || !isAsGood(&trial.Plan, &kept.Plan) {
		return false
	}
	costs, keptCosts := p.costsOf(trial, widens), p.costsOf(kept, widens)
	for i := range costs {
		if costs[i] > keptCosts[i] {
			return false
		}
	}
	if p.fullSize != nil && !isAsGood(p.planFullSize(trial), p.fullSize) {
		return false
	}
	p.kept = *trial
	return true
}

// costsOf returns the measures of a result, besides its pods and its plan's cost, of which a preference may raise none.
func (p *preferrer) costsOf(result *Result, widens bool) []int {
	topRank, spares, onHeldNodes := 0, 0, 0
	if victims := result.Decision.Victims; len(victims) > 0 && p.Options.Candidates != nil {
		topRank = math.MinInt32
		for _, candidate := range *p.Options.Candidates {
			if _, isVictim := slices.BinarySearch(victims, candidate.Pod); isVictim {
				topRank = max(topRank, int(candidate.Rank))
			}
		}
	}
	demand := result.Decision.Placement.Demand(p.Job)
	if hold := result.Plan.Hold; hold != nil {
		spares = len(slices.DeleteFunc(slices.Clone(hold.Nodes), func(node string) bool { return demand[node] != nil }))
	}
	for _, hold := range p.constraints.Holds {
		for _, node := range hold.Nodes {
			if hold.Gang != p.Job.Name && demand[node] != nil {
				onHeldNodes++
			}
		}
	}
	costs := []int{len(result.Decision.Victims), topRank, -spares, onHeldNodes}
	for _, topology := range p.topologies {
		for depth := 1; !widens && depth <= len(aboveHosts(topology)); depth++ {
			costs = append(costs, len(p.domainsOf(result, topology.Levels[:depth])))
		}
	}
	return costs
}

func aboveHosts(topology gangfit.Topology) []gangfit.Level {
	if at := slices.IndexFunc(topology.Levels, func(level gangfit.Level) bool { return level.Key == gangfit.HostnameKey }); at >= 0 {
		return topology.Levels[:at]
	}
	return topology.Levels
}

// domainsOf returns the paths down the levels of the nodes that a result uses.
func (p *preferrer) domainsOf(result *Result, levels []gangfit.Level) map[string]bool {
	paths := map[string]bool{}
	for node := range maps.Values(result.Decision.Placement) {
		paths[p.pathOf(node, levels)] = true
	}
	return paths
}

func (p *preferrer) pathOf(name string, levels []gangfit.Level) (path string) {
	_, node := p.Mirror.Node(name)
	for _, level := range levels {
		path += "/" + node.Labels[level.Key]
	}
	return path
}

// withinKeptDomains confines the pods to the narrowest domains that the kept plan uses.
func (p *preferrer) withinKeptDomains() (within translate.Restrictions) {
	for _, topology := range p.topologies {
		levels := aboveHosts(topology)
		used := p.domainsOf(&p.kept, levels)
		outside := slices.DeleteFunc(slices.Clone(p.allNodes()), func(node string) bool { return used[p.pathOf(node, levels)] })
		within.Deny(p.Job.PendingInOrder(), outside, rulePartialPlan)
	}
	return within
}
