package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"time"
)

// A WireFormat is how one device plugin registers shared devices, and how pods ask for and are given
// parts of them. It is also the Resource of those devices and shares. Every error of its methods is an
// [ErrInvalidArgument] that names the record at fault.
type WireFormat string

// The formats for NVIDIA's cards. docs/wire.md also lists one for each Ascend chip, like "ascend-910b3".
const (
	VolcanoGPUShare WireFormat = "volcano-gpushare"
	VolcanoVGPU     WireFormat = "volcano-vgpu"
	HAMiNVIDIA      WireFormat = "hami-nvidia"
)

// A WireNode is what the formats use of a Kubernetes Node.
type WireNode struct {
	Annotations map[string]string `json:"annotations"`
	Capacity    Resources         `json:"capacity"`
}

// A WirePod is what they use of a Pod.
type WirePod struct {
	Annotations map[string]string
	Limits      []Resources // of each container
	InitLimits  []Resources
}

// A WireHolding is what a bound pod has, as a [Pod] states it.
type WireHolding struct {
	Shares  []Share     `json:"shares"`
	Devices []DeviceUse `json:"devices"`
}

// A WireGrant is a plan's answer for one pod.
type WireGrant struct {
	Node       string
	Registered []Device    // on that node
	Devices    []DeviceUse // those of each share of ReadRequest in turn
	Time       time.Time
}

// ReadRegistration returns no devices if the node registers none.
func (f WireFormat) ReadRegistration(node WireNode) (devices []Device, err error) {
	var answer struct {
		Registered []wireDevice `json:"registered"`
	}
	err = f.read(C.GANGFIT_TEXT_REGISTRATION, wireCall{"node": node}, &answer)
	for _, read := range answer.Registered {
		read.Unhealthy = read.Healthy != nil && !*read.Healthy
		devices = append(devices, read.Device)
	}
	return devices, err
}

// WriteRegistration is the reverse of ReadRegistration.
func (f WireFormat) WriteRegistration(devices []Device) (node WireNode, err error) {
	err = f.write(C.GANGFIT_TEXT_REGISTRATION, wireCall{"registered": wireDevices(devices)}, &node)
	return node, err
}

// ReadRequest returns no shares if the pod asks for none. The pod's lists of types are expanded against
// models, which are those of the cluster's devices. A rule that shares cannot express is an error.
func (f WireFormat) ReadRequest(pod WirePod, models []string) ([]Share, error) {
	var answer WireHolding
	err := f.read(C.GANGFIT_TEXT_REQUEST, wireCall{"pod": pod.fields(), "models": models}, &answer)
	return answer.Shares, err
}

// ReadAllocation returns nothing if the pod asks for nothing, whatever its annotations say. It is an
// error if it does ask, and they do not name as many devices.
func (f WireFormat) ReadAllocation(pod WirePod) (holding WireHolding, err error) {
	err = f.read(C.GANGFIT_TEXT_ALLOCATION, wireCall{"pod": pod.fields()}, &holding)
	return holding, err
}

// WriteAllocation returns the annotations to bind the pod with.
func (f WireFormat) WriteAllocation(pod WirePod, grant WireGrant) (map[string]string, error) {
	call := wireCall{"pod": pod.fields(), "nodeName": grant.Node, "registered": wireDevices(grant.Registered),
		"devices": grant.Devices}
	if !grant.Time.IsZero() {
		call["timeNs"] = grant.Time.UnixNano()
	}
	var answer WireNode
	err := f.write(C.GANGFIT_TEXT_ALLOCATION, call, &answer)
	return answer.Annotations, err
}

type wireCall = map[string]any

// fields has an empty map for a container with no limits, as a list may hold no null.
func (p WirePod) fields() wireCall {
	filled := func(containers []Resources) (each []Resources) {
		for _, limits := range containers {
			if limits == nil {
				limits = Resources{}
			}
			each = append(each, limits)
		}
		return each
	}
	return wireCall{"annotations": p.Annotations, "limits": filled(p.Limits), "initLimits": filled(p.InitLimits)}
}

type wireDevice struct {
	Device
	Healthy *bool `json:"healthy"`
}

const defaultSlots = 10

func wireDevices(devices []Device) (converted []wireDevice) {
	for _, device := range devices {
		if device.Slots == 0 {
			device.Slots = defaultSlots
		}
		// No format has a place for what only claims read.
		device.Attributes, device.Taints, device.Consumes, device.Remote = nil, nil, nil, false
		healthy := !device.Unhealthy
		converted = append(converted, wireDevice{device, &healthy})
	}
	return converted
}

func (f WireFormat) text(call wireCall) (string, error) {
	call["format"] = f
	text, err := json.Marshal(call)
	if err != nil {
		return "", fmt.Errorf("%w: %v", ErrInternal, err)
	}
	return string(text), nil
}

func (f WireFormat) read(kind C.uint32_t, call wireCall, answer any) error {
	text, err := f.text(call)
	if err != nil {
		return err
	}
	return parse(kind, text, answer)
}

func (f WireFormat) write(kind C.uint32_t, call wireCall, answer any) error {
	text, err := f.text(call)
	if err != nil {
		return err
	}
	e := newEncoder()
	defer e.recycle()
	if e.str(text); e.err != nil {
		return e.err
	}
	var document *C.char
	if err := takeError(C.gangfit_write(kind, e.table(), &document)); err != nil {
		return err
	}
	return decodeJSON(takeJSON(document), answer)
}
