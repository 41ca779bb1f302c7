package dra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

type poolKey struct{ driver, name string }

// A pool is the newest generation of one driver's pool of devices.
type pool struct {
	key    poolKey
	slices []*resourceapi.ResourceSlice // by name

	// An unusable pool is incomplete or invalid. It has no devices, and unsettles the nodes that it reaches.
	unsettles []reach
	devices   map[string]*device   // by name
	local     map[string][]*device // by node; an unsettled node has an entry too
	remote    []*device
	counters  gangfit.Resources

	matches map[*selector]*matches
}

// A device is one entry of a slice.
type device struct {
	id       structured.DeviceID
	coreID   string // driver/pool/device
	spec     *resourceapi.Device
	reach    reach
	consumes gangfit.Resources
	unusable bool   // it needs a feature that the host has off, so only a request for all devices notices it
	beyond   string // unless empty, what it has that the core cannot say
}

// A reach is the nodes from which a device can be used.
type reach struct {
	node     string
	selector *nodeaffinity.LazyErrorNodeSelector
	all      bool
}

func newReach(node *string, selector *corev1.NodeSelector, all *bool) reach {
	switch {
	case node != nil && *node != "":
		return reach{node: *node}
	case selector != nil:
		return reach{selector: nodeaffinity.NewLazyErrorNodeSelector(selector)}
	default:
		return reach{all: isTrue(all)}
	}
}

func (r reach) has(node *corev1.Node) bool {
	if r.selector == nil {
		return r.all || r.node == node.Name
	}
	matches, _ := r.selector.Match(node) // a selector with a mistake matches nothing
	return matches
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// newestSlices sorts slices into pools, and keeps the newest generation of each.
func newestSlices(all []*resourceapi.ResourceSlice) map[poolKey][]*resourceapi.ResourceSlice {
	byPool := make(map[poolKey][]*resourceapi.ResourceSlice, len(all))
	for _, slice := range all {
		key := poolKey{slice.Spec.Driver, slice.Spec.Pool.Name}
		switch known := byPool[key]; {
		case len(known) == 0 || slice.Spec.Pool.Generation > known[0].Spec.Pool.Generation:
			byPool[key] = []*resourceapi.ResourceSlice{slice}
		case slice.Spec.Pool.Generation == known[0].Spec.Pool.Generation:
			byPool[key] = append(known, slice)
		}
	}
	for _, own := range byPool {
		slices.SortFunc(own, func(a, b *resourceapi.ResourceSlice) int { return cmp.Compare(a.Name, b.Name) })
	}
	return byPool
}

// newPool reads the slices as Kubernetes' allocator does with those features.
func newPool(key poolKey, own []*resourceapi.ResourceSlice, features structured.Features) *pool {
	p := &pool{key: key, slices: own, devices: map[string]*device{}, local: map[string][]*device{},
		counters: gangfit.Resources{}, matches: map[*selector]*matches{}}
	isUsable := int64(len(own)) == own[0].Spec.Pool.ResourceSliceCount
	var listed []*device
	for _, slice := range own {
		spec := &slice.Spec
		if !features.PartitionableDevices && (spec.PerDeviceNodeSelection != nil || len(spec.SharedCounters) > 0) {
			continue
		}
		ofSlice := newReach(spec.NodeName, spec.NodeSelector, spec.AllNodes)
		p.unsettles = append(p.unsettles, ofSlice)
		for i := range spec.Devices {
			d := newDevice(key, &spec.Devices[i], ofSlice, features)
			if isTrue(spec.PerDeviceNodeSelection) {
				d.reach = newReach(d.spec.NodeName, d.spec.NodeSelector, d.spec.AllNodes)
				p.unsettles = append(p.unsettles, d.reach)
			}
			isUsable = isUsable && p.devices[d.spec.Name] == nil
			p.devices[d.spec.Name], listed = d, append(listed, d)
		}
	}
	if !isUsable || features.PartitionableDevices && !p.readCounters(listed) {
		clear(p.devices)
		for _, each := range p.unsettles {
			p.local[each.node] = nil
		}
		delete(p.local, "")
		return p
	}
	p.unsettles = nil
	for _, d := range listed {
		if d.reach.node != "" {
			p.local[d.reach.node] = append(p.local[d.reach.node], d)
		} else {
			p.remote = append(p.remote, d)
		}
	}
	return p
}

func newDevice(key poolKey, spec *resourceapi.Device, reach reach, features structured.Features) *device {
	d := &device{id: structured.MakeDeviceID(key.driver, key.name, spec.Name), coreID: key.driver + "/" + key.name + "/" + spec.Name,
		spec: spec, reach: reach}
	d.unusable = len(spec.ConsumesCounters) > 0 && !features.PartitionableDevices ||
		len(spec.BindingConditions) > 0 && !features.DeviceBindingAndStatus
	switch {
	case d.unusable:
	case isTrue(spec.AllowMultipleAllocations):
		d.beyond = "has consumable capacity"
	case len(spec.BindingConditions) > 0:
		d.beyond = "has binding conditions"
	}
	return d
}

// spansNodes reports whether the pool can matter to a node that it does not name.
func (p *pool) spansNodes() bool {
	return len(p.remote) > 0 || slices.ContainsFunc(p.unsettles, func(r reach) bool { return r.all || r.selector != nil })
}

// readCounters gives the devices what they consume, in thousandths, and reports whether the pool is valid. The
// core's counters belong to one node, so a set that devices of several nodes consume is beyond it.
func (p *pool) readCounters(listed []*device) bool {
	sets := map[string]map[string]resourceapi.Counter{}
	for _, slice := range p.slices {
		for _, set := range slice.Spec.SharedCounters {
			if _, isRepeated := sets[set.Name]; isRepeated {
				return false
			}
			sets[set.Name] = set.Counters
		}
	}
	nodeOf := map[string]string{} // by set; empty for one that is not of a single node
	for _, d := range listed {
		for _, use := range d.spec.ConsumesCounters {
			if node, isKnown := nodeOf[use.CounterSet]; isKnown && node != d.reach.node {
				nodeOf[use.CounterSet] = ""
			} else {
				nodeOf[use.CounterSet] = d.reach.node
			}
		}
	}
	for _, d := range listed {
		for _, use := range d.spec.ConsumesCounters {
			for name, amount := range use.Counters {
				total, isKnown := sets[use.CounterSet][name]
				if !isKnown {
					return false
				}
				if nodeOf[use.CounterSet] == "" {
					d.beyond = "consumes counters that several nodes share"
				} else if !isThousandths(total.Value) || !isThousandths(amount.Value) {
					d.beyond = "consumes a counter that is too large or too fine"
				} else {
					counter := fmt.Sprintf("%s/%s/%s/%s", p.key.driver, p.key.name, use.CounterSet, name)
					if p.counters[counter] = total.Value.MilliValue(); d.consumes == nil {
						d.consumes = gangfit.Resources{}
					}
					d.consumes[counter] += amount.Value.MilliValue()
				}
			}
		}
	}
	return true
}

func isThousandths(amount resource.Quantity) bool {
	return amount.Sign() >= 0 && resource.NewMilliQuantity(amount.MilliValue(), resource.DecimalSI).Cmp(amount) == 0
}

// attribute returns the value of a fully qualified attribute with its type, or "" if the device lacks it.
func (d *device) attribute(name string) string {
	value, found := d.spec.Attributes[resourceapi.QualifiedName(name)]
	if driver := d.id.Driver.String(); !found && strings.HasPrefix(name, driver+"/") {
		value = d.spec.Attributes[resourceapi.QualifiedName(name[len(driver)+1:])]
	}
	switch {
	case value.StringValue != nil:
		return "string " + *value.StringValue
	case value.IntValue != nil:
		return fmt.Sprint("int ", *value.IntValue)
	case value.BoolValue != nil:
		return fmt.Sprint("bool ", *value.BoolValue)
	case value.VersionValue != nil:
		return "version " + *value.VersionValue
	default:
		return ""
	}
}

// find returns a device of a usable pool, or nil.
func (in *Inventory) find(driver, pool, name string) *device {
	if p := in.pools[poolKey{driver, pool}]; p != nil {
		return p.devices[name]
	}
	return nil
}
