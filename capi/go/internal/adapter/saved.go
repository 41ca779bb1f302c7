package adapter

import (
	"encoding/json"
	"fmt"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
)

const savedFormat = "gangfit-state/v1"

// savedState is the document that carries a planner over a restart or a change of leader. Fields may be added,
// and a reader passes over those that it does not know, so that a rollback keeps the holds too.
type savedState struct {
	Format    string                `json:"format"`
	Arguments map[string]string     `json:"arguments"` // the last good ones; null if there have been none
	Jobs      []lifetime.SavedJob   `json:"jobs,omitempty"`
	Evictions []disruption.Eviction `json:"evictions,omitempty"`
	Moves     moves.Saved           `json:"moves,omitzero"`
}

func (p *Planner) restore(document string) error {
	var saved savedState
	if err := json.Unmarshal([]byte(document), &saved); err != nil {
		return err
	}
	if saved.Format != savedFormat {
		return fmt.Errorf("its format is %q, and not %q", saved.Format, savedFormat)
	}
	if p.goodArguments == nil {
		p.goodArguments = saved.Arguments
	}
	p.lifetime.Restore(saved.Jobs)
	p.evictions.Restore(saved.Evictions)
	p.moves.Restore(saved.Moves)
	return nil
}

func (p *Planner) save() {
	// These types have nothing that JSON cannot hold.
	document, _ := json.Marshal(savedState{savedFormat, p.goodArguments, p.lifetime.Save(), p.evictions.Unfinished(), p.moves.Save()})
	p.connection.store.Save(string(document))
}
