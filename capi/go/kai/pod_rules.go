package kai

import (
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// addPodRules gives a job what the rules between pods need. Only a job that has such rules calls on them.
func (d *describer) addPodRules(job *translate.Job) {
	job.RunningPods = func(yield func(translate.RunningPod) bool) {
		for name, node := range d.session.ClusterInfo.Nodes {
			for _, task := range node.PodInfos {
				if task.Status != pod_status.Releasing && !yield(translate.RunningPod{ID: string(task.UID), Node: name, Object: task.Pod}) {
					return
				}
			}
		}
	}
	job.NamespaceLabels = func(name string) map[string]string {
		namespace, err := d.session.Cache.KubeInformerFactory().Core().V1().Namespaces().Lister().Get(name)
		if err != nil {
			return nil
		}
		return namespace.Labels
	}
	job.VolumeNodes = d.volumeNodes
	job.AssumePod = func(pod *translate.Pod, node string) (undo func(), err error) {
		task := d.tasks[pod.ID]
		// KAI's predicates check the quota too, so pods above the minimum must not be charged to the queue yet.
		if pod.Needed && pod.NeedsHostsClaims() && task.Status == pod_status.Pending && !task.IsSharedGPURequest() {
			return d.reserveClaims(task, node)
		}
		return d.showToPredicates(task, node), nil
	}
}

// volumeNodes returns where the pod's bound volumes can be used.
func (s source) volumeNodes(pod *corev1.Pod) []*corev1.NodeSelector {
	informers := s.session.Cache.KubeInformerFactory().Core().V1()
	return translate.VolumeNodes(pod, informers.PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get,
		informers.PersistentVolumes().Lister().Get)
}

// showToPredicates adds the pod to those that Kubernetes' filters see on a node, and tells no plugin.
func (s source) showToPredicates(task *pod_info.PodInfo, name string) (undo func()) {
	node, pod := s.session.ClusterInfo.Nodes[name].PodAffinityInfo, *task.Pod
	pod.Spec.NodeName = name
	node.AddPod(&pod)
	return func() { _ = node.RemovePod(&pod) } // it fails only for a pod that is not there
}

// reserveClaims pipelines the task, so that the storage and devices that it would get are gone for the next pod.
func (s source) reserveClaims(task *pod_info.PodInfo, node string) (undo func(), err error) {
	statement := s.session.Statement()
	if err := statement.Pipeline(task, node, false); err != nil {
		return nil, err
	}
	return statement.Discard, nil
}
