package kai

import (
	"slices"
	"strings"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/api/kai/v1alpha1"
)

// packingScore is below any difference that KAI's own node scores make, so it only breaks their ties.
const packingScore = 1e-3

// A packer steers the GPU pods of jobs with no topology to the fullest domain, among the nodes that KAI likes
// equally. KAI takes the first of those by name, and so breaks up empty racks that gangs could have had whole.
// The domains are those of the narrowest level above the host, in the first topology by name.
type packer struct {
	session *framework.Session
	domains map[string]*packedDomain // by node; nil until a pod is packed
	changed []*packedDomain
	active  bool // for this attempt
}

type packedDomain struct {
	nodes     []*node_info.NodeInfo
	freeGPUs  float64
	isChanged bool // since freeGPUs was summed
}

// prepare brings the sums up to date before the nodes are scored for a pod. The first call of a session costs
// by the nodes, and later ones by the domains that have changed.
func (p *packer) prepare(task *pod_info.PodInfo, _ []*node_info.NodeInfo) error {
	if !p.active || !task.IsRequireAnyKindOfGPU() {
		return nil
	}
	if p.domains == nil {
		p.findDomains()
	}
	for _, domain := range p.changed {
		domain.freeGPUs, domain.isChanged = 0, false
		for _, node := range domain.nodes {
			domain.freeGPUs += freeGPUs(node)
		}
	}
	p.changed = p.changed[:0]
	return nil
}

// freeGPUs returns the node's GPUs that are idle or releasing.
func freeGPUs(node *node_info.NodeInfo) float64 {
	return max(0, node.IdleVector.Get(resource_info.GPUIndex)+node.ReleasingVector.Get(resource_info.GPUIndex))
}

func (p *packer) findDomains() {
	p.domains = map[string]*packedDomain{}
	topologies := p.session.ClusterInfo.Topologies
	if len(topologies) == 0 {
		return
	}
	levels := networkLevels(slices.MinFunc(topologies, func(a, b *v1alpha1.Topology) int { return strings.Compare(a.Name, b.Name) }))
	byPath := map[string]*packedDomain{}
	for name, node := range p.session.ClusterInfo.Nodes {
		path := domainOf(node.Node, levels)
		if byPath[path] == nil {
			byPath[path] = &packedDomain{}
		}
		p.domains[name] = byPath[path]
		byPath[path].nodes = append(byPath[path].nodes, node)
		p.markNodeChanged(name)
	}
}

func (p *packer) markNodeChanged(node string) {
	if domain := p.domains[node]; domain != nil && !domain.isChanged {
		domain.isChanged, p.changed = true, append(p.changed, domain)
	}
}

// score is called from many goroutines.
func (p *packer) score(task *pod_info.PodInfo, node *node_info.NodeInfo) float64 {
	if !task.IsRequireAnyKindOfGPU() || p.domains[node.Name] == nil {
		return 0
	}
	return packingScore / (1 + p.domains[node.Name].freeGPUs)
}
