package adapter_test

// What release 1.1 promises of both plugins: the arguments, annotations, metrics and saved state. This file may
// follow a renamed Go identifier, but the quoted names and values in it never change.

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func wantSameMeaning(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestCompatV1_1Arguments(t *testing.T) {
	config, err := adapter.ParseConfig(map[string]string{
		"shadow": "true", "queues": "a, b", "timeout": "2s", "budget": "1000", "holdAfter": "1m", "holdFor": "2m",
		"keepDisruptionBudgets": "false", "sharePolicy": "binpack", "resyncPeriod": "3m", "dumpDir": "/dumps",
		"maxSpares": "2%", "allow.spares": "a", "allow.moves": "b", "crossNamespaceKeys": "wider",
		"moves": "shadow", "moveQueues": "a", "moveAfter": "4m", "maxMovesPerHour": "3", "moveQuietTime": "5m", "moveTimeout": "6m",
		"planClaims": "false", "claimDomainAttribute": "example.com/root", "claimFabricLabel": "clique",
		"deviceResources": "example.com/gpu", "deviceIds": "annotation", "deviceMaxAge": "7m",
		"deviceKeepPartialFabrics": "true", "sharing": "vgpu",
	})
	fakehost.WantEqual(t, err, nil)
	wantSameMeaning(t, "the settings", config, adapter.Config{
		Shadow: true, Queues: []string{"a", "b"}, Timeout: 2 * time.Second, Budget: 1000, HoldAfter: time.Minute,
		HoldFor: 2 * time.Minute, SharePolicy: gangfit.PolicyBinpack, ResyncPeriod: 3 * time.Minute, DumpDir: "/dumps",
		MaxSpares: intstr.FromString("2%"), Allowed: map[string][]string{"spares": {"a"}, "moves": {"b"}}, WiderKeys: true,
		Moves: moves.Config{Mode: moves.Shadow, Queues: []string{"a"}, After: 4 * time.Minute, MaxPerHour: 3,
			QuietTime: 5 * time.Minute, Timeout: 6 * time.Minute},
		DRA: dra.Config{Off: true, DomainAttribute: "example.com/root", FabricLabel: "clique"},
		Devices: claims.Config{Resources: []string{"example.com/gpu"}, IDsByAnnotation: true, MaxAge: 7 * time.Minute,
			KeepPartialFabrics: true, DryRun: true},
		Sharing: gangfit.VolcanoVGPU,
	})

	for argument, values := range map[string][]string{
		"sharePolicy": {"leastFragmentation", "spread"}, "maxSpares": {"3"}, "crossNamespaceKeys": {"narrower"},
		"moves": {"active", "off"}, "sharing": {"gpushare", "ascend"},
		"allow.wait": {""}, "allow.max-size": {""}, "allow.together": {""}, "allow.exclusive": {""}, "allow.repair": {""},
	} {
		for _, value := range values {
			_, err := adapter.ParseConfig(map[string]string{argument: value})
			fakehost.WantEqual(t, err, nil)
		}
	}
}

func TestCompatV1_1Annotations(t *testing.T) {
	rules, err := translate.ParseAnnotations("ml/job", map[string]string{
		"gangfit.github.io/wait":      `{"score": 0.8, "for": "30m"}`,
		"gangfit.github.io/max-size":  `{"decode": 8}`,
		"gangfit.github.io/together":  `{"level": "block", "key": "llm"}`,
		"gangfit.github.io/exclusive": `{"level": "rack", "key": "quiet", "owner": "us"}`,
		"gangfit.github.io/repair":    "true",
		"gangfit.github.io/spares":    "1",
		"gangfit.github.io/moves":     "whole",
		"gangfit.github.io/dump":      "1",
	}, translate.IsRuleName)
	fakehost.WantEqual(t, err, nil)
	wantSameMeaning(t, "the rules", rules, translate.AnnotationRules{
		WaitScore: 0.8, WaitFor: 30 * time.Minute, MaxSize: map[string]int{"decode": 8},
		Together:  gangfit.Together{Level: "block", Key: "ml/llm"},
		Exclusive: gangfit.Exclusive{Level: "rack", Key: "quiet", Owner: "ml/us"},
		Repair:    true, Spares: 1, Moves: gangfit.MovesWhole,
	})

	rules, err = translate.ParseAnnotations("ml/job",
		map[string]string{"gangfit.github.io/max-size": "16", "gangfit.github.io/moves": "singly"}, translate.IsRuleName)
	fakehost.WantEqual(t, err, nil)
	wantSameMeaning(t, "the other forms", rules, translate.AnnotationRules{MaxSize: map[string]int{"": 16}, Moves: gangfit.MovesSingly})
	fakehost.WantEqual(t, translate.DeviceIDsAnnotation, "gangfit.github.io/device-ids")
}

// seriesLabels is a registerer that notes the labels of each metric, by its name. A gatherer would leave out the
// metrics that have no series yet.
type seriesLabels map[string][]string

var describedMetric = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{([\w,]*)\}`)

func (s seriesLabels) Register(collector prometheus.Collector) error {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		collector.Describe(descriptions)
		close(descriptions)
	}()
	for description := range descriptions {
		if match := describedMetric.FindStringSubmatch(description.String()); match != nil {
			s[match[1]] = strings.Split(match[2], ",")
		}
	}
	return nil
}

func (s seriesLabels) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		_ = s.Register(collector) // it never fails
	}
}

func (seriesLabels) Unregister(prometheus.Collector) bool { return false }

func TestCompatV1_1Metrics(t *testing.T) {
	registered := seriesLabels{}
	adapter.NewPlanner(registered, time.Now).Close()
	claims.NewMetrics(registered)
	for name, labels := range map[string]string{
		"gangfit_plan_duration_seconds":         "mode",
		"gangfit_plan_work":                     "",
		"gangfit_plans_total":                   "mode verdict reason",
		"gangfit_fallbacks_total":               "reason",
		"gangfit_claim_fallbacks_total":         "",
		"gangfit_device_ids_enforced":           "",
		"gangfit_replans_total":                 "",
		"gangfit_eviction_plans_total":          "mode verdict reason",
		"gangfit_victims_total":                 "mode",
		"gangfit_held_nodes":                    "",
		"gangfit_queue_held_nodes":              "queue",
		"gangfit_eviction_retries_total":        "",
		"gangfit_config_errors":                 "cause",
		"gangfit_state_errors_total":            "",
		"gangfit_sync_duration_seconds":         "",
		"gangfit_resyncs_total":                 "",
		"gangfit_drift_total":                   "",
		"gangfit_move_plans_total":              "mode verdict reason",
		"gangfit_moved_pods_total":              "mode",
		"gangfit_move_runs_total":               "outcome",
		"gangfit_move_steps_left":               "",
		"gangfit_move_search_duration_seconds":  "",
		"gangfit_device_inventory_age_seconds":  "",
		"gangfit_device_inventory_errors_total": "cause",
		"gangfit_device_nodes":                  "state",
		"gangfit_devices":                       "health",
		"gangfit_device_tombstones":             "",
		"gangfit_device_fabrics":                "state",
		"gangfit_device_allocations":            "state",
		"gangfit_device_rollbacks_total":        "stage",
		"gangfit_device_recoveries_total":       "result",
		"gangfit_device_sweep_errors_total":     "",
	} {
		if registered[name] == nil {
			t.Errorf("there is no metric %s", name)
		}
		for _, label := range strings.Fields(labels) {
			if !slices.Contains(registered[name], label) {
				t.Errorf("%s has no label %s", name, label)
			}
		}
	}
}

func releasedState(t *testing.T) []byte {
	t.Helper()
	document, err := os.ReadFile("../../../../tests/compat/v1_1/state.json")
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestCompatV1_1StateOpensWhole(t *testing.T) {
	var state struct {
		Format    string                `json:"format"`
		Arguments map[string]string     `json:"arguments"`
		Jobs      []lifetime.SavedJob   `json:"jobs"`
		Evictions []disruption.Eviction `json:"evictions"`
		Moves     moves.Saved           `json:"moves"`
	}
	fakehost.WantEqual(t, json.Unmarshal(releasedState(t), &state), nil)
	written, err := json.Marshal(state)
	fakehost.WantEqual(t, err, nil)
	var then, now any
	fakehost.WantEqual(t, json.Unmarshal(releasedState(t), &then), nil)
	fakehost.WantEqual(t, json.Unmarshal(written, &now), nil)
	wantSameMeaning(t, "the state", now, then)
}

func TestCompatV1_1StateIsTakenOver(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8}, []int64{8, 8})
	_, err := host.Client.CoreV1().ConfigMaps(store.Namespace()).Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "gangfit-fake"}, Data: map[string]string{"state.json": string(releasedState(t))},
	}, metav1.CreateOptions{})
	fakehost.WantEqual(t, err, nil)
	host.Pods["victim"] = &corev1.Pod{Spec: corev1.PodSpec{NodeName: "r0-0"}}

	cycle := host.Open("misspelt", "1")
	cycle.Lifetime.Follow([]lifetime.Job{{Name: "team/train", UID: "u2", Pending: true}})
	fakehost.WantEqual(t, host.Count("gangfit_state_errors_total"), 0)
	fakehost.WantEqual(t, cycle.Config.HoldAfter, time.Minute)
	fakehost.WantEqual(t, cycle.Lifetime.CheckHolds("team/other", 0, "r0-0") != nil, true)
	fakehost.WantEqual(t, cycle.AwaitsVictims("team/train"), true)
	cycle.Close()
	// The stored file has a space after this key, so only a document that the planner has written matches.
	host.RestartOnceSaved(`"history":[{"job":"team/web","at":"2001-09-09T01:46:00Z","pods":1}`)
}
