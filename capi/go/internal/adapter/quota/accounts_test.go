package quota

import (
	"fmt"
	"iter"
	"maps"
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A cluster has ten nodes, named "0" to "9", of 8 GPUs and 64 CPUs.
type cluster struct {
	queues []Queue
	pods   map[string]map[string]gangfit.Resources // by node and queue
}

func (c cluster) Queues() []Queue                    { return c.queues }
func (cluster) Capacity() gangfit.Resources          { return gangfit.Resources{"gpu": 80, "cpu": 640} }
func (cluster) Allocatable(string) gangfit.Resources { return gangfit.Resources{"gpu": 8, "cpu": 64} }

func (c cluster) PodsOn(node string) iter.Seq2[string, gangfit.Resources] {
	return maps.All(c.pods[node])
}

func gpus(amount int64) gangfit.Resources { return gangfit.Resources{"gpu": amount} }

// holdMost has the queue hold nodes, from the first given, until one is refused.
func holdMost(accounts *Accounts, queue string, first int) (held int, refusal error) {
	for ; first+held < 10; held++ {
		if refusal = accounts.Hold(queue, []string{fmt.Sprint(first + held)}); refusal != nil {
			break
		}
	}
	return held, refusal
}

func TestHowManyNodesAQueueMayHold(t *testing.T) {
	const limit, share = "limit", "due to other queues"
	for name, each := range map[string]struct {
		queues  []Queue
		held    int
		refusal string
	}{
		"no quota":                  {[]Queue{{Name: "a"}}, 10, ""},
		"a limit":                   {[]Queue{{Name: "a", Limit: gpus(20)}}, 2, limit},
		"a limit below one node":    {[]Queue{{Name: "a", Limit: gpus(1)}}, 0, limit},
		"a limit that is in use":    {[]Queue{{Name: "a", Limit: gpus(24), Used: gpus(9)}}, 1, limit},
		"GPUs with little CPU":      {[]Queue{{Name: "a", Limit: gangfit.Resources{"gpu": 24, "cpu": 12}}}, 3, limit},
		"a limit of CPU alone":      {[]Queue{{Name: "a", Limit: gangfit.Resources{"cpu": 130}}}, 2, limit},
		"a parent's limit":          {[]Queue{{Name: "a", Parent: "p"}, {Name: "b", Parent: "p", Used: gpus(8)}, {Name: "p", Limit: gpus(32)}}, 3, limit},
		"an idle guarantee":         {[]Queue{{Name: "a"}, {Name: "b", Guaranteed: gpus(56)}}, 3, share},
		"a share that is not asked": {[]Queue{{Name: "a"}, {Name: "b", Deserved: gpus(56)}}, 10, ""},
		"a share that is asked":     {[]Queue{{Name: "a"}, {Name: "b", Deserved: gpus(56), Used: gpus(8), Pending: gpus(8)}}, 8, share},
		"borrowing is not due":      {[]Queue{{Name: "a"}, {Name: "b", Deserved: gpus(16), Used: gpus(80)}}, 8, share},
		"its own share comes first": {[]Queue{{Name: "a", Deserved: gpus(40)}, {Name: "b", Deserved: gpus(80), Pending: gpus(80)}}, 5, share},
		"an unbounded share":        {[]Queue{{Name: "a", Deserved: gpus(Unbounded)}, {Name: "b", Deserved: gpus(64), Pending: gpus(80)}}, 2, share},
		"by weight":                 {[]Queue{{Name: "a", Weight: 1}, {Name: "b", Weight: 4, Pending: gpus(80)}}, 2, share},
		"by weight, with a surplus": {[]Queue{{Name: "a", Weight: 1}, {Name: "b", Weight: 1, Pending: gpus(80)}, {Name: "c", Weight: 1, Used: gpus(16)}}, 4, share},
		"a sibling's and an uncle's": {[]Queue{{Name: "a", Parent: "p"}, {Name: "b", Parent: "p", Guaranteed: gpus(16)}, {Name: "p"},
			{Name: "u", Guaranteed: gpus(24)}}, 5, share},
		"a cycle of parents": {[]Queue{{Name: "a", Parent: "b"}, {Name: "b", Parent: "a", Limit: gpus(8)}}, 1, limit},
		"an unknown queue":   {nil, 0, "no queue"},
	} {
		held, refusal := holdMost(Open(cluster{queues: each.queues}), "a", 0)
		if held != each.held || refusal != nil && !strings.Contains(refusal.Error(), each.refusal) {
			t.Errorf("%s: holds %d and then %v, want %d and %q", name, held, refusal, each.held, each.refusal)
		}
	}
}

func TestAQueueIsNotChargedTwiceForItsOwnPods(t *testing.T) {
	for owner, want := range map[string]int{"a": 2, "b": 0} {
		pods := map[string]gangfit.Resources{owner: gpus(8)}
		accounts := Open(cluster{[]Queue{{Name: "a", Limit: gpus(16), Used: gpus(16)}, {Name: "b"}},
			map[string]map[string]gangfit.Resources{"0": pods, "1": pods}})
		if held, _ := holdMost(accounts, "a", 0); held != want {
			t.Errorf("with pods of %s: holds %d, want %d", owner, held, want)
		}
	}
}

func TestTwoHoldersTogetherLeaveAThirdQueueItsShare(t *testing.T) {
	accounts := Open(cluster{queues: []Queue{{Name: "a", Limit: gpus(24)}, {Name: "b"}, {Name: "c", Guaranteed: gpus(40)}}})
	first, _ := holdMost(accounts, "a", 0)
	if second, _ := holdMost(accounts, "b", first); first != 3 || second != 2 {
		t.Errorf("they hold %d and %d, want 3 and 2", first, second)
	}
}

func TestARefusedHoldChargesNothing(t *testing.T) {
	accounts := Open(cluster{queues: []Queue{{Name: "a", Limit: gpus(16)}}})
	if accounts.Hold("a", []string{"7", "8", "9"}) == nil {
		t.Error("three nodes fit a limit of two")
	}
	if held, _ := holdMost(accounts, "a", 0); held != 2 || accounts.Hold("a", []string{"0"}) != nil {
		t.Errorf("holds %d, want 2, and those a second time for nothing", held)
	}
}

func TestTheLeastDemandIsCheckedAgainstEveryLimit(t *testing.T) {
	worker := gangfit.Group{Replicas: 3, MinReplicas: gangfit.AtLeast(2), Pods: 4, MinPods: gangfit.AtLeast(3), Requests: gangfit.Resources{"cpu": 5}}
	choice := gangfit.Group{MinGroups: gangfit.AtLeast(1), Groups: []gangfit.Group{{Pods: 1, Requests: gpus(1)}, worker}}
	demand := LeastDemand(&gangfit.Group{Groups: []gangfit.Group{worker, choice}})
	for limit, fits := range map[int64]bool{29: false, 30: true} {
		accounts := Open(cluster{queues: []Queue{{Name: "a", Parent: "p"}, {Name: "p", Limit: gangfit.Resources{"cpu": limit}}}})
		if err := accounts.CheckDemand("a", demand); (err == nil) != fits {
			t.Errorf("%v under a limit of %d: %v", demand, limit, err)
		}
	}
}
