package adapter

import (
	"encoding/json"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// IDsAnnotation, on a bound pod, is a JSON array of the ids of its devices.
const IDsAnnotation = "gangfit.github.io/device-ids"

func formatIDs(devices []gangfit.DeviceUse) string {
	ids := make([]string, 0, len(devices))
	for _, use := range devices {
		ids = append(ids, use.ID)
	}
	text, _ := json.Marshal(ids) // strings always encode
	return string(text)
}

// annotatedIDs returns none unless the annotation names distinct devices, and no more than the pod
// requests. Anyone may have written it.
func annotatedIDs(holder Holder) (devices []gangfit.DeviceUse) {
	text, annotated := holder.Object.Annotations[IDsAnnotation]
	var ids []string
	if !annotated || json.Unmarshal([]byte(text), &ids) != nil {
		return nil
	}
	var requested int64
	for _, amount := range holder.Requests {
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
