package adapter

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// fit writes the terms into a job's description, or says which of them cannot apply to it.
func (t *terms) fit(job *Job, topologies []gangfit.Topology) (err error) {
	if job.Root.Topology, err = t.topologyOfKeys(job.Root.Topology, topologies); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(t.maxSize)) {
		if err := job.leaveRoom(name, t.maxSize[name]); err != nil {
			return annotationError{maxSizeAnnotation, err}
		}
	}
	if !t.repair && t.spares == 0 {
		return nil
	}
	if job.Inspect == nil || job.hasShares() {
		key := sparesAnnotation
		if t.repair {
			key = repairAnnotation
		}
		return annotationError{key, errors.New("it does not apply to a gang with shared GPUs or a device policy")}
	}
	job.spares = t.spares
	for pod := range job.Root.AllPods() {
		if pod.Node != "" {
			pod.Object, pod.Requests = job.Inspect(pod)
		}
	}
	return nil
}

// topologyOfKeys returns the job's own topology, or if it names none, the first with the levels of its keys.
func (t *terms) topologyOfKeys(own string, topologies []gangfit.Topology) (string, error) {
	if !t.hasKeys() {
		return own, nil
	}
	open := slices.DeleteFunc(slices.Clone(topologies), func(each gangfit.Topology) bool { return own != "" && each.Name != own })
	for _, rule := range [][2]string{{togetherAnnotation, t.together.Level}, {exclusiveAnnotation, t.exclusive.Level}} {
		key, level := rule[0], rule[1]
		isIt := func(known gangfit.Level) bool { return known.Name == level || known.Key == level }
		open = slices.DeleteFunc(open, func(each gangfit.Topology) bool { return level != "" && !slices.ContainsFunc(each.Levels, isIt) })
		if level != "" && len(open) == 0 {
			return own, annotationError{key, fmt.Errorf("the gang's topology has no level %q", level)}
		}
	}
	return open[0].Name, nil
}

// leaveRoom notes by how much a role, a part or the whole job may still grow.
func (j *Job) leaveRoom(name string, size int) error {
	if len(j.Root.Parts) == 0 {
		pods := 0
		for _, pod := range j.Root.Pods {
			if name == "" || pod.Role == name {
				pods++
			}
		}
		if _, isRole := j.MinByRole[name]; pods == 0 && !isRole {
			return fmt.Errorf("the gang has no task or sub-group %q", name)
		}
		j.Root.leaveRoom(name, size-pods)
		return nil
	}
	if name == "" {
		return errors.New(`a gang with sub-groups must name the one that grows, like {"decode": 8}`)
	}
	part := j.Root.find(name)
	if part == nil {
		return fmt.Errorf("the gang has no sub-group %q", name)
	}
	part.leaveRoom("", size-len(part.Pods)-len(part.Parts))
	return nil
}

func (p *Part) leaveRoom(role string, more int) {
	if p.room == nil {
		p.room = map[string]int{}
	}
	p.room[role] = max(more, 0)
}

// find looks below the part.
func (p *Part) find(name string) *Part {
	for _, child := range p.Parts {
		if child.Name == name {
			return child
		}
		if found := child.find(name); found != nil {
			return found
		}
	}
	return nil
}

// enlargePods gives a part's room to grow, and its spares, to the commonest kind of pod that each can go to.
func enlargePods(kinds []*vertex, room map[string]int, spares int) {
	commonest := func(counts func(*vertex) bool) (best *gangfit.Group) {
		for _, kind := range kinds {
			if counts(kind) && (best == nil || kind.group.Pods > best.Pods) {
				best = &kind.group
			}
		}
		return best
	}
	for role, more := range room {
		if leaf := commonest(func(v *vertex) bool { return v.leaf != nil && (role == "" || v.leaf.role == role) }); leaf != nil {
			leaf.MaxPods = max(leaf.MaxPods, leaf.Pods+more)
		}
	}
	if leaf := commonest(func(v *vertex) bool { return v.leaf != nil || !v.members[0].Done }); leaf != nil {
		leaf.Spares = spares
	}
}

// enlargeParts is likewise for the commonest kind of child that has no member yet.
func (v *vertex) enlargeParts(more int) {
	var best *gangfit.Group
	for i, copies := range v.children {
		group := &v.group.Groups[i]
		if !copies[0].anchored && group.MinGroups == nil && (best == nil || group.Replicas > best.Replicas) {
			best = group
		}
	}
	if best != nil && more > 0 {
		best.MaxReplicas = best.Replicas + more
	}
}
