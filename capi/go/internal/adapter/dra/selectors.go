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

// maxSelectors bounds the attributes of a device, and the work that a changed slice causes.
const maxSelectors = 1024

// A selector is the CEL expressions of a class and a request together. A device must meet them all.
type selector struct {
	key         string // among the inventory's
	expressions []string
	attribute   string // that the matching devices have in the core
	lastUsed    time.Time
	summary     *summary // of every pool in this session; nil until that is known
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

// selectorFor returns the selector of those lists, evaluated on every pool. If the deadline passes first, it keeps
// what it has and tells the job to wait.
func (in *Inventory) selectorFor(deadline time.Time, lists ...[]resourceapi.DeviceSelector) (*selector, error) {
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
		if len(in.selectors) >= maxSelectors {
			return nil, translate.UnsupportedError(fmt.Sprintf("more than %d distinct selectors are in use", maxSelectors))
		}
		in.selectorsMade++
		s = &selector{key: key, expressions: expressions, attribute: fmt.Sprint("selector-", in.selectorsMade)}
		in.selectors[key] = s
	}
	if s.lastUsed = in.lastUsed; s.summary == nil {
		total := &summary{drivers: sets.New[string]()}
		for _, p := range in.pools {
			if p.matches[s] == nil {
				if time.Now().After(deadline) {
					return nil, notReady("its selectors have not been evaluated on every device yet")
				}
				p.matches[s] = in.evaluate(s, p)
				in.listAnew(p)
			}
			total.add(p.matches[s].summary)
		}
		s.summary = total
	}
	return s, s.summary.fault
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

func (in *Inventory) evaluate(s *selector, p *pool) *matches {
	found := &matches{devices: sets.New[*device]()}
	for _, slice := range p.slices {
		for i := range slice.Spec.Devices {
			d := p.devices[slice.Spec.Devices[i].Name]
			if d == nil {
				continue
			}
			meets, err := in.meets(d, s)
			if err != nil {
				found.fault = translate.UnsupportedError(fmt.Sprintf("a selector fails on a device of %s: %v", p.key.driver, err))
				return found
			}
			if !meets {
				continue
			}
			if found.anyCounters = found.anyCounters || len(d.spec.ConsumesCounters) > 0; d.unusable {
				continue
			}
			if d.beyond != "" {
				found.fault = cmp.Or(found.fault, error(translate.UnsupportedError("a device of "+p.key.driver+" that it selects "+d.beyond)))
			}
			found.devices.Insert(d)
			found.anyRemote = found.anyRemote || d.reach.node == ""
		}
	}
	if len(found.devices) > 0 {
		found.drivers = sets.New(p.key.driver)
	}
	return found
}

// meets takes the expressions in order, so a request's may rely on what its class's have shown.
func (in *Inventory) meets(d *device, s *selector) (bool, error) {
	input := cel.Device{Driver: d.id.Driver.String(), AllowMultipleAllocations: d.spec.AllowMultipleAllocations,
		Attributes: d.spec.Attributes, Capacity: d.spec.Capacity}
	for _, expression := range s.expressions {
		program := in.programs.GetOrCompile(expression)
		if program.Error != nil {
			return false, program.Error
		}
		if meets, _, err := program.DeviceMatches(context.Background(), input); !meets || err != nil {
			return false, err
		}
	}
	return true, nil
}
