package grove_test

// The code that docs/grove.md shows.

import (
	"fmt"
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

func TestTheManualPlacesEveryPodOfAPodGang(t *testing.T) {
	env, _ := serving(t)
	session := openSession(t, env, gangfit.Changes{Nodes: nodesWith(gpus)})
	ctx, podGang, pods, out := t.Context(), podGang(t), gangPods().list(), &strings.Builder{}
	must(t, func() error {
		gang, err := env.ReadPodGang(podGang, pods)
		if err != nil {
			return err // on grove.ErrIncomplete, try again when the pods change
		}
		if err := session.Update(gangfit.Changes{Pods: gang.Members}); err != nil {
			return err
		}
		plan, err := session.Place(ctx, gang.Gang, gangfit.PlaceOptions{Hints: gang.Hints})
		if err != nil {
			return err
		}
		for _, planned := range plan.Pods {
			name, _ := gang.PodName(planned)
			fmt.Fprintln(out, name, "fits on", planned.Node)
		}
		score := grove.PlacementScore(plan)
		equal(t, "score", *score, plan.Score)
		return nil
	}())
	for _, pod := range pods {
		equal(t, pod.Name+" is placed", strings.Contains(out.String(), "ml/"+pod.Name+" fits on"), true)
	}
}
