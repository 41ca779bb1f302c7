package kai

import (
	"os"
	"slices"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf_util"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestTheExampleIsKAIsDefaultWithGangfitInPlaceOfTopology(t *testing.T) {
	text, err := os.ReadFile("../../../examples/hosts/kai.yaml")
	want(t, "reading", err, nil)
	var example conf.SchedulerConfiguration
	want(t, "parsing", yaml.UnmarshalStrict(text, &example), nil)

	expected, err := conf_util.GetDefaultSchedulerConf()
	want(t, "KAI's default", err, nil)
	plugins := expected.Tiers[0].Plugins
	plugins[slices.IndexFunc(plugins, func(option conf.PluginOption) bool { return option.Name == stockPlugin })].Name = Name
	want(t, "actions", example.Actions, expected.Actions)
	want(t, "plugins", example.Tiers, expected.Tiers)
}
