package allocationtest

import (
	"context"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

func inMemory(wrap func(*allocation.Memory) allocation.Adapter) Backend {
	memory := allocation.NewMemory(gangfit.DeviceProvider{Name: "vendor", Resources: []string{"gpu"}})
	return Backend{
		Adapter: wrap(memory),
		Facts:   gangfit.InventoryUpdate{Provider: "vendor", Node: "n0"},
		Devices: []string{"g0", "g1", "g2", "g3"},
		Start:   func(handoff allocation.Handoff) error { return memory.Observe(handoff.Assignment) },
		Restart: func() allocation.Adapter { return wrap(memory) },
	}
}

// A broken adapter has the one flaw that the rule of that name looks for.
type broken struct {
	*allocation.Memory
	rule string
}

func (b broken) Capabilities() allocation.Capabilities {
	declared := b.Memory.Capabilities()
	declared.ExactIDs = b.rule != "Capabilities"
	return declared
}

func (b broken) Reserve(ctx context.Context, reservation allocation.Reservation) error {
	if b.rule == "AllOrNone" {
		first := reservation
		first.Pods = first.Pods[:1]
		_ = b.Memory.Reserve(ctx, first)
	}
	if err := b.Memory.Reserve(ctx, reservation); b.rule != "Race" {
		return err
	}
	return nil
}

func (b broken) Prepare(ctx context.Context, token allocation.Token, pod string) (allocation.Handoff, error) {
	handoff, err := b.Memory.Prepare(ctx, token, pod)
	if b.rule == "Handoff" {
		handoff.Digest = ""
	}
	return handoff, err
}

func (b broken) Confirm(ctx context.Context, token allocation.Token, pod string) (bool, error) {
	confirmed, err := b.Memory.Confirm(ctx, token, pod)
	return confirmed || b.rule == "Confirm", err
}

func (b broken) Release(ctx context.Context, token allocation.Token, pod string) error {
	switch b.rule {
	case "Release":
		return b.Memory.ReleaseAll(ctx, token)
	case "LateCalls":
		records, _ := b.Memory.Recover(ctx)
		token = records[0].Token
	}
	return b.Memory.Release(ctx, token, pod)
}

func (b broken) ReleaseAll(ctx context.Context, token allocation.Token) error {
	if b.rule == "ReleaseAll" {
		return nil
	}
	return b.Memory.ReleaseAll(ctx, token)
}

func (b broken) Recover(ctx context.Context) ([]allocation.Record, error) {
	records, err := b.Memory.Recover(ctx)
	if b.rule == "Recover" {
		records = records[:1]
	}
	return records, err
}

func TestEachRuleFailsItsBrokenAdapter(t *testing.T) {
	for _, rule := range rules {
		for _, flaw := range []string{"none", rule.name} {
			err := try(rule.check, inMemory(func(memory *allocation.Memory) allocation.Adapter { return broken{memory, flaw} }))
			if (err == nil) != (flaw == "none") {
				t.Errorf("rule %s, with the flaw %s: got %v", rule.name, flaw, err)
			}
		}
	}
}
