package adapter_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
)

// configOf runs an empty session, and returns its settings.
func configOf(host *fakehost.Host, arguments ...string) adapter.Config {
	cycle := host.Open(arguments...)
	cycle.Close()
	return cycle.Config
}

func TestAMistakeKeepsTheLastGoodArgumentsAndShowsEachTime(t *testing.T) {
	defer klog.CaptureState().Restore()
	var log strings.Builder
	klog.LogToStderr(false)
	klog.SetOutputBySeverity("INFO", &log)
	klog.SetOutputBySeverity("WARNING", io.Discard)
	klog.SetOutputBySeverity("ERROR", io.Discard)
	for cause, mistakes := range map[string][][]string{
		"arguments": {{"holdAftr", "5m"}, {"shadow", "yes"}, {"maxSpares", "many"}, {"allow.spare", "a"}},
		"queue":     {{"queues", "defualt"}, {"allow.spares", "defualt"}},
	} {
		for _, mistake := range mistakes {
			host := fakehost.New(t)
			log.Reset()
			for range 2 {
				configOf(host, "holdAfter", "1m")
				fakehost.WantEqual(t, host.Count("gangfit_config_errors"), 0)
				for range 3 {
					fakehost.WantEqual(t, configOf(host, mistake...).HoldAfter, time.Minute)
					fakehost.WantEqual(t, host.Count("gangfit_config_errors", cause), 1)
				}
			}
			host.Now = host.Now.Add(time.Minute)
			configOf(host, mistake...)
			fakehost.WantEqual(t, strings.Count(log.String(), "keeps its last good arguments"), 3)

			host.RestartOnceSaved("holdAfter")
			fakehost.WantEqual(t, configOf(host, mistake...).HoldAfter, time.Minute)
		}
	}
}

func TestADeletedQueueBlocksNoLaterChange(t *testing.T) {
	host := fakehost.New(t)
	host.Tenants = []quota.Queue{{Name: "a"}, {Name: "b"}}
	configOf(host, "queues", "a, b")
	host.Tenants = host.Tenants[:1]
	fakehost.WantEqual(t, configOf(host, "queues", "a, b", "shadow", "true").Shadow, true)
	fakehost.WantEqual(t, host.Count("gangfit_config_errors", "queue"), 1)
}

func storeDocument(t *testing.T, host *fakehost.Host, document string) {
	t.Helper()
	_, err := host.Client.CoreV1().ConfigMaps(store.Namespace()).Create(t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "gangfit-fake"}, Data: map[string]string{store.Key: document}}, metav1.CreateOptions{})
	fakehost.WantEqual(t, err, nil)
}

func TestAStoredStateOfTheFirstFormatOpens(t *testing.T) {
	host := fakehost.New(t, []int64{8})
	storeDocument(t, host, `{"format": "gangfit-state/v1", "arguments": {"holdAfter": "1m"}, "fromALaterRelease": 1,
		"jobs": [{"name": "team/job", "uid": "", "waitingSince": "2001-09-09T01:00:00Z",
			"hold": {"nodes": ["r0-0"], "until": "2001-09-09T02:00:00Z", "demand": {"gpu": 8}, "evicted": true}}],
		"evictions": [{"uid": "victim", "job": "team/old", "since": "2001-09-09T01:46:39Z"}]}`)
	host.Pods["victim"] = &corev1.Pod{Spec: corev1.PodSpec{NodeName: "r0-0"}}
	cycle := host.Open("misspelt", "1")
	cycle.Lifetime.Follow([]lifetime.Job{{Name: "team/job", Pending: true}})
	fakehost.WantEqual(t, cycle.Config.HoldAfter, time.Minute)
	fakehost.WantEqual(t, cycle.Lifetime.CheckHolds("team/other", 0, "r0-0") != nil, true)
	fakehost.WantEqual(t, cycle.AwaitsVictims("team/job"), true)
}

func TestAStateThatCannotBeReadIsNotOverwrittenAndIsTriedAgain(t *testing.T) {
	host, isForbidden := fakehost.New(t), true
	storeDocument(t, host, `{"format": "gangfit-state/v1", "arguments": {"holdAfter": "1m"}}`)
	host.Client.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return isForbidden, nil, errors.New("forbidden")
	})
	fakehost.WantEqual(t, configOf(host, "misspelt", "1").HoldAfter, 0)
	fakehost.WantEqual(t, host.Count("gangfit_state_errors_total"), 1)
	isForbidden, host.Now = false, host.Now.Add(time.Minute)
	fakehost.WantEqual(t, configOf(host, "misspelt", "1").HoldAfter, time.Minute)
}
