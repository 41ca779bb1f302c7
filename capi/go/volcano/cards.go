package volcano

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A shareCache is what GPU sharing keeps from one session to the next.
type shareCache struct {
	format gangfit.WireFormat // as configured, so it may be adapter.AnyAscend
	// The assignments are kept because Volcano's copy of a pod lacks its annotations until the API server has
	// reported its bind.
	assignments map[api.TaskID]cardAssignment
	cards       sessionCache[*corev1.Node, []gangfit.Device]
	podShares   sessionCache[*corev1.Pod, gangfit.WireHolding]
	faults      sessionCache[string, bool] // that have been logged

	config       deviceConfig
	configReadAt time.Time
	locks        *nodeLocks // binds that are under way keep it when the cache is reset
}

// A cardAssignment is the cards of a pod that this scheduler has put on a node.
type cardAssignment struct {
	job    api.JobID
	node   string
	shares gangfit.WireHolding
}

// sharing reads one session's cards, tenants and share requests. It is nil while GPU sharing is off, which
// asksForShares, requestOf and read accept.
type sharing struct {
	*shareCache
	models   func() []string
	requests map[api.TaskID]shareRequest
	mutex    sync.Mutex // Volcano runs a pod's predicates on many goroutines

	pipelining bool // the plugin is evicting for a job, whose pods it will pipeline itself
}

// A shareRequest is a pod's parsed request for shares, or the fault in it.
type shareRequest struct {
	shares []gangfit.Share
	fault  error
}

// open starts a session. It forgets the assignments of pods that have gone, are pending again, or run and so have
// their annotations.
func (c *shareCache) open(session *framework.Session, format gangfit.WireFormat) *sharing {
	if c.format != format {
		*c = shareCache{format: format, assignments: map[api.TaskID]cardAssignment{}, locks: &nodeLocks{}}
	}
	c.cards.nextSession()
	c.podShares.nextSession()
	c.faults.nextSession()
	maps.DeleteFunc(c.assignments, func(id api.TaskID, g cardAssignment) bool {
		job := session.Jobs[g.job]
		return job == nil || job.Tasks[id] == nil || job.Tasks[id].Status == api.Pending || job.Tasks[id].Status == api.Running
	})
	return &sharing{shareCache: c, requests: map[api.TaskID]shareRequest{}, models: sync.OnceValue(func() []string {
		models := map[string]bool{}
		for _, node := range session.Nodes {
			for _, card := range c.cardsOf(node.Node) {
				models[card.Model] = true
			}
		}
		return slices.Sorted(maps.Keys(models))
	})}
}

func (c *shareCache) logOnce(err error, message string, object klog.ObjectRef) {
	c.faults.get(object.String()+err.Error(), func() bool {
		klog.ErrorS(err, message, "object", object)
		return true
	})
}

// cardsOf returns the cards that a node has registered, or none if its registration is malformed.
func (c *shareCache) cardsOf(node *corev1.Node) []gangfit.Device {
	if node == nil {
		return nil
	}
	return c.cards.get(node, func() []gangfit.Device {
		var cards []gangfit.Device
		for _, format := range formatsOn(c.format, node) {
			read, err := c.config.readCards(format, node)
			if err == nil && slices.ContainsFunc(read, func(card gangfit.Device) bool {
				return slices.ContainsFunc(cards, func(other gangfit.Device) bool { return other.ID == card.ID })
			}) {
				err = errors.New("two kinds of chip have the same id")
			}
			if err != nil {
				c.logOnce(err, "gangfit shares no card of a node whose registration is malformed", klog.KObj(node))
				return nil
			}
			cards = append(cards, read...)
		}
		return cards
	})
}

// sharesInUse returns the shares and cards in a bound pod's annotations. If those are missing or malformed,
// it returns a share of no known card, which keeps new shares off the node.
func (c *shareCache) sharesInUse(pod *corev1.Pod) gangfit.WireHolding {
	return c.podShares.get(pod, func() gangfit.WireHolding {
		format := formatOf(c.format, pod)
		shares, err := format.ReadAllocation(wirePod(pod))
		if err != nil {
			c.logOnce(err, "gangfit shares no more cards of a node while a pod's are unknown", klog.KObj(pod))
			return gangfit.WireHolding{Shares: []gangfit.Share{{Resource: string(format)}}}
		}
		return shares
	})
}

// asksForShares reports whether the pod has a limit of a shared resource. It is a cheap test that parses
// nothing.
func (s *sharing) asksForShares(pod *corev1.Pod) bool { return s != nil && hasLimitsOf(s.format, pod) }

func (s *sharing) requestOf(task *api.TaskInfo) ([]gangfit.Share, error) {
	if !s.asksForShares(task.Pod) {
		return nil, nil
	}
	request, known := s.requests[task.UID]
	if !known {
		if request.fault = checkContainers(s.format, task.Pod); request.fault == nil {
			request.shares, request.fault = formatOf(s.format, task.Pod).ReadRequest(wirePod(task.Pod), s.models())
		}
		s.requests[task.UID] = request
	}
	return request.shares, request.fault
}

// read fills in a node's cards and their tenants.
func (s *sharing) read(info *api.NodeInfo, node *mirror.Node) {
	if s == nil {
		return
	}
	if node.Cards = s.cardsOf(info.Node); node.Cards == nil {
		return
	}
	for _, task := range info.Tasks {
		if !s.asksForShares(task.Pod) {
			continue
		}
		tenant := mirror.Tenant{Name: string(task.UID), Leaving: task.Status == api.Releasing}
		if assigned := s.assignments[task.UID]; assigned.node == info.Name {
			tenant.WireHolding = assigned.shares
		} else if !isTentative(task) { // or it is about to be given its cards
			tenant.WireHolding = s.config.inConfiguredTerms(s.sharesInUse(task.Pod), node.Cards)
		}
		if len(tenant.Shares) > 0 {
			node.Tenants = append(node.Tenants, tenant)
		}
	}
}

func isTentative(task *api.TaskInfo) bool {
	return task.Status == api.Allocated || task.Status == api.Pipelined
}

// addShares gives the job's pending pods their requests for shares, and its placed ones too if a plan may move
// them or keep spares for them.
func (s *source) addShares(job *translate.Job, info *api.JobInfo) (err error) {
	shared, whole, placedToo := false, false, adapter.MayMoveOrSpare(job)
	for pod := range job.Root.AllPods() {
		if task := info.Tasks[api.TaskID(pod.ID)]; pod.Object != nil || placedToo && pod.Node != "" {
			shares, fault := s.sharing.requestOf(task)
			pod.Shares, err = shares, cmp.Or(err, fault)
			shared, whole = shared || len(shares) > 0, whole || deviceRequests(task, s.deviceResources) != nil
		}
	}
	// Volcano binds a pod whose node has enough idle memory in all, though the planned card's is releasing.
	job.IdleOnly = job.IdleOnly || shared && !s.sharing.pipelining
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
		if strings.HasPrefix(string(name), "volcano.sh/") || strings.HasPrefix(string(name), ascendPrefix) {
			amounts[string(name)] = amount.Value()
		}
	}
	return amounts
}
