package kai

import (
	"maps"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// favouredSubGroups marks the sub-groups that a plan meets, for a job that needs only some of them. It is nil
// while KAI's own order will do.
type favouredSubGroups map[subgroup_info.SubGroupMember]bool

// compare orders the favoured sub-groups first.
func (f favouredSubGroups) compare(a, b any) int {
	if len(f) == 0 {
		return 0
	}
	rank := func(member any) int {
		if f[member.(subgroup_info.SubGroupMember)] {
			return 0
		}
		return 1
	}
	return rank(a) - rank(b)
}

// chooseSubGroups lets a job that needs k of its sub-groups have any k that fit. KAI takes the first k in its
// order, and fails if one of them does not fit. So if a dry run of those fails, a second one finds some that
// fit together, and they are ordered first. It costs at most two searches.
func (p *plugin) chooseSubGroups(job *podgroup_info.PodGroupInfo) {
	if job.RootSubGroupSet.IsMinRequirementSatisfied() || !hasChoice(job.RootSubGroupSet) {
		return
	}
	mode := podgroup_info.RealTaskAllocation
	if slices.ContainsFunc(slices.Collect(maps.Values(job.GetAllPodsMap())), isVictim) {
		mode = podgroup_info.VictimReallocation
	}
	first := p.source.tasksToAllocate(job, mode)
	if p.cycle.DryRun(func() (*translate.Job, error) { return p.source.describe(job, first) }) != nil {
		return
	}
	d := p.source.newDescriber(nil)
	placement := p.cycle.DryRun(func() (*translate.Job, error) { return d.job(job) })
	if placement == nil {
		return
	}
	p.favouredSubGroups = favouredSubGroups{}
	for member, subGroup := range d.subGroups {
		p.favouredSubGroups[member] = placement.Meets(subGroup)
	}
	// KAI has cached its choice. Only a change of status clears that, and any will do.
	for _, task := range d.tasks {
		if job.UpdateTaskStatus(task, task.Status) == nil {
			break
		}
	}
}

// hasChoice reports whether the sub-group, or one below it, needs fewer children than it has.
func hasChoice(member subgroup_info.SubGroupMember) bool {
	set, isSet := member.(*subgroup_info.SubGroupSet)
	return isSet && (set.GetMinMembersToSatisfy() < len(set.GetMembers()) || slices.ContainsFunc(set.GetMembers(), hasChoice))
}
