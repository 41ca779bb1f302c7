package lifetime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// keepObjectionFor is how long a controller's objection to a repair stands before the controller is read again. The
// session waits for that read, and a gang that is not repaired is planned again in every session.
const keepObjectionFor = 10 * time.Second

// planRepair looks for the fewest of a job's own pods that must move for it to have its minimum again. It
// returns nil if the job did not ask for repair, is being repaired already, or has no such plan. It costs at most
// one search.
func (c *Cycle) planRepair(ctx context.Context, job *translate.Job, search Searcher, failed *planning.Result) *planning.Result {
	if failed.Decision.Action != planning.Wait {
		return nil // with no proof, the host may yet place the lost pods where the job runs
	}
	request := c.state.requestOf(job.Name)
	if !c.jobNamed(job.Name).rules.Repair || len(failed.Request.Members) == 0 || request != nil && request.Repairing {
		return nil
	}
	// A job that is placed only on idle room must not move pods for room that is coming free anyway.
	repair := search.Run(ctx, planning.Goal{Repair: true, UseReleasing: failed.Options.UseReleasing || job.IdleOnly})
	if repair.Decision.Action != planning.Steer || len(repair.Decision.Victims) == 0 {
		return nil
	}
	if !areMembers(repair.Decision.Victims, repair.Request) {
		return nil // the host has offered no other job's pods, and only it may choose those
	}
	return repair
}

// checkRepair returns an error if the repair's evictions would break a disruption budget, or could end the workload
// that they are to save.
func (c *Cycle) checkRepair(job *translate.Job, repair *planning.Result) error {
	pods := objectsOf(job, repair.Decision.Victims)
	if err := c.options.CheckBudgets(pods...); err != nil {
		return err
	}
	h, now := c.state.holdStateOf(job.Name, job.UID), c.state.now()
	if h.repairObjection == nil || now.Sub(h.repairCheckedAt) >= keepObjectionFor {
		if c.hasTimedOut {
			return errors.New("the API server has been too slow in this session to read its controller")
		}
		h.repairObjection, h.repairCheckedAt = c.options.CheckControllers(pods, disruption.Marking(job.MarksEvictedPods)), now
		c.hasTimedOut = errors.Is(h.repairObjection, context.DeadlineExceeded)
	}
	return h.repairObjection
}

// objectsOf returns the Pods of those of a job's pods, which must have been inspected.
func objectsOf(job *translate.Job, ids []string) (objects []*corev1.Pod) {
	for pod := range job.Root.AllPods() {
		if slices.Contains(ids, pod.ID) {
			objects = append(objects, pod.Object)
		}
	}
	return objects
}

// areMembers reports whether every one of the pods is a member of the request's gang.
func areMembers(pods []string, request *translate.Request) bool {
	isMember := make(map[string]bool, len(request.Members))
	for _, member := range request.Members {
		isMember[member.ID] = true
	}
	return !slices.ContainsFunc(pods, func(pod string) bool { return !isMember[pod] })
}

// startRepair evicts the pods that move, and holds the plan's nodes until their controller has made them
// anew. It returns the decision by which the job waits for the rest of the cycle.
func (c *Cycle) startRepair(job *translate.Job, repair *planning.Result) planning.Decision {
	h, moved := c.state.holdStateOf(job.Name, job.UID), repair.Decision.Victims
	c.setRequest(h, job.Priority,
		&HoldRequest{Nodes: plannedBy(&repair.Plan), Spares: sparesOf(&repair.Plan), Until: c.newHoldEnd(), Evicted: true, Repairing: true})
	h.provisional = false
	decision := planning.Decision{Action: planning.Wait, Reason: planning.Repairing,
		Message: fmt.Sprintf("its lost pods cannot be replaced where it runs, so %d more are evicted to move with them", len(moved))}
	if err := job.EvictOwnPods(moved); err != nil {
		decision.Message += ": " + err.Error()
	}
	for _, pod := range objectsOf(job, moved) {
		c.options.NoteEvicted(job.Name, pod)
	}
	c.blocked[job.Name] = decision
	return decision
}
