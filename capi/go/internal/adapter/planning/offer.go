package planning

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An Offer is the pods that a host lets one job evict. Each of them costs the same.
type Offer struct {
	Jobs        []VictimJob
	SurplusOnly bool // only pods above their job's minimums may go
	Budgets     []gangfit.DisruptionBudget

	// RefusedVictims, unless nil, returns those of a plan's victims that may not go together with the rest.
	RefusedVictims func(victims []string) []string
	// WithoutVictims takes the victims off their nodes in the host's session while use runs.
	WithoutVictims func(victims []string, use func() error) error
}

// A VictimJob is a running job that may lose pods.
type VictimJob struct {
	Job        *translate.Job // only its minimums and placed pods are read
	Rank       int32          // lower goes first
	Candidates []mirror.PodUsage
	Objects    map[string]*corev1.Pod // of the candidates, by ID
}

// Objects returns the Pods of all the candidates, by ID.
func (o *Offer) Objects() map[string]*corev1.Pod {
	objects := map[string]*corev1.Pod{}
	for _, victim := range o.Jobs {
		maps.Copy(objects, victim.Objects)
	}
	return objects
}

// addOffer lets the search evict the offered pods, and use releasing room before it does.
func (r *run) addOffer() {
	gangs := make([]mirror.VictimGang, len(r.goal.Offer.Jobs))
	for i, victim := range r.goal.Offer.Jobs {
		root, members := translate.RunningGang(victim.Job, r.goal.Offer.SurplusOnly)
		gangs[i] = mirror.VictimGang{Root: root, Members: members, Candidates: victim.Candidates, Rank: victim.Rank}
	}
	overlay, candidates := r.Mirror.CandidatesOverlay(gangs)
	r.candidates, r.Options.Candidates, r.Options.UseReleasing = overlay.WithBudgets(r.goal.Offer.Budgets), &candidates, true
}

// withdrawRefusedVictims reports whether the host refuses some of the victims. Those stop being candidates.
func (r *run) withdrawRefusedVictims(victims []string) bool {
	if len(victims) == 0 || r.goal.Offer == nil || r.goal.Offer.RefusedVictims == nil {
		return false
	}
	refused := r.goal.Offer.RefusedVictims(victims)
	*r.Options.Candidates = slices.DeleteFunc(*r.Options.Candidates, func(candidate gangfit.Candidate) bool {
		return slices.Contains(refused, candidate.Pod)
	})
	return len(refused) > 0
}

func (r *run) withoutVictims(victims []string, use func() error) error {
	if len(victims) == 0 || r.goal.Offer == nil {
		return use()
	}
	return r.goal.Offer.WithoutVictims(victims, use)
}

func victimsOf(plan *gangfit.Plan) (victims []string) {
	for _, eviction := range plan.Evictions {
		victims = append(victims, eviction.Pod)
	}
	return victims
}
