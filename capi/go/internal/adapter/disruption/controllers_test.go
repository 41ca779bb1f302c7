package disruption

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

func TestWhichControllersOutliveAnEviction(t *testing.T) {
	const (
		job, volcano = "batch/v1", "batch.volcano.sh/v1alpha1"
		disruption   = `"onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]`
		inASet       = `"spec": {"backoffLimit": 0}, "metadata": {"namespace": "team", "ownerReferences":
			[{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": "set", "controller": true}]}`
	)
	withRules := func(rules string) string {
		return `"spec": {"backoffLimit": 0, "podFailurePolicy": {"rules": [` + rules + `]}}`
	}
	for _, each := range []struct{ apiVersion, owner, set, want string }{
		{job, `"spec": {"backoffLimit": 6}, "status": {"failed": 4}`, "", ""},
		{job, `"spec": {"backoffLimit": 6}, "status": {"failed": 5}`, "", "end Job team/owner, by its backoffLimit"},
		{job, `"spec": {"backoffLimitPerIndex": 1}`, "", "by its backoffLimitPerIndex"},
		{job, withRules(`{"action": "Ignore", ` + disruption + `}`), "", ""},
		{job, withRules(`{"action": "FailJob", ` + disruption + `}`), "", "by its podFailurePolicy"},
		{job, withRules(`{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [137]}}, {"action": "Ignore", ` + disruption + `}`), "", "by its podFailurePolicy"},
		{job, withRules(`{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}, {"action": "Ignore", ` + disruption + `}`), "", ""},
		{job, withRules(`{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [143]}}`), "", "by its backoffLimit"},
		{job, inASet, `"spec": {"failurePolicy": {"maxRestarts": 2}}, "status": {"restartsCountTowardsMax": 1}`, ""},
		{job, inASet, `"spec": {"failurePolicy": {"maxRestarts": 2}}, "status": {"restartsCountTowardsMax": 2}`, "end JobSet team/set"},
		{job, inASet, `"spec": {"failurePolicy": {"maxRestarts": 2, "rules": [{"action": "FailJobSet"}]}}`, "end JobSet team/set"},
		{job, inASet, "", "cannot tell whether JobSet team/set"},
		{job, "", "", "cannot tell whether Job team/owner"},
		{volcano, `"spec": {"policies": [{"event": "TaskCompleted", "action": "CompleteJob"}]}`, "", ""},
		{volcano, `"spec": {"policies": [{"event": "PodEvicted", "action": "RestartJob"}]}, "status": {"retryCount": 1}`, "", ""},
		{volcano, `"spec": {"policies": [{"event": "PodEvicted", "action": "RestartJob"}]}, "status": {"retryCount": 2}`, "", "by its maxRetry"},
		{volcano, `"spec": {"tasks": [{"policies": [{"events": ["PodFailed"], "action": "AbortJob"}]}]}`, "", "by its policies"},
		{"example.com/v1", "", "", ""},
	} {
		objects := map[string]string{
			"/apis/" + each.apiVersion + "/namespaces/team/jobs/owner":   each.owner,
			"/apis/jobset.x-k8s.io/v1alpha2/namespaces/team/jobsets/set": each.set,
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if objects[r.URL.Path] == "" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, "{%s}", objects[r.URL.Path])
		}))
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team",
			OwnerReferences: []metav1.OwnerReference{{APIVersion: each.apiVersion, Kind: "Job", Name: "owner", Controller: new(true)}}}}
		err := CheckControllers(t.Context(), kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), slices.Repeat([]*corev1.Pod{pod}, 2), Marked)
		server.Close()
		if (err == nil) != (each.want == "") || err != nil && !strings.Contains(err.Error(), each.want) {
			t.Errorf("%s %s: got %v, want %q", each.owner, each.set, err, each.want)
		}
	}
}

func TestAJobIgnoresOnlyAnEvictionThatIsMarked(t *testing.T) {
	job, _ := adaptertest.JobThatIgnoresDisruptions("team")
	for marking, want := range map[Marking]string{Marked: "", Unmarked: "backoffLimit"} {
		if got := fieldThatFails(job, 1, marking); got != want {
			t.Errorf("marked is %v: got %q, want %q", marking, got, want)
		}
	}
}

func TestAnUnmarkedEvictionMayBeMarkedWhenItIsMadeAgain(t *testing.T) {
	job, owners := adaptertest.JobThatIgnoresDisruptions("team")
	job.Spec.BackoffLimit, job.Spec.PodFailurePolicy.Rules[0].Action = new(int32(6)), batchv1.PodFailurePolicyActionFailJob
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", OwnerReferences: owners}}
	err := CheckControllers(t.Context(), fake.NewClientset(job), []*corev1.Pod{pod}, Unmarked)
	if err == nil || !strings.Contains(err.Error(), "podFailurePolicy") {
		t.Errorf("got %v, want the Job's podFailurePolicy to bar it", err)
	}
}
