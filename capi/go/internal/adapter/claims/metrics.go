package claims

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Metrics are the gauges and counters of device topology. They outlive each [Ledger].
type Metrics struct {
	age, tombstones                           prometheus.Gauge
	nodes, devices, fabrics, allocations      *prometheus.GaugeVec
	refusedInventories, rollbacks, recoveries *prometheus.CounterVec
	sweepErrors                               prometheus.Counter
}

// NewMetrics registers the metrics, so it may be called only once for each registerer.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	with := promauto.With(registerer)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	gauges := func(name, label, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	}
	counters := func(name, label, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return &Metrics{
		age:                gauge("gangfit_device_inventory_age_seconds", "Age of the oldest device facts."),
		tombstones:         gauge("gangfit_device_tombstones", "Devices in use that keep an outdated membership."),
		nodes:              gauges("gangfit_device_nodes", "state", "Nodes, by the state of their device facts."),
		devices:            gauges("gangfit_devices", "health", "Published devices."),
		fabrics:            gauges("gangfit_device_fabrics", "state", "Declared fabrics."),
		allocations:        gauges("gangfit_device_allocations", "state", "Pods in the ledger."),
		refusedInventories: counters("gangfit_device_inventory_errors_total", "cause", "Node annotations that were refused."),
		rollbacks:          counters("gangfit_device_rollbacks_total", "stage", "Reservations of device ids that did not end in a bind."),
		recoveries:         counters("gangfit_device_recoveries_total", "result", "Attempts to load the ledger from its backend."),
		sweepErrors: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_device_sweep_errors_total",
			Help: "Sessions in which the backend failed to recover, confirm or release.",
		}),
	}
}

func (m *Metrics) set(status gangfit.DeviceStatus) {
	setAll := func(gauges *prometheus.GaugeVec, counts map[string]int) {
		for label, count := range counts {
			gauges.WithLabelValues(strings.ToLower(label)).Set(float64(count))
		}
	}
	provider := status.Providers[0]
	m.age.Set(provider.Age.Seconds())
	m.tombstones.Set(float64(provider.Tombstones))
	setAll(m.nodes, map[string]int{"pending": provider.PendingNodes, "fresh": provider.FreshNodes, "stale": provider.StaleNodes})
	setAll(m.devices, map[string]int{"healthy": provider.HealthyDevices, "unhealthy": provider.UnhealthyDevices})
	setAll(m.fabrics, map[string]int{"available": provider.AvailableFabrics, "unavailable": provider.UnavailableFabrics})
	byState := map[string]int{string(gangfit.StateAllocated): status.Allocated, string(gangfit.StateHeld): 0,
		string(gangfit.StateBinding): 0, string(gangfit.StateReleasing): 0, string(gangfit.StateUnreconciled): 0}
	for _, entry := range status.Unsettled {
		byState[string(entry.State)]++
	}
	setAll(m.allocations, byState)
}
