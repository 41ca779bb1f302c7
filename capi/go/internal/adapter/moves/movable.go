package moves

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// optsOut reports whether a pod has an annotation by which other projects let it refuse to be moved. Karpenter's may
// also be a duration, which is taken not to have passed.
func optsOut(pod *corev1.Pod) bool {
	for key, value := range pod.Annotations {
		switch {
		case (key == "karpenter.sh/do-not-disrupt" || key == "karpenter.sh/do-not-evict") && value != "false",
			key == "descheduler.alpha.kubernetes.io/prefer-no-eviction",
			key == "cluster-autoscaler.kubernetes.io/safe-to-evict" && value == "false",
			key == "scheduling.koordinator.sh/eviction-cost" && value == "2147483647":
			return true
		}
	}
	return false
}

// EndsWithItsPod reports whether a pod owns the PodGroup. That pod's replacement gets another PodGroup, which no
// hold could name beforehand.
func EndsWithItsPod(podGroup metav1.Object) bool {
	return slices.ContainsFunc(podGroup.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" })
}

// mustStay reports whether a pod has opted out, would not come back, is not bound yet, or has claims that its
// replacement would not share.
func mustStay(pod *corev1.Pod) bool {
	return optsOut(pod) || metav1.GetControllerOf(pod) == nil || mirror.IsPermanent(pod) ||
		pod.Spec.NodeName == "" || len(pod.Spec.ResourceClaims) > 0
}

// A mover is a running job of which some pods may move.
type mover struct {
	lifetime.Movable
	job  *translate.Job            // with its placed pods inspected
	pods map[string]*translate.Pod // those that may move, by ID
}

// newMover returns nil if no pod of the job may move. Unless only is nil, it lists all that may.
func (p *problem) newMover(movable lifetime.Movable, only map[string]bool) *mover {
	job, err := movable.Describe()
	if err != nil || job.InspectPod == nil {
		return nil
	}
	m, anyStays := &mover{movable, job, map[string]*translate.Pod{}}, false
	for pod := range job.Root.AllPods() {
		if pod.Done {
			anyStays = true // a restart of the rest would not bring it back
			continue
		}
		if !p.mirror.HasNode(pod.Node) {
			return nil
		}
		pod.Object, pod.Requests = job.InspectPod(pod)
		// Kubernetes evicts no pod that is under two budgets.
		if only != nil && !only[pod.ID] || mustStay(pod.Object) || p.mirror.HasTenant(pod.Node, pod.ID) || p.budgets.CountOver(pod.Object) > 1 {
			anyStays = true
		} else {
			m.pods[pod.ID] = pod
		}
	}
	if len(m.pods) == 0 || anyStays && movable.Moves == gangfit.MovesWhole {
		return nil
	}
	return m
}

// request returns the mover as a gang. Rules between pods cost by the cluster's pods, so only a mover that has been
// refused a node gets those.
func (m *mover) request(cluster *mirror.Mirror, deniedByJob map[string][]string) (*translate.Request, error) {
	var request *translate.Request
	if denied, wasRefused := deniedByJob[m.Name]; !wasRefused {
		request = translate.NewRequest(m.job, cluster.Topologies(), true)
	} else {
		rules := translate.NewPodRules(m.job, cluster, translate.Leaving{Members: true})
		readings, err := rules.Readings()
		if err != nil {
			return nil, err
		}
		request = rules.NewRequest(readings[0].Restrictions, true)
		request.Masks = append(request.Masks, gangfit.NodeMask{Deny: denied, Rule: planning.RulePredicates})
	}
	request.Gang.Priority, request.Gang.NotPreemptible = m.Priority, true
	setMoves(&request.Gang.Root, m.Moves)
	return request, nil
}

func setMoves(group *gangfit.Group, moves gangfit.Moves) {
	if moves == gangfit.MovesWhole || len(group.Groups) == 0 {
		group.Moves = moves
		return
	}
	for i := range group.Groups {
		setMoves(&group.Groups[i], moves)
	}
}
