package volcano

import (
	"context"
	"maps"
	"reflect"

	kubeframework "k8s.io/kubernetes/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/cache"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// bindData goes with a pod from its session to its bind, which runs later and on another goroutine.
type bindData struct {
	claim   *claims.Claim     // nil if the pod gets no ids
	cards   map[string]string // the annotations of its shares
	lock    *nodeLock         // nil if it has none
	refusal error
}

// SetupBindContextExtension attaches a pod's device claim, its cards or its refusal to its bind. It runs in
// the session, as Volcano commits each pod.
func (p *plugin) SetupBindContextExtension(_ *kubeframework.CycleState, bind *cache.BindContext) {
	task := bind.TaskInfo
	requests := deviceRequests(task, p.cycle.DeviceResources())
	data := bindData{refusal: p.checkDevicePolicy(task, task.NodeName)}
	if data.refusal == nil {
		data.cards, data.refusal = p.allocationOf(task)
	}
	if data.refusal == nil && data.cards == nil && (requests == nil || p.cycle.Config.Shadow) {
		return
	}
	if data.refusal == nil {
		data.claim = p.cycle.Claims.Take(string(task.UID), task.NodeName)
	}
	if data.refusal == nil && data.claim == nil {
		data.claim, data.refusal = p.cycle.AssignDevices(string(task.UID), task.NodeName, requests)
	}
	if s := p.source.sharing; data.refusal == nil && data.cards != nil {
		data.lock = s.locks.of(p.session.KubeClient(), formatOf(s.format, task.Pod), task.Pod, task.NodeName)
	}
	bind.Extensions[Name] = data

	// The session and the cache share the task and its Pod, so the annotations go on copies.
	own, pod := *task, *task.Pod
	pod.Annotations = detachBindAnnotations(&own, task.Pod.Annotations)
	maps.Copy(pod.Annotations, data.cards)
	if _, brought := pod.Annotations[translate.DeviceIDsAnnotation]; brought && requests != nil {
		pod.Annotations[translate.DeviceIDsAnnotation] = "[]" // a bind can replace an annotation, but not remove it
	}
	own.Pod, bind.TaskInfo = &pod, &own
}

// detachBindAnnotations returns a copy of the annotations that a task would be bound with, for the caller to
// add to and set on the task's Pod. Volcano v1.15 binds with the Pod's own. Later versions bind with the
// task's field PodAnnotations, so if the struct that task points to has it, it is set to the copy too.
func detachBindAnnotations(task any, ofPod map[string]string) map[string]string {
	detached := map[string]string{}
	if field := reflect.ValueOf(task).Elem().FieldByName("PodAnnotations"); field.IsValid() {
		maps.Copy(detached, field.Interface().(map[string]string))
		field.Set(reflect.ValueOf(detached))
	} else {
		maps.Copy(detached, ofPod)
	}
	return detached
}

// A binder acts on each pod's [bindData]. Volcano copies a pod's annotations into its Binding, so the API
// server stores the node and the device ids in one write.
type binder struct{}

func (binder) PreBind(ctx context.Context, bind *cache.BindContext) error {
	data, _ := bind.Extensions[Name].(bindData)
	if data.lock != nil {
		if err := data.lock.take(ctx); err != nil {
			if data.claim != nil {
				data.claim.RollBack()
			}
			return err
		}
	}
	if data.claim == nil {
		return data.refusal
	}
	annotations, err := data.claim.Prepare(ctx)
	if err != nil && data.lock != nil {
		data.lock.giveUp() // Volcano rolls back only the binders that have succeeded
	}
	maps.Copy(bind.TaskInfo.Pod.Annotations, annotations)
	return err
}

func (binder) PreBindRollBack(_ context.Context, bind *cache.BindContext) {
	data, _ := bind.Extensions[Name].(bindData)
	if data.claim != nil {
		data.claim.RollBack()
	}
	if data.lock != nil {
		data.lock.giveUp()
	}
}
