package kai

// The configurations that docs/kai.md shows.

import (
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	kaiv1 "github.com/kai-scheduler/api/kai/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

func TestTheManualsConfigurationNamesTwoQueues(t *testing.T) {
	var configuration conf.SchedulerConfiguration
	want(t, "error", yaml.UnmarshalStrict([]byte(`
tiers:
- plugins:
  # ...
  - name: gangfit
    arguments:
      queues: training, serving
`), &configuration), nil)
	option := configuration.Tiers[0].Plugins[0]
	want(t, "name", option.Name, Name)
	config, err := adapter.ParseConfig(option.Arguments)
	want(t, "error", err, nil)
	want(t, "queues", config.Queues, []string{"training", "serving"})
}

func TestTheManualsShardSwapsThePlugins(t *testing.T) {
	var shard kaiv1.SchedulingShard
	want(t, "error", yaml.UnmarshalStrict([]byte(`
apiVersion: kai.scheduler/v1
kind: SchedulingShard
spec:
  plugins:
    topology: {enabled: false}
    gangfit: {enabled: true, priority: 500}
`), &shard), nil)
	want(t, "version", shard.APIVersion, kaiv1.GroupVersion.String())
	want(t, "the stock plugin is on", *shard.Spec.Plugins[stockPlugin].Enabled, false)
	want(t, "ours is on", *shard.Spec.Plugins[Name].Enabled, true)
}
