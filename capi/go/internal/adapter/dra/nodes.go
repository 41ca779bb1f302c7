package dra

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const (
	// maxNodeDevices is the core's limit. Room is left in it for the cards of shares.
	maxNodeDevices = 1024 - 64

	// A constraint names its attribute with a domain, so none can clash with this one, which every device has.
	driverAttribute = "driver"

	// nameLabel stands for the field metadata.name, which the core's node affinity cannot test.
	nameLabel = "gangfit.github.io/node-name"
	// unsettledLabel marks a node that an unusable pool reaches. Nobody knows what all its devices are.
	unsettledLabel = "gangfit.github.io/pool-unsettled"
)

// A nodeView is what the mirror is told of one node.
type nodeView struct {
	object   *corev1.Node
	pools    []*pool          // that name the node
	isListed bool             // its devices are up to date
	unlisted sets.Set[string] // if it has too many devices to list, their attributes
	devices  []gangfit.Device
	counters gangfit.Resources
	labels   map[string]string // never changed in place

	held            []structured.DeviceID // by its pods
	ofPods, ofNoPod []mirror.Tenant
}

// resourceOf returns the made-up resource of a driver's devices, by which device rules bind them.
func resourceOf(driver string) string { return driver + " (claimed)" }

// readPools brings the pools and the list of nodes up to date, once a session. It costs by the slices and the
// nodes, and by the devices of those that have changed.
func (in *Inventory) readPools(host *Host) error {
	if in.poolsRead {
		return nil
	}
	all, err := host.Slices()
	if err != nil {
		return err
	}
	if in.programs == nil || in.features != host.Features {
		in.features, in.pools = host.Features, nil
		in.programs = cel.NewCache(compiledSelectors, cel.Features{EnableConsumableCapacity: host.Features.ConsumableCapacity})
	}
	pools, byNode := map[poolKey]*pool{}, map[string][]*pool{}
	var spanning []*pool
	for key, own := range newestSlices(all) {
		p := in.pools[key]
		if p == nil || !slices.Equal(p.slices, own) {
			p = newPool(key, own, in.features)
		}
		if pools[key] = p; p.spansNodes() {
			spanning = append(spanning, p)
			continue
		}
		for node := range p.local {
			byNode[node] = append(byNode[node], p)
		}
	}
	slices.SortFunc(spanning, comparePools)
	in.wantsChanged = in.wantsChanged || !slices.Equal(spanning, in.spanningPools)
	in.pools, in.spanningPools = pools, spanning
	in.readNodes(host, byNode)
	for _, s := range in.selectors {
		s.summary = nil
	}
	in.poolsRead = true
	return nil
}

func comparePools(a, b *pool) int {
	return cmp.Or(cmp.Compare(a.key.driver, b.key.driver), cmp.Compare(a.key.name, b.key.name))
}

func (in *Inventory) readNodes(host *Host, pools map[string][]*pool) {
	views := make(map[string]*nodeView, len(in.nodes))
	clear(in.holders)
	clear(in.staleNodes)
	for node := range host.Nodes {
		view, own := cmp.Or(in.nodes[node.Name], &nodeView{}), pools[node.Name]
		slices.SortFunc(own, comparePools)
		view.isListed = view.isListed && view.object == node && slices.Equal(view.pools, own)
		view.object, view.pools, view.held = node, own, nil
		views[node.Name] = view
		in.staleNodes.Insert(node.Name)
	}
	in.nodes = views
}

// byLabels returns the nodes of an allocation as a selector that tests no field, and labels the nodes that it names.
func (in *Inventory) byLabels(selector *corev1.NodeSelector) *corev1.NodeSelector {
	converted := &corev1.NodeSelector{}
	for _, term := range selector.NodeSelectorTerms {
		requirements := slices.Clone(term.MatchExpressions)
		for _, field := range term.MatchFields { // the only field is the name
			for _, name := range field.Values {
				if view := in.nodes[name]; view != nil {
					in.setLabel(view, nameLabel, name)
				}
			}
			field.Key = nameLabel
			requirements = append(requirements, field)
		}
		converted.NodeSelectorTerms = append(converted.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: requirements})
	}
	return converted
}

// setLabel gives a node a made-up label, or removes it if the value is empty.
func (in *Inventory) setLabel(view *nodeView, key, value string) {
	if view.labels[key] == value {
		return
	}
	labels := map[string]string{}
	maps.Copy(labels, view.labels)
	if labels[key], view.labels = value, labels; value == "" {
		delete(labels, key)
	}
	in.changedNodes.Insert(view.object.Name)
}

// listAnew notes that the attributes of a pool's devices have changed.
func (in *Inventory) listAnew(p *pool) {
	in.wantsChanged = in.wantsChanged || p.spansNodes()
	for node := range p.local {
		if view := in.nodes[node]; view != nil {
			view.isListed = false
		}
	}
}

// listDevices brings the devices of every node up to date.
func (in *Inventory) listDevices() {
	if in.wantsChanged {
		for _, p := range in.pools {
			maps.DeleteFunc(p.matches, func(s *selector, _ *matches) bool { return in.selectors[s.key] != s })
		}
	}
	for name, view := range in.nodes {
		if !view.isListed || in.wantsChanged {
			devices, counters, unsettled := in.devicesOn(view)
			in.setLabel(view, unsettledLabel, map[bool]string{true: "true"}[unsettled])
			if view.unlisted = nil; len(devices) > maxNodeDevices {
				view.unlisted = sets.New[string]()
				for _, d := range devices {
					view.unlisted.Insert(slices.Collect(maps.Keys(d.Attributes))...)
				}
				devices, counters = nil, nil
			}
			if view.isListed = true; !reflect.DeepEqual(devices, view.devices) || !maps.Equal(counters, view.counters) {
				view.devices, view.counters = devices, counters
				in.changedNodes.Insert(name)
			}
		}
	}
	in.wantsChanged = false
}

// checkCrowding returns an error if one of the selectors, given by their attributes, matches a device of a node that
// has too many to list. A job whose selectors match none of those loses nothing by that.
func (in *Inventory) checkCrowding(selected sets.Set[string]) error {
	attributes := selected.UnsortedList()
	for _, view := range in.nodes {
		if view.unlisted != nil && view.unlisted.HasAny(attributes...) {
			return translate.UnsupportedError(fmt.Sprintf("it selects devices of a node that reaches more than %d which claims select", maxNodeDevices))
		}
	}
	return nil
}

// devicesOn lists the devices that some selector matches, and those whose use would take counters from them.
func (in *Inventory) devicesOn(view *nodeView) (devices []gangfit.Device, counters gangfit.Resources, unsettled bool) {
	reaches := func(r reach) bool { return r.has(view.object) }
	for _, p := range slices.Concat(view.pools, in.spanningPools) {
		unsettled = unsettled || slices.ContainsFunc(p.unsettles, reaches)
		for _, d := range slices.Concat(p.local[view.object.Name], p.remote) {
			attributes := map[string]string{}
			for s, found := range p.matches {
				if found.devices.Has(d) {
					attributes[s.attribute] = "true"
				}
			}
			if len(attributes)+len(d.consumes) == 0 || !reaches(d.reach) {
				continue
			}
			devices = append(devices, in.convert(d, attributes, view.object))
			for name := range d.consumes {
				if counters == nil {
					counters = gangfit.Resources{}
				}
				counters[name] = p.counters[name]
			}
		}
	}
	return devices, counters, unsettled
}

// convert returns the device for the core, with the attributes of its selectors and those that constraints name.
func (in *Inventory) convert(d *device, attributes map[string]string, node *corev1.Node) gangfit.Device {
	attributes[driverAttribute] = d.id.Driver.String()
	for name := range in.attributes {
		if value := d.attribute(name); value != "" {
			attributes[name] = value
		}
	}
	converted := gangfit.Device{ID: d.coreID, Attributes: attributes, Consumes: d.consumes, Remote: d.reach.node == ""}
	for _, taint := range d.spec.Taints {
		if in.features.DeviceTaints && bars(taint.Effect) {
			converted.Taints = append(converted.Taints, gangfit.Taint{Key: taint.Key, Value: taint.Value, Effect: gangfit.TaintEffect(taint.Effect)})
		}
	}
	if !converted.Remote {
		converted.Resource, converted.Domain = resourceOf(d.id.Driver.String()), d.attribute(in.config.DomainAttribute)
		if fabric := node.Labels[in.config.FabricLabel]; fabric != "" {
			converted.Fabrics = []string{fabric}
		}
	}
	return converted
}

// bars reports whether a taint with the effect keeps new claims off its device.
func bars(effect resourceapi.DeviceTaintEffect) bool {
	return effect == resourceapi.DeviceTaintEffectNoSchedule || effect == resourceapi.DeviceTaintEffectNoExecute
}
