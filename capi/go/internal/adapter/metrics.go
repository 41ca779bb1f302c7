package adapter

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
)

// metrics are the series that every plugin exports. docs/hosts.md describes them.
type metrics struct {
	planSeconds *prometheus.HistogramVec
	planWork    prometheus.Histogram
	plans       *prometheus.CounterVec
	fallbacks   *prometheus.CounterVec
	evictions   *prometheus.CounterVec
	victims     *prometheus.CounterVec
	replans     prometheus.Counter
	syncSeconds prometheus.Histogram
	resyncs     prometheus.Counter
	drift       prometheus.Counter

	idsEnforced    prometheus.Gauge
	claimFallbacks prometheus.Counter

	holds           lifetime.Metrics
	evictionRetries prometheus.Counter
	configErrors    *prometheus.GaugeVec
	stateErrors     prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	buckets := prometheus.ExponentialBuckets(50e-6, 4, 9) // up to 3.3 s
	return metrics{
		planSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "gangfit_plan_duration_seconds",
			Help:    "Time to decide on one gang, the host's predicates included.",
			Buckets: buckets,
		}, []string{"mode"}),
		planWork: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "gangfit_plan_work",
			Help:    "Steps of one search, in the units of its budget.",
			Buckets: prometheus.ExponentialBuckets(16, 8, 8),
		}),
		plans: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_plans_total",
			Help: "Gangs planned, by verdict and reason.",
		}, []string{"mode", "verdict", "reason"}),
		fallbacks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_fallbacks_total",
			Help: "Gangs that gangfit could not settle and handed back to the host.",
		}, []string{"reason"}),
		evictions: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_eviction_plans_total",
			Help: "Searches for victims, by verdict and reason.",
		}, []string{"mode", "verdict", "reason"}),
		victims: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gangfit_victims_total",
			Help: "Pods that those searches chose.",
		}, []string{"mode"}),
		idsEnforced: with.NewGauge(prometheus.GaugeOpts{
			Name: "gangfit_device_ids_enforced",
			Help: "1 while pods get the device ids that gangfit plans, by their claims or by an adapter's backend.",
		}),
		claimFallbacks: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_claim_fallbacks_total",
			Help: "Plans for gangs whose ResourceClaims were left to the host, and pods whose planned devices it replaced.",
		}),
		replans: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_replans_total",
			Help: "Plans made again because the host refused a node or a victim.",
		}),
		syncSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "gangfit_sync_duration_seconds",
			Help:    "Time to catch up with a session's nodes.",
			Buckets: buckets,
		}),
		resyncs: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_resyncs_total",
			Help: "Times that the cluster was loaded in full.",
		}),
		holds: lifetime.Metrics{
			Held: with.NewGauge(prometheus.GaugeOpts{
				Name: "gangfit_held_nodes",
				Help: "Nodes that are held for a gang.",
			}),
			HeldByQueue: with.NewGaugeVec(prometheus.GaugeOpts{
				Name: "gangfit_queue_held_nodes",
				Help: "Nodes that are held for a queue's gangs.",
			}, []string{"queue"}),
		},
		evictionRetries: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_eviction_retries_total",
			Help: "Deletes of a victim that did not begin to leave when the host evicted it.",
		}),
		configErrors: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gangfit_config_errors",
			Help: "1 while the scheduler's configuration has a mistake of this cause. The log names it.",
		}, []string{"cause"}),
		stateErrors: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_state_errors_total",
			Help: "Failed reads and writes of the ConfigMap that keeps holds over a restart.",
		}),
		drift: with.NewCounter(prometheus.CounterOpts{
			Name: "gangfit_drift_total",
			Help: "Records that a full load found to be out of date.",
		}),
	}
}
