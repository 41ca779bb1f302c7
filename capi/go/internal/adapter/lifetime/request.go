package lifetime

import (
	"slices"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// requestToStart returns the request of a job that has yet to start: the nodes of its plan and its spares if it
// is placed, and otherwise the nodes that the core would have it wait for.
func requestToStart(result *planning.Result, until time.Time) *HoldRequest {
	request := &HoldRequest{Nodes: heldBy(&result.Plan), Until: until, Demand: quota.LeastDemand(&result.Request.Gang.Root)}
	if result.Plan.Verdict == gangfit.Placed {
		request.Nodes, request.Spares = plannedBy(&result.Plan), sparesOf(&result.Plan)
	}
	return request
}

func heldBy(plan *gangfit.Plan) []string {
	if plan.Hold == nil {
		return nil
	}
	return sorted(plan.Hold.Nodes)
}

func plannedBy(plan *gangfit.Plan) (nodes []string) {
	for _, pod := range plan.Pods {
		nodes = append(nodes, pod.Node)
	}
	return sorted(nodes)
}

// sparesOf returns the nodes of a placed plan's hold that have none of its pods.
func sparesOf(plan *gangfit.Plan) []string {
	planned := plannedBy(plan)
	return slices.DeleteFunc(heldBy(plan), func(node string) bool {
		_, isPlanned := slices.BinarySearch(planned, node)
		return isPlanned
	})
}
