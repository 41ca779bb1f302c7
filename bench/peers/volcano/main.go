// Command volcano compares sessions of Volcano with and without gangfit's plugin.
package main

import (
	"fmt"
	"io"

	"k8s.io/klog/v2"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	"volcano.sh/volcano/pkg/scheduler"
	_ "volcano.sh/volcano/pkg/scheduler/actions"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/metrics"
	_ "volcano.sh/volcano/pkg/scheduler/plugins"

	"github.com/gangfit/gangfit/bench/peers/objects"
	"github.com/gangfit/gangfit/bench/peers/sessions"
	plugin "github.com/gangfit/gangfit/capi/go/volcano"
)

const configuration = `
actions: allocate
tiers:
- plugins: [{name: priority}, {name: gang}]
- plugins: [{name: predicates}, {name: proportion}, %s
    {name: network-topology-aware, arguments: {hypernode.binpack.normal-pod.enable: false}}]`

func main() {
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	options.Default()
	metrics.InitKubeSchedulerRelatedMetrics()
	sessions.Main(sessions.Host{
		Name:     "volcano",
		BestCase: "only the allocate action, no scoring plugin but its topology one, which passes over plain pods, two tiers, no logs and no API server",
		Start:    start,
	})
}

func start(work sessions.Work, withGangfit bool, bind func(pod, node string)) (sessions.Scheduler, error) {
	extra := ""
	if withGangfit {
		plugin.Register()
		extra = "{name: gangfit}, "
	}
	actions, tiers, _, _, err := scheduler.UnmarshalSchedulerConf(fmt.Sprintf(configuration, extra))
	if err != nil {
		return sessions.Scheduler{}, err
	}
	conf.EnabledActionMap = map[string]bool{"allocate": true}
	filled, pending, err := newCache(work)
	return sessions.Scheduler{Churn: churnOf(filled), Session: func(gangs int) error {
		session := framework.OpenSession(offline{filled, gangs, work.Count, bind}, tiers, nil)
		actions[0].Execute(session)
		framework.CloseSession(session)
		for _, pod := range pending {
			pod.Spec.NodeName = "" // a session writes this on the cache's own object
		}
		return nil
	}}, err
}

// offline stands in for all that would reach the API server, and so leaves the cache as it is.
type offline struct {
	cache.Cache
	shown, gangs int
	bind         func(pod, node string)
}

func (o offline) Snapshot() *api.ClusterInfo {
	snapshot := o.Cache.Snapshot()
	for gang := o.shown; gang < o.gangs; gang++ {
		meta := objects.Meta(sessions.GangName(gang))
		delete(snapshot.Jobs, api.JobID(meta.Namespace+"/"+meta.Name))
	}
	return snapshot
}

func (o offline) AddBindTask(binding *cache.BindContext) error {
	o.bind(binding.TaskInfo.Name, binding.TaskInfo.NodeName)
	return nil
}

func (offline) UpdateJobStatus(job *api.JobInfo, _, _, _ bool) (*api.JobInfo, error) { return job, nil }

func (offline) UpdateQueueStatus(*api.QueueInfo) error { return nil }
