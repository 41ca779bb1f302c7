package sessions

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/result"
)

const (
	turns         = 5
	orderVariable = "GANGFIT_COMPARE_ORDER"
)

var works = []Work{{5000, fleet.Nested18, 100}, {5000, fleet.Spill128, 1}, {1000, fleet.Plain, 100}}

// Main is the whole of a host's program: it prints a row for each work.
func Main(host Host) {
	if text, isContestant := os.LookupEnv(orderVariable); isContestant {
		var o order
		if err := json.Unmarshal([]byte(text), &o); err != nil {
			exit(err)
		}
		exit(contest(host, o))
	}
	flags := flag.NewFlagSet(host.Name, flag.ExitOnError)
	only := flags.String("gang", "", "run only this gang")
	profile := flags.String("profile", "", "compare nothing, but write a CPU profile of gangfit's sessions to this file")
	_ = flags.Parse(os.Args[1:]) // it exits on an error
	var rows []result.Row
	for _, work := range works {
		if *only != "" && *only != work.Gang.Name {
			continue
		}
		if *profile != "" {
			last, err := run(order{Work: work, WithGangfit: true, Sessions: turns, Profile: *profile}, nil)
			fmt.Fprintln(os.Stderr, "the last session took", last.Time, "and the plugin", last.PluginTime)
			exit(err)
		}
		row, err := compare(host, work)
		if err != nil {
			exit(fmt.Errorf("%s, %s: %w", host.Name, work.Gang.Name, err))
		}
		rows = append(rows, row)
	}
	exit(result.Print(rows))
}

// compare gives the sides turns. The peer gets no more of them once it has used a quarter of our patience.
func compare(host Host, work Work) (row result.Row, err error) {
	row = result.Row{Peer: host.Name, Gang: work.Gang.Name, Nodes: work.Nodes, BestCase: host.BestCase}
	var ours, peer result.Side
	var pluginTimes []time.Duration
	var peerSpent time.Duration
	for range turns {
		last, err := takeTurn(work, true, &ours)
		if err != nil || last.Stopped {
			return row, errors.Join(errors.New("gangfit's session failed or was stopped"), err)
		}
		pluginTimes = append(pluginTimes, last.PluginTime)
		if peerSpent > result.Patience/4 {
			continue
		}
		if last, err = takeTurn(work, false, &peer); err != nil {
			return row, err
		}
		peerSpent, row.Stopped = peerSpent+last.Time, last.Stopped
	}
	row = row.Compare(work.Gang, ours, peer)
	row.PluginNs = result.Percentile(pluginTimes, 50)
	if work.Gang.Name == fleet.Plain.Name {
		if row.OursInstructions, err = instructions(work, true); err == nil {
			row.PeerInstructions, err = instructions(work, false)
		}
	}
	return row, err
}

// takeTurn checks one session and adds it to the side.
func takeTurn(work Work, withGangfit bool, side *result.Side) (outcome, error) {
	last, err := run(order{Work: work, WithGangfit: withGangfit, Sessions: 1}, nil)
	if err != nil {
		return last, err
	}
	side.Times, side.Bytes = append(side.Times, last.Time), max(side.Bytes, last.Bytes)
	state := fleet.New(work.Nodes)
	if last.Churned {
		state.Churn()
	}
	referee, size := state.Referee(), len(work.Gang.Members())
	for gang := range work.Count {
		var placement fleet.Placement
		for member := range size {
			if node, isBound := last.Bound[PodName(gang, member)]; isBound {
				placement = append(placement, fleet.NodeNumber(node))
			}
		}
		if last.Stopped && len(placement) < size {
			continue // it had no time to miss it
		}
		if err := referee.Check(work.Gang, placement); err != nil {
			return last, err
		}
		referee.Add(work.Gang, placement)
		side.Placements = append(side.Placements, placement)
	}
	return last, nil
}

// run starts this program anew, behind a wrapper if there is one.
func run(o order, wrapper []string) (last outcome, err error) {
	self, err := os.Executable()
	if err != nil {
		return last, err
	}
	text, err := json.Marshal(o)
	if err != nil {
		return last, err
	}
	words := append(slices.Clone(wrapper), self)
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(os.Environ(), orderVariable+"="+string(text)), os.Stderr
	printed, err := command.Output()
	if err != nil {
		return last, err
	}
	err = json.Unmarshal(printed, &last)
	last.Bytes = command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return last, err
}

// instructions counts those of one session, as the difference between a run with it and one without. The
// collector is off, since its share would depend on when it happened to start.
func instructions(work Work, withGangfit bool) (int64, error) {
	folder, err := os.MkdirTemp("", "gangfit-compare")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "counts")
	var totals [2]int64
	for sessions := range totals {
		last, err := run(order{Work: work, WithGangfit: withGangfit, Sessions: sessions, IsCounted: true}, []string{
			"env", "GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1",
			"valgrind", "--tool=cachegrind", "--cache-sim=no", "--log-file=" + file + ".log", "--cachegrind-out-file=" + file})
		if err != nil {
			return 0, fmt.Errorf("under valgrind: %w", err)
		}
		if last.Stopped {
			return 0, errors.New("the session was stopped under valgrind")
		}
		counts, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		summary := regexp.MustCompile(`summary: (\d+)`).FindSubmatch(counts)
		if summary == nil {
			return 0, errors.New("valgrind wrote no summary")
		}
		if totals[sessions], err = strconv.ParseInt(string(summary[1]), 10, 64); err != nil {
			return 0, err
		}
	}
	return totals[1] - totals[0], nil
}
