package allocationtest

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/gangfit/gangfit/capi/go/allocation"
)

var rules = []struct {
	name  string
	check func(*trial)
}{
	{"Capabilities", declaresExactIDs},
	{"AllOrNone", reservesAllOrNone},
	{"Race", letsOneRivalWin},
	{"Handoff", repeatsItsHandoff},
	{"Confirm", confirmsOnlyStartedPods},
	{"Release", releasesOnePod},
	{"ReleaseAll", releasesOneReservation},
	{"LateCalls", ignoresAnOldToken},
	{"Recover", survivesARestart},
}

func (t *trial) conflict(what string, err error) {
	t.require(errors.Is(err, allocation.ErrConflict), "Reserve of %s: got %v, want ErrConflict", what, err)
}

func (t *trial) lacks(token allocation.Token, pod string) {
	_, err := t.Adapter.Prepare(t.ctx, token, pod)
	t.require(errors.Is(err, allocation.ErrNotFound), "Prepare(%s, %s): got %v, want ErrNotFound", token, pod, err)
	_, err = t.Adapter.Confirm(t.ctx, token, pod)
	t.require(errors.Is(err, allocation.ErrNotFound), "Confirm(%s, %s): got %v, want ErrNotFound", token, pod, err)
}

func declaresExactIDs(t *trial) {
	declared := t.Adapter.Capabilities()
	t.require(declared.ExactIDs && declared.Provider == t.Facts.Provider && declared.Namespace != "" && len(declared.Resources) > 0,
		"got %+v, want exact ids, a namespace and resources of provider %q", declared, t.Facts.Provider)
	t.succeed("Validate", t.Adapter.Validate(t.ctx, t.Facts))
}

func reservesAllOrNone(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("a", 0, 1)))
	t.succeed("Reserve, repeated", t.reserve("first", t.pod("a", 0, 1)))
	t.conflict("a taken device", t.reserve("second", t.pod("b", 2), t.pod("c", 3, 1)))
	t.conflict("a taken pod", t.reserve("third", t.pod("a", 2)))
	t.lacks("second", "b")
	t.succeed("Reserve of what refused ones had asked for", t.reserve("fourth", t.pod("d", 2, 3)))
}

func letsOneRivalWin(t *trial) {
	const rivals = 8
	results := make(chan error, rivals)
	for i := 0; i < rivals; i++ {
		name := fmt.Sprint("rival-", i)
		go func() { results <- t.reserve(allocation.Token(name), t.pod(name, 0)) }()
	}
	var refusals []error
	for i := 0; i < rivals; i++ {
		if err := <-results; err != nil {
			refusals = append(refusals, err)
		}
	}
	t.require(len(refusals) == rivals-1, "%d reservations got one device", rivals-len(refusals))
	for _, err := range refusals {
		t.conflict("a contested device", err)
	}
}

func repeatsItsHandoff(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("a", 1, 0), t.pod("b", 2)))
	check := func() allocation.Handoff {
		got := t.prepare("first", "a")
		want := allocation.Handoff{Token: "first", Digest: digestOf("first"), Assignment: t.pod("a", 1, 0), Annotations: got.Annotations}
		t.require(reflect.DeepEqual(got, want), "Prepare: got %+v, want %+v", got, want)
		return got
	}
	first := check()
	annotations := fmt.Sprint(first.Annotations)
	first.Devices[0].ID = "changed by the caller"
	t.require(fmt.Sprint(check().Annotations) == annotations, "Prepare gave other annotations the second time")
	t.lacks("first", "c")
}

func confirmsOnlyStartedPods(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("a", 0), t.pod("b", 1)))
	handoff := t.prepare("first", "a")
	t.prepare("first", "b")
	t.require(!t.confirmed("first", "a"), "a pod is confirmed before it has started")
	t.succeed("Start", t.Start(handoff))
	t.require(t.confirmed("first", "a"), "a started pod is not confirmed")
	t.require(t.confirmed("first", "a"), "a pod is confirmed only once")
	t.require(!t.confirmed("first", "b"), "a pod is confirmed by the start of another")
}

func releasesOnePod(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("a", 0), t.pod("b", 1)))
	t.prepare("first", "a")
	t.succeed("Release", t.Adapter.Release(t.ctx, "first", "a"))
	t.succeed("Release, repeated", t.Adapter.Release(t.ctx, "first", "a"))
	t.lacks("first", "a")
	t.succeed("Reserve of a released device", t.reserve("second", t.pod("c", 0)))
	t.conflict("the device of a pod that was not released", t.reserve("third", t.pod("d", 1)))
}

func releasesOneReservation(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("a", 0), t.pod("b", 1)))
	t.succeed("Reserve", t.reserve("second", t.pod("c", 2)))
	t.succeed("ReleaseAll", t.Adapter.ReleaseAll(t.ctx, "first"))
	t.succeed("ReleaseAll of an unknown token", t.Adapter.ReleaseAll(t.ctx, "unknown"))
	left := t.records()
	t.require(len(left) == 1 && left["c"].Token == "second", "after ReleaseAll, Recover lists %v", left)
	t.succeed("Reserve of released devices", t.reserve("third", t.pod("d", 0, 1)))
}

func ignoresAnOldToken(t *trial) {
	t.succeed("Reserve", t.reserve("old", t.pod("a", 0)))
	t.succeed("Release", t.Adapter.Release(t.ctx, "old", "a"))
	t.succeed("Reserve of a released pod", t.reserve("new", t.pod("a", 0)))
	t.lacks("old", "a")
	t.succeed("Release, late", t.Adapter.Release(t.ctx, "old", "a"))
	t.succeed("ReleaseAll, late", t.Adapter.ReleaseAll(t.ctx, "old"))
	t.require(t.records()["a"].Token == "new", "a release under an old token freed the pod's new devices")
}

func survivesARestart(t *trial) {
	t.succeed("Reserve", t.reserve("first", t.pod("started", 0, 1), t.pod("waiting", 2), t.pod("released", 3)))
	t.succeed("Start", t.Start(t.prepare("first", "started")))
	t.succeed("Release", t.Adapter.Release(t.ctx, "first", "released"))
	t.Adapter = t.Restart()
	got, want := t.records(), map[string]allocation.Record{
		"started": {Token: "first", Assignment: t.pod("started", 0, 1), Confirmed: true},
		"waiting": {Token: "first", Assignment: t.pod("waiting", 2)},
	}
	t.require(reflect.DeepEqual(got, want), "Recover: got %+v, want %+v", got, want)
	t.conflict("a recovered device", t.reserve("second", t.pod("a", 2)))
	t.succeed("Release of a recovered pod", t.Adapter.Release(t.ctx, "first", "waiting"))
	t.succeed("Reserve of its device", t.reserve("third", t.pod("a", 2)))
}
