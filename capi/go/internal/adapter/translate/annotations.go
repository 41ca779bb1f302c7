package translate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// The annotations of a PodGroup, which docs/hosts.md describes.
const (
	annotationPrefix    = "gangfit.github.io/"
	waitAnnotation      = annotationPrefix + "wait"
	maxSizeAnnotation   = annotationPrefix + "max-size"
	togetherAnnotation  = annotationPrefix + "together"
	exclusiveAnnotation = annotationPrefix + "exclusive"
	repairAnnotation    = annotationPrefix + "repair"
	sparesAnnotation    = annotationPrefix + "spares"
	movesAnnotation     = annotationPrefix + "moves"
)

var errNotAllowed = errors.New("the scheduler's arguments do not allow it in this queue")

// IsRuleName reports whether there is an annotation of that name, without the prefix, that asks something of a
// placement.
func IsRuleName(name string) bool {
	return slices.Contains([]string{waitAnnotation, maxSizeAnnotation, togetherAnnotation, exclusiveAnnotation,
		repairAnnotation, sparesAnnotation, movesAnnotation}, annotationPrefix+name)
}

// These have the same prefix, but are no rules of placement.
const (
	// DumpAnnotation, on a PodGroup, asks for a dump of its next failed placement: one for each value.
	DumpAnnotation = annotationPrefix + "dump"
	// DeviceIDsAnnotation, on a bound pod, is a JSON array of the ids of its devices.
	DeviceIDsAnnotation = annotationPrefix + "device-ids"
)

// The core's limits.
const (
	maxPods   = 1_000_000
	maxSpares = 64
)

// AnnotationRules are what a PodGroup's annotations ask of its placement. The zero value asks for nothing.
type AnnotationRules struct {
	WaitScore float64
	WaitFor   time.Duration
	MaxSize   map[string]int // by role or sub-group; "" is the whole job
	Together  gangfit.Together
	Exclusive gangfit.Exclusive
	Repair    bool
	Spares    int
	Moves     gangfit.Moves
}

// HasKeys reports whether the job has a together or an exclusive key.
func (r *AnnotationRules) HasKeys() bool { return r.Together.Key != "" || r.Exclusive.Key != "" }

func isRule(key string) bool {
	return strings.HasPrefix(key, annotationPrefix) && key != DumpAnnotation && key != DeviceIDsAnnotation
}

// HasAnnotationRules reports whether a PodGroup's annotations ask anything of its placement, if only by a
// misspelt name.
func HasAnnotationRules(annotations map[string]string) bool {
	for key := range annotations {
		if isRule(key) {
			return true
		}
	}
	return false
}

// ParseAnnotations reads the annotations of the job with that namespace/name. With the first
// [AnnotationError] it still returns every rule that it could read, because a running job's keys bind other
// jobs regardless. An annotation that isAllowed refuses, by its name without the prefix, is an error and no rule.
func ParseAnnotations(job string, annotations map[string]string, isAllowed func(name string) bool) (r AnnotationRules, fault error) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !isRule(key) {
			continue
		}
		err := errNotAllowed
		if isAllowed(strings.TrimPrefix(key, annotationPrefix)) {
			err = r.set(job, key, annotations[key])
		}
		if err != nil && fault == nil {
			fault = AnnotationError{key, err}
		}
	}
	return r, fault
}

// set reads one annotation. It puts the job's namespace before a together key and an exclusive owner, so that
// no namespace can pose as another.
func (r *AnnotationRules) set(job, key, value string) error {
	namespace, _, _ := strings.Cut(job, "/")
	switch key {
	case waitAnnotation:
		return r.setWait(value)
	case maxSizeAnnotation:
		return r.setMaxSize(value)
	case togetherAnnotation:
		var rule struct{ Level, Key string }
		if !decodeStrictly(value, &rule) || rule.Level == "" || rule.Key == "" {
			return errors.New(`it must be like {"level": "block", "key": "llm"}`)
		}
		r.Together = gangfit.Together{Level: rule.Level, Key: namespace + "/" + rule.Key}
	case exclusiveAnnotation:
		var rule gangfit.Exclusive
		if !decodeStrictly(value, &rule) || rule.Level == "" || rule.Key == "" {
			return errors.New(`it must be like {"level": "rack", "key": "quiet"}, and may have an "owner"`)
		}
		r.Exclusive = gangfit.Exclusive{Level: rule.Level, Key: rule.Key, Owner: job}
		if rule.Owner != "" {
			r.Exclusive.Owner = namespace + "/" + rule.Owner
		}
	case repairAnnotation:
		if r.Repair = value == "true"; !r.Repair && value != "false" {
			return errors.New(`it must be "true" or "false"`)
		}
	case sparesAnnotation:
		spares, err := strconv.Atoi(value)
		if err != nil || spares < 0 || spares > maxSpares {
			return fmt.Errorf("it must be a whole number from 0 to %d", maxSpares)
		}
		r.Spares = spares
	case movesAnnotation:
		if moves := gangfit.Moves(value); moves == gangfit.MovesWhole || moves == gangfit.MovesSingly {
			r.Moves = moves
			return nil
		}
		return errors.New(`it must be "whole" or "singly"`)
	default:
		return errors.New("there is no such annotation")
	}
	return nil
}

func (r *AnnotationRules) setWait(value string) error {
	var wait struct {
		Score float64
		For   string
	}
	isValid := decodeStrictly(value, &wait) && wait.Score > 0 && wait.Score <= 1
	duration, err := ParseDuration(wait.For)
	if !isValid || err != nil {
		return errors.New(`it must be like {"score": 0.8, "for": "30m"}, with a score in (0, 1] and at most a year`)
	}
	r.WaitScore, r.WaitFor = wait.Score, duration
	return nil
}

func (r *AnnotationRules) setMaxSize(value string) error {
	var sizes map[string]int
	if whole, err := strconv.Atoi(value); err == nil {
		sizes = map[string]int{"": whole}
	} else if !decodeStrictly(value, &sizes) {
		sizes = nil
	}
	isWrong := func(size int) bool { return size < 1 || size > maxPods }
	if len(sizes) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(sizes)), isWrong) {
		return fmt.Errorf(`it must be a number from 1 to %d, or such numbers by name, like {"decode": 8}`, maxPods)
	}
	r.MaxSize = sizes
	return nil
}

// decodeStrictly decodes text, and reports whether it is exactly one JSON value with no unknown field.
func decodeStrictly(text string, into any) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil && errors.Is(decoder.Decode(new(any)), io.EOF)
}

// ParseDuration reads a positive duration of at most a year, so that the cluster's clock can always reach
// its end.
func ParseDuration(text string) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	duration, err := time.ParseDuration(text)
	switch {
	case err != nil:
	case duration <= 0:
		err = errors.New("it must be above 0")
	case duration > year:
		err = errors.New("it must be at most a year")
	}
	return duration, err
}
