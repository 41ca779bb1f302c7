package allocation_test

import (
	"fmt"
	"math/rand"
	"sort"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

// A storm acts on a host at random, while a third of the backend's calls fail.
type storm struct {
	*host
	random    *rand.Rand
	proposals []proposal
	reserved  []allocation.Record
	binding   []allocation.Handoff
	started   int
}

func take[T any](random *rand.Rand, from *[]T) (item T, found bool) {
	if len(*from) == 0 {
		return item, false
	}
	at := random.Intn(len(*from))
	item, *from = (*from)[at], append((*from)[:at:at], (*from)[at+1:]...)
	return item, true
}

func (s *storm) step(serial int) {
	switch roll := s.random.Intn(100); {
	case roll < 15:
		if p := s.propose(fmt.Sprintf("gang%d-", serial), 1+s.random.Intn(2), 1+s.random.Intn(2)); len(p.pods) > 0 {
			s.proposals = append(s.proposals, p)
		}
	case roll < 35:
		s.reserveOne()
	case roll < 55:
		if pod, ok := take(s.random, &s.reserved); ok {
			if handoff, err := s.Prepare(ctx, pod.Token, pod.Pod); err == nil {
				s.binding = append(s.binding, handoff)
			}
		}
	case roll < 72:
		s.bindOne()
	case roll < 80:
		s.endOne()
	case roll < 95:
		_ = s.Sweep(ctx)
	case roll < 99:
		s.wait(time.Duration(s.random.Intn(150)) * time.Second)
	default:
		s.restart(s.backend) // binds that are under way may still land
		s.proposals, s.reserved = nil, nil
	}
}

func (s *storm) reserveOne() {
	p, ok := take(s.random, &s.proposals)
	if !ok {
		return
	}
	if token, err := s.try(p); err == nil && token != "" {
		for _, pod := range p.pods {
			s.reserved = append(s.reserved, allocation.Record{Token: token, Assignment: allocation.Assignment{Pod: pod}})
		}
	}
}

func (s *storm) bindOne() {
	handoff, ok := take(s.random, &s.binding)
	if !ok {
		return
	}
	if s.random.Intn(4) == 0 {
		_ = s.Release(ctx, handoff.Token, handoff.Pod)
		return
	}
	s.start(handoff)
	s.started++
}

func (s *storm) endOne() {
	var pods []string
	for pod := range s.running {
		pods = append(pods, pod)
	}
	sort.Strings(pods)
	if pod, ok := take(s.random, &pods); ok {
		s.end(pod)
	}
}

// check wants the backend to have every pod that may use its devices, and no device to have two.
func (s *storm) check() {
	users := map[gangfit.DeviceUse]string{}
	records, err := s.backend.Memory.Recover(ctx)
	s.must(err)
	kept := map[string]bool{}
	for _, record := range records {
		kept[record.Pod] = true
	}
	use := func(pod allocation.Assignment) {
		for _, device := range pod.Devices {
			if users[device] != "" || !kept[pod.Pod] {
				s.t.Fatalf("%s has %s; its other user is %q, and the backend has %v", pod.Pod, device.ID, users[device], records)
			}
			users[device] = pod.Pod
		}
	}
	for _, pod := range s.running {
		use(pod)
	}
	for _, handoff := range s.binding {
		use(handoff.Assignment)
	}
}

// giveUpOrphans does the host's part for the pods that a restart has left unbound.
func (s *storm) giveUpOrphans() {
	status, err := s.cluster.Devices()
	s.must(err)
	for _, entry := range status.Unsettled {
		_, inUse := s.running[entry.Pod]
		for _, handoff := range s.binding {
			inUse = inUse || handoff.Pod == entry.Pod
		}
		if record, known := s.Lookup(entry.Pod); known && !inUse && entry.State == gangfit.StateUnreconciled {
			_ = s.Release(ctx, record.Token, record.Pod)
		}
	}
}

func TestNoFaultSharesOrLeaksADevice(t *testing.T) {
	for seed := int64(1); seed <= 20; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{host: newHost(t), random: rand.New(rand.NewSource(seed))}
			// A draw for each step, and not each call, keeps the run apart from the order of maps.
			var salt int
			s.backend.faultOf = func(call string) fault {
				return [...]fault{refuses, losesWord, works, works, works, works}[(salt/len(call)+int(call[len(call)-1]))%6]
			}
			for serial := 0; serial < 1500; serial++ {
				salt = s.random.Intn(1 << 20)
				s.step(serial)
				if serial%20 == 0 {
					s.giveUpOrphans()
				}
				s.check()
			}
			if s.started < 10 {
				t.Errorf("only %d pods started", s.started)
			}

			s.backend.faultOf = func(string) fault { return works }
			for s.binding = nil; len(s.running) > 0; {
				s.endOne()
			}
			s.wait(time.Hour)
			s.must(s.Sweep(ctx))
			s.giveUpOrphans()
			s.must(s.Sweep(ctx))
			s.want(empty, 0)
			s.reserve("all", len(nodes)*devicesPerNode/2)
		})
	}
}
