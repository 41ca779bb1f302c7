package grove_test

import (
	"fmt"
	"testing"

	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	kaiv1 "github.com/kai-scheduler/api/kai/v1alpha1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

func TestKAITopologyMatchesTheBinding(t *testing.T) {
	env, _ := serving(t, "{name: net}", "{name: net, uid: u1}")
	topology, err := grove.KAITopology(&env.Bindings[1])
	must(t, err)
	equal(t, "topology", topology, decode[*kaiv1.Topology](t, `
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata:
  name: net
  ownerReferences:
  - {apiVersion: grove.io/v1alpha1, kind: ClusterTopologyBinding, name: net, uid: u1, controller: true, blockOwnerDeletion: true}
spec:
  levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]`))

	topology, err = grove.KAITopology(&env.Bindings[0])
	must(t, err)
	equal(t, "owners without a UID", len(topology.OwnerReferences), 0)
}

func TestOnlyKAIRefusesALevelBelowTheHost(t *testing.T) {
	env, _ := serving(t)
	binding := &env.Bindings[1]
	binding.Spec.Levels = append(binding.Spec.Levels, grovev1.TopologyLevel{Domain: "numa", Key: "example.com/numa"})
	_, err := grove.Topology(binding)
	must(t, err)
	_, err = grove.KAITopology(binding)
	refused(t, err, gangfit.ErrInvalidArgument, "spec.levels[2].key")
}

func TestATopologyHasUpTo16Levels(t *testing.T) {
	binding := &grovev1.ClusterTopologyBinding{}
	for i := range 17 {
		name := fmt.Sprint("l", i)
		binding.Spec.Levels = append(binding.Spec.Levels, grovev1.TopologyLevel{Domain: grovev1.TopologyDomain(name), Key: name})
	}
	_, err := grove.KAITopology(binding)
	refused(t, err, gangfit.ErrInvalidArgument, "spec.levels: Too many")
	binding.Spec.Levels = binding.Spec.Levels[:16]
	_, err = grove.KAITopology(binding)
	must(t, err)
}
