package volcano

import (
	"errors"
	"time"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/api/devices/ascend/hami"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/gpushare"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/deviceshare"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Sharing stands in for the deviceshare plugin, in every queue and action. A predicate keeps a pod off
// the nodes whose cards have no room, the pod gets its cards when it is allocated, and a bind without
// them is refused.

var (
	errNoCards      = errors.New("gangfit has given the pod no cards on its node")
	errShadowShares = errors.New("it asks for part of a device, which gangfit does not share in shadow mode, and deviceshare is off")
	errAscendUnused = errors.New("it asks for part of an Ascend chip, which neither gangfit nor deviceshare is set to share")
)

// ignoreUnlistedResources has Volcano ignore vgpu-memory-percentage and the memory of Ascend chips. No node has those
// resources, so Volcano would find room for no pod that asks for one. It must run before Volcano's cache reads the pods.
func ignoreUnlistedResources() {
	api.IgnoredDevicesList.Append(config.VolcanoVGPUMemoryPercentage)
	for _, chip := range ascendChips {
		api.IgnoredDevicesList.Append(ascendPrefix + chip + memorySuffix)
	}
}

func (p *plugin) openSharing() {
	p.source.deviceResources = p.cycle.DeviceResources()
	format, shadow := p.cycle.Config.Sharing, p.cycle.Config.Shadow
	if format != "" && !shadow && deviceshareHas(p.session, format) {
		p.planner.LogConfigError("gangfit leaves " + string(format) + " to deviceshare: remove that plugin and restart, or leave out sharing")
		format = ""
	}
	if format == "" {
		*p.shares = shareCache{}
		return
	}
	p.source.sharing = p.shares.open(p.session, format)
	p.shares.refreshConfig(p.session.KubeClient())
}

// deviceshareHas reports whether the deviceshare plugin serves the format. It also reads that plugin's global
// switches, which stay on when a new configuration drops the plugin.
func deviceshareHas(session *framework.Session, format gangfit.WireFormat) bool {
	switches := map[string]bool{deviceshare.VGPUEnable: vgpu.VGPUEnable}
	if format == gangfit.VolcanoGPUShare {
		switches = map[string]bool{
			deviceshare.GPUSharingPredicate: gpushare.GpuSharingEnable, deviceshare.GPUNumberPredicate: gpushare.GpuNumberEnable}
	} else if format == adapter.AnyAscend {
		switches = map[string]bool{deviceshare.AscendHAMiVNPUEnable: hami.AscendHAMiVNPUEnable}
	}
	for key, on := range switches {
		for _, tier := range session.Tiers {
			for _, option := range tier.Plugins {
				if option.Name == deviceshare.PluginName {
					framework.Arguments(option.Arguments).GetBool(&on, key)
				}
			}
		}
		if on {
			return true
		}
	}
	return false
}

// plansShares reports whether the share policy is to choose nodes for the job.
func (p *plugin) plansShares(job *api.JobInfo) bool {
	if p.source.sharing == nil {
		return false
	}
	for _, task := range job.TaskStatusIndex[api.Pending] {
		if p.source.sharing.asksForShares(task.Pod) {
			return !p.cycle.Config.Shadow && p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...)
		}
	}
	return false
}

// sharesOf returns the shares that the task requests, or none in shadow mode. It refuses a pod that nothing would
// give its cards.
func (p *plugin) sharesOf(task *api.TaskInfo) ([]gangfit.Share, error) {
	if err := p.cycle.WhyOff(); err != nil && p.cycle.Config.Sharing == "" { // the key itself may be misspelt
		for _, format := range []gangfit.WireFormat{gangfit.VolcanoVGPU, gangfit.VolcanoGPUShare} {
			if hasLimitsOf(format, task.Pod) && !deviceshareHas(p.session, format) {
				return nil, err
			}
		}
	}
	// Volcano ignores that memory, so it would bind the pod with no allocation.
	if p.cycle.Config.Sharing != adapter.AnyAscend && asksForAscendMemory(task.Pod) && !deviceshareHas(p.session, adapter.AnyAscend) {
		return nil, errAscendUnused
	}
	if !p.cycle.Config.Shadow {
		return p.source.sharing.requestOf(task)
	}
	if p.source.sharing.asksForShares(task.Pod) && !deviceshareHas(p.session, p.cycle.Config.Sharing) {
		return nil, errShadowShares
	}
	return nil, nil
}

func (p *plugin) checkShareRequest(task *api.TaskInfo) error {
	_, err := p.sharesOf(task)
	return err
}

// filterByCards is the predicate that keeps a pod off a node whose cards have no room for its shares.
func (p *plugin) filterByCards(task *api.TaskInfo, node *api.NodeInfo) error {
	s := p.source.sharing
	if p.source.checkingPlan || !s.asksForShares(task.Pod) {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	shares, err := p.sharesOf(task)
	if len(shares) > 0 && p.cycle.PlannedCards(string(task.UID), node.Name) == nil {
		_, err = p.cycle.FindCards(shares, node.Name, false)
	}
	if err == nil {
		return nil
	}
	code := api.UnschedulableAndUnresolvable
	if errors.Is(err, adapter.ErrNoCards) && len(s.cardsOf(node.Node)) > 0 {
		code = api.Unschedulable // evicting may help
	}
	return api.NewFitErrWithStatus(task, node, &api.Status{Code: code, Reason: err.Error(), Plugin: Name})
}

// assignCards gives cards to a pod that has just been allocated, in dry runs too. An assignment counts only while
// its pod is on the node.
func (p *plugin) assignCards(task *api.TaskInfo) error {
	if !isTentative(task) {
		return nil // an eviction has been undone
	}
	shares, err := p.sharesOf(task)
	if len(shares) == 0 {
		return err
	}
	s := p.source.sharing
	delete(s.assignments, task.UID)
	devices := p.cycle.PlannedCards(string(task.UID), task.NodeName)
	if devices == nil {
		if devices, err = p.cycle.FindCards(shares, task.NodeName, task.Status == api.Pipelined); err != nil {
			return err
		}
		p.cycle.DropPlannedCards()
		p.cycle.MarkNodeChanged(task.NodeName)
	}
	s.assignments[task.UID] = cardAssignment{task.Job, task.NodeName, gangfit.WireHolding{Shares: shares, Devices: devices}}
	if task.Status == api.Pipelined && task.EvictionOccurred && p.evictor == nil {
		p.holdFreedCards(p.session.Jobs[task.Job])
	}
	return nil
}

// holdFreedCards has a job hold the nodes from which preempt or reclaim has evicted pods for it. Volcano forgets a
// pipelined pod at the end of the session, so another could take the card and the job would evict again.
func (p *plugin) holdFreedCards(job *api.JobInfo) {
	if job.PodGroup != nil && !hasStarted(job) && p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...) {
		p.cycle.Lifetime.NoteEviction(&translate.Job{Name: string(job.UID), UID: string(job.PodGroup.UID), Priority: job.Priority},
			func() []string { return nodesOf(job.TaskStatusIndex[api.Pipelined]) })
	}
}

// allocationOf returns the annotations to bind a pod with, or nil if it has no shares.
func (p *plugin) allocationOf(task *api.TaskInfo) (map[string]string, error) {
	if shares, err := p.sharesOf(task); len(shares) == 0 {
		return nil, err
	}
	s := p.source.sharing
	assigned := s.assignments[task.UID]
	if assigned.node != task.NodeName {
		return nil, errNoCards
	}
	return s.config.writeAllocation(formatOf(s.format, task.Pod), wirePod(task.Pod), gangfit.WireGrant{Node: task.NodeName,
		Registered: s.cardsOf(p.session.Nodes[task.NodeName].Node), Devices: assigned.shares.Devices, Time: time.Now()})
}
