package volcano

// The configurations that docs/volcano.md shows.

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
	"volcano.sh/volcano/pkg/scheduler/conf"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// configOf reads the first plugin of some tiers.
func configOf(t *testing.T, text string) adapter.Config {
	t.Helper()
	var tiers []conf.Tier
	want(t, "error", yaml.UnmarshalStrict([]byte(text), &tiers), nil)
	want(t, "name", tiers[0].Plugins[0].Name, Name)
	config, err := adapter.ParseConfig(argumentsAsText(tiers[0].Plugins[0].Arguments))
	want(t, "error", err, nil)
	return config
}

func TestTheManualsConfigurationsAreRead(t *testing.T) {
	want(t, "queues", configOf(t, `
- plugins:
  # ...
  - name: gangfit
    arguments:
      queues: training, serving
  - name: network-topology-aware
`).Queues, []string{"training", "serving"})

	sharing := configOf(t, `
- plugins:
  - name: gangfit
    arguments:
      sharing: vgpu          # or gpushare
      sharePolicy: binpack   # optional
`)
	want(t, "sharing", sharing.Sharing, gangfit.VolcanoVGPU)
	want(t, "policy", sharing.SharePolicy, gangfit.PolicyBinpack)
}
