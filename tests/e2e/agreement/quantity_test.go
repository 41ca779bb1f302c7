package agreement

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The outcomes of reading a quantity. A refusal is named by the words of its message.
const (
	whole     = "whole"
	rounded   = "rounded"
	malformed = "is not a quantity"
	negative  = "is negative"
	tooLarge  = "is above the limit"
)

func (r random) digits(most int) string {
	alphabet := pick(r, "0123456789", "0123456789", "0", "9", "01")
	text := make([]byte, 1+r.IntN(most))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func (r random) quantityText() string {
	number := pick(r, r.digits(3), r.digits(3), r.digits(22), r.digits(3)+"."+r.digits(4),
		r.digits(18)+"."+r.digits(14), "."+r.digits(12), r.digits(3)+".")
	exponent := pick(r, "e", "E") + pick(r, "", "+", "-", "-0") + strconv.Itoa(r.IntN(24))
	suffix := pick(r, "", exponent, pick(r, "n", "u", "m", "k", "M", "G", "T", "P", "E"),
		pick(r, "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"))
	text := pick(r, "", "", "", "", "", "", "", "", "+", "+", "-") + number + suffix
	switch r.IntN(40) {
	case 0, 1: // around 2^63
		return pick(r, "922337203685477580"+r.digits(1)+pick(r, "", "m", ".1", ".9m", "000u"),
			"9223372036854775.80"+r.digits(2), "7.99999999999999999"+r.digits(3)+"Ei", "8Ei", "8192Pi")
	case 2: // an exponent past 32 or 64 bits
		return pick(r, number, "0") + "e" + pick(r, "", "-") + pick(r, "4294967296", "4294967299",
			"9223372036854775807", "9223372036854775808", "9223372036854775809", "18446744073709551616")
	case 3:
		return pick(r, "", "+", "-", ".", "+.") + suffix
	case 4, 5: // a slip of the hand
		at := r.IntN(len(text) + 1)
		return text[:at] + pick(r, " ", ".", ",", "_", "+", "-", "e", "i", "K", "B", "x", "m", "µ", "٣") + text[at:]
	case 6:
		return number + pick(r, "K", "ki", "mi", "GB", "KiB", "g", "e", "e+", "e+-1", "e1.5", "e3m", "Ki2", "%")
	}
	return text
}

var quantityParts = regexp.MustCompile(`^([-+]?[0-9.]*)(?:[eE]([-+]?[0-9]+)|(.*))$`)

// ParseQuantity computes 10^exponent in full, after cutting the exponent to 32 bits.
func isTooSlowToParse(text string) bool {
	parts := quantityParts.FindStringSubmatch(text)
	exponent, err := strconv.ParseInt(parts[2], 10, 64)
	return err == nil && math.Abs(float64(int32(exponent))) > 1000
}

func ratOf(t *testing.T, text string) *big.Rat {
	t.Helper()
	value, ok := new(big.Rat).SetString(text)
	require.True(t, ok, text)
	return value
}

func valueOf(t *testing.T, quantity resource.Quantity) *big.Rat {
	t.Helper()
	return ratOf(t, quantity.AsDec().String())
}

// A reading is what gangfit must make of a text.
type reading struct {
	outcome  string
	down, up int64
}

// read is ParseQuantity with gangfit's deliberate differences:
//   - A number needs a digit, as in Kubernetes' grammar. ParseQuantity takes "Gi" or "." for 0.
//   - An amount that is negative or above 2^63-1 units is refused. ParseQuantity takes both, and
//     caps one with a binary suffix.
//   - An exponent means what it says. ParseQuantity keeps only its low 32 bits.
//   - Allocatable is the exact amount rounded down. Kubernetes only rounds up.
func read(t *testing.T, name corev1.ResourceName, text string, seen tally) reading {
	t.Helper()
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return reading{outcome: malformed}
	}
	parts := quantityParts.FindStringSubmatch(text)
	number, suffix := parts[1], parts[3]
	if !strings.ContainsAny(number, "0123456789") {
		require.True(t, quantity.IsZero(), text)
		seen["without digits"]++
		return reading{outcome: malformed}
	}
	exponent, _ := strconv.ParseInt(parts[2], 10, 64) // 0 if there is none
	isCut := exponent != int64(int32(exponent))
	seen.note("with a cut exponent", isCut)
	exact := ratOf(t, fmt.Sprintf("%se%d", number, min(max(exponent, -1000), 1000)))
	exact.Mul(exact, valueOf(t, resource.MustParse("1"+suffix)))
	if name == corev1.ResourceCPU {
		exact.Mul(exact, big.NewRat(1000, 1))
	}
	if exact.Sign() < 0 {
		require.Negative(t, quantity.Sign(), text)
		return reading{outcome: negative}
	}
	if exact.Cmp(big.NewRat(math.MaxInt64, 1)) > 0 {
		limit := *resource.NewScaledQuantity(math.MaxInt64, unitOf(name))
		require.True(t, isCut || quantity.Cmp(limit) >= 0, text)
		return reading{outcome: tooLarge}
	}
	down := new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
	want := reading{whole, down, down}
	if !exact.IsInt() {
		want = reading{rounded, down, down + 1}
	}
	if !isCut {
		require.Equal(t, quantity.ScaledValue(unitOf(name)), want.up, "the model misreads %q", text)
	}
	return want
}

// The typed objects would respell the amount.
func nodeWith(name string, allocatable any) any {
	return map[string]any{"apiVersion": "v1", "kind": "Node", "metadata": map[string]any{"name": name},
		"status": map[string]any{"allocatable": allocatable}}
}

func podWith(name string, requests any) any {
	container := map[string]any{"name": "main", "resources": map[string]any{"requests": requests}}
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": name},
		"spec": map[string]any{"containers": []any{container}}}
}

func TestQuantities(t *testing.T) {
	t.Parallel()
	type accepted struct {
		resource corev1.ResourceName
		amount   any
		want     reading
	}
	r, seen := seeded(1), tally{}
	var cases []accepted
	var objects []any
	for drawn := 0; drawn < 3000; {
		name, text := pick(r, corev1.ResourceCPU, corev1.ResourceMemory, gpu), r.quantityText()
		if isTooSlowToParse(text) {
			continue
		}
		drawn++
		var amount any = text
		if _, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) && r.oneIn(2) {
			amount = json.RawMessage(text)
			seen["as a JSON number"]++
		}
		want, id := read(t, name, text, seen), fmt.Sprint("q", len(cases))
		seen[want.outcome]++
		list := map[corev1.ResourceName]any{name: amount}
		if want.outcome != whole && want.outcome != rounded {
			requireRefused(t, podWith(id, list), want.outcome)
			continue
		}
		cases = append(cases, accepted{name, amount, want})
		objects = append(objects, nodeWith(id, list), podWith(id, list))
	}

	converted := ask[scenario](t, objects, "convert")
	nodes, pods := byName(converted.Nodes), byName(converted.Gangs)
	require.Equal(t, []int{len(cases), len(cases)}, []int{len(nodes), len(pods)})
	for i, c := range cases {
		id := fmt.Sprint("q", i)
		got := reading{c.want.outcome, amounts(nodes[id].Allocatable)[c.resource], amounts(pods[id].Requests)[c.resource]}
		require.Equal(t, c.want, got, "%s: %s", c.resource, show(c.amount))
	}
	seen.requireEach(t, whole, rounded, malformed, negative, tooLarge,
		"without digits", "with a cut exponent", "as a JSON number")
}
