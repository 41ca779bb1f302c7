package gangfit

/*
#include "capi/gangfit.h"

// These take messages by value; encode.go says why.
static const gangfit_error* cluster_update(gangfit_cluster* cluster, gangfit_changes changes) {
  return gangfit_cluster_update(cluster, &changes);
}

static const gangfit_error* cluster_reserve(gangfit_cluster* cluster, gangfit_gang gang,
                                            gangfit_plan plan, gangfit_text strings,
                                            gangfit_array pod_names, gangfit_place_options options,
                                            uint64_t* reservation) {
  return gangfit_cluster_reserve(cluster, &gang, &plan, strings, pod_names, &options, reservation);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

// A Cluster is the live state of one cluster. Keep it for the life of the scheduler and send it
// what changes. Make one with [NewCluster]; the zero value is closed.
type Cluster struct {
	mu     sync.RWMutex       // calls share it; Close takes it alone
	handle *C.gangfit_cluster // nil once closed
}

// NewCluster returns an empty cluster. Close it when done. It fails if the program was built with
// the tag gangfit_installed, and has loaded a library that is older than this package.
func NewCluster() (*Cluster, error) {
	if version := C.gangfit_abi_version(); version < C.GANGFIT_ABI_VERSION {
		return nil, fmt.Errorf("%w: the installed library has ABI version %d, and this package needs %d",
			ErrFailedPrecondition, version, C.GANGFIT_ABI_VERSION)
	}
	var handle *C.gangfit_cluster
	if err := takeError(C.gangfit_cluster_new(&handle)); err != nil {
		return nil, err
	}
	cluster := &Cluster{handle: handle}
	runtime.SetFinalizer(cluster, (*Cluster).Close)
	return cluster, nil
}

// Close waits for calls under way and frees the cluster. Its sessions stay usable. It may be called
// twice, and always returns nil; any other later call returns [ErrClosed].
func (c *Cluster) Close() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	C.gangfit_cluster_free(c.handle)
	c.handle = nil
	return nil
}

// call runs f on the open handle, unless its input had a fault. The deferred unlock also keeps the
// finalizer away until f returns.
func (c *Cluster) call(fault error, f func(*C.gangfit_cluster) *C.gangfit_error) error {
	if c == nil {
		return ErrClosed
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.handle == nil {
		return ErrClosed
	}
	if fault != nil {
		return fault
	}
	return takeError(f(c.handle))
}

// Update applies the whole batch or none of it. Open sessions do not see it. It costs by the size
// of the batch, unless the topologies differ from the current ones.
func (c *Cluster) Update(changes Changes) error {
	e := newEncoder()
	defer e.recycle()
	batch := e.changes(&changes)
	return c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.cluster_update(handle, batch)
	})
}

// OpenSession returns a private view of the cluster as it is now. Close it at the end of the cycle:
// the next one then costs only by what has changed, and not by the size of the cluster.
func (c *Cluster) OpenSession() (*Session, error) {
	var opened *C.gangfit_session
	err := c.call(nil, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.gangfit_cluster_open_session(handle, &opened)
	})
	if err != nil {
		return nil, err
	}
	session := &Session{handle: opened}
	runtime.SetFinalizer(session, (*Session).Close)
	return session, nil
}

// Reserve is [Cluster.Commit] of a placed plan, for a host that evicts and waits by itself. It marks no
// victim, and returns [ErrAborted] unless the room is idle, or with UseReleasing is being released. It
// also does if a releasing pod's entry still has a planned id.
func (c *Cluster) Reserve(gang Gang, plan Plan, podNames []string, options PlaceOptions) (ReservationID, error) {
	e := newEncoder()
	defer e.recycle()
	g, p, names, o := e.gang(&gang), e.plan(&plan), e.nameArray(podNames), e.options(&options)
	var id C.uint64_t
	err := c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.cluster_reserve(handle, g, p, e.table(), names, o, &id)
	})
	return ReservationID(id), err
}

// Stats returns the counters, reservations, holds and known gangs. It costs by the number of pods.
func (c *Cluster) Stats() (stats ClusterStats, err error) {
	err = c.query(&stats, func(handle *C.gangfit_cluster, document **C.char) *C.gangfit_error {
		return C.gangfit_cluster_stats(handle, document)
	})
	return stats, err
}

// query decodes the JSON that ask gives out.
func (c *Cluster) query(answer any, ask func(*C.gangfit_cluster, **C.char) *C.gangfit_error) error {
	var document *C.char
	err := c.call(nil, func(handle *C.gangfit_cluster) *C.gangfit_error { return ask(handle, &document) })
	if err != nil {
		return err
	}
	return decodeJSON(takeJSON(document), answer)
}
