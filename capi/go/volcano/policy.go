package volcano

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const policyAnnotation = "volcano.sh/device-topology"

// deviceRules are what the annotations of its pods and its PodGroup ask of one job. The methods accept nil, for no rules.
type deviceRules struct {
	pods    map[api.TaskID]podRules // of the pods that a policy selects
	refusal planning.Decision       // with a reason, if the rules cannot be kept whatever is free
}

// podRules are the device rules of one pod: for its own devices, and for those of its whole sub-job.
type podRules struct {
	domain, fabric translate.DeviceRule
}

// readDeviceRules returns the rules in the annotations of the job, or nil if there are none. Device topology is on
// for the known resources, and for claimed devices unless claims is nil.
func readDeviceRules(job *api.JobInfo, known []string, claims *dra.Host) *deviceRules {
	if !hasPolicy(job) {
		return nil
	}
	rules := &deviceRules{pods: map[api.TaskID]podRules{}}
	// A job with no sub-group policy has one sub-job, with all its pods.
	for _, id := range slices.Sorted(maps.Keys(job.SubJobs)) {
		subJob := slices.SortedFunc(maps.Values(job.SubJobs[id].Tasks),
			func(a, b *api.TaskInfo) int { return strings.Compare(a.Name, b.Name) })
		policy, err := policyOf(subJob)
		if err == nil && len(policy.Requirements) == 0 {
			policy, err = inheritedPolicy(job, subJob, claims)
		}
		if err == nil {
			err = rules.apply(policy, subJob, known, claims)
		}
		if err != nil {
			rules.refusal = planning.Decision{Action: planning.Wait, Reason: planning.UnsupportedPodRequest, Message: err.Error()}
			break
		}
	}
	if len(rules.pods) == 0 && rules.refusal.Reason == "" {
		return nil
	}
	return rules
}

func policyOfPodGroup(job *api.JobInfo) (text string, annotated bool) {
	if job.PodGroup != nil {
		text, annotated = job.PodGroup.Annotations[policyAnnotation]
	}
	return text, annotated
}

func hasPolicy(job *api.JobInfo) bool {
	if _, annotated := policyOfPodGroup(job); annotated {
		return true
	}
	for _, task := range job.Tasks {
		if _, annotated := task.Pod.Annotations[policyAnnotation]; annotated {
			return true
		}
	}
	return false
}

// policyOf returns the policy on which the annotated pods of a sub-job agree, or an empty one if none is
// annotated.
func policyOf(subJob []*api.TaskInfo) (agreed gangfit.DevicePolicy, _ error) {
	var first *api.TaskInfo
	for _, task := range subJob {
		text, annotated := task.Pod.Annotations[policyAnnotation]
		if !annotated || first != nil && text == first.Pod.Annotations[policyAnnotation] {
			continue
		}
		policy, err := gangfit.ParseDevicePolicy(text)
		if err != nil {
			return agreed, fmt.Errorf("pod %s has an invalid device policy: %w", task.Name, err)
		}
		slices.SortFunc(policy.Requirements, func(a, b gangfit.DeviceRequirement) int { return strings.Compare(a.Resource, b.Resource) })
		if first == nil {
			first, agreed = task, policy
		} else if !reflect.DeepEqual(policy, agreed) {
			return agreed, fmt.Errorf("pods %s and %s have different device policies", first.Name, task.Name)
		}
	}
	return agreed, nil
}

// inheritedPolicy returns what the PodGroup's policy, if it has one, asks of a sub-job. It leaves out a requirement
// that selects only pods of other sub-jobs.
func inheritedPolicy(job *api.JobInfo, subJob []*api.TaskInfo, claims *dra.Host) (policy gangfit.DevicePolicy, err error) {
	text, annotated := policyOfPodGroup(job)
	if !annotated {
		return policy, nil
	}
	if policy, err = gangfit.ParseDevicePolicy(text); err != nil {
		return policy, fmt.Errorf("the PodGroup has an invalid device policy: %w", err)
	}
	policy.Requirements = slices.DeleteFunc(policy.Requirements, func(requirement gangfit.DeviceRequirement) bool {
		asks := func(task *api.TaskInfo) bool {
			return task.InitResreq.Get(corev1.ResourceName(requirement.Resource)) > 0 || claims.MayClaim(task.Pod, requirement.Resource)
		}
		return !slices.ContainsFunc(subJob, asks) && slices.ContainsFunc(slices.Collect(maps.Values(job.Tasks)), asks)
	})
	return policy, nil
}

func (r *deviceRules) apply(policy gangfit.DevicePolicy, subJob []*api.TaskInfo, known []string, claims *dra.Host) error {
	for _, requirement := range policy.Requirements {
		selected, byRequest, err := selectPods(subJob, requirement.Resource, claims)
		if err != nil {
			return err
		}
		if byRequest && !slices.Contains(known, requirement.Resource) {
			if requirement.Rule == gangfit.RuleRequired || policy.Fabric == gangfit.RuleRequired {
				r.refusal = planning.Decision{Action: planning.Wait, Reason: gangfit.ReasonDeviceDataNotReady,
					Message: fmt.Sprintf("the scheduler has device topology off for %s", requirement.Resource)}
			}
			continue
		}
		for _, task := range selected {
			own := r.pods[task.UID]
			// A leaf has one strength for all its resources, so hard ones displace soft ones.
			if own.domain.Strength == requirement.Rule {
				own.domain.Resources = append(own.domain.Resources, requirement.Resource)
			} else if own.domain.Strength != gangfit.RuleRequired {
				own.domain = translate.DeviceRule{Strength: requirement.Rule, Resources: []string{requirement.Resource}}
			}
			if policy.Fabric != "" {
				own.fabric = translate.DeviceRule{Strength: policy.Fabric, Resources: []string{requirement.Resource}}
			}
			r.pods[task.UID] = own
		}
	}
	return nil
}

// selectPods returns the pods of a sub-job that request or claim the resource, and whether any requests it. It
// returns an error if a device policy cannot apply to them.
func selectPods(subJob []*api.TaskInfo, resource string, claims *dra.Host) (selected []*api.TaskInfo, byRequest bool, _ error) {
	askedBy := func(containers []corev1.Container) (count int, whole bool) {
		for _, container := range containers {
			if amount := container.Resources.Requests[corev1.ResourceName(resource)]; !amount.IsZero() {
				count, whole = count+1, amount.MilliValue()%1000 == 0
			}
		}
		return count, whole
	}
	for _, task := range subJob {
		if task.InitResreq.Get(corev1.ResourceName(resource)) == 0 {
			if claims.MayClaim(task.Pod, resource) {
				selected = append(selected, task)
			}
			continue
		}
		regular, whole := askedBy(task.Pod.Spec.Containers)
		if others, _ := askedBy(task.Pod.Spec.InitContainers); regular != 1 || others > 0 || !whole {
			return nil, false, fmt.Errorf("pod %s must ask for whole devices of %s in exactly one regular container", task.Name, resource)
		}
		selected, byRequest = append(selected, task), true
	}
	if len(selected) == 0 {
		return nil, false, fmt.Errorf("the device requirement for %s selects no pod", resource)
	}
	return selected, byRequest, nil
}

func (r *deviceRules) of(task api.TaskID) podRules {
	if r == nil {
		return podRules{}
	}
	return r.pods[task]
}

func (r *deviceRules) refused() bool { return r != nil && r.refusal.Reason != "" }

// isHard reports whether the pod may go only where a plan puts it.
func (r *deviceRules) isHard(task api.TaskID) bool {
	own := r.of(task)
	return r.refused() || own.domain.Strength == gangfit.RuleRequired || own.fabric.Strength == gangfit.RuleRequired
}

func (r *deviceRules) anyHard(tasks api.TasksMap) bool {
	for id := range tasks {
		if r.isHard(id) {
			return true
		}
	}
	return false
}

// addTo gives the rules to the pods of a sub-group and of all below it. A fabric rule binds each sub-group
// with pods as a whole.
func (r *deviceRules) addTo(subGroup *translate.SubGroup, job *api.JobInfo) {
	for _, child := range subGroup.SubGroups {
		r.addTo(child, job)
	}
	for _, pod := range subGroup.Pods {
		own := r.of(api.TaskID(pod.ID))
		if pod.Node == "" {
			pod.DeviceDomain = own.domain
		} else {
			pod.Requests = deviceRequests(job.Tasks[api.TaskID(pod.ID)], own.fabric.Resources)
		}
		if own.fabric.Strength != "" && !pod.Done {
			subGroup.Fabric = own.fabric
		}
	}
}
