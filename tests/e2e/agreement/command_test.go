package agreement

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	someGangIsNotPlaced = 1
	badInput            = 2
)

// run gives gangfit the objects as one List, and returns its exit status and what it printed.
func run(t *testing.T, objects []any, arguments ...string) (status int, stdout []byte, stderr string) {
	t.Helper()
	input, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	require.NoError(t, err)
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), "gangfit", append(arguments, "-")...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	stdout, err = command.Output()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		require.NoError(t, err)
	}
	return command.ProcessState.ExitCode(), stdout, complaints.String()
}

// ask decodes gangfit's answer. If the input is refused, it prints the object that is to blame.
func ask[Answer any](t *testing.T, objects []any, arguments ...string) (answer Answer) {
	t.Helper()
	status, stdout, stderr := run(t, objects, arguments...)
	if status != 0 && status != someGangIsNotPlaced {
		refusal := stderr[max(0, strings.LastIndex(stderr, "gangfit: ")):]
		t.Fatalf("exit status %d: %s%s", status, refusal, show(namedIn(refusal, objects)))
	}
	require.NoError(t, json.Unmarshal(stdout, &answer))
	return answer
}

func namedIn(message string, objects []any) (named []any) {
	for _, object := range objects {
		var header metav1.PartialObjectMetadata
		if json.Unmarshal([]byte(show(object)), &header) == nil && strings.Contains(message, `"`+header.Name+`"`) {
			named = append(named, object)
		}
	}
	return named
}

func requireRefused(t *testing.T, object any, cause string) {
	t.Helper()
	status, _, stderr := run(t, []any{object}, "convert")
	require.Equal(t, badInput, status, "%s\n%s", show(object), stderr)
	require.Contains(t, stderr, cause, show(object))
}

// A scenario is what `gangfit convert` prints.
type scenario struct {
	Nodes, Running, Gangs []entry
}

type entry struct {
	Name                  string
	Labels                map[string]string
	Allocatable, Requests corev1.ResourceList
}

func byName(lists ...[]entry) map[string]entry {
	entries := map[string]entry{}
	for _, list := range lists {
		for _, each := range list {
			entries[each.Name] = each
		}
	}
	return entries
}

func unitOf(name corev1.ResourceName) resource.Scale {
	if name == corev1.ResourceCPU {
		return resource.Milli
	}
	return 0
}

// amounts are what the scheduler counts: cpu in thousandths and the rest whole, rounded up. Zero is
// the same as none.
func amounts(list corev1.ResourceList) map[corev1.ResourceName]int64 {
	counted := map[corev1.ResourceName]int64{}
	for name, quantity := range list {
		if !quantity.IsZero() {
			counted[name] = quantity.ScaledValue(unitOf(name))
		}
	}
	return counted
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}
}

func objectsOf[Object any](list []Object) (objects []any) {
	for _, object := range list {
		objects = append(objects, object)
	}
	return objects
}

func show(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

type random struct{ *rand.Rand }

func seeded(seed uint64) random { return random{rand.New(rand.NewPCG(seed, 0))} }

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

// A tally counts outcomes, to show that a generator reaches them.
type tally map[string]int

// note counts "<what>" or "not <what>".
func (c tally) note(what string, holds bool) {
	if !holds {
		what = "not " + what
	}
	c[what]++
}

func (c tally) requireEach(t *testing.T, outcomes ...string) {
	t.Helper()
	const fewest = 5
	t.Log(c)
	for _, outcome := range outcomes {
		require.GreaterOrEqual(t, c[outcome], fewest, "too few cases are %q", outcome)
	}
}

func bothWays(facts ...string) (outcomes []string) {
	for _, fact := range facts {
		outcomes = append(outcomes, fact, "not "+fact)
	}
	return outcomes
}
