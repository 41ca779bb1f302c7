package adaptertest

import (
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// An EvictionAPI answers the evictions of a fake client, and changes no pod. It is safe for concurrent use.
type EvictionAPI struct {
	mutex    sync.Mutex
	accepted []string
	refuse   func(pod string, isDryRun bool) error
}

// ServeEvictions has the client accept every eviction until [EvictionAPI.Refuse].
func ServeEvictions(client *fake.Clientset) *EvictionAPI {
	api := &EvictionAPI{}
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		eviction, isEviction := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		if !isEviction {
			return false, nil, nil
		}
		api.mutex.Lock()
		defer api.mutex.Unlock()
		isDryRun := len(eviction.DeleteOptions.DryRun) > 0
		if api.refuse != nil {
			if err := api.refuse(eviction.Name, isDryRun); err != nil {
				return true, nil, err
			}
		}
		if !isDryRun && !slices.Contains(api.accepted, eviction.Name) {
			api.accepted = append(api.accepted, eviction.Name)
		}
		return true, nil, nil
	})
	return api
}

// Refuse answers each later eviction with the error of refuse, which may be nil.
func (api *EvictionAPI) Refuse(refuse func(pod string, isDryRun bool) error) {
	api.mutex.Lock()
	defer api.mutex.Unlock()
	api.refuse = refuse
}

// Accepted returns the names of the evicted pods, in order. To evict a pod again does nothing, as in Kubernetes.
func (api *EvictionAPI) Accepted() []string {
	api.mutex.Lock()
	defer api.mutex.Unlock()
	return slices.Clone(api.accepted)
}

// JobThatIgnoresDisruptions returns a Job that ends with the first pod that fails, unless that pod has the condition
// DisruptionTarget. It also returns the owner references of its pods.
func JobThatIgnoresDisruptions(namespace string) (*batchv1.Job, []metav1.OwnerReference) {
	ignore := batchv1.PodFailurePolicyRule{Action: batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "owner"},
		Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{ignore}}}}
	return job, []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
}
