package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestSharedCluster(t *testing.T) {
	for _, h := range []host{volcano{}, kai{}} {
		t.Run(h.name(), func(t *testing.T) {
			c := startCluster(t, h)
			t.Run("holds", func(t *testing.T) { keepsHoldsAndArgumentsAcrossAKill(t, c.lend(t)) })
			t.Run("evicts", func(t *testing.T) { keepsABudgetAndFinishesAnEviction(t, c.lend(t)) })
		})
	}
}

// total sums the series of a gauge or a counter.
func (s *scheduler) total(metric string) (sum int) {
	for _, series := range s.metrics()[metric].GetMetric() {
		sum += int(series.GetGauge().GetValue() + series.GetCounter().GetValue())
	}
	return sum
}

// The second scheduler has a misspelt argument, and an older pod waits for the nodes that have drained.
func keepsHoldsAndArgumentsAcrossAKill(t *testing.T, c *cluster) {
	only := rack.around(nodeName(0, 0))
	small := gang{name: "small", pods: 1, gpus: gpusPerNode, rack: only}
	large := gang{name: "large", within: rack, pods: nodesPerRack, gpus: gpusPerNode, rack: only}
	c.occupy(0, nodesPerRack)
	c.submit(small, large)
	c.arguments = fields{"holdAfter": "1ms"}
	s := c.startScheduler(fast)
	c.await("an event on the holder", func() bool {
		var events corev1.EventList
		require.NoError(t, c.client.List(c.ctx, &events))
		return slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.Reason == "NodesHeld" && event.InvolvedObject.UID == c.podGroup(large).GetUID()
		})
	})
	c.await("the hold to be saved", func() bool {
		var stored corev1.ConfigMapList
		require.NoError(t, c.client.List(c.ctx, &stored))
		return slices.ContainsFunc(stored.Items, func(each corev1.ConfigMap) bool {
			return strings.Contains(each.Data["state.json"], nodeName(0, 0))
		})
	})
	s.kill()

	free := func(n int) {
		require.NoError(t, c.client.Delete(c.ctx, newPod("other-"+nodeName(0, n), 0), client.GracePeriodSeconds(0)))
	}
	for n := 1; n < nodesPerRack; n++ {
		free(n)
	}
	c.arguments = fields{"holdAftr": "1ms"}
	s = c.startScheduler(fast)
	later := gang{name: "later", within: rack, pods: 1, gpus: 1}
	c.submit(later)
	require.Zero(t, small.placed(c.awaitPlaced(later)))
	c.await("the metrics", func() bool {
		return s.total("gangfit_queue_held_nodes") == nodesPerRack && s.total("gangfit_config_errors") == 1
	})
	free(0)
	c.awaitPlaced(large)
}

// Rack 0 has the cheapest victim, which a budget protects. Rack 1 has a gang of two, of which the API server at
// first refuses to delete one. The other racks have a pod of another scheduler.
func keepsABudgetAndFinishesAnEviction(t *testing.T, c *cluster) {
	guarded, victim := gang{name: "guarded", within: rack, pods: 1, gpus: 1}, gang{name: "victim", within: rack, pods: 2, gpus: 1}
	for r, g := range []gang{guarded, victim} {
		c.create(c.host.podGroup(g))
		for i := range g.pods {
			pod := g.pod(c.host, i)
			pod.Spec.NodeName, pod.Labels = nodeName(r, i), map[string]string{"app": g.name}
			c.create(pod)
		}
	}
	for r := 2; r < racks; r++ {
		c.occupy(r, 1)
	}
	c.create(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: guarded.name}, Spec: policyv1.PodDisruptionBudgetSpec{
		MaxUnavailable: new(intstr.FromInt(0)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": guarded.name}}}})
	allowDelete := c.denyDelete(victim.pod(c.host, 1))

	urgent := gang{name: "urgent", within: rack, pods: nodesPerRack, gpus: gpusPerNode, priority: "urgent"}
	c.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgent.priority}, Value: 90})
	c.submit(urgent)
	c.actions = c.host.evictingActions()
	s := c.startScheduler(fast)
	leaving := func() (names []string) {
		for _, pod := range c.pods() {
			if pod.DeletionTimestamp != nil {
				names = append(names, pod.Name)
			}
		}
		return names
	}
	c.await("a second try", func() bool { return len(leaving()) > 0 && s.total("gangfit_eviction_retries_total") > 0 })
	assert.Equal(t, []string{victim.podName(0)}, leaving())
	allowDelete()
	c.await("the rest of the victim", func() bool { return len(leaving()) > 1 })
	assert.Equal(t, []string{victim.podName(0), victim.podName(1)}, leaving())
	for i := range victim.pods {
		require.NoError(t, c.client.Delete(c.ctx, victim.pod(c.host, i), client.GracePeriodSeconds(0)))
	}
	c.awaitPlaced(urgent)
	assert.Empty(t, leaving())
}

// denyDelete has the API server refuse to delete the pod, until the returned function is called.
func (c *cluster) denyDelete(pod *corev1.Pod) (allow func()) {
	name := metav1.ObjectMeta{Name: "deny-delete"}
	c.create(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			ResourceNames: []string{pod.Name},
			RuleWithOperations: admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Delete},
				Rule: admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}}}}}},
		Validations: []admissionv1.Validation{{Expression: "false"}},
	}})
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}}
	c.create(binding)
	c.await("the policy to take effect", func() bool { return c.client.Delete(c.ctx, pod, client.DryRunAll) != nil })
	return func() { require.NoError(c.t, c.client.Delete(c.ctx, binding)) }
}
