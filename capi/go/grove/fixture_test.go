package grove_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

// A translation has topologies and gangs as a scenario file does.
type translation struct {
	Topologies []any
	Gangs      []any
	Ignored    []string // sorted
}

func TestFixtureManifestsGiveItsGangs(t *testing.T) {
	for _, name := range []string{"serving", "requests", "ignored"} {
		t.Run(name, func(t *testing.T) {
			env, manifest := manifests(t, read(t, fixtures, name+".yaml"))
			before := manifest.DeepCopy()
			set, err := env.ReadSet(manifest)
			must(t, err)
			equal(t, "the manifest", manifest, before)

			slices.Sort(set.Ignored)
			got := translation{Ignored: append([]string{}, set.Ignored...)}
			session := openSession(t, env, gangfit.Changes{})
			for _, gang := range set.Gangs {
				dump, err := session.Dump(gang, gangfit.PlaceOptions{})
				must(t, err)
				var dumped translation
				must(t, json.Unmarshal(dump, &dumped))
				got.Topologies, got.Gangs = dumped.Topologies, append(got.Gangs, dumped.Gangs...)
			}
			equal(t, "translation", got, decode[translation](t, read(t, fixtures, name+".json")))
		})
	}
}

func TestFixtureRefusalsNameTheirField(t *testing.T) {
	refusals := decode[[]struct{ From, To, Field string }](t, read(t, fixtures, "refusals.json"))
	if len(refusals) == 0 {
		t.Fatal("there are no refusals")
	}
	for _, refusal := range refusals {
		env, set := serving(t, refusal.From, refusal.To)
		_, faults := env.ValidateSet(set)
		var err error = faults.ToAggregate()
		for _, binding := range env.Bindings {
			_, bindingErr := grove.Topology(&binding)
			err = errors.Join(err, bindingErr)
		}
		if err == nil || !strings.Contains(err.Error(), refusal.Field+":") {
			t.Errorf("%+v: got %v", refusal, err)
		}
	}
}
