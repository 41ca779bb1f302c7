package dra

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const (
	// maxSelectors bounds the attributes of a device, and the work that a changed slice causes.
	maxSelectors = 1024
	// maxNamespaceSelectors is how many of those one namespace may add, so that it leaves room for the others.
	maxNamespaceSelectors = 128

	// A selector that runs out of time is not evaluated for a while. The pause doubles until it gets through.
	firstOverrunPause, longestOverrunPause = time.Second, 5 * time.Minute
)

var errNotEvaluated = notReady("its selectors have not been evaluated on every device yet")

// A selector is the CEL expressions of a class and a request together. A device must meet them all.
type selector struct {
	key         string // among the inventory's
	expressions []string
	attribute   string // that the matching devices have in the core
	lastUsed    time.Time
	summary     *summary // of every pool in this session; nil until that is known
	namespace   string   // that has added it

	unfinished  *evaluation   // that ran out of time, if any
	pause       time.Duration // after the last overrun
	pausedUntil time.Time
}

// An evaluation is the progress of one selector through one pool.
type evaluation struct {
	pool  *pool
	left  []*device // in the order of the slices
	found *matches
}

// A summary is what some matching devices mean for a request.
type summary struct {
	drivers     sets.Set[string]
	fault       error // unless nil, the core cannot plan the request
	anyRemote   bool
	anyCounters bool
}

// matches are the devices of one pool that meet a selector.
type matches struct {
	summary
	devices sets.Set[*device]
}

// selectorFor returns the selector of those lists, evaluated on every pool. If the namespace's time for this session
// runs out first, it keeps what it has and tells the job to wait.
func (in *Inventory) selectorFor(namespace string, lists ...[]resourceapi.DeviceSelector) (*selector, error) {
	var expressions []string
	for _, list := range lists {
		for _, each := range list {
			if each.CEL == nil {
				return nil, translate.UnsupportedError("it has a selector that is not CEL")
			}
			expressions = append(expressions, each.CEL.Expression)
		}
	}
	key := strings.Join(expressions, "\x00")
	s := in.selectors[key]
	if s == nil {
		if err := in.checkRoomForSelector(namespace); err != nil {
			return nil, err
		}
		in.selectorsMade++
		s = &selector{key: key, expressions: expressions, attribute: fmt.Sprint("selector-", in.selectorsMade), namespace: namespace}
		in.selectors[key] = s
	}
	if s.lastUsed = in.lastUsed; s.summary == nil {
		total := &summary{drivers: sets.New[string]()}
		if e := s.unfinished; e != nil && in.pools[e.pool.key] == e.pool && !in.evaluateInTime(namespace, s, e.pool) {
			return nil, errNotEvaluated
		}
		for _, p := range in.pools {
			if p.matches[s] == nil && !in.evaluateInTime(namespace, s, p) {
				return nil, errNotEvaluated
			}
			total.add(p.matches[s].summary)
		}
		s.summary, s.unfinished, s.pause = total, nil, 0
	}
	return s, s.summary.fault
}

func (in *Inventory) checkRoomForSelector(namespace string) error {
	if len(in.selectors) >= maxSelectors {
		return translate.UnsupportedError(fmt.Sprintf("more than %d distinct selectors are in use", maxSelectors))
	}
	added := 0
	for _, s := range in.selectors {
		if s.namespace == namespace {
			added++
		}
	}
	if added >= maxNamespaceSelectors {
		return translate.UnsupportedError(fmt.Sprintf("its namespace uses more than %d distinct selectors", maxNamespaceSelectors))
	}
	return nil
}

func (s *summary) add(other summary) {
	for driver := range other.drivers {
		s.drivers.Insert(driver)
	}
	// The least of the faults is the same in every session.
	if s.fault == nil || other.fault != nil && other.fault.Error() < s.fault.Error() {
		s.fault = other.fault
	}
	s.anyRemote, s.anyCounters = s.anyRemote || other.anyRemote, s.anyCounters || other.anyCounters
}

// evaluateInTime finds a pool's matches at the namespace's expense, and reports whether it has found them all.
func (in *Inventory) evaluateInTime(namespace string, s *selector, p *pool) bool {
	timeLeft, start := in.session.Timeout-in.evaluating[namespace], time.Now()
	if timeLeft <= 0 || in.now().Before(s.pausedUntil) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeLeft)
	defer cancel()
	if s.unfinished == nil || s.unfinished.pool != p {
		s.unfinished = newEvaluation(p)
	}
	isDone := in.evaluate(ctx, s, s.unfinished)
	if in.evaluating[namespace] += time.Since(start); in.evaluating[namespace] >= in.session.Timeout {
		s.pause = min(max(2*s.pause, firstOverrunPause), longestOverrunPause)
		s.pausedUntil = in.now().Add(s.pause)
	}
	if isDone {
		p.matches[s], s.unfinished = s.unfinished.found, nil
		in.listAnew(p)
	}
	return isDone
}

func newEvaluation(p *pool) *evaluation {
	e := &evaluation{pool: p, found: &matches{devices: sets.New[*device]()}}
	for _, slice := range p.slices {
		for i := range slice.Spec.Devices {
			if d := p.devices[slice.Spec.Devices[i].Name]; d != nil {
				e.left = append(e.left, d)
			}
		}
	}
	return e
}

// evaluate goes on through the devices that are left. It returns false if the context ends first.
func (in *Inventory) evaluate(ctx context.Context, s *selector, e *evaluation) bool {
	found, driver := e.found, e.pool.key.driver
	for ; len(e.left) > 0; e.left = e.left[1:] {
		d := e.left[0]
		meets, err := in.meets(ctx, d, s)
		if err != nil && ctx.Err() != nil {
			return false
		}
		if err != nil {
			found.fault = translate.UnsupportedError(fmt.Sprintf("a selector fails on a device of %s: %v", driver, err))
			return true
		}
		if !meets {
			continue
		}
		if found.anyCounters = found.anyCounters || len(d.spec.ConsumesCounters) > 0; d.unusable {
			continue
		}
		if d.beyond != "" {
			found.fault = cmp.Or(found.fault, error(translate.UnsupportedError("a device of "+driver+" that it selects "+d.beyond)))
		}
		found.devices.Insert(d)
		found.anyRemote = found.anyRemote || d.reach.node == ""
	}
	if len(found.devices) > 0 {
		found.drivers = sets.New(driver)
	}
	return true
}

// meets takes the expressions in order, so a request's may rely on what its class's have shown.
func (in *Inventory) meets(ctx context.Context, d *device, s *selector) (bool, error) {
	input := cel.Device{Driver: d.id.Driver.String(), AllowMultipleAllocations: d.spec.AllowMultipleAllocations,
		Attributes: d.spec.Attributes, Capacity: d.spec.Capacity}
	for _, expression := range s.expressions {
		if err := ctx.Err(); err != nil { // CEL itself looks only inside long loops
			return false, err
		}
		program := in.programs.GetOrCompile(expression)
		if program.Error != nil {
			return false, program.Error
		}
		if meets, _, err := program.DeviceMatches(ctx, input); !meets || err != nil {
			return false, err
		}
	}
	return true, nil
}
