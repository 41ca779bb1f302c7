package main

import (
	"fmt"
	"io"
	"strings"
)

// A narrator prints what happens in a simulated cluster. Like incidents of one moment share a line.
type narrator struct {
	out     io.Writer
	cluster *simCluster
	line    string   // not printed yet
	nodes   []string // that go with it
}

func newNarrator(out io.Writer, cluster *simCluster) *narrator {
	n := &narrator{out: out, cluster: cluster}
	cluster.observe = n.observe
	return n
}

func (n *narrator) observe(i incident) {
	text := n.describe(i)
	if text == "" {
		return
	}
	if line := n.cluster.now.Format("04:05  ") + text; line != n.line {
		n.flush()
		n.line = line
	}
	if i.node != nil && i.kind != podStarted {
		n.nodes = append(n.nodes, i.node.Name)
	}
}

// describe returns the words for an incident, or none if it is too small to tell.
func (n *narrator) describe(i incident) string {
	if i.job == nil {
		return string(i.kind)
	}
	text := i.job.Root.Name + ": "
	switch i.kind {
	case bindBegun:
		return ""
	case podStarted:
		if n.cluster.count(i.job, running) != minPods(i.job.Gang) {
			return ""
		}
		return text + "runs"
	case jobRejected:
		return text + "rejected: " + i.reason
	case podNominated:
		return text + "nominated in pool " + i.pod.Pool + " on"
	case podEvicted:
		return text + fmt.Sprintf("evicted for %s (%s) from", i.preemptor.Gang, i.reason)
	case podDeleted, podLost, bindFailed:
		return text + string(i.kind) + " on"
	}
	return text + string(i.kind)
}

func (n *narrator) flush() {
	if n.line != "" {
		fmt.Fprintln(n.out, strings.Join(append([]string{n.line}, n.nodes...), " "))
	}
	n.line, n.nodes = "", nil
}
