package volcano

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/uthelper"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const gpu = "nvidia.com/gpu"

type object = map[string]any

// A deviceWorld carries binds from one session to the next, as the API server would.
type deviceWorld struct {
	*world
	t          *testing.T
	facts      map[string]object // by node
	failedBind string            // a pod that the API server refuses
}

// newDeviceWorld takes the sizes of each node's local domains. The ids go by annotation.
func newDeviceWorld(t *testing.T, domains map[string][]int) *deviceWorld {
	w := &deviceWorld{world: newWorld(t, nil), t: t, facts: map[string]object{}}
	w.arguments = framework.Arguments{"deviceResources": gpu, "deviceIds": "annotation", "deviceMaxAge": "1h"}
	for name, sizes := range domains {
		var devices, localDomains []object
		for d, size := range sizes {
			var ids []string
			for i := range size {
				ids = append(ids, fmt.Sprintf("%s/d%d/%d", name, d, i))
				devices = append(devices, object{"id": ids[i], "resourceName": gpu, "health": "Healthy"})
			}
			localDomains = append(localDomains, object{"id": fmt.Sprint("d", d), "devices": ids})
		}
		w.facts[name] = object{"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1, "observedAt": time.Now(),
			"devices": devices, "localDomains": localDomains}
		w.nodes = append(w.nodes, newNode(name, len(devices)))
	}
	return w
}

// join makes a fabric of the nodes' first local domains.
func (w *deviceWorld) join(fabric string, nodes ...string) {
	var members []object
	for _, node := range nodes {
		members = append(members, object{"node": node, "localDomains": []string{"d0"}})
	}
	w.facts[nodes[0]]["fabrics"] = []object{{"id": fabric, "ownerNode": nodes[0], "members": members}}
}

// devicePolicy takes no mode for no fabric.
func devicePolicy(domain, fabric string) string {
	text := fmt.Sprintf(`{"requirements": [{"resource": {"extendedResourceName": %q}, "mode": %q}]`, gpu, domain)
	if fabric != "" {
		text += fmt.Sprintf(`, "fabric": {"mode": %q}`, fabric)
	}
	return text + "}"
}

func annotate(pods []*corev1.Pod, policy string) []*corev1.Pod {
	for _, pod := range pods {
		pod.Annotations[policyAnnotation] = policy
	}
	return pods
}

// addJob adds a group with no network topology. It takes no policy for plain pods.
func (w *deviceWorld) addJob(name string, pods, gpus int, policy string) []*corev1.Pod {
	w.addGroup(name, int32(pods), "", 0)
	added := w.addPods(name, name, pods, gpus)
	if policy != "" {
		annotate(added, policy)
	}
	return added
}

func (w *deviceWorld) remove(prefix string) {
	w.pods = slices.DeleteFunc(w.pods, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, prefix) })
}

// A bindQueue keeps what a session commits, for the test to bind.
type bindQueue struct {
	cache.Cache
	binder cache.PreBinder
	binds  []*cache.BindContext
}

func (q *bindQueue) RegisterBinder(name string, binder any) {
	if name == Name {
		q.binder = binder.(cache.PreBinder)
	}
}

func (q *bindQueue) AddBindTask(bind *cache.BindContext) error {
	q.binds = append(q.binds, bind)
	return nil
}

// schedule runs a session and its binds. It returns why pods stay pending, by PodGroup or by pod.
func (w *deviceWorld) schedule(placers []string, then ...framework.Action) (refusals map[string]string) {
	w.t.Helper()
	for i, node := range w.nodes {
		node = node.DeepCopy()
		node.UID = types.UID(node.Name)
		delete(node.Annotations, gangfit.InventoryAnnotation)
		if facts := w.facts[node.Name]; facts != nil {
			text, _ := json.Marshal(facts)
			node.Annotations = map[string]string{gangfit.InventoryAnnotation: string(text)}
		}
		w.nodes[i] = node
	}
	test := w.harness()
	uthelper.RegisterPlugins(test.Plugins)
	defer framework.CleanupPluginBuilders()
	queue := &bindQueue{Cache: w.newCache(test)}
	session := framework.OpenSession(queue, w.tiers(placers), nil)
	for _, action := range append([]framework.Action{w.extension}, then...) {
		action.Execute(session)
	}
	refusals = map[string]string{}
	for _, job := range session.Jobs {
		if len(job.TaskStatusIndex[api.Pending]) > 0 {
			refusals[job.Name] = job.FitError()
		}
		if len(job.TaskStatusIndex[api.Releasing]) > 0 {
			refusals[job.Name] = "leaving"
		}
	}
	framework.CloseSession(session)
	for _, bind := range queue.binds {
		task := bind.TaskInfo
		if err := queue.binder.PreBind(context.Background(), bind); err != nil {
			refusals[task.Name] = err.Error()
		} else if task.Name == w.failedBind {
			queue.binder.PreBindRollBack(context.Background(), bind)
		} else {
			runOn(w.pod(task.Name), task.NodeName)
			maps.Copy(w.pod(task.Name).Annotations, task.Pod.Annotations)
		}
	}
	return refusals
}

// nodesOf lists the nodes of the bound pods with this prefix.
func (w *deviceWorld) nodesOf(prefix string) (nodes []string) {
	for _, pod := range w.pods {
		if strings.HasPrefix(pod.Name, prefix) && pod.Spec.NodeName != "" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// domainsOf lists, for each id of the pods with this prefix, its node and local domain. It also checks
// that no two pods of the world share an id.
func (w *deviceWorld) domainsOf(prefix string) (domains []string) {
	w.t.Helper()
	owners := map[string]string{}
	for _, pod := range w.pods {
		var ids []string
		_ = json.Unmarshal([]byte(pod.Annotations[translate.DeviceIDsAnnotation]), &ids)
		for _, id := range ids {
			if owners[id] != "" {
				w.t.Errorf("%s and %s both have %s", owners[id], pod.Name, id)
			}
			owners[id] = pod.Name
			if strings.HasPrefix(pod.Name, prefix) {
				domains = append(domains, id[:strings.LastIndex(id, "/")])
			}
		}
	}
	slices.Sort(domains)
	return domains
}

func times(count int, domain string) []string { return slices.Repeat([]string{domain}, count) }

func (w *deviceWorld) ledger(state gangfit.AllocationState) int {
	return w.count("gangfit_device_allocations", strings.ToLower(string(state)))
}
