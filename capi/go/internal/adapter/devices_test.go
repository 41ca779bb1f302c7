package adapter_test

import (
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

type hostWithDevices struct{ *fakehost.Host }

func (hostWithDevices) DevicePods(string, []string) []mirror.DevicePod            { return nil }
func (hostWithDevices) OrphanedDevicePods([]string) map[string][]mirror.DevicePod { return nil }

func TestDeviceArgumentsThatCannotWorkTurnThePluginOff(t *testing.T) {
	const gpu = "example.com/gpu"
	host := fakehost.New(t)
	host.Planner.Backend = allocation.NewMemory(gangfit.DeviceProvider{})
	for fault, arguments := range map[string]map[string]string{
		"extended resources":   {"deviceResources": gpu + ",cpu"},
		"need deviceResources": {"deviceKeepPartialFabrics": "true"},
		"with its domain":      {"claimDomainAttribute": "pcieRoot"},
		"above 0":              {"deviceResources": gpu, "deviceMaxAge": "0s"},
		`must be "annotation"`: {"deviceResources": gpu, "deviceIds": "true"},
		"adapter of its own":   {"deviceResources": gpu, "deviceIds": "annotation"},
	} {
		cycle := host.Planner.Open(hostWithDevices{host}, arguments)
		if cycle.Handles() || cycle.DeviceResources() != nil || !strings.Contains(host.Planner.ConfigFaults(), fault) {
			t.Errorf("%v: got the error %q", arguments, host.Planner.ConfigFaults())
		}
	}
	arguments := map[string]string{"deviceResources": gpu}
	fakehost.WantEqual(t, host.Planner.Open(hostWithDevices{host}, arguments).Handles(), true)
	fakehost.WantEqual(t, host.Planner.Open(host, arguments).Handles(), false)
}
