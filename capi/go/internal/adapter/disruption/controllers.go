package disruption

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// A controller is the object that owns a pod or a Job.
type controller struct{ apiVersion, kind, namespace, name string }

func controllerOf(object metav1.Object) controller {
	owner := metav1.GetControllerOf(object)
	if owner == nil {
		return controller{}
	}
	return controller{owner.APIVersion, owner.Kind, object.GetNamespace(), owner.Name}
}

func (c controller) is(group, kind string) bool {
	return c.kind == kind && strings.HasPrefix(c.apiVersion, group+"/")
}

func (c controller) couldEndBy(field string) error {
	return fmt.Errorf("an eviction could end %s %s/%s, by its %s", c.kind, c.namespace, c.name, field)
}

func (c controller) unread(cause error) error {
	return fmt.Errorf("the scheduler cannot tell whether %s %s/%s outlives an eviction: %w", c.kind, c.namespace, c.name, cause)
}

// read decodes a custom resource, whose Go types we do not depend on.
func (c controller) read(ctx context.Context, client kubernetes.Interface, resource string, into any) error {
	body, err := client.Discovery().RESTClient().Get().
		AbsPath(path.Join("/apis", c.apiVersion)).Namespace(c.namespace).Resource(resource).Name(c.name).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return c.unread(err)
	}
	return nil
}

// A Marking says whether an eviction gives its pod the condition DisruptionTarget, by which a Job's
// podFailurePolicy can tell it from a failure. The Eviction API does, and a plain delete does not.
type Marking bool

// The markings.
const (
	Marked   Marking = true
	Unmarked Marking = false
)

// CheckControllers returns an error if evicting the pods could end a workload for good. Some controllers count an
// evicted pod as a failure, and allow only so many. It waits for the API server, and is safe for concurrent use.
func CheckControllers(ctx context.Context, client kubernetes.Interface, pods []*corev1.Pod, marking Marking) error {
	evicted := map[controller]int32{}
	for _, pod := range pods {
		evicted[controllerOf(pod)]++
	}
	for owner, count := range evicted {
		var err error
		if owner.is(batchv1.GroupName, "Job") {
			err = checkJob(ctx, client, owner, count, marking)
		} else if owner.is("batch.volcano.sh", "Job") {
			err = checkVolcanoJob(ctx, client, owner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkJob(ctx context.Context, client kubernetes.Interface, owner controller, evicted int32, marking Marking) error {
	job, err := client.BatchV1().Jobs(owner.namespace).Get(ctx, owner.name, metav1.GetOptions{})
	if err != nil {
		return owner.unread(err)
	}
	field := fieldThatFails(job, evicted, marking)
	if field == "" && marking == Unmarked {
		// A delete that fails is made again with the mark.
		field = fieldThatFails(job, evicted, Marked)
	}
	if field == "" {
		return nil
	}
	if set := controllerOf(job); set.is("jobset.x-k8s.io", "JobSet") {
		return checkJobSet(ctx, client, set)
	}
	return owner.couldEndBy(field)
}

// fieldThatFails names the field by which a Job fails if that many of its pods are evicted, or is empty. The Job
// controller takes the first rule that matches a pod, and counts the pod unless that rule ignores it.
func fieldThatFails(job *batchv1.Job, evicted int32, marking Marking) string {
	var rules []batchv1.PodFailurePolicyRule
	if policy := job.Spec.PodFailurePolicy; policy != nil {
		rules = policy.Rules
	}
	for _, rule := range rules {
		isCertain := marking == Marked && slices.ContainsFunc(rule.OnPodConditions, func(each batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return each.Type == corev1.DisruptionTarget && each.Status != corev1.ConditionFalse
		})
		if !isCertain && !matchesSignals(rule.OnExitCodes) {
			continue
		}
		if rule.Action == batchv1.PodFailurePolicyActionCount {
			break
		} else if rule.Action != batchv1.PodFailurePolicyActionIgnore {
			return "podFailurePolicy"
		} else if isCertain {
			return ""
		}
	}
	if job.Spec.BackoffLimitPerIndex != nil {
		return "backoffLimitPerIndex"
	}
	if limit := job.Spec.BackoffLimit; limit != nil && evicted > *limit-job.Status.Failed {
		return "backoffLimit"
	}
	return ""
}

// matchesSignals reports whether a container that ends by SIGKILL or SIGTERM, as evicted ones mostly do, may match.
func matchesSignals(codes *batchv1.PodFailurePolicyOnExitCodesRequirement) bool {
	return codes != nil && slices.ContainsFunc([]int32{137, 143}, func(code int32) bool {
		return slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
	})
}

// checkJobSet returns nil if the JobSet has a restart to spare, and so makes a failed Job again.
func checkJobSet(ctx context.Context, client kubernetes.Interface, owner controller) error {
	type rule struct{ Action string }
	var set struct {
		Spec struct {
			FailurePolicy struct {
				MaxRestarts int32
				Rules       []rule
			}
		}
		Status struct{ RestartsCountTowardsMax int32 }
	}
	if err := owner.read(ctx, client, "jobsets", &set); err != nil {
		return err
	}
	if policy := set.Spec.FailurePolicy; slices.Contains(policy.Rules, rule{"FailJobSet"}) || set.Status.RestartsCountTowardsMax >= policy.MaxRestarts {
		return owner.couldEndBy("failurePolicy")
	}
	return nil
}

// checkVolcanoJob allows for an evicted pod that is also seen to fail. A restart that reaches maxRetry fails the job.
func checkVolcanoJob(ctx context.Context, client kubernetes.Interface, owner controller) error {
	type policy struct {
		Action, Event string
		Events        []string
	}
	var job struct {
		Spec struct {
			MaxRetry int32
			Policies []policy
			Tasks    []struct{ Policies []policy }
		}
		Status struct{ RetryCount int32 }
	}
	job.Spec.MaxRetry = 3 // Volcano's default
	if err := owner.read(ctx, client, "jobs", &job); err != nil {
		return err
	}
	policies := job.Spec.Policies
	for _, task := range job.Spec.Tasks {
		policies = append(policies, task.Policies...)
	}
	followsEviction := func(event string) bool { return event == "PodEvicted" || event == "PodFailed" || event == "*" }
	for _, each := range policies {
		switch {
		case !followsEviction(each.Event) && !slices.ContainsFunc(each.Events, followsEviction):
		case !strings.HasPrefix(each.Action, "Restart"):
			return owner.couldEndBy("policies")
		case job.Status.RetryCount+1 >= job.Spec.MaxRetry:
			return owner.couldEndBy("maxRetry")
		}
	}
	return nil
}
