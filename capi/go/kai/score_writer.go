package kai

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const (
	podGangAPI = "/apis/scheduler.grove.io/v1alpha1"

	// A write that keeps failing is given up after about an hour.
	firstScoreRetry   = 200 * time.Millisecond
	longestScoreRetry = time.Minute
	maxScoreRetries   = 68

	scoreTimeout = 30 * time.Second
)

// A scoreWriter sets status.placementScore of PodGangs on a goroutine of its own, which starts with the first
// write. It asks nothing about Grove's CRD beforehand, so the CRD may come and go while the scheduler runs.
type scoreWriter struct {
	mutex   sync.Mutex
	queue   workqueue.TypedRateLimitingInterface[types.NamespacedName]
	pending map[types.NamespacedName]*scoreWrite
}

type scoreWrite struct {
	client rest.Interface
	score  *float64
}

// write queues a PodGang's score, in place of any that still waits. A nil score removes the field. It does not
// block.
func (w *scoreWriter) write(client rest.Interface, name types.NamespacedName, score *float64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.queue == nil {
		w.pending = map[types.NamespacedName]*scoreWrite{}
		w.queue = workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](firstScoreRetry, longestScoreRetry))
		go w.run()
	}
	w.pending[name] = &scoreWrite{client, score}
	w.queue.Forget(name)
	w.queue.Add(name)
}

func (w *scoreWriter) run() {
	for {
		name, shutDown := w.queue.Get()
		if shutDown {
			return
		}
		w.mutex.Lock()
		write := w.pending[name]
		w.mutex.Unlock()
		if write != nil {
			w.finish(name, write, write.send(name))
		}
		w.queue.Done(name)
	}
}

// finish forgets a write that needs no other try, and queues any other again.
func (w *scoreWriter) finish(name types.NamespacedName, write *scoreWrite, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	retries := w.queue.NumRequeues(name)
	switch {
	case w.pending[name] != write:
		return // a newer score is in the queue
	case err == nil:
	case apierrors.IsNotFound(err):
		klog.V(3).InfoS("gangfit found no PodGang for a placement score", "podGang", name)
	case retries < maxScoreRetries:
		if retries == 0 {
			klog.ErrorS(err, "gangfit could not write a placement score, and will try again", "podGang", name)
		}
		w.queue.AddRateLimited(name)
		return
	default:
		klog.ErrorS(err, "gangfit gave up writing a placement score", "podGang", name)
	}
	delete(w.pending, name)
	w.queue.Forget(name)
}

// send patches the one field, so it neither conflicts with Grove's own writes nor undoes them.
func (s *scoreWrite) send(name types.NamespacedName) error {
	ctx, cancel := context.WithTimeout(context.Background(), scoreTimeout)
	defer cancel()
	type fields = map[string]any
	patch := func(kind types.PatchType, body any) error {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		// KAI's client asks for protobuf, in which no custom resource is served.
		return s.client.Patch(kind).SetHeader("Accept", runtime.ContentTypeJSON).AbsPath(podGangAPI).
			Namespace(name.Namespace).Resource("podgangs").Name(name.Name).SubResource("status").
			Param("fieldManager", Name).Body(data).Do(ctx).Error()
	}
	err := patch(types.MergePatchType, fields{"status": fields{"placementScore": s.score}})
	if !apierrors.IsInvalid(err) {
		return err
	}
	// Grove's CRD requires a phase in any status, so a PodGang that has no status yet refuses the patch.
	if s.score == nil {
		return nil
	}
	// The phase is Grove's to choose, so it stays empty. The test fails if a status has appeared meanwhile.
	return patch(types.JSONPatchType, []fields{
		{"op": "test", "path": "/status", "value": nil},
		{"op": "add", "path": "/status", "value": fields{"phase": "", "placementScore": s.score}},
	})
}
