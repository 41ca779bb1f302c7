// Command kai compares sessions of KAI with its topology plugin, and with gangfit's in that one's place.
package main

import (
	"net/http"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/allocate"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf_util"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/plugins"

	"github.com/gangfit/gangfit/bench/peers/objects"
	"github.com/gangfit/gangfit/bench/peers/sessions"
	plugin "github.com/gangfit/gangfit/capi/go/kai"
)

func main() {
	sessions.Main(sessions.Host{
		Name:     "kai",
		BestCase: "only the allocate action, its default plugins, two levels, no logs and no API server",
		Start:    start,
	})
}

func start(work sessions.Work, withGangfit bool, bind func(pod, node string)) (sessions.Scheduler, error) {
	actions.InitDefaultActions()
	plugins.InitDefaultPlugins()
	config, err := conf_util.GetDefaultSchedulerConf()
	if err != nil {
		return sessions.Scheduler{}, err
	}
	if withGangfit {
		plugin.Register()
		listed := config.Tiers[0].Plugins
		listed[slices.IndexFunc(listed, func(option conf.PluginOption) bool { return option.Name == "topology" })].Name = plugin.Name
	}
	filled, err := newCache(work)
	if err != nil {
		return sessions.Scheduler{}, err
	}
	mux := http.NewServeMux()
	return sessions.Scheduler{Churn: churnOf(filled), Session: func(gangs int) error {
		session, err := framework.OpenSession(offline{filled, gangs, work.Count, bind}, config, &conf.SchedulerParams{}, "compare", mux)
		if err != nil {
			return err
		}
		allocate.New().Execute(session)
		framework.CloseSession(session)
		return nil
	}}, nil
}

// offline stands in for all that would reach the API server, and so leaves the cache as it is.
type offline struct {
	cache.Cache
	shown, gangs int
	bind         func(pod, node string)
}

func (o offline) Snapshot() (*api.ClusterInfo, error) {
	snapshot, err := o.Cache.Snapshot()
	for gang := o.shown; err == nil && gang < o.gangs; gang++ {
		group := objects.Meta(sessions.GangName(gang))
		delete(snapshot.PodGroupInfos, common_info.NewPodGroupID(group.Namespace, group.Name))
	}
	return snapshot, err
}

func (o offline) Bind(pod *pod_info.PodInfo, node string, _ map[string]string, _ cache.NUMAPrediction) error {
	o.bind(pod.Name, node)
	return nil
}

func (offline) RecordJobStatusEvent(*podgroup_info.PodGroupInfo,
	func(*podgroup_info.PodGroupInfo, *pod_info.PodInfo) ([]*common_info.TasksFitError, error),
) error {
	return nil
}

func (offline) WaitForWorkers(<-chan struct{}) {}
