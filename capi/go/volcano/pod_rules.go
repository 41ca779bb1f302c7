package volcano

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	k8sframework "k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// addPodRules gives a job what the rules between pods need. Only a job that has such rules calls on them.
func (s *source) addPodRules(job *translate.Job, info *api.JobInfo) {
	job.RunningPods = func(yield func(translate.RunningPod) bool) {
		for name, node := range s.session.Nodes {
			for _, task := range node.Tasks {
				if task.Status != api.Releasing && !yield(translate.RunningPod{ID: string(task.UID), Node: name, Object: task.Pod}) {
					return
				}
			}
		}
	}
	job.NamespaceLabels = func(name string) map[string]string {
		namespace, err := s.session.InformerFactory().Core().V1().Namespaces().Lister().Get(name)
		if err != nil {
			return nil
		}
		return namespace.Labels
	}
	job.VolumeNodes = s.volumeNodes
	job.AssumePod = func(pod *translate.Pod, node string) (undo func(), err error) {
		task := info.Tasks[api.TaskID(pod.ID)]
		if pod.NeedsHostsClaims() && len(pod.Shares) == 0 && s.rules[info.UID] == nil && !s.takesPluginDevices(task, node) {
			return s.reserveClaims(task, node)
		}
		return s.showToPredicates(task, node)
	}
}

// volumeNodes returns where the pod's bound volumes can be used.
func (s *source) volumeNodes(pod *corev1.Pod) []*corev1.NodeSelector {
	informers := s.session.InformerFactory().Core().V1()
	return translate.VolumeNodes(pod, informers.PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get,
		informers.PersistentVolumes().Lister().Get)
}

// takesPluginDevices reports whether Volcano would write to the API server to give the task devices of the node.
func (s *source) takesPluginDevices(task *api.TaskInfo, node string) bool {
	return slices.ContainsFunc(api.RegisteredDevices, func(name string) bool {
		devices, isListed := s.session.Nodes[node].Others[name].(api.Devices)
		return isListed && !api.IsNilDevice(devices) && devices.HasDeviceRequest(task.Pod)
	})
}

// showToPredicates adds the pod to those that Kubernetes' filters see on a node, and tells no plugin.
func (s *source) showToPredicates(task *api.TaskInfo, name string) (undo func(), err error) {
	node := s.session.NodeMap[name]
	if node == nil {
		return func() {}, nil
	}
	pod := onNode(task.Pod, name)
	added, err := k8sframework.NewPodInfo(pod)
	if err != nil {
		return nil, err
	}
	node.AddPodInfo(added)
	return func() { _ = node.RemovePod(klog.Background(), pod) }, nil // it fails only for a pod that is not there
}

// reserveClaims pipelines the task, so that the volumes and devices that it would get are gone for the next pod.
// The undo is no discard of the statement, which would have Volcano report the node as one that the pod could have.
func (s *source) reserveClaims(task *api.TaskInfo, node string) (undo func(), err error) {
	statement, own := framework.NewStatement(s.session), task.Pod
	task.Pod = onNode(own, node) // Volcano reserves on the node that the pod's spec names
	if err := statement.Pipeline(task, node, false); err != nil {
		task.Pod = own
		return nil, err
	}
	return func() {
		_ = statement.UnPipeline(task) // it never fails
		task.Pod = own
	}, nil
}

func onNode(pod *corev1.Pod, node string) *corev1.Pod {
	placed := *pod
	placed.Spec.NodeName = node
	return &placed
}

// hideLeavingPods has Kubernetes' filters overlook the pods that are terminating, until restore. A search for
// victims counts on their room, and would otherwise evict others for the ports and domains that they still have.
func (s *source) hideLeavingPods() (restore func()) {
	var putBacks []func()
	for name, info := range s.session.Nodes {
		node := s.session.NodeMap[name]
		if node == nil || info.Releasing.IsEmpty() {
			continue
		}
		for _, pod := range slices.Clone(node.GetPods()) {
			if pod.GetPod().DeletionTimestamp != nil && node.RemovePod(klog.Background(), pod.GetPod()) == nil {
				putBacks = append(putBacks, func() { node.AddPodInfo(pod) })
			}
		}
		// The ports are a set, so those went too that a pipelined pod shares with a pod that it waits for.
		for _, pod := range node.GetPods() {
			for _, port := range schedutil.GetHostPorts(pod.GetPod()) {
				node.GetUsedPorts().Add(port.HostIP, string(port.Protocol), port.HostPort)
			}
		}
	}
	return func() {
		for _, putBack := range putBacks {
			putBack()
		}
	}
}
