package volcano

import (
	"slices"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

// stockPlugin is the only one of Volcano's own that keeps a gang within its tier.
const stockPlugin = "network-topology-aware"

// gradientPlugins lists, in order, the plugins that may be asked for HyperNodes.
func gradientPlugins(session *framework.Session) []string {
	var names []string
	for _, tier := range session.Tiers {
		for _, option := range tier.Plugins {
			if option.EnabledHyperNodeGradient != nil && *option.EnabledHyperNodeGradient {
				names = append(names, option.Name)
			}
		}
	}
	return names
}

// askOtherPlugins runs ask with this plugin hidden, because Volcano asks only the first plugin that has an
// answer. Volcano does so from the goroutine that runs the session, so no one else sees the swap.
func askOtherPlugins(session *framework.Session, ask func() gradients) gradients {
	all := session.Tiers
	defer func() { session.Tiers = all }()
	session.Tiers = nil
	for _, tier := range all {
		others := slices.DeleteFunc(slices.Clone(tier.Plugins), func(option conf.PluginOption) bool {
			return option.Name == Name
		})
		session.Tiers = append(session.Tiers, conf.Tier{Plugins: others})
	}
	return ask()
}

// hostKeepsRules reports whether Volcano's own placement would keep the job's hard limits.
func hostKeepsRules(session *framework.Session, job *api.JobInfo) bool {
	if slices.Contains(gradientPlugins(session), stockPlugin) {
		return true
	}
	binds := func(hard bool, limit int) bool {
		return hard && limit < session.HyperNodes[framework.ClusterTopHyperNode].Tier()
	}
	for _, subJob := range job.SubJobs {
		if binds(subJob.IsHardTopologyMode()) {
			return false
		}
	}
	return !binds(job.IsHardTopologyMode())
}
