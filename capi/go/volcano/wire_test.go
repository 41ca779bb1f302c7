package volcano

import (
	"fmt"
	"testing"
	"time"

	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const hamiAllocated = "hami.io/vgpu-devices-allocated"

func hamiLimits(memory int64) gangfit.Resources {
	return gangfit.Resources{gpu: 1, "nvidia.com/gpumem": memory}
}

// describeHolding lists each device with its MiB.
func describeHolding(holding gangfit.WireHolding) (uses []string) {
	for i, use := range holding.Devices {
		uses = append(uses, fmt.Sprint(use.ID, " ", *holding.Shares[i].Memory/mebibyte))
	}
	return uses
}

func TestHAMisRecordsListInitContainersFirst(t *testing.T) {
	cards := []gangfit.Device{{ID: "a", Memory: 1 << 30}, {ID: "b", Memory: 1 << 30}}
	for _, each := range []struct {
		init    gangfit.Resources
		devices []gangfit.DeviceUse
		records string
		read    []string
	}{
		{devices: []gangfit.DeviceUse{{ID: "a"}}, records: ";;a,NVIDIA,20,0:;", read: []string{"a 20"}},
		{init: hamiLimits(10), devices: []gangfit.DeviceUse{{ID: "a"}}, records: "a,NVIDIA,10,0:;;a,NVIDIA,20,0:;", read: []string{"a 20"}},
		{init: hamiLimits(30), devices: []gangfit.DeviceUse{{ID: "b"}, {ID: "a"}}, records: "b,NVIDIA,30,0:;;a,NVIDIA,20,0:;", read: []string{"b 30", "a 20"}},
	} {
		pod := gangfit.WirePod{InitLimits: []gangfit.Resources{each.init}, Limits: []gangfit.Resources{nil, hamiLimits(20)}}
		shares, err := gangfit.HAMiNVIDIA.ReadRequest(pod, nil)
		want(t, "shares", fmt.Sprint(len(shares), err), fmt.Sprint(len(each.devices), nil))
		written, err := gangfit.HAMiNVIDIA.WriteAllocation(pod, gangfit.WireGrant{Node: "n", Registered: cards, Devices: each.devices, Time: time.Now()})
		want(t, "error", err, nil)
		want(t, "records", written[hamiAllocated], each.records)
		for records, read := range map[string][]string{each.records: each.read, ";a,NVIDIA,20,0:;": {"a 20"}, "a,NVIDIA,20,0:;": {"a 20"}} {
			pod.Annotations = map[string]string{hamiAllocated: records}
			holding, err := gangfit.HAMiNVIDIA.ReadAllocation(pod)
			want(t, "error", err, nil)
			want(t, records, describeHolding(holding), read)
		}
	}
	// HAMi itself may put an init container on another card.
	holding, err := gangfit.HAMiNVIDIA.ReadAllocation(gangfit.WirePod{InitLimits: []gangfit.Resources{hamiLimits(10)},
		Limits: []gangfit.Resources{hamiLimits(20)}, Annotations: map[string]string{hamiAllocated: "b,NVIDIA,10,0:;a,NVIDIA,20,0:;"}})
	want(t, "error", err, nil)
	want(t, "on another card", describeHolding(holding), []string{"b 10", "a 20"})
}

func TestHAMisOlderRegistrationIsRead(t *testing.T) {
	read := func(records string) ([]gangfit.Device, error) {
		return gangfit.HAMiNVIDIA.ReadRegistration(gangfit.WireNode{Annotations: map[string]string{"hami.io/node-nvidia-register": records}})
	}
	cards, err := read("a,3,100,100,NVIDIA-Tesla T4,0,true:b,4,200,100,NVIDIA-A10,1,false,1,hami-core:")
	want(t, "error", err, nil)
	want(t, "cards", cards, []gangfit.Device{
		{ID: "a", Resource: "hami-nvidia", Model: "NVIDIA-Tesla T4", Memory: 100 * mebibyte, Slots: 3},
		{ID: "b", Resource: "hami-nvidia", Model: "NVIDIA-A10", Memory: 200 * mebibyte, Slots: 4, Unhealthy: true}})
	for records, cause := range map[string]string{"a,10,100:": "not 7 or 9", "a,7,100,100,NVIDIA-A30,0,true,0,mig:": "MIG mode"} {
		_, err = read(records)
		wantText(t, fmt.Sprint(err), cause)
	}
}

func TestAnA100Of80GBHasTheInstancesThatItsPluginShips(t *testing.T) {
	for asked, record := range map[int]string{9728: "[group1-0],NVIDIA,9728", 9729: "[group2-0],NVIDIA,19968",
		19969: "[group3-0],NVIDIA,40192", 40193: "[group4-0],NVIDIA,80896"} {
		w := newMIGWorld(t, "NVIDIA-A100-SXM4-80GB")
		pod := w.addShared("job", "", 1, vgpuOf(asked))[0]
		w.schedule(ours)
		want(t, "record", pod.Annotations[vgpu.AssignedIDsAnnotations], "GPU-a"+record+",0:")
	}
}

func TestARecordWithAnInstancesOlderSizeLeavesItsCardOpen(t *testing.T) {
	w := newMIGWorld(t, "NVIDIA-A100-SXM4-80GB")
	w.addTenant("old", theNode, 10240).Annotations[vgpu.AssignedIDsAnnotations] = "GPU-a[group1-0],NVIDIA,10240,0:"
	pod := w.addShared("job", "", 1, vgpuOf(9000))[0]
	w.schedule(ours)
	want(t, "record", pod.Annotations[vgpu.AssignedIDsAnnotations], "GPU-a[group1-1],NVIDIA,9728,0:")
}

// newMIGWorld has one card of 80 GiB.
func newMIGWorld(t *testing.T, model string) *deviceWorld {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {82}}) // for its totals
	w.nodes[0].Annotations[config.VolcanoVGPURegister] = "GPU-a,7,81920," + model + ",true,mig:"
	return w
}
