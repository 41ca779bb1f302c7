package kai

import (
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/plugins/topology"
)

const stockPlugin = "topology"

// stock is KAI's own topology plugin, for the jobs that gangfit leaves to it. KAI chains the plugins
// that it is configured with, and this one would split or refuse a plan. So it is opened here, on
// first use, in a session of its own that only collects its hooks.
type stock struct {
	configured bool // KAI runs it as well, so there is nothing to do
	session    *framework.Session
	hooks      *framework.Session
	inUse      bool // by this attempt
}

func newStock(session *framework.Session) *stock {
	isStock := func(option conf.PluginOption) bool { return option.Name == stockPlugin }
	hasStock := func(tier conf.Tier) bool { return slices.ContainsFunc(tier.Plugins, isStock) }
	return &stock{configured: slices.ContainsFunc(session.Config.Tiers, hasStock), session: session}
}

func (s *stock) startAttempt(job *podgroup_info.PodGroupInfo) {
	if s.inUse {
		s.hooks.PreJobAllocation(job)
	}
	s.inUse = false
}

func (s *stock) subsetNodes(job *podgroup_info.PodGroupInfo, group *subgroup_info.SubGroupInfo,
	podSets map[string]*subgroup_info.PodSet, tasks []*pod_info.PodInfo, nodes node_info.NodeSet,
) ([]node_info.NodeSet, error) {
	if s.configured || topologyOf(group) == "" {
		return []node_info.NodeSet{nodes}, nil
	}
	if s.hooks == nil {
		s.hooks = &framework.Session{ClusterInfo: s.session.ClusterInfo}
		topology.New(nil).OnSessionOpen(s.hooks)
	}
	s.inUse = true
	return s.hooks.SubsetNodesFn(job, group, podSets, tasks, nodes)
}

func (s *stock) score(task *pod_info.PodInfo, node *node_info.NodeInfo) (float64, error) {
	if !s.inUse {
		return 0, nil
	}
	return s.hooks.NodeOrderFn(task, node)
}
