package adapter

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
)

// A connection is the planner's own use of the API server. Its goroutines run until stop is called.
type connection struct {
	Scheduler
	ctx      context.Context
	stop     context.CancelFunc
	store    *store.Store
	recorder record.EventRecorder
	budgets  *disruption.Watcher // nil until a session keeps budgets
}

func connect(scheduler Scheduler, storeErrors prometheus.Counter) *connection {
	ctx, stop := context.WithCancel(context.Background())
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: scheduler.Client.CoreV1().Events(corev1.NamespaceAll)})
	// A scheduler's name and a node pool's may have characters that the name of an object may not.
	name := strings.ToLower(strings.ReplaceAll("gangfit-"+scheduler.Name, "_", "-"))
	return &connection{Scheduler: scheduler, ctx: ctx, stop: stop, store: store.New(ctx, scheduler.Client, name, storeErrors),
		recorder: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "gangfit"})}
}

func (c *connection) watchBudgets() *disruption.Watcher {
	if c.budgets == nil {
		c.budgets = disruption.Watch(c.ctx, c.Client)
	}
	return c.budgets
}

// checkControllers is [disruption.CheckControllers] for a session, which must not wait long for the API server.
func (c *connection) checkControllers(pods []*corev1.Pod, marking disruption.Marking) error {
	ctx, cancel := context.WithTimeout(c.ctx, 2*time.Second)
	defer cancel()
	return disruption.CheckControllers(ctx, c.Client, pods, marking)
}

// announce logs the event and records it on its job's PodGroup.
func (c *connection) announce(event lifetime.Event) {
	klog.V(2).InfoS(event.Message, "job", event.Job)
	namespace, name, _ := strings.Cut(event.Job, "/")
	c.recorder.Event(&corev1.ObjectReference{APIVersion: c.PodGroupAPIVersion, Kind: "PodGroup", Namespace: namespace,
		Name: name, UID: types.UID(event.UID)}, event.Type, event.Reason, event.Message)
}
