// Command kueue compares gangfit's Go binding with Kueue's placement call, in one process.
package main

import (
	"flag"
	"log"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/result"
)

const (
	turns    = 5
	bestCase = "all its caches on, one flavor, no selector, the same workload for each later placement, " +
		"no node change, no overlapping flavors, and a collector that runs a quarter as often"
)

// A contestant is a cluster and its open session. Methods that return a time convert their input and
// output outside it.
type contestant interface {
	// open takes the changes, and replaces the session by a new one.
	open(fleet.Churn) time.Duration
	// place changes nothing.
	place(fleet.Gang) (fleet.Placement, time.Duration)
	add(fleet.Gang, fleet.Placement)
	remove(fleet.Gang, fleet.Placement)
}

// A player is a contestant with its own copy of the truth.
type player struct {
	contestant
	fleet   *fleet.Fleet
	referee *fleet.Referee
	bytes   int64
	side    result.Side
}

// newPlayer measures the heap that holds the cluster and one session that has placed a gang.
func newPlayer(nodes int, load func(*fleet.Fleet) contestant) *player {
	p := &player{fleet: fleet.New(nodes)}
	before := heapBytes()
	p.contestant = load(p.fleet)
	p.open(fleet.Churn{})
	p.place(fleet.Rack8)
	p.bytes = heapBytes() - before
	return p
}

func (p *player) nextCycle() time.Duration {
	p.referee = nil
	return p.open(p.fleet.Churn())
}

func (p *player) placeChecked(gang fleet.Gang) fleet.Placement {
	if p.referee == nil {
		p.referee = p.fleet.Referee()
	}
	placement, took := p.place(gang)
	must(p.referee.Check(gang, placement))
	p.side.Times, p.side.Placements = append(p.side.Times, took), append(p.side.Placements, placement)
	return placement
}

// A work is one turn of `calls` timed calls. The peer goes first, so `peers` has its placements of this turn.
type work struct {
	name string
	gang fleet.Gang
	turn func(p *player, calls int, peers []fleet.Placement)
}

// later places gangs on one session. Between the calls both sides take the peer's placement, so they stay
// in the same state, and give up older ones, so that half of the idle nodes stay so.
func later(gang fleet.Gang) work {
	return work{gang.Name, gang, func(p *player, calls int, peers []fleet.Placement) {
		p.nextCycle()
		p.place(gang)
		most := min(7, (p.fleet.Nodes-len(p.fleet.Running))/2/len(gang.Members()))
		var ring []fleet.Placement
		for call := range calls {
			placement := p.placeChecked(gang)
			if peers != nil {
				placement = peers[call]
			}
			p.add(gang, placement)
			p.referee.Add(gang, placement)
			if ring = append(ring, placement); len(ring) > most {
				p.remove(gang, ring[0])
				p.referee.Remove(gang, ring[0])
				ring = ring[1:]
			}
		}
	}}
}

// newShape has each session place a request that no earlier one has seen.
func newShape(p *player, calls int, _ []fleet.Placement) {
	for range calls {
		p.nextCycle()
		role := fleet.Rack8.Roles[0]
		role.Shape.MiB += int64(1 + len(p.side.Times))
		p.placeChecked(fleet.Gang{Name: "rack8", Required: fleet.Rack, Roles: []fleet.Role{role}})
	}
}

// openSession ends by filling every idle node, which is not timed, and shows that the changes have arrived.
func openSession(p *player, calls int, _ []fleet.Placement) {
	for range calls {
		p.side.Times = append(p.side.Times, p.nextCycle())
	}
	idle := p.fleet.Nodes - len(p.fleet.Running)
	all := fleet.Gang{Name: "all", Preferred: fleet.Block, Roles: []fleet.Role{{Name: "main", Copies: 1, Pods: idle, Shape: fleet.WholeNode}}}
	placement, _ := p.place(all)
	if len(placement) == 0 {
		log.Fatalln("a side has lost a change: it finds fewer idle nodes than", idle)
	}
	must(p.fleet.Referee().Check(all, placement))
}

func compare(w work, ours, peer *player) result.Row {
	calls := max(20, 200_000/ours.fleet.Nodes)
	ours.side, peer.side = result.Side{Bytes: ours.bytes}, result.Side{Bytes: peer.bytes}
	for turn, start := 0, time.Now(); turn < turns && time.Since(start) < result.Patience; turn++ {
		done := len(peer.side.Placements)
		runtime.GC()
		w.turn(peer, calls, nil)
		runtime.GC()
		w.turn(ours, calls, peer.side.Placements[done:])
	}
	return result.Row{Peer: "kueue", Gang: w.name, Nodes: ours.fleet.Nodes, BestCase: bestCase}.Compare(w.gang, ours.side, peer.side)
}

func main() {
	only := flag.String("gang", "", "run only this gang")
	size := flag.Int("nodes", 0, "run only a cluster of this size")
	flag.Parse()
	sizes := []int{5120, 65536}
	if *size > 0 {
		sizes = []int{*size}
	}
	debug.SetGCPercent(400)
	runtime.LockOSThread()
	works := []work{later(fleet.Rack8), later(fleet.Spill128), later(fleet.Slices128), later(fleet.Headed128),
		later(fleet.Block1024), {"NewShape", fleet.Rack8, newShape}, {"OpenSession", fleet.Gang{}, openSession}}
	var rows []result.Row
	var players []*player // one that was freed late would spoil the measure of a later one's heap
	for _, nodes := range sizes {
		ours, peer := newPlayer(nodes, loadGangfit), newPlayer(nodes, loadKueue)
		players = append(players, ours)
		for _, w := range works {
			if *only == "" || *only == w.name {
				rows = append(rows, compare(w, ours, peer))
			}
		}
	}
	runtime.KeepAlive(players)
	must(result.Print(rows))
}

func must(err error) {
	if err != nil {
		log.Fatalln("comparing with Kueue:", err)
	}
}
