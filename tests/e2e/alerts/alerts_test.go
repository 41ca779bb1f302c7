package alerts

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	rulesPath  = "../../../examples/hosts/alerts.yaml"
	adapterDir = "../../../capi/go/internal/adapter"
)

func matches(t *testing.T, path, pattern string) (found []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	return found
}

// A running scheduler would not show them all, as a metric with labels appears only with its first sample.
func TestThePluginsDeclareEveryMetricThatTheRulesName(t *testing.T) {
	var declared []string
	require.NoError(t, filepath.WalkDir(adapterDir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			declared = append(declared, matches(t, path, `"(gangfit_\w+)"`)...)
		}
		return err
	}))
	named := matches(t, rulesPath, `(gangfit_\w+)`)
	require.NotEmpty(t, named)
	for _, name := range named {
		assert.Contains(t, declared, strings.TrimSuffix(name, "_sum"))
	}
}

// serveMetrics serves a text in which each N stands for the number of scrapes so far. It returns the address.
func serveMetrics(t *testing.T, text string) string {
	var scrapes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(response, strings.ReplaceAll(text, " N\n", fmt.Sprintln("", 1000*scrapes.Add(1))))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// startPrometheus returns the address of one that scrapes the targets and evaluates the rules.
func startPrometheus(t *testing.T, targets ...string) string {
	rules, err := filepath.Abs(rulesPath)
	require.NoError(t, err)
	config := filepath.Join(t.TempDir(), "prometheus.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 500ms, evaluation_interval: 200ms}
rule_files: [%q]
scrape_configs: [{job_name: scheduler, static_configs: [{targets: ["%s"]}]}]
`, rules, strings.Join(targets, `", "`)), 0o600))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address := listener.Addr().String()
	command := exec.CommandContext(t.Context(), "prometheus", "--config.file="+config, "--storage.tsdb.path="+t.TempDir(),
		"--web.listen-address="+address, "--log.level=error")
	command.Stderr = os.Stderr
	require.NoError(t, command.Start(), "make e2e provides prometheus")
	t.Cleanup(func() { _ = command.Wait() })
	return address
}

// activeAlerts returns the names of the pending and firing alerts, by the target that they are about.
func activeAlerts(t require.TestingT, address string) map[string][]string {
	response, err := http.Get("http://" + address + "/api/v1/alerts")
	require.NoError(t, err)
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Alerts []struct{ Labels map[string]string }
		}
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	names := map[string][]string{}
	for _, alert := range answer.Data.Alerts {
		names[alert.Labels["instance"]] = append(names[alert.Labels["instance"]], alert.Labels["alertname"])
	}
	return names
}

func TestEachFaultRaisesItsAlertAndAHealthySchedulerNone(t *testing.T) {
	const healthy = `gangfit_resyncs_total N
gangfit_plans_total{mode="active",verdict="placed",reason=""} N
gangfit_fallbacks_total{reason="HostRefused"} 1
gangfit_config_errors{cause="queue"} 0
gangfit_plan_duration_seconds_sum{mode="active"} 1
gangfit_state_errors_total{} 1
gangfit_eviction_retries_total{} 1
gangfit_drift_total{} 1
`
	with := func(old, fault string) string { return strings.Replace(healthy, old, fault, 1) }
	faults := map[string]string{
		"GangfitMisconfigured":    with(`"queue"} 0`, `"queue"} 1`),
		"GangfitInternalError":    healthy + `gangfit_plans_total{mode="active",verdict="undecided",reason="InternalError"} 1` + "\n",
		"GangfitOftenFallsBack":   with(`"HostRefused"} 1`, `"HostRefused"} N`),
		"GangfitSlow":             with(`sum{mode="active"} 1`, `sum{mode="active"} N`),
		"GangfitHoldsNotSaved":    with("state_errors_total{} 1", "state_errors_total N"),
		"GangfitEvictionsFailing": with("retries_total{} 1", "retries_total N"),
		"GangfitDrift":            with("drift_total{} 1", "drift_total N"),
	}
	targets, expected, tested := []string{serveMetrics(t, healthy)}, map[string][]string{}, []string{"GangfitAbsent"}
	for alert, text := range faults {
		target := serveMetrics(t, text)
		targets, expected[target], tested = append(targets, target), []string{alert}, append(tested, alert)
	}
	require.ElementsMatch(t, matches(t, rulesPath, `- alert: (\w+)`), tested)

	withGangfit, without := startPrometheus(t, targets...), startPrometheus(t, serveMetrics(t, "go_goroutines 1\n"))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, expected, activeAlerts(t, withGangfit))
		assert.Equal(t, map[string][]string{"": {"GangfitAbsent"}}, activeAlerts(t, without))
	}, time.Minute, 200*time.Millisecond)
}
