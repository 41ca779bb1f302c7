package adapter

import (
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

type hostWithDevices struct{ *fakeHost }

func (hostWithDevices) Holders(string, []string) []Holder   { return nil }
func (hostWithDevices) Strays([]string) map[string][]Holder { return nil }

func TestDeviceArgumentsThatCannotWorkTurnThePluginOff(t *testing.T) {
	const gpu = "example.com/gpu"
	host := newHost(t)
	host.planner.Backend = allocation.NewMemory(gangfit.DeviceProvider{})
	for fault, arguments := range map[string]map[string]string{
		"extended resources":   {"deviceResources": gpu + ",cpu"},
		"need deviceResources": {"deviceKeepPartialFabrics": "true"},
		"above 0":              {"deviceResources": gpu, "deviceMaxAge": "0s"},
		`must be "annotation"`: {"deviceResources": gpu, "deviceIds": "true"},
		"adapter of its own":   {"deviceResources": gpu, "deviceIds": "annotation"},
	} {
		cycle := host.planner.Open(hostWithDevices{host}, arguments)
		if cycle.Handles() || cycle.DeviceResources() != nil || !strings.Contains(host.planner.complaint, fault) {
			t.Errorf("%v: got the complaint %q", arguments, host.planner.complaint)
		}
	}
	arguments := map[string]string{"deviceResources": gpu}
	wantEqual(t, host.planner.Open(hostWithDevices{host}, arguments).Handles(), true)
	wantEqual(t, host.planner.Open(host, arguments).Handles(), false)
}
