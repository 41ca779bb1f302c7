// Package sessions compares whole sessions of a scheduler, with its stock topology plugin and with ours.
// Each run is a process of its own, so it has its own peak memory, and can be stopped.
package sessions

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/result"
)

// A Host is a scheduler.
type Host struct {
	Name     string
	BestCase string
	// Start loads the fleet and the pending gangs, named by [GangName] and [PodName].
	Start func(work Work, withGangfit bool, bind func(pod, node string)) (Scheduler, error)
}

// A Scheduler is a host that has started.
type Scheduler struct {
	// Session takes a snapshot, allocates the first so many gangs, and closes. It leaves the host as it was.
	Session func(gangs int) error
	// Churn changes the host's cache.
	Churn func(fleet.Churn) error
}

// Work is a fleet with some pending gangs of one kind.
type Work struct {
	Nodes int
	Gang  fleet.Gang
	Count int
}

// GangName sorts by number.
func GangName(gang int) string { return fmt.Sprintf("gang-%04d", gang) }

// PodName names one of [fleet.Gang.Members].
func PodName(gang, member int) string { return fmt.Sprintf("%s-%04d", GangName(gang), member) }

// An order tells a process what to run.
type order struct {
	Work
	WithGangfit bool
	Sessions    int    // after the one that warms up, each with a churn before it
	IsCounted   bool   // instructions are counted, so it does no more than it must
	Profile     string // a file for the CPU profile of those, if any
}

// An outcome is that of its last session.
type outcome struct {
	Time, PluginTime time.Duration
	Bound            map[string]string
	Churned          bool // before that session
	Stopped          bool
	Bytes            int64 // filled in by the parent
}

// contest carries out an order and prints the outcome. A session that outlasts our patience ends the process.
func contest(host Host, o order) error {
	var mu sync.Mutex
	last := outcome{Bound: map[string]string{}}
	scheduler, err := host.Start(o.Work, o.WithGangfit, func(pod, node string) {
		mu.Lock()
		defer mu.Unlock()
		last.Bound[pod] = node
	})
	if err != nil {
		return err
	}
	session := func(gangs int) error {
		clear(last.Bound)
		start := time.Now()
		stop := time.AfterFunc(result.Patience, func() {
			mu.Lock()
			last.Time, last.Stopped = result.Patience, true
			exit(json.NewEncoder(os.Stdout).Encode(last))
		})
		err := scheduler.Session(gangs)
		if !stop.Stop() {
			select {} // the timer is ending the process
		}
		last.Time = time.Since(start)
		return err
	}
	state := fleet.New(o.Nodes)
	if err := errors.Join(session(1), scheduler.Churn(state.Churn())); err != nil {
		return err
	}
	last.Churned = true
	if o.IsCounted && o.Sessions > 0 {
		return errors.Join(session(o.Count), json.NewEncoder(os.Stdout).Encode(last))
	}
	if o.Profile != "" {
		file, err := os.Create(o.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for range o.Sessions {
		runtime.GC()
		before := pluginTime()
		if err := session(o.Count); err != nil {
			return err
		}
		last.PluginTime = pluginTime() - before
		if err := scheduler.Churn(state.Churn()); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(last)
}

// pluginTime is all that the plugin has spent on syncs and plans, the host's predicates in those included.
func pluginTime() time.Duration {
	families, _ := prometheus.DefaultGatherer.Gather() // a faulty collector of the host's spoils only its own
	seconds := 0.0
	for _, family := range families {
		if name := family.GetName(); name == "gangfit_sync_duration_seconds" || name == "gangfit_plan_duration_seconds" {
			for _, metric := range family.GetMetric() {
				seconds += metric.GetHistogram().GetSampleSum()
			}
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
