package e2e

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Rates of API requests a second.
const (
	fast = 1000
	slow = 10
)

// A scheduler is one run of a host's binary. It is killed when the test ends.
type scheduler struct {
	*cluster
	address string // of the metrics
	dumpDir string
	logPath string
	kill    func() // sends SIGKILL and waits
}

func (c *cluster) startScheduler(perSecond int) *scheduler {
	s := &scheduler{cluster: c, address: "127.0.0.1:" + freePort(c.t), dumpDir: c.t.TempDir()}
	name := "gangfit-" + c.host.name()
	flags := slices.Concat(c.host.flags(c, perSecond), c.flags,
		[]string{"--scheduler-conf=" + s.writeConfig(), "--listen-address=" + s.address})
	command := exec.Command(onPath(c.t, name), flags...)
	// Nothing is inherited, so it knows of no other cluster. Volcano always opens a Unix socket.
	command.Env = []string{"KUBECONFIG=" + c.kubeconfig, "DEBUG_SOCKET_DIR=" + c.t.TempDir()}
	output := newLog(c.t, name)
	command.Stdout, command.Stderr = output, output
	s.logPath = output.Name()
	require.NoError(c.t, command.Start())
	s.kill = sync.OnceFunc(func() {
		assert.NoError(c.t, command.Process.Kill())
		assert.EqualError(c.t, command.Wait(), "signal: killed", "%s ended by itself", name)
	})
	c.t.Cleanup(s.kill)
	return s
}

// writeConfig adds the actions and arguments to the shipped configuration, or takes gangfit out of it.
func (s *scheduler) writeConfig() (path string) {
	text, err := os.ReadFile(filepath.Join(repository, "examples/hosts", s.host.name()+".yaml"))
	require.NoError(s.t, err)
	var config fields
	require.NoError(s.t, yaml.Unmarshal(text, &config))
	if s.actions != "" {
		config["actions"] = s.actions
	}
	for _, tier := range items(config, "tiers") {
		for _, plugin := range items(tier, "plugins") {
			if plugin["name"] == "gangfit" {
				arguments := fields{"dumpDir": s.dumpDir}
				maps.Copy(arguments, s.arguments)
				plugin["arguments"] = arguments
			}
		}
	}
	if s.stock {
		replaceGangfit(config, s.host.stockPlugin())
	}
	text, err = yaml.Marshal(config)
	require.NoError(s.t, err)
	path = filepath.Join(s.t.TempDir(), "scheduler.yaml")
	require.NoError(s.t, os.WriteFile(path, text, 0o600))
	return path
}

// replaceGangfit lists a plugin once, in the place of gangfit.
func replaceGangfit(config fields, name string) {
	for _, tier := range items(config, "tiers") {
		plugins := slices.DeleteFunc(items(tier, "plugins"), func(plugin fields) bool { return plugin["name"] == name })
		for i, plugin := range plugins {
			if plugin["name"] == "gangfit" {
				plugins[i] = fields{"name": name}
			}
		}
		tier["plugins"] = plugins
	}
}

func (s *scheduler) metrics() map[string]*dto.MetricFamily {
	s.t.Helper()
	response, err := (&http.Client{Timeout: patience}).Get("http://" + s.address + "/metrics")
	require.NoError(s.t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(s.t, err)
	return families
}

// checkPlanned shows that gangfit, and not the host, reached a verdict at least so many times.
func (s *scheduler) checkPlanned(verdict string, least int) {
	s.t.Helper()
	families, plans := s.metrics(), 0
	for _, series := range families["gangfit_plans_total"].GetMetric() {
		if hasLabel(series, "mode", "active") && hasLabel(series, "verdict", verdict) {
			plans += int(series.GetCounter().GetValue())
		}
	}
	assert.GreaterOrEqual(s.t, plans, least, "plans with the verdict %s", verdict)
	for _, series := range families["gangfit_fallbacks_total"].GetMetric() {
		assert.Zero(s.t, series.GetCounter().GetValue(), "fallbacks with %v", series.GetLabel())
	}
}

func hasLabel(series *dto.Metric, name, value string) bool {
	return slices.ContainsFunc(series.GetLabel(), func(label *dto.LabelPair) bool {
		return label.GetName() == name && label.GetValue() == value
	})
}
