package translate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// ApplyTo gives a job the topology of its keys, its room to grow and its spares. For a repair or spares it
// also inspects the placed pods, whose rules then matter. It returns an [AnnotationError] for a rule that
// cannot apply to this job.
func (r *AnnotationRules) ApplyTo(job *Job, topologies []gangfit.Topology) (err error) {
	if job.Root.Topology, err = r.TopologyOfKeys(job.Root.Topology, topologies); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.MaxSize)) {
		if err := job.allowGrowth(name, r.MaxSize[name]); err != nil {
			return AnnotationError{maxSizeAnnotation, err}
		}
	}
	if !r.Repair && r.Spares == 0 {
		return nil
	}
	if job.InspectPod == nil {
		key := sparesAnnotation
		if r.Repair {
			key = repairAnnotation
		}
		return AnnotationError{key, errors.New("it does not apply to a gang with a device policy")}
	}
	job.spares = r.Spares
	for pod := range job.Root.AllPods() {
		if pod.Node != "" {
			pod.Object, pod.Requests = job.InspectPod(pod)
		}
	}
	return nil
}

// TopologyOfKeys returns the job's own topology or, if that is empty, the first one that has the levels of
// its keys. It returns an [AnnotationError] if a level is missing.
func (r *AnnotationRules) TopologyOfKeys(own string, topologies []gangfit.Topology) (string, error) {
	if !r.HasKeys() {
		return own, nil
	}
	open := slices.DeleteFunc(slices.Clone(topologies), func(each gangfit.Topology) bool { return own != "" && each.Name != own })
	for _, rule := range [][2]string{{togetherAnnotation, r.Together.Level}, {exclusiveAnnotation, r.Exclusive.Level}} {
		key, level := rule[0], rule[1]
		isLevel := func(known gangfit.Level) bool { return known.Name == level || known.Key == level }
		open = slices.DeleteFunc(open, func(each gangfit.Topology) bool { return level != "" && !slices.ContainsFunc(each.Levels, isLevel) })
		if level != "" && len(open) == 0 {
			return own, AnnotationError{key, fmt.Errorf("the gang's topology has no level %q", level)}
		}
	}
	return open[0].Name, nil
}
