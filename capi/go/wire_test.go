package gangfit_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

type annotations = map[string]string

const (
	vgpuRegister = "volcano.sh/node-vgpu-register"
	vgpuIDs      = "volcano.sh/vgpu-ids-new"
	vgpuNumber   = "volcano.sh/vgpu-number"
	vgpuMemory   = "volcano.sh/vgpu-memory"
	ascend       = gangfit.WireFormat("ascend-310p")
)

func wantJSON(t *testing.T, got any, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	must(t, err)
	if string(text) != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func wantFault(t *testing.T, err error, part string) {
	t.Helper()
	if !errors.Is(err, gangfit.ErrInvalidArgument) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want a refusal with %q", err, part)
	}
}

func registered(t *testing.T, format gangfit.WireFormat, key, text string) []gangfit.Device {
	t.Helper()
	devices, err := format.ReadRegistration(gangfit.WireNode{Annotations: annotations{key: text}})
	must(t, err)
	return devices
}

func TestRegistrationsAreReadAndWrittenBack(t *testing.T) {
	for _, test := range []struct {
		format gangfit.WireFormat
		node   gangfit.WireNode
		last   gangfit.Device
	}{
		{gangfit.VolcanoGPUShare, gangfit.WireNode{Annotations: annotations{"volcano.sh/gpu-unhealthy-ids": "1"},
			Capacity: gangfit.Resources{"volcano.sh/gpu-memory": 2001, "volcano.sh/gpu-number": 2}},
			gangfit.Device{ID: "1", Memory: 1000 << 20, Slots: 1024, Unhealthy: true}},
		{gangfit.VolcanoVGPU, gangfit.WireNode{Annotations: annotations{vgpuRegister: "a,10,100,NVIDIA-T4,true:b,4,200,NVIDIA-Tesla T4,false:"}},
			gangfit.Device{ID: "b", Model: "NVIDIA-Tesla T4", Memory: 200 << 20, Slots: 4, Unhealthy: true}},
		{gangfit.VolcanoVGPU, gangfit.WireNode{Annotations: annotations{vgpuRegister: "a,7,40960,NVIDIA-A100-SXM4-40GB,true,mig:"}},
			gangfit.Device{ID: "a", Model: "NVIDIA-A100-SXM4-40GB (MIG)", Memory: 40 << 30, Slots: 7, Templates: "volcano-a100-40"}},
		{gangfit.HAMiNVIDIA, gangfit.WireNode{Annotations: annotations{
			"hami.io/node-nvidia-register": `[{"id":"a","count":3,"devmem":100,"devcore":100,"type":"NVIDIA-T4","numa":1}]`}},
			gangfit.Device{ID: "a", Model: "NVIDIA-T4", Memory: 100 << 20, Slots: 3, Unhealthy: true}},
		{ascend, gangfit.WireNode{Annotations: annotations{"hami.io/node-register-Ascend310P": `[{"id":"a","count":7,"devmem":21527,` +
			`"type":"Ascend310P","health":true,"custominfo":{"NetworkID":1}}]`}},
			gangfit.Device{ID: "a", Model: "Ascend310P", Domain: "1", Memory: 21527 << 20, Slots: 7, Templates: "ascend-310p"}},
	} {
		devices, err := test.format.ReadRegistration(test.node)
		must(t, err)
		if test.last.Resource = string(test.format); len(devices) == 0 || !reflect.DeepEqual(devices[len(devices)-1], test.last) {
			t.Errorf("read %+v, want it to end in %+v", devices, test.last)
		}
		written, err := test.format.WriteRegistration(devices)
		must(t, err)
		again, err := test.format.ReadRegistration(written)
		must(t, err)
		if !reflect.DeepEqual(again, devices) {
			t.Errorf("%+v reads as %+v, want %+v", written, again, devices)
		}
		if none, err := test.format.ReadRegistration(gangfit.WireNode{}); len(none) > 0 || err != nil {
			t.Errorf("a plain node has %v, %v", none, err)
		}
	}
}

func TestAMalformedRecordIsNamed(t *testing.T) {
	for record, cause := range map[string]string{
		"b,10,lots,NVIDIA-T4,true":       `record "b,10,lots,NVIDIA-T4,true": "lots" is not a whole number`,
		"b,10,100":                       `record "b,10,100": it has 3 fields`,
		"b,0,100,NVIDIA-T4,true":         "0 is not from 1",
		"b,10,100,NVIDIA-T4,maybe":       "neither true nor false",
		"b,10,100,NVIDIA-T4,true,mig":    "no MIG layouts",
		"a,10,100,NVIDIA-T4,true":        `the id "a" is repeated`,
		"b;c,10,100,NVIDIA-T4,true,mps:": "has a separator",
	} {
		_, err := gangfit.VolcanoVGPU.ReadRegistration(gangfit.WireNode{Annotations: annotations{vgpuRegister: "a,10,100,NVIDIA-T4,true:" + record}})
		wantFault(t, err, cause)
	}
	_, err := gangfit.HAMiNVIDIA.ReadRegistration(gangfit.WireNode{Annotations: annotations{"hami.io/node-nvidia-register": `[{"id":"a","count":1}]`}})
	wantFault(t, err, "[0].devmem: is missing")
	_, err = gangfit.VolcanoVGPU.WriteRegistration([]gangfit.Device{{ID: "a", Model: "x,y", Memory: 1 << 30}})
	wantFault(t, err, "has a separator")
	_, err = gangfit.WireFormat("other").ReadRegistration(gangfit.WireNode{})
	wantFault(t, err, `"other" is unknown`)

	for text, cause := range map[string]string{
		"":                              "it names 0 devices, and the pod asks for 2",
		"a,NVIDIA,1,0:b,NVIDIA,1:":      `record "b,NVIDIA,1": it has 3 fields`,
		"a,NVIDIA,1,0:a,NVIDIA,1,0:":    `has "a" twice`,
		"a,NVIDIA,1,0:b[g,NVIDIA,1,0:":  "has a separator",
		"a,NVIDIA,1,0:b,NVIDIA,1,101:;": "101 is not from 0 to 100",
	} {
		_, err := gangfit.VolcanoVGPU.ReadAllocation(gangfit.WirePod{Annotations: annotations{vgpuIDs: text}, Limits: []gangfit.Resources{{vgpuNumber: 2}}})
		wantFault(t, err, cause)
	}
}

func TestRequestsBecomeShares(t *testing.T) {
	shares, err := gangfit.VolcanoVGPU.ReadRequest(gangfit.WirePod{
		Annotations: annotations{"volcano.sh/vgpu-nouse-gpuuuid": "a,b"},
		Limits: []gangfit.Resources{{vgpuMemory: 1}, nil,
			{vgpuNumber: 2, vgpuMemory: 1, "volcano.sh/vgpu-memory-percentage": 30, "volcano.sh/vgpu-cores": 20}},
	}, nil)
	must(t, err)
	wantJSON(t, shares, `[{"resource":"volcano-vgpu","memory":1048576,"denyIds":["a","b"]},`+
		`{"resource":"volcano-vgpu","count":2,"memoryPercent":30,"cores":20,"denyIds":["a","b"]}]`)

	const memory = "volcano.sh/gpu-memory"
	shares, err = gangfit.VolcanoGPUShare.ReadRequest(gangfit.WirePod{
		Limits: []gangfit.Resources{{memory: 1}, {memory: 3}}, InitLimits: []gangfit.Resources{{memory: 2}}}, nil)
	must(t, err)
	wantJSON(t, shares, `[{"resource":"volcano-gpushare","memory":4194304}]`)

	_, err = gangfit.VolcanoVGPU.ReadRequest(gangfit.WirePod{
		Annotations: annotations{"volcano.sh/vgpu-podgroup-policy": "spread"}, Limits: []gangfit.Resources{{vgpuNumber: 1}}}, nil)
	wantFault(t, err, "is not supported")
}

func TestTypesAndModesAreExpandedAgainstTheClustersModels(t *testing.T) {
	models := []string{"NVIDIA-A10", "NVIDIA-A100 (MIG)", "NVIDIA-T4"}
	for want, given := range map[string]annotations{
		`null`:                               nil,
		`["NVIDIA-A10","NVIDIA-A100 (MIG)"]`: {"nvidia.com/use-gputype": "a10,v100", "nvidia.com/nouse-gputype": "a10"},
		`["NVIDIA-T4"]`:                      {"nvidia.com/nouse-gputype": "A10"},
		`["NVIDIA-A100 (MIG)"]`:              {"volcano.sh/vgpu-mode": "mig"},
		`["(no model matches)"]`:             {"nvidia.com/use-gputype": "mig"},
	} {
		shares, err := gangfit.VolcanoVGPU.ReadRequest(gangfit.WirePod{Annotations: given, Limits: []gangfit.Resources{{vgpuNumber: 1}}}, models)
		must(t, err)
		wantJSON(t, shares[0].Models, want)
	}
}

func TestAllocationsAreWrittenAndReadBack(t *testing.T) {
	third := int32(3)
	plain := registered(t, gangfit.VolcanoVGPU, vgpuRegister, "a,10,1000,NVIDIA-T4,true:b,10,2001,NVIDIA-A10,true:0,1,1,x,true:")
	for _, test := range []struct {
		format  gangfit.WireFormat
		cards   []gangfit.Device
		limits  []gangfit.Resources
		devices []gangfit.DeviceUse
		want    annotations
	}{
		{gangfit.VolcanoVGPU, plain,
			[]gangfit.Resources{{vgpuNumber: 2, "volcano.sh/vgpu-memory-percentage": 50}, nil, {vgpuMemory: 7, "volcano.sh/vgpu-cores": 5}},
			[]gangfit.DeviceUse{{ID: "a"}, {ID: "b"}, {ID: "a"}},
			annotations{vgpuIDs: "a,NVIDIA,500,0:b,NVIDIA,1000,0:;a,NVIDIA,7,5:", "volcano.sh/vgpu-node": "n", "volcano.sh/vgpu-time": "9",
				"volcano.sh/bind-time": "9", "volcano.sh/bind-phase": "allocating"}},
		{gangfit.VolcanoVGPU, registered(t, gangfit.VolcanoVGPU, vgpuRegister, "GPU-a,7,40960,NVIDIA-A100-40GB,true,mig:"),
			[]gangfit.Resources{{vgpuMemory: 7}}, []gangfit.DeviceUse{{ID: "GPU-a", Template: "group2", Start: &third}},
			annotations{"volcano.sh/devices-to-allocate": "GPU-a[group2-3],NVIDIA,5120,0:"}},
		{gangfit.VolcanoGPUShare, plain, []gangfit.Resources{{"volcano.sh/gpu-number": 1}}, []gangfit.DeviceUse{{ID: "0"}},
			annotations{"volcano.sh/gpu-index": "0", "volcano.sh/predicate-time": "9000000000"}},
		{gangfit.HAMiNVIDIA, plain, []gangfit.Resources{nil, {"nvidia.com/gpu": 1}}, []gangfit.DeviceUse{{ID: "a"}},
			annotations{"hami.io/vgpu-devices-to-allocate": ";a,NVIDIA,1000,0:;"}},
		{ascend, registered(t, ascend, "hami.io/node-register-Ascend310P", `[{"id":"a","count":7,"devmem":21527}]`),
			[]gangfit.Resources{{"huawei.com/Ascend310P-memory": 4000}}, []gangfit.DeviceUse{{ID: "a", Template: "vir02"}},
			annotations{"hami.io/Ascend310P-devices-allocated": "a,Ascend310P,6144,0:;", "huawei.com/Ascend310P": `[{"UUID":"a","temp":"vir02"}]`}},
	} {
		pod := gangfit.WirePod{Limits: test.limits}
		grant := gangfit.WireGrant{Node: "n", Registered: test.cards, Devices: test.devices, Time: time.Unix(9, 0)}
		var err error
		pod.Annotations, err = test.format.WriteAllocation(pod, grant)
		must(t, err)
		for key, value := range test.want {
			if pod.Annotations[key] != value {
				t.Errorf("%s is %q, want %q", key, pod.Annotations[key], value)
			}
		}
		holding, err := test.format.ReadAllocation(pod)
		must(t, err)
		if !reflect.DeepEqual(holding.Devices, test.devices) || len(holding.Shares) != len(test.devices) {
			t.Errorf("%v reads as %+v", pod.Annotations, holding)
		}
		grant.Registered = nil
		_, err = test.format.WriteAllocation(pod, grant)
		wantFault(t, err, "is not registered")
	}
}
