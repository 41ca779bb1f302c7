// Package allocationtest checks that an [allocation.Adapter] keeps its contract.
package allocationtest

import (
	"context"
	"fmt"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

// A Backend is one adapter with nothing reserved, and the means to act on what is behind it.
type Backend struct {
	Adapter allocation.Adapter
	// Facts about one node, which the adapter must accept.
	Facts gangfit.InventoryUpdate
	// At least four healthy devices of that node.
	Devices []string
	// Start returns once the backend has given the pod its devices, as it would after a bind.
	Start func(allocation.Handoff) error
	// Restart returns the adapter that a new process would have.
	Restart func() allocation.Adapter
}

// Run has a subtest for each rule of the contract, and calls open for each.
func Run(t *testing.T, open func(*testing.T) Backend) {
	for _, rule := range rules {
		rule := rule
		t.Run(rule.name, func(t *testing.T) {
			if err := try(rule.check, open(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

// A trial is one rule's use of a backend. Its first breach ends it, by a panic that try catches.
type trial struct {
	Backend
	ctx context.Context
}

type breach struct{ error }

func try(check func(*trial), backend Backend) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case breach:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	t := &trial{backend, context.Background()}
	t.require(len(t.Devices) >= 4, "the Backend has %d devices, and needs 4", len(t.Devices))
	check(t)
	return nil
}

func (t *trial) require(holds bool, format string, arguments ...any) {
	if !holds {
		panic(breach{fmt.Errorf(format, arguments...)})
	}
}

func (t *trial) succeed(call string, err error) { t.require(err == nil, "%s: %v", call, err) }

// pod takes indexes of Devices.
func (t *trial) pod(uid string, devices ...int) allocation.Assignment {
	pod := allocation.Assignment{Pod: uid, Node: t.Facts.Node}
	for _, index := range devices {
		pod.Devices = append(pod.Devices, gangfit.DeviceUse{ID: t.Devices[index]})
	}
	return pod
}

func (t *trial) reserve(token allocation.Token, pods ...allocation.Assignment) error {
	return t.Adapter.Reserve(t.ctx, allocation.Reservation{Token: token, Digest: digestOf(token), Pods: pods})
}

func digestOf(token allocation.Token) string { return "digest-" + string(token) }

func (t *trial) prepare(token allocation.Token, pod string) allocation.Handoff {
	handoff, err := t.Adapter.Prepare(t.ctx, token, pod)
	t.succeed("Prepare", err)
	return handoff
}

func (t *trial) confirmed(token allocation.Token, pod string) bool {
	confirmed, err := t.Adapter.Confirm(t.ctx, token, pod)
	t.succeed("Confirm", err)
	return confirmed
}

func (t *trial) records() map[string]allocation.Record {
	records, err := t.Adapter.Recover(t.ctx)
	t.succeed("Recover", err)
	byPod := map[string]allocation.Record{}
	for _, record := range records {
		byPod[record.Pod] = record
	}
	t.require(len(byPod) == len(records), "Recover lists a pod twice: %v", records)
	return byPod
}
