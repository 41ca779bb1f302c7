package volcano

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A kubelet does not tell a device plugin which pod it asks for. Each plugin guesses, by the oldest time stamp or
// by the name in a lock, and a kubelet need not admit pods in the order of their stamps. So a node may have only
// one pod at a time that is bound and not yet served, and each bind first waits for its turn.
//
// A turn is two annotations on the Node, written together. One is the device plugin's own lock, which keeps other
// schedulers out and which the plugin removes. The other names the pod and stays, because two of the plugins remove
// their lock on any error, whoever has it. Both are in the API server, so they outlast the scheduler.

const (
	turnAnnotation = "gangfit.github.io/last-shared-pod"
	hamiLock       = "hami.io/mutex.lock"

	lockLifetime = 5 * time.Minute // of another scheduler's lock, as Volcano and HAMi have it
	bindLifetime = time.Minute     // of a turn whose pod is unbound, when this process is not binding it
	turnPatience = 2 * time.Minute // then the bind fails, and Volcano schedules the pod anew

	firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
)

var errSameBatch = errors.New("another shared pod for its node is in the same batch of binds")

// A turn is the value of turnAnnotation.
type turn struct {
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	UID       types.UID          `json:"uid"`
	Format    gangfit.WireFormat `json:"format"`
	Since     time.Time          `json:"since"`
}

// lock returns the key and the value of the device plugin's lock for this turn.
func (t *turn) lock() (key, value string) {
	since := t.Since.UTC().Format(time.RFC3339)
	switch t.Format {
	case gangfit.VolcanoVGPU:
		return vgpu.DeviceName, since
	case gangfit.VolcanoGPUShare:
		return "gpu", since
	default:
		return hamiLock, since + "," + t.Namespace + "," + t.Name
	}
}

// isServed reports whether the device plugin will not be asked for the turn's pod again. The pod must be bound.
func (t *turn) isServed(pod *corev1.Pod) bool {
	// A kubelet reports on a pod only once it has admitted or refused it.
	if pod.Status.StartTime != nil || pod.Status.Phase != corev1.PodPending {
		return true
	}
	if t.Format == gangfit.VolcanoGPUShare {
		return pod.Annotations["volcano.sh/gpu-assigned"] == "true"
	}
	return !hasRecordsLeft(pod)
}

// hasRecordsLeft reports whether a device plugin has yet to use up some record of the pod.
func hasRecordsLeft(pod *corev1.Pod) bool {
	for key, records := range pod.Annotations {
		if strings.HasSuffix(key, "devices-to-allocate") && strings.Contains(records, ",") {
			return true
		}
	}
	return false
}

func lastTurn(node *corev1.Node) *turn {
	var last turn
	if json.Unmarshal([]byte(node.Annotations[turnAnnotation]), &last) != nil || last.Name == "" {
		return nil
	}
	return &last
}

// nodeLocks are what the binds of one process share. The zero value is ready, and is safe for many goroutines.
type nodeLocks struct {
	binding sync.Map // by pod UID, the context of its batch of binds while that runs

	mutex sync.Mutex
	gates map[string]*nodeGate // of the nodes that binds are waiting for
}

// A nodeGate lets only one bind at a time poll for its turn on a node.
type nodeGate struct {
	polling chan struct{} // has one place
	binds   int           // that poll or wait to
}

// joinGate returns the node's gate, which is kept until each of its binds has called leave.
func (l *nodeLocks) joinGate(node string) (gate *nodeGate, leave func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.gates == nil {
		l.gates = map[string]*nodeGate{}
	}
	if gate = l.gates[node]; gate == nil {
		gate = &nodeGate{polling: make(chan struct{}, 1)}
		l.gates[node] = gate
	}
	gate.binds++
	return gate, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if gate.binds--; gate.binds == 0 {
			delete(l.gates, node)
		}
	}
}

// A nodeLock takes and gives up one pod's turn on its node.
type nodeLock struct {
	locks  *nodeLocks
	client kubernetes.Interface
	node   string
	own    turn
}

func (l *nodeLocks) of(client kubernetes.Interface, format gangfit.WireFormat, pod *corev1.Pod, node string) *nodeLock {
	return &nodeLock{locks: l, client: client, node: node, own: turn{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Format: format}}
}

// take waits for the pod's turn. The context must be that of the pod's batch, which ends once the batch is bound.
// Without waiting, it costs one read and one write of the Node, and one read of the last pod.
func (l *nodeLock) take(batch context.Context) error {
	ctx, cancel := context.WithTimeout(batch, turnPatience)
	defer cancel()
	why := errors.New("other pods are waiting for it")
	late := func() error {
		return fmt.Errorf("gangfit could not lock node %s for its device plugin: %w", l.node, why)
	}
	gate, leave := l.locks.joinGate(l.node)
	defer leave()
	select {
	case gate.polling <- struct{}{}:
		defer func() { <-gate.polling }()
	case <-ctx.Done():
		return late()
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if why = l.try(ctx, batch); why == nil {
			return nil
		}
		if errors.Is(why, errSameBatch) || apierrors.IsForbidden(why) {
			return late()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return late()
		}
	}
}

// try takes the turn, or returns why it cannot yet.
func (l *nodeLock) try(ctx, batch context.Context) error {
	node, err := l.client.CoreV1().Nodes().Get(ctx, l.node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil // no device plugin runs there
	} else if err != nil {
		return err
	}
	l.own.Since = time.Now()
	key, value := l.own.lock()
	held, isForeign := node.Annotations[key]
	if last := lastTurn(node); last != nil {
		if err := l.finish(ctx, batch, last); err != nil {
			return err
		}
		_, lastValue := last.lock()
		isForeign = isForeign && held != lastValue
	}
	stamp, _, _ := strings.Cut(held, ",")
	if since, err := time.Parse(time.RFC3339, stamp); isForeign && err == nil && time.Since(since) < lockLifetime {
		return fmt.Errorf("another scheduler has set its annotation %s", key)
	}
	text, err := json.Marshal(l.own)
	if err == nil {
		err = l.annotateNode(ctx, node, map[string]any{key: value, turnAnnotation: string(text)})
	}
	if err == nil {
		l.locks.binding.Store(l.own.UID, batch)
		context.AfterFunc(batch, func() { l.locks.binding.CompareAndDelete(l.own.UID, batch) })
	}
	return err
}

// finish returns an error unless the last turn is over and its pod can no longer be taken for another.
func (l *nodeLock) finish(ctx, batch context.Context, last *turn) error {
	// This is read before the pod, so that a bind which ends in between is seen in one of the two.
	lastBatch, isBinding := l.locks.binding.Load(last.UID)
	pods := l.client.CoreV1().Pods(last.Namespace)
	pod, err := pods.Get(ctx, last.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case pod.UID != last.UID || pod.UID == l.own.UID:
		return nil
	case pod.Spec.NodeName == "" && lastBatch == batch:
		return errSameBatch
	case pod.Spec.NodeName == "" && (isBinding || time.Since(last.Since) < bindLifetime):
		return errors.New("another pod is being bound to it")
	case pod.Spec.NodeName != l.node:
		return nil
	case !last.isServed(pod):
		return errors.New("the pod before it has not been served yet")
	case last.Format != gangfit.VolcanoVGPU || !hasRecordsLeft(pod):
		return nil
	}
	// The vGPU plugin looks at pods in every phase, so it would give this one's records to the next pod.
	patch, err := annotationPatch("", map[string]any{vgpu.AssignedIDsToAllocateAnnotations: "",
		vgpu.AssignedTimeAnnotations: strconv.FormatUint(math.MaxUint64, 10)})
	if err == nil {
		_, err = pods.Patch(ctx, last.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// giveUp ends the turn of a pod whose bind has failed. If that fails too, the turn ends after bindLifetime.
func (l *nodeLock) giveUp() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	l.locks.binding.Delete(l.own.UID)
	// A bind that has timed out may have been stored all the same.
	pod, err := l.client.CoreV1().Pods(l.own.Namespace).Get(ctx, l.own.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) || err == nil && pod.UID == l.own.UID && pod.Spec.NodeName == l.node {
		return
	}
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return l.removeTurn(ctx) })
}

// removeTurn removes the pod's turn and its lock from the Node, unless another pod has the turn by now.
func (l *nodeLock) removeTurn(ctx context.Context) error {
	node, err := l.client.CoreV1().Nodes().Get(ctx, l.node, metav1.GetOptions{})
	if err != nil {
		return err
	}
	last := lastTurn(node)
	if last == nil || last.UID != l.own.UID {
		return nil
	}
	removed := map[string]any{turnAnnotation: nil}
	if key, value := last.lock(); node.Annotations[key] == value {
		removed[key] = nil
	}
	return l.annotateNode(ctx, node, removed)
}

// annotateNode fails if the Node has changed since it was read. A nil value removes its annotation.
func (l *nodeLock) annotateNode(ctx context.Context, read *corev1.Node, annotations map[string]any) error {
	patch, err := annotationPatch(read.ResourceVersion, annotations)
	if err == nil {
		_, err = l.client.CoreV1().Nodes().Patch(ctx, l.node, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// annotationPatch returns a merge patch, which applies only to that resource version unless it is empty.
func annotationPatch(resourceVersion string, annotations map[string]any) ([]byte, error) {
	metadata := map[string]any{"annotations": annotations}
	if resourceVersion != "" {
		metadata["resourceVersion"] = resourceVersion
	}
	return json.Marshal(map[string]any{"metadata": metadata})
}
