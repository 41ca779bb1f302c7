// Package adaptertest has what the tests of every plugin need.
package adaptertest

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static long long heap_in_use(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (long long)(heap.uordblks + heap.hblkhd);
}
#else
static long long heap_in_use(void) { return -1; }
#endif
*/
import "C"

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/util/wait"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Count sums the counters or gauges of a name that have all these label values.
func Count(t testing.TB, gatherer prometheus.Gatherer, name string, values ...string) int {
	t.Helper()
	families, err := gatherer.Gather()
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			lacks := func(value string) bool {
				return !slices.ContainsFunc(metric.GetLabel(), func(label *dto.LabelPair) bool { return label.GetValue() == value })
			}
			if family.GetName() == name && !slices.ContainsFunc(values, lacks) {
				total += int(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
			}
		}
	}
	return total
}

// Await returns once done does, which another goroutine must bring about. The deadline only ends a wait that
// would never end.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// CheckNoLeak runs a warm-up and then 1,000 sessions, which must leave no session open and grow
// neither heap by as much as a small record each.
func CheckNoLeak(t *testing.T, stats func() (gangfit.ClusterStats, error), session func(serial int)) {
	t.Helper()
	const warmUp, sessions, mostGoBytes, mostCBytes = 200, 1000, 512 << 10, 64 << 10
	// malloc counts what each thread has cached as in use, so a change of thread would look like growth.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	heaps := func() (goBytes, cBytes int64) {
		cBytes = int64(C.heap_in_use()) // before a collection lets finalizers hide a lost handle
		runtime.GC()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc), cBytes
	}
	var goBefore, cBefore int64
	for serial := range warmUp + sessions {
		if serial == warmUp {
			heaps()
			goBefore, cBefore = heaps()
		}
		session(serial)
		if now, err := stats(); err != nil || now.OpenSessions != 0 || now.Nodes == 0 {
			t.Fatalf("after session %d: %+v, %v", serial, now, err)
		}
	}
	goAfter, cAfter := heaps()
	t.Logf("the Go heap grew by %d bytes, and the C heap by %d", goAfter-goBefore, cAfter-cBefore)
	if goAfter-goBefore > mostGoBytes || cAfter-cBefore > mostCBytes {
		t.Error("that is a leak")
	}
}

// A Host is the steps of one session, in order.
type Host struct {
	Churn    func()
	Snapshot func() // the host's own copy of its cache, and nothing else
	Open     func() // whatever else Sync needs
	Sync     func() error
}

// BenchmarkSync reports the times of Snapshot and Sync, and their ratio.
func BenchmarkSync(b *testing.B, host Host) {
	var snapshot, sync time.Duration
	once := func() {
		host.Churn()
		runtime.GC() // so that each step pays for its own garbage only
		start := time.Now()
		host.Snapshot()
		snapshot += time.Since(start)
		host.Open()
		runtime.GC()
		start = time.Now()
		if err := host.Sync(); err != nil {
			b.Fatal(err)
		}
		sync += time.Since(start)
	}
	once() // loads the cluster
	b.Logf("the first sync took %v", sync)
	snapshot, sync = 0, 0
	for b.Loop() {
		once()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(snapshot.Seconds()*1e3/float64(b.N), "snapshot-ms")
	b.ReportMetric(sync.Seconds()*1e3/float64(b.N), "sync-ms")
	b.ReportMetric(float64(sync)/float64(snapshot), "sync/snapshot")
}
