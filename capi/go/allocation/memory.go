package allocation

import (
	"context"
	"fmt"
	"sort"
	"sync"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Memory is an [Adapter] that is its own backend. It gives no device to two pods, but nothing in
// it reaches a node: it knows of running pods only through [Memory.Observe].
type Memory struct {
	provider gangfit.DeviceProvider

	mu     sync.Mutex
	pods   map[string]*memoryRecord
	owners map[device]string
}

type memoryRecord struct {
	Record
	digest string
}

type device struct{ node, id string }

// NewMemory returns an empty backend with exact ids for the provider's resources.
func NewMemory(provider gangfit.DeviceProvider) *Memory {
	return &Memory{provider: provider, pods: map[string]*memoryRecord{}, owners: map[device]string{}}
}

// Observe says that a pod runs with these devices. That confirms its record, or adds a confirmed one
// for an unknown pod, as after a restart. It returns [ErrConflict] if the records say otherwise.
func (m *Memory) Observe(running Assignment) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.pods[running.Pod]; known == nil || !known.equal(running) {
		if err := m.add(Reservation{Token: Token("observed-" + running.Pod), Pods: []Assignment{running}}); err != nil {
			return err
		}
	}
	m.pods[running.Pod].Confirmed = true
	return nil
}

// Capabilities has the provider's name for a namespace, since any id of that provider will do.
func (m *Memory) Capabilities() Capabilities {
	return Capabilities{Provider: m.provider.Name, Resources: m.provider.Resources, Namespace: m.provider.Name, ExactIDs: true}
}

// Validate accepts all facts.
func (m *Memory) Validate(context.Context, gangfit.InventoryUpdate) error { return nil }

// Reserve implements [Adapter].
func (m *Memory) Reserve(_ context.Context, reservation Reservation) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.add(reservation)
}

func (m *Memory) add(reservation Reservation) error {
	wanted := map[device]bool{}
	for _, pod := range reservation.Pods {
		if known := m.pods[pod.Pod]; known != nil && (known.Token != reservation.Token || !known.equal(pod)) {
			return fmt.Errorf("%w: pod %s has other devices", ErrConflict, pod.Pod)
		}
		for _, use := range pod.Devices {
			key := device{pod.Node, use.ID}
			if owner, taken := m.owners[key]; wanted[key] || taken && owner != pod.Pod {
				return fmt.Errorf("%w: a device on node %s is taken", ErrConflict, pod.Node)
			}
			wanted[key] = true
		}
	}
	for _, pod := range reservation.Pods {
		if m.pods[pod.Pod] == nil {
			m.pods[pod.Pod] = &memoryRecord{Record{Token: reservation.Token, Assignment: pod.clone()}, reservation.Digest}
		}
		for _, use := range pod.Devices {
			m.owners[device{pod.Node, use.ID}] = pod.Pod
		}
	}
	return nil
}

func (m *Memory) find(token Token, pod string) (*memoryRecord, error) {
	if record := m.pods[pod]; record != nil && record.Token == token {
		return record, nil
	}
	return nil, fmt.Errorf("%w: pod %s", ErrNotFound, pod)
}

// Prepare implements [Adapter].
func (m *Memory) Prepare(_ context.Context, token Token, pod string) (Handoff, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record, err := m.find(token, pod)
	if err != nil {
		return Handoff{}, err
	}
	return Handoff{Token: token, Digest: record.digest, Assignment: record.clone()}, nil
}

// Confirm implements [Adapter].
func (m *Memory) Confirm(_ context.Context, token Token, pod string) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record, err := m.find(token, pod)
	return err == nil && record.Confirmed, err
}

// Release implements [Adapter].
func (m *Memory) Release(_ context.Context, token Token, pod string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record, err := m.find(token, pod); err == nil {
		m.remove(record)
	}
	return nil
}

// ReleaseAll implements [Adapter].
func (m *Memory) ReleaseAll(_ context.Context, token Token) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, record := range m.pods {
		if record.Token == token {
			m.remove(record)
		}
	}
	return nil
}

func (m *Memory) remove(record *memoryRecord) {
	for _, use := range record.Devices {
		delete(m.owners, device{record.Node, use.ID})
	}
	delete(m.pods, record.Pod)
}

// Recover lists the records by pod.
func (m *Memory) Recover(context.Context) ([]Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	records := make([]Record, 0, len(m.pods))
	for _, record := range m.pods {
		records = append(records, Record{record.Token, record.clone(), record.Confirmed})
	}
	sort.Slice(records, func(i, j int) bool { return records[i].Pod < records[j].Pod })
	return records, nil
}
