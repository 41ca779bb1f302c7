package translate

import (
	"errors"
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// allowGrowth notes that the named role or sub-group may grow to size. An empty name means the whole job.
func (j *Job) allowGrowth(name string, size int) error {
	if len(j.Root.SubGroups) == 0 {
		pods := 0
		for _, pod := range j.Root.Pods {
			if name == "" || pod.Role == name {
				pods++
			}
		}
		if _, isRole := j.MinByRole[name]; pods == 0 && !isRole {
			return fmt.Errorf("the gang has no task or sub-group %q", name)
		}
		j.Root.allowGrowth(name, size-pods)
		return nil
	}
	if name == "" {
		return errors.New(`a gang with sub-groups must name the one that grows, like {"decode": 8}`)
	}
	subGroup := j.Root.find(name)
	if subGroup == nil {
		return fmt.Errorf("the gang has no sub-group %q", name)
	}
	subGroup.allowGrowth("", size-len(subGroup.Pods)-len(subGroup.SubGroups))
	return nil
}

func (g *SubGroup) allowGrowth(role string, more int) {
	if g.growth == nil {
		g.growth = map[string]int{}
	}
	g.growth[role] = max(more, 0)
}

// find returns the first sub-group of that name below g, or nil.
func (g *SubGroup) find(name string) *SubGroup {
	for _, child := range g.SubGroups {
		if child.Name == name {
			return child
		}
		if found := child.find(name); found != nil {
			return found
		}
	}
	return nil
}

// setMaxPodsAndSpares gives a sub-group's room to grow to its commonest kind of pending pod in each role, and
// its spares to its commonest kind of pod that is not done.
func setMaxPodsAndSpares(kinds []*groupCopy, growth map[string]int, spares int) {
	commonest := func(counts func(*groupCopy) bool) (best *gangfit.Group) {
		for _, kind := range kinds {
			if counts(kind) && (best == nil || kind.group.Pods > best.Pods) {
				best = &kind.group
			}
		}
		return best
	}
	for role, more := range growth {
		if leaf := commonest(func(c *groupCopy) bool { return c.leaf != nil && (role == "" || c.leaf.role == role) }); leaf != nil {
			leaf.MaxPods = max(leaf.MaxPods, leaf.Pods+more)
		}
	}
	if leaf := commonest(func(c *groupCopy) bool { return c.leaf != nil || !c.members[0].Done }); leaf != nil {
		leaf.Spares = spares
	}
}

// setMaxReplicas lets the commonest kind of child that has no member yet grow by more replicas.
func (c *groupCopy) setMaxReplicas(more int) {
	var best *gangfit.Group
	for i, copies := range c.children {
		group := &c.group.Groups[i]
		if !copies[0].anchored && group.MinGroups == nil && (best == nil || group.Replicas > best.Replicas) {
			best = group
		}
	}
	if best != nil && more > 0 {
		best.MaxReplicas = best.Replicas + more
	}
}
