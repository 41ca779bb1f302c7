package adapter

import (
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// MovesFor reports whether running pods may be moved for the gangs of a queue, given with its ancestors. It is
// false in either shadow mode.
func (c *Cycle) MovesFor(queues ...string) bool {
	return c.moveConfig().Mode == moves.Active && c.servesWithMoves(queues...)
}

func (c *Cycle) servesWithMoves(queues ...string) bool {
	return c.Handles(queues...) && (len(c.Config.Moves.Queues) == 0 || namesAny(c.Config.Moves.Queues, queues))
}

// moveConfig returns the settings of moves, in a mode that goes no further than the plugin's own.
func (c *Cycle) moveConfig() moves.Config {
	config := c.Config.Moves
	if c.whyOff != nil {
		config.Mode = moves.Off
	} else if c.Config.Shadow && config.Mode == moves.Active {
		config.Mode = moves.Shadow
	}
	return config
}

func (c *Cycle) openMoves(host Host) *moves.Cycle {
	p := c.planner
	return p.moves.Open(moves.Options{
		Config: c.moveConfig(), MayHold: c.whyOff == nil && !c.Config.Shadow, Serves: c.servesWithMoves,
		Lifetime: c.Lifetime, FindPod: host.FindPod, SessionTime: c.Config.Timeout,
		Context: p.connection.ctx, Client: p.connection.Client, Store: p.connection.store, Announce: p.connection.announce,
		// The Eviction API keeps budgets whatever keepDisruptionBudgets says, so plans must too.
		OpenBudgets: func() *disruption.Budgets { return disruption.Open(p.connection.watchBudgets(), p.evictions) },
		Reserve:     c.Budgets.Reserve,
		Sync: func() (*mirror.Mirror, error) {
			err := c.Sync()
			return p.mirror, err
		},
		NewSearch:    func(job *translate.Job) *planning.Search { return c.newSearch(job, nil) },
		SurvivePanic: SurvivePanic,
	})
}
