package planning_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func refuse(refused ...string) func(*translate.Pod, []string) ([]string, error) {
	return func(_ *translate.Pod, nodes []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !slices.Contains(refused, node) }), nil
	}
}

func TestARefusedNodeIsPlannedAround(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8}, []int64{8, 8, 8})
	job := fakehost.InOneRack(2)
	job.RefusedNodes = refuse("r0-1", "r1-0")
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r1-1", "r1-2")
	fakehost.WantEqual(t, host.Count("gangfit_replans_total"), 2)

	job.RefusedNodes = refuse("r0-1", "r1-0", "r1-1")
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), job), planning.FallBack, planning.HostRefused)
	job.RefusedNodes = func(*translate.Pod, []string) ([]string, error) { return nil, errors.New("no such claim") }
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), job), planning.FallBack, planning.HostRefused)
	fakehost.WantEqual(t, host.Count("gangfit_fallbacks_total", "HostRefused"), 2)
}

func TestManyRefusalsAreLearntInOneScan(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([][]int64{{8}}, 50)...)
	job := fakehost.InOneRack(1)
	job.RefusedNodes = refuse(slices.DeleteFunc(slices.Collect(host.Nodes()), func(node string) bool { return node == "r9-0" })...)
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r9-0")
}

func TestIdleRoomGoesBeforeReleasingRoom(t *testing.T) {
	host := fakehost.New(t, []int64{8, 0}, []int64{8, 8, 8})
	host.ByName["r0-1"].Releasing = 8
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), "r1-0", "r1-1")
	host.ByName["r1-0"].Idle, host.ByName["r1-1"].Idle = 0, 0
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), "r0-0", "r0-1")
}
