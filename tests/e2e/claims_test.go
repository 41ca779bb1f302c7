package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Volcano itself does not start without the API.
func TestKAIWithoutDRA(t *testing.T) {
	c := startClusterOf(t, kai{}, racksPerBlock, func(server *envtest.APIServer) {
		server.Configure().Set("runtime-config", "resource.k8s.io/v1=false")
	})
	g := gang{name: "plain", within: rack, pods: 2, gpus: gpusPerNode}
	c.submit(g)
	s := c.startScheduler(fast)
	c.awaitPlaced(g)
	s.checkPlanned("placed", 1)
	assert.Zero(t, s.metrics()["gangfit_device_ids_enforced"].GetMetric()[0].GetGauge().GetValue())
}

func alignsClaimsInOneClique(t *testing.T, c *cluster) {
	// Only the first GPU of a node has a NIC beside it. The gang's first pods need none, and the stock allocator
	// gives them that GPU. The large clique reaches over racks, so no network rule could stand in for it.
	d := withClaims(c)
	for r, clique := range []string{"small", "large", "large"} {
		d.equip(nodeName(r, 0), clique, []string{"pci0", "pci1"}, []string{"pci0"})
	}
	g := gang{name: "mixed", pods: 4}
	d.submitClaimants(g, 2, true)

	c.stock = true
	s := c.startScheduler(fast)
	d.await("the stock scheduler to place or refuse the gang", func() bool {
		return g.placed(d.boundNodes()) == g.pods || strings.Contains(strings.Join(c.host.refusals(c.podGroup(g)), ""), "cannot allocate all")
	})
	s.kill()
	if nodes := d.boundNodes(); len(nodes) > 0 {
		require.Len(t, d.awaitClaimed(g), 2, "the cliques that the stock scheduler uses")
		t.Log("the stock scheduler spreads the gang over two cliques:", nodes)
	} else {
		t.Log("the stock scheduler refuses the gang:", c.host.refusals(c.podGroup(g)))
	}
	for i := range g.pods {
		require.NoError(t, c.client.Delete(c.ctx, g.pod(c.host, i), client.GracePeriodSeconds(0)))
	}
	require.NoError(t, c.client.Delete(c.ctx, c.host.podGroup(g)))
	c.host.collect(c)
	d.removeClaims()

	d.submitClaimants(g, 2, true)
	c.stock = false
	s = c.startScheduler(fast)
	assert.Equal(t, []string{"large"}, d.awaitClaimed(g))
	s.checkPlanned("placed", 1)
	d.await("the ids to count as enforced", func() bool {
		return s.metrics()["gangfit_device_ids_enforced"].GetMetric()[0].GetGauge().GetValue() == 1
	})
	assert.Zero(t, s.metrics()["gangfit_claim_fallbacks_total"].GetMetric()[0].GetCounter().GetValue())
}

func givesNoDeviceTwiceThroughFailedBindsAndAKill(t *testing.T, c *cluster) {
	// The gangs need every device, so one that is lost keeps a pod pending.
	d := withClaims(c)
	for r := range 4 {
		d.equip(nodeName(r, 0), "only", []string{"pci0", "pci1"}, []string{"pci1", "pci0"})
	}
	first, second, unplanned := gang{name: "first", pods: 4}, gang{name: "second", pods: 3}, gang{name: "unplanned", pods: 1}
	unlucky := first.podName(0)
	isAllocated := func() bool {
		d.bindRequests()
		return slices.ContainsFunc(d.claims(), func(claim resourceapi.ResourceClaim) bool {
			return claim.Name == unlucky && claim.Status.Allocation != nil
		})
	}
	d.submitClaimants(first, 0, true)
	allowBinds := d.refuse("no-bind", "", "pods/binding", "object.metadata.name == '"+unlucky+"'")
	d.await("binds to be refused", func() bool { return d.bind(unlucky, nodeName(0, 0), metav1.DryRunAll) != nil })

	s := c.startScheduler(fast)
	d.await("the allocation of a failed bind to be cleared", func() bool { return len(d.boundNodes()) == first.pods-1 && d.clearsOf(unlucky) > 0 })
	d.submitClaimants(second, 0, true)
	d.awaitClaimed(second)

	// The scheduler dies while the claim of a pod that is not bound has devices.
	allowClears := d.refuse("no-clear", resourceapi.GroupName, "resourceclaims/status", "!has(object.status.allocation)")
	d.await("an allocation that cannot be cleared", func() bool {
		claims := d.api.ResourceV1().ResourceClaims(namespace)
		claim, err := claims.Get(c.ctx, second.podName(0), metav1.GetOptions{})
		require.NoError(t, err)
		claim.Status = resourceapi.ResourceClaimStatus{}
		_, err = claims.UpdateStatus(c.ctx, claim, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && isAllocated()
	})
	s.kill()
	require.True(t, isAllocated())
	allowBinds()
	allowClears()

	d.submitClaimants(unplanned, 0, false)
	s = c.startScheduler(fast)
	for _, g := range []gang{first, second, unplanned} {
		assert.Equal(t, []string{"only"}, d.awaitClaimed(g))
	}
	s.checkPlanned("placed", 1)
}
