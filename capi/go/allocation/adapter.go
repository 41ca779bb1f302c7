// Package allocation carries planned device ids to the backend that enforces them.
//
// A vendor implements [Adapter], and tests it with package allocationtest. A host makes one
// [Allocator], which keeps the adapter and the cluster's ledger in step. docs/allocation.md is the
// guide to both.
package allocation

import (
	"context"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Capabilities are what an adapter understands. They never change.
type Capabilities struct {
	Provider  string   // whose facts it reads
	Resources []string // of that provider
	Namespace string   // the kind of its ids, as in "example.com/uuid"
	ExactIDs  bool     // a pod gets the ids of its hand-off and no others
}

// A Token names one reservation. None is used twice, whatever restarts.
type Token string

// An Assignment is the devices of one pod.
type Assignment struct {
	Pod     string // its UID
	Node    string
	Devices []gangfit.DeviceUse
}

// A Reservation is the pods of one plan that have ids.
type Reservation struct {
	Token  Token
	Digest string // of the namespace and the pods
	Pods   []Assignment
}

// A Handoff is what one pod takes to its node.
type Handoff struct {
	Token  Token
	Digest string
	Assignment
	Annotations map[string]string // for the pod, if the backend needs any
}

// A Record is what a backend keeps of one pod.
type Record struct {
	Token Token
	Assignment
	Confirmed bool // the pod has been given the devices
}

// An Adapter speaks for the backend that gives pods their devices. It must be safe for concurrent
// use, return when its context ends, and neither change nor keep its arguments' slices. Every call
// may be repeated. After an error other than [ErrConflict] or [ErrNotFound], the call may or may
// not have taken effect.
type Adapter interface {
	Capabilities() Capabilities

	// Validate refuses facts that the backend cannot act on. The core has not checked them yet.
	Validate(ctx context.Context, update gangfit.InventoryUpdate) error

	// Reserve takes every pod's devices or none. It returns ErrConflict if another reservation has
	// one of the devices or pods.
	Reserve(ctx context.Context, reservation Reservation) error

	// Prepare returns the same hand-off each time, or ErrNotFound if the token does not have the pod.
	Prepare(ctx context.Context, token Token, pod string) (Handoff, error)

	// Confirm reports whether the pod has been given its devices. It returns ErrNotFound as Prepare
	// does.
	Confirm(ctx context.Context, token Token, pod string) (bool, error)

	// Release returns nil once the pod's devices are free and its hand-off is void. A pod that the
	// token does not have is no error, and is left alone.
	Release(ctx context.Context, token Token, pod string) error

	// ReleaseAll is Release for every pod of the token.
	ReleaseAll(ctx context.Context, token Token) error

	// Recover lists every pod that this scheduler has reserved and not released, in this process or an
	// earlier one. It must leave out other schedulers' pods, which would be released as unknown.
	Recover(ctx context.Context) ([]Record, error)
}
