package dra

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

func TestACostlySelectorIsStoppedPausedAndResumed(t *testing.T) {
	const devices = 128
	w := newWorld(t, "n")
	w.slices, w.timeout = append(w.slices, dratest.Slice(dratest.GPU, "n", slices.Repeat([]string{"0"}, devices)...)), 5*time.Millisecond
	list := "[" + strings.Repeat("1,", 39) + "1]"
	costly := dratest.Selectors(fmt.Sprintf("%s.all(a, %s.all(b, a == b))", list, list))
	ask := func() error {
		w.open()
		w.inventory.lastUsed = w.now
		w.must(w.inventory.readPools(w.host()))
		_, err := w.inventory.selectorFor("ns", costly)
		return err
	}
	want(t, "within one pool", ask(), errNotEvaluated)
	_, err := w.inventory.selectorFor("ns", dratest.Selectors("true"))
	want(t, "another of the namespace", err, errNotEvaluated)
	_, err = w.inventory.selectorFor("other")
	want(t, "one of another namespace has been tried", w.inventory.evaluating["other"] > 0 || err == nil, true)

	w.timeout = time.Minute
	want(t, "in the next session", ask(), errNotEvaluated)
	want(t, "the time that it took", w.inventory.evaluating["ns"], 0)

	w.now = w.now.Add(firstOverrunPause)
	w.must(ask())
	s, _ := w.inventory.selectorFor("ns", costly)
	want(t, "matches", len(w.inventory.pools[poolKey{dratest.GPU, "n"}].matches[s].devices), devices)
}

func TestOneNamespaceCannotFillTheSelectors(t *testing.T) {
	w := newWorld(t)
	w.open()
	isAdded := func(namespace string, number int) bool {
		_, err := w.inventory.selectorFor(namespace, dratest.Selectors(fmt.Sprint(number, " > 0")))
		return err == nil
	}
	for i := range maxSelectors {
		want(t, fmt.Sprint("selector ", i), isAdded("greedy", i), i < maxNamespaceSelectors)
	}
	want(t, "another namespace's", isAdded("other", maxSelectors), true)
}

func TestACrowdedNodeMattersOnlyToGangsThatSelectItsDevices(t *testing.T) {
	w := newWorld(t, "n", "crowded")
	w.slices = append(w.slices, dratest.Slice(dratest.GPU, "n", "0"), dratest.Slice(dratest.NIC, "crowded", make([]string, maxNodeDevices+1)...))
	w.open()
	job, err := w.describe(1, w.addPod("nic", dratest.Claim("nic", 0, 1)))
	w.must(err)
	want(t, "a NIC is planned", job.Root.Pods[0].ClaimsPlanned, false)
	job, err = w.describe(1, w.addPod("gpu", dratest.Claim("gpu", 1, 0)))
	w.must(err)
	want(t, "planned GPUs", len(w.place(job, "n", "crowded")["gpu"].Devices), 1)
}
