package fleet

import "fmt"

// A Referee keeps its own account of each node's usage. It shares no code with any side.
type Referee struct{ used []Shape }

// Referee starts from the pods that run now.
func (f *Fleet) Referee() *Referee {
	r := &Referee{used: make([]Shape, f.Nodes)}
	for _, pod := range f.Running {
		r.used[pod.Node] = WholeNode
	}
	return r
}

// Check returns the first rule that a placement breaks, and changes nothing.
func (r *Referee) Check(gang Gang, placement Placement) error {
	if len(placement) == 0 {
		return nil
	}
	members := gang.Members()
	if len(placement) != len(members) {
		return fmt.Errorf("%s has %d of its %d pods placed", gang.Name, len(placement), len(members))
	}
	for i, node := range placement {
		if node < 0 || node >= len(r.used) {
			return fmt.Errorf("%s is on a node that does not exist", gang.Name)
		}
		if gang.Required != "" && gang.Required.Of(node) != gang.Required.Of(placement[0]) {
			return fmt.Errorf("%s is in more than one %s", gang.Name, gang.Required)
		}
		if level := members[i].Required; level != "" && i > 0 && members[i-1] == members[i] &&
			level.Of(node) != level.Of(placement[i-1]) {
			return fmt.Errorf("a %s of %s is in more than one %s", members[i].Name, gang.Name, level)
		}
	}
	r.Add(gang, placement)
	defer r.Remove(gang, placement)
	for _, node := range placement {
		if used := r.used[node]; used.Cores > NodeSize.Cores || used.MiB > NodeSize.MiB || used.GPUs > NodeSize.GPUs {
			return fmt.Errorf("%s overfills %s", gang.Name, NodeName(node))
		}
	}
	return nil
}

// Add takes the room of a placement that has passed.
func (r *Referee) Add(gang Gang, placement Placement) { r.change(gang, placement, 1) }

// Remove gives it back.
func (r *Referee) Remove(gang Gang, placement Placement) { r.change(gang, placement, -1) }

func (r *Referee) change(gang Gang, placement Placement, sign int64) {
	members := gang.Members()
	for i, node := range placement {
		used, shape := &r.used[node], members[i].Shape
		used.Cores += sign * shape.Cores
		used.MiB += sign * shape.MiB
		used.GPUs += sign * shape.GPUs
	}
}
