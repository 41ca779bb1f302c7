package e2e

import (
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A scriptedScheduler binds pods to the nodes that a test names, whether they fit or not.
type scriptedScheduler struct {
	*cluster
	nodes     []string // for the pods in order of name; any further pod stays pending
	lag       int      // the sessions that pass before it binds the last of them
	evictions int      // how many more times it evicts the first pod
	reason    string   // of the one fallback in its metrics
}

func (s *scriptedScheduler) awaitSession() {
	s.lag--
	for i, pod := range s.pods() {
		// Between the first pod's end and its replacement, another pod leads the list.
		isFirst := strings.HasPrefix(pod.Name, gang{name: "pair"}.podName(0))
		switch {
		case pod.Spec.NodeName == "" && i < len(s.nodes) && (i < len(s.nodes)-1 || s.lag < 0):
			s.bind(&pod, s.nodes[i])
		case pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && isFirst && s.evictions > 0:
			s.evictions--
			require.NoError(s.t, s.client.Delete(s.ctx, &pod))
		}
	}
}

func (s *scriptedScheduler) metrics() map[string]*dto.MetricFamily {
	return map[string]*dto.MetricFamily{"gangfit_fallbacks_total": {Metric: []*dto.Metric{{
		Label: []*dto.LabelPair{{Name: new("reason"), Value: &s.reason}}, Counter: &dto.Counter{Value: new(1.0)},
	}}}}
}

// findsEachFault shows that a stream reports each kind of fault, and none for a scheduler that is only slow.
func findsEachFault(t *testing.T, c *cluster) {
	workload := [][]arrival{{{gang{name: "pair", within: rack, pods: 2, gpus: gpusPerNode}, 1}}}
	first, second := nodeName(0, 0), nodeName(0, 1)
	good := []string{first, second}
	for name, each := range map[string]struct {
		scheduler scriptedScheduler
		faults    []faultKind
		evicted   int
	}{
		"sound":     {scheduler: scriptedScheduler{nodes: good, reason: "HostRefused"}},
		"slow":      {scheduler: scriptedScheduler{nodes: good, lag: stuckSessions / 2}},
		"evicting":  {scheduler: scriptedScheduler{nodes: good, evictions: 2}, evicted: 2},
		"overfills": {scriptedScheduler{nodes: []string{first, first}}, []faultKind{overfullNode}, 0},
		"scatters":  {scriptedScheduler{nodes: []string{first, nodeName(1, 0)}}, []faultKind{brokenTopology}, 0},
		"halves":    {scriptedScheduler{nodes: good[:1]}, []faultKind{gangInPart}, 0},
		"loops":     {scriptedScheduler{nodes: good, evictions: 1000}, []faultKind{evictionLoop}, loopEvictions},
		"panics":    {scriptedScheduler{nodes: good, reason: "InternalError"}, []faultKind{internalError}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			each.scheduler.cluster = c.lend(t)
			result := each.scheduler.runStream(&each.scheduler, workload)
			var kinds []faultKind
			for _, found := range result.faults {
				kinds = append(kinds, found.kind)
			}
			assert.Equal(t, each.faults, slices.Compact(kinds))
			assert.Equal(t, each.evicted, result.evictedPods)
		})
	}
}
