package claims

import (
	"encoding/json"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func formatIDs(devices []gangfit.DeviceUse) string {
	ids := make([]string, 0, len(devices))
	for _, use := range devices {
		ids = append(ids, use.ID)
	}
	text, _ := json.Marshal(ids) // strings always encode
	return string(text)
}

// annotatedIDs returns the devices in a pod's annotation. Anyone may have written that, so it returns none
// unless they are distinct and no more than the pod requests.
func annotatedIDs(pod mirror.DevicePod) (devices []gangfit.DeviceUse) {
	text, annotated := pod.Object.Annotations[translate.DeviceIDsAnnotation]
	var ids []string
	if !annotated || json.Unmarshal([]byte(text), &ids) != nil {
		return nil
	}
	var requested int64
	for _, amount := range pod.Requests {
		requested += amount
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	if int64(len(ids)) > requested || len(distinct) < len(ids) || slices.Contains(ids, "") {
		return nil
	}
	for _, id := range ids {
		devices = append(devices, gangfit.DeviceUse{ID: id})
	}
	return devices
}
