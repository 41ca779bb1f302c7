package volcano

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/record"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/uthelper"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// sentAnnotations runs a session that binds one pod. It returns the annotations of the Binding that Volcano's
// own binder sends, whichever field of the task that takes them from.
func (w *deviceWorld) sentAnnotations() (sent map[string]string) {
	test := w.harness()
	uthelper.RegisterPlugins(test.Plugins)
	defer framework.CleanupPluginBuilders()
	queue := &bindQueue{Cache: w.newCache(test)}
	session := framework.OpenSession(queue, w.tiers(ours), nil)
	w.extension.Execute(session)
	framework.CloseSession(session)
	if len(queue.binds) != 1 {
		w.t.Fatalf("got %d binds, want 1", len(queue.binds))
	}
	want(w.t, "PreBind", queue.binder.PreBind(w.t.Context(), queue.binds[0]), nil)

	client := fake.NewSimpleClientset()
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		sent = action.(clienttesting.CreateAction).GetObject().(*corev1.Binding).Annotations
		return true, nil, nil
	})
	failures := cache.NewDefaultBinder(client, &record.FakeRecorder{}).Bind(client, []*api.TaskInfo{queue.binds[0].TaskInfo})
	want(w.t, "failed binds", len(failures), 0)
	return sent
}

func TestVolcanosBinderSendsTheDeviceIDs(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"node": {1}})
	w.schedule(ours) // puts the inventory on the node
	w.addJob("job", 1, 1, hardDomain)
	sent := w.sentAnnotations()
	want(t, "ids", sent[translate.DeviceIDsAnnotation], `["node/d0/0"]`)
	want(t, "the pod's own annotation", sent[policyAnnotation], hardDomain)
}

func TestVolcanosBinderSendsTheCards(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.addShared("job", "hard", 1, vgpuOf(600))
	sent := w.sentAnnotations()
	wantText(t, sent[vgpu.AssignedIDsAnnotations], "b0.r0.0/0")
	want(t, "phase", sent[vgpu.DeviceBindPhase], "allocating")
}

func TestATaskWithAnnotationsOfItsOwnIsBoundWithOursAdded(t *testing.T) {
	ofSession := map[string]string{"numa": "0"}
	task := struct{ PodAnnotations map[string]string }{ofSession}
	detachBindAnnotations(&task, map[string]string{"removed": "by a plugin"})["ids"] = "[]"
	want(t, "the bind's", task.PodAnnotations, map[string]string{"numa": "0", "ids": "[]"})
	want(t, "the session's", ofSession, map[string]string{"numa": "0"})
}
