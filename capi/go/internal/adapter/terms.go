package adapter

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
)

// The core's limits.
const (
	mostPods   = 1_000_000
	mostSpares = 64
)

// terms are what a job's annotations ask for. The zero value asks for nothing.
type terms struct {
	waitScore float64
	waitFor   time.Duration
	maxSize   map[string]int // by role or part; "" is the whole job
	together  gangfit.Together
	exclusive gangfit.Exclusive
	repair    bool
	spares    int
}

func (t *terms) hasKeys() bool { return t.together.Key != "" || t.exclusive.Key != "" }

func isTerm(key string) bool {
	return strings.HasPrefix(key, annotationPrefix) && key != DumpAnnotation && key != IDsAnnotation
}

// HasTerms reports whether a PodGroup's annotations ask anything of its placement, if only by a misspelt name.
func HasTerms(annotations map[string]string) bool {
	for key := range annotations {
		if isTerm(key) {
			return true
		}
	}
	return false
}

// An annotationError keeps its job pending.
type annotationError struct {
	key   string
	cause error
}

func (e annotationError) Error() string { return fmt.Sprintf("annotation %s: %v", e.key, e.cause) }

// parseTerms returns the first fault, and all that it could read: a running job's keys bind others regardless.
func parseTerms(job string, annotations map[string]string) (t terms, fault error) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !isTerm(key) {
			continue
		}
		if err := t.set(job, key, annotations[key]); err != nil && fault == nil {
			fault = annotationError{key, err}
		}
	}
	return t, fault
}

// set keeps together's key and exclusive's owner within the job's namespace, so no tenant can pose as another.
func (t *terms) set(job, key, value string) error {
	namespace, _, _ := strings.Cut(job, "/")
	switch key {
	case waitAnnotation:
		return t.setWait(value)
	case maxSizeAnnotation:
		return t.setMaxSize(value)
	case togetherAnnotation:
		var rule struct{ Level, Key string }
		if !decode(value, &rule) || rule.Level == "" || rule.Key == "" {
			return errors.New(`it must be like {"level": "block", "key": "llm"}`)
		}
		t.together = gangfit.Together{Level: rule.Level, Key: namespace + "/" + rule.Key}
	case exclusiveAnnotation:
		var rule gangfit.Exclusive
		if !decode(value, &rule) || rule.Level == "" || rule.Key == "" {
			return errors.New(`it must be like {"level": "rack", "key": "quiet"}, and may have an "owner"`)
		}
		t.exclusive = gangfit.Exclusive{Level: rule.Level, Key: rule.Key, Owner: job}
		if rule.Owner != "" {
			t.exclusive.Owner = namespace + "/" + rule.Owner
		}
	case repairAnnotation:
		if t.repair = value == "true"; !t.repair && value != "false" {
			return errors.New(`it must be "true" or "false"`)
		}
	case sparesAnnotation:
		spares, err := strconv.Atoi(value)
		if err != nil || spares < 0 || spares > mostSpares {
			return fmt.Errorf("it must be a whole number from 0 to %d", mostSpares)
		}
		t.spares = spares
	default:
		return errors.New("there is no such annotation")
	}
	return nil
}

func (t *terms) setWait(value string) error {
	var wait struct {
		Score float64
		For   string
	}
	isValid := decode(value, &wait) && wait.Score > 0 && wait.Score <= 1
	duration, err := parseSpan(wait.For)
	if !isValid || err != nil {
		return errors.New(`it must be like {"score": 0.8, "for": "30m"}, with a score in (0, 1] and at most a year`)
	}
	t.waitScore, t.waitFor = wait.Score, duration
	return nil
}

func (t *terms) setMaxSize(value string) error {
	var sizes map[string]int
	if whole, err := strconv.Atoi(value); err == nil {
		sizes = map[string]int{"": whole}
	} else if !decode(value, &sizes) {
		sizes = nil
	}
	isWrong := func(size int) bool { return size < 1 || size > mostPods }
	if len(sizes) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(sizes)), isWrong) {
		return fmt.Errorf(`it must be a number from 1 to %d, or such numbers by name, like {"decode": 8}`, mostPods)
	}
	t.maxSize = sizes
	return nil
}

// decode reports whether the text is one JSON value, with no unknown field.
func decode(text string, into any) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil && errors.Is(decoder.Decode(new(any)), io.EOF)
}
