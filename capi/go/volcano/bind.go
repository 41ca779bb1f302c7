package volcano

import (
	"context"
	"maps"

	kubeframework "k8s.io/kubernetes/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/cache"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A ticket goes with a pod from its session to its bind, which runs later and on another goroutine.
type ticket struct {
	claim   *claims.Claim     // nil if the pod gets no ids
	cards   map[string]string // the annotations of its shares
	refusal error
}

// SetupBindContextExtension runs in the session, as Volcano commits each pod.
func (p *plugin) SetupBindContextExtension(_ *kubeframework.CycleState, bind *cache.BindContext) {
	task := bind.TaskInfo
	requests := deviceRequests(task, p.cycle.DeviceResources())
	issued := ticket{refusal: p.check(task, task.NodeName)}
	if issued.refusal == nil {
		issued.cards, issued.refusal = p.allocationOf(task)
	}
	if issued.refusal == nil && issued.cards == nil && (requests == nil || p.cycle.Config.Shadow) {
		return
	}
	if issued.refusal == nil {
		issued.claim = p.cycle.Claims.Take(string(task.UID), task.NodeName)
	}
	if issued.refusal == nil && issued.claim == nil {
		issued.claim, issued.refusal = p.cycle.AssignDevices(string(task.UID), task.NodeName, requests)
	}
	bind.Extensions[Name] = issued

	// The session and the cache share the task and its Pod, so the annotations go on copies.
	own, pod := *task, *task.Pod
	pod.Annotations = map[string]string{}
	maps.Copy(pod.Annotations, task.Pod.Annotations)
	maps.Copy(pod.Annotations, issued.cards)
	if _, brought := pod.Annotations[translate.DeviceIDsAnnotation]; brought && requests != nil {
		pod.Annotations[translate.DeviceIDsAnnotation] = "[]" // a bind can replace an annotation, but not remove it
	}
	own.Pod, bind.TaskInfo = &pod, &own
}

// A binder redeems tickets. Volcano copies a pod's annotations into its Binding, so the API server
// stores the node and the ids in one write.
type binder struct{}

func (binder) PreBind(ctx context.Context, bind *cache.BindContext) error {
	issued, _ := bind.Extensions[Name].(ticket)
	if issued.claim == nil {
		return issued.refusal
	}
	annotations, err := issued.claim.Prepare(ctx)
	maps.Copy(bind.TaskInfo.Pod.Annotations, annotations)
	return err
}

func (binder) PreBindRollBack(_ context.Context, bind *cache.BindContext) {
	if issued, _ := bind.Extensions[Name].(ticket); issued.claim != nil {
		issued.claim.RollBack()
	}
}
