package allocation

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// newReservation takes a random token, since a counter would start again with the process.
func newReservation(namespace string, pods []Assignment) (Reservation, error) {
	var token [16]byte
	if _, err := rand.Read(token[:]); err != nil {
		return Reservation{}, err
	}
	content, err := json.Marshal([]any{namespace, pods})
	digest := sha256.Sum256(content)
	return Reservation{Token(hex.EncodeToString(token[:])), hex.EncodeToString(digest[:]), pods}, err
}

func (a Assignment) clone() Assignment {
	a.Devices = append([]gangfit.DeviceUse(nil), a.Devices...)
	return a
}

func (a Assignment) equal(b Assignment) bool { return reflect.DeepEqual(a, b) }

func (a Assignment) in(state gangfit.AllocationState) gangfit.Allocation {
	return gangfit.Allocation{Pod: a.Pod, Node: a.Node, Devices: a.Devices, State: state}
}
