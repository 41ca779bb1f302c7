package volcano

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/gpushare"
	"volcano.sh/volcano/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// shareMemory is what sharing keeps from one session to the next.
type shareMemory struct {
	format gangfit.WireFormat
	// Volcano's copy of a pod has no annotations until the API server has reported its bind.
	grants   map[api.TaskID]grant
	cards    memo[*corev1.Node, []gangfit.Device]
	holdings memo[*corev1.Pod, gangfit.WireHolding]
	faults   memo[string, bool] // that have been logged
}

// A grant is the cards of a pod that this scheduler has put on a node.
type grant struct {
	job     api.JobID
	node    string
	holding gangfit.WireHolding
}

// A memo keeps each value for as long as every session asks for it.
type memo[K comparable, V any] struct{ current, last map[K]V }

func (m *memo[K, V]) age() { m.current, m.last = map[K]V{}, m.current }

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, known := m.current[key]
	if !known {
		if value, known = m.last[key]; !known {
			value = compute()
		}
		m.current[key] = value
	}
	return value
}

// sharing reads one session's cards, tenants and requests. Its asks and read accept a nil one.
type sharing struct {
	*shareMemory
	models   func() []string
	requests map[api.TaskID]shareRequest
	mutex    sync.Mutex // Volcano runs a pod's predicates on many goroutines
}

type shareRequest struct {
	shares []gangfit.Share
	fault  error
}

func (m *shareMemory) open(session *framework.Session, format gangfit.WireFormat) *sharing {
	if m.format != format {
		*m = shareMemory{format: format, grants: map[api.TaskID]grant{}}
	}
	m.cards.age()
	m.holdings.age()
	m.faults.age()
	maps.DeleteFunc(m.grants, func(id api.TaskID, g grant) bool {
		job := session.Jobs[g.job]
		return job == nil || job.Tasks[id] == nil || job.Tasks[id].Status == api.Pending || job.Tasks[id].Status == api.Running
	})
	return &sharing{shareMemory: m, requests: map[api.TaskID]shareRequest{}, models: sync.OnceValue(func() []string {
		models := map[string]bool{}
		for _, node := range session.Nodes {
			for _, card := range m.cardsOf(node.Node) {
				models[card.Model] = true
			}
		}
		return slices.Sorted(maps.Keys(models))
	})}
}

func (m *shareMemory) logOnce(err error, message string, object klog.ObjectRef) {
	m.faults.get(object.String()+err.Error(), func() bool {
		klog.ErrorS(err, message, "object", object)
		return true
	})
}

// cardsOf returns none for a malformed registration.
func (m *shareMemory) cardsOf(node *corev1.Node) []gangfit.Device {
	if node == nil {
		return nil
	}
	return m.cards.get(node, func() []gangfit.Device {
		// The annotation outlives its device plugin.
		if count := node.Status.Allocatable[config.VolcanoVGPUNumber]; m.format == gangfit.VolcanoVGPU && count.IsZero() {
			return nil
		}
		cards, err := m.format.ReadRegistration(gangfit.WireNode{Annotations: node.Annotations, Capacity: wireAmounts(node.Status.Capacity)})
		if err != nil {
			m.logOnce(err, "gangfit shares no card of a node whose registration is malformed", klog.KObj(node))
		}
		return cards
	})
}

// holdingOf returns a share of no known card if the allocation is missing or malformed.
func (m *shareMemory) holdingOf(pod *corev1.Pod) gangfit.WireHolding {
	return m.holdings.get(pod, func() gangfit.WireHolding {
		holding, err := m.format.ReadAllocation(wirePod(pod))
		if err != nil {
			m.logOnce(err, "gangfit shares no more cards of a node while a pod's are unknown", klog.KObj(pod))
			return gangfit.WireHolding{Shares: []gangfit.Share{{Resource: string(m.format)}}}
		}
		return holding
	})
}

// asks is cheap, and true for every pod that has a request.
func (s *sharing) asks(pod *corev1.Pod) bool { return s != nil && hasLimitsOf(s.format, pod) }

func hasLimitsOf(format gangfit.WireFormat, pod *corev1.Pod) bool {
	hasLimit := func(container corev1.Container) bool {
		for name := range container.Resources.Limits {
			if format == gangfit.VolcanoVGPU && strings.HasPrefix(string(name), "volcano.sh/vgpu-") ||
				format == gangfit.VolcanoGPUShare && (name == gpushare.VolcanoGPUResource || name == gpushare.VolcanoGPUNumber) {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(pod.Spec.Containers, hasLimit) || slices.ContainsFunc(pod.Spec.InitContainers, hasLimit)
}

func (s *sharing) requestOf(task *api.TaskInfo) ([]gangfit.Share, error) {
	if !s.asks(task.Pod) {
		return nil, nil
	}
	request, known := s.requests[task.UID]
	if !known {
		request.shares, request.fault = s.format.ReadRequest(wirePod(task.Pod), s.models())
		s.requests[task.UID] = request
	}
	return request.shares, request.fault
}

func (s *sharing) read(info *api.NodeInfo, node *mirror.Node) {
	if s == nil {
		return
	}
	if node.Cards = s.cardsOf(info.Node); node.Cards == nil {
		return
	}
	for _, task := range info.Tasks {
		if !s.asks(task.Pod) {
			continue
		}
		tenant := mirror.Tenant{Name: string(task.UID), Leaving: task.Status == api.Releasing}
		if granted := s.grants[task.UID]; granted.node == info.Name {
			tenant.WireHolding = granted.holding
		} else if !isTentative(task) { // or it is about to be given its cards
			tenant.WireHolding = s.holdingOf(task.Pod)
		}
		if len(tenant.Shares) > 0 {
			node.Tenants = append(node.Tenants, tenant)
		}
	}
}

func isTentative(task *api.TaskInfo) bool {
	return task.Status == api.Allocated || task.Status == api.Pipelined
}

// addShares gives the pending pods theirs.
func (s *source) addShares(job *translate.Job, info *api.JobInfo) (err error) {
	shared, whole := false, false
	for pod := range job.Root.AllPods() {
		if task := info.Tasks[api.TaskID(pod.ID)]; pod.Object != nil {
			shares, fault := s.sharing.requestOf(task)
			pod.Shares, err = shares, cmp.Or(err, fault)
			shared, whole = shared || len(shares) > 0, whole || deviceRequests(task, s.deviceResources) != nil
		}
	}
	// Volcano binds a pod whose node has enough idle memory in all, though the planned card's is releasing.
	job.IdleOnly = job.IdleOnly || shared
	if err == nil && shared && whole {
		return translate.UnsupportedError("it asks for both shares and deviceResources")
	}
	return err
}

func wirePod(pod *corev1.Pod) gangfit.WirePod {
	limits := func(containers []corev1.Container) (each []gangfit.Resources) {
		for _, container := range containers {
			each = append(each, wireAmounts(container.Resources.Limits))
		}
		return each
	}
	return gangfit.WirePod{Annotations: pod.Annotations, Limits: limits(pod.Spec.Containers), InitLimits: limits(pod.Spec.InitContainers)}
}

func wireAmounts(list corev1.ResourceList) gangfit.Resources {
	amounts := gangfit.Resources{}
	for name, amount := range list {
		if strings.HasPrefix(string(name), "volcano.sh/") {
			amounts[string(name)] = amount.Value()
		}
	}
	return amounts
}
