package agreement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
)

const driver = "gpu.example.com"

var compiled = cel.NewCache(1000, cel.Features{})

func resourceKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "resource.k8s.io/v1", Kind: kind}
}

// anyDevice is a lister of the one class, which has every device.
type anyDevice struct{}

func (anyDevice) Get(string) (*resourceapi.DeviceClass, error) {
	return &resourceapi.DeviceClass{TypeMeta: resourceKind("DeviceClass"), ObjectMeta: metav1.ObjectMeta{Name: "any"}}, nil
}

func (a anyDevice) List() ([]*resourceapi.DeviceClass, error) {
	class, err := a.Get("")
	return []*resourceapi.DeviceClass{class}, err
}

// comparison returns a test of one attribute or capacity. Some devices lack the attribute "link".
func (r random) comparison() string {
	attribute, memory := fmt.Sprintf("device.attributes['%s']", driver), fmt.Sprintf("device.capacity[%q].memory", driver)
	order := pick(r, "==", "!=", "<", "<=", ">", ">=")
	size := fmt.Sprintf("quantity('%s')", pick(r, "40Gi", "42949672960", "80G", "81920Mi"))
	version := fmt.Sprintf("semver('%s')", pick(r, "8.0.0", "9.10.0", "10.0.0"))
	method := pick(r, "isLessThan", "isGreaterThan")
	return pick(r,
		fmt.Sprintf("%s.model %s '%s'", attribute, order, pick(r, "a", "b")),
		fmt.Sprintf("%s['numa'] %s %d", attribute, order, r.IntN(2)),
		attribute+".model in ['b', 'c']",
		attribute+".ecc",
		attribute+".model"+pick(r, ".upperAscii().matches('^A')", ".contains('b')", ".startsWith('a')", ".lowerAscii().endsWith('b')"),
		fmt.Sprintf("%s.compareTo(%s) %s 0", memory, size, order),
		fmt.Sprintf("%s.%s(%s)", memory, method, size),
		fmt.Sprintf("%s.cuda.%s(%s)", attribute, method, version),
		fmt.Sprintf("(has(%[1]s.link) && %[1]s.link == 'nv')", attribute),
		"!('link' in "+attribute+")")
}

func (r random) expression(depth int) string {
	if depth == 0 || r.oneIn(2) {
		return r.comparison()
	}
	return pick(r, "", "!") + "(" + r.expression(depth-1) + pick(r, " && ", " || ", " || ") + r.expression(depth-1) + ")"
}

func (r random) slice() *resourceapi.ResourceSlice {
	slice := &resourceapi.ResourceSlice{TypeMeta: resourceKind("ResourceSlice"), ObjectMeta: metav1.ObjectMeta{Name: "slice"},
		Spec: resourceapi.ResourceSliceSpec{Driver: driver, NodeName: new("node"), Pool: resourceapi.ResourcePool{Name: "pool", ResourceSliceCount: 1}}}
	for i := range 4 + r.IntN(5) {
		device := resourceapi.Device{Name: fmt.Sprint("gpu-", i),
			Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{
				"model": {StringValue: new(pick(r, "a", "b"))}, driver + "/numa": {IntValue: new(r.Int64N(2))},
				"ecc": {BoolValue: new(r.oneIn(2))}, "cuda": {VersionValue: new(pick(r, "8.0.0", "9.2.0", "10.0.0"))}},
			Capacity: map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{"memory": {Value: resource.MustParse(pick(r, "40Gi", "80Gi"))}}}
		if !r.oneIn(3) {
			device.Attributes["link"] = resourceapi.DeviceAttribute{StringValue: new(pick(r, "nv", "pci"))}
		}
		if r.oneIn(8) {
			device.Taints = []resourceapi.DeviceTaint{{Key: "hot", Effect: resourceapi.DeviceTaintEffectNoSchedule}}
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	}
	return slice
}

func (r random) subRequest(name string) resourceapi.DeviceSubRequest {
	request := resourceapi.DeviceSubRequest{Name: name, DeviceClassName: "any",
		AllocationMode: resourceapi.DeviceAllocationModeExactCount, Count: 1 + r.Int64N(2),
		Selectors: []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: r.expression(2)}}}}
	if r.oneIn(6) {
		request.AllocationMode, request.Count = resourceapi.DeviceAllocationModeAll, 0
	}
	if r.oneIn(2) {
		request.Tolerations = []resourceapi.DeviceToleration{{Key: "hot", Operator: resourceapi.DeviceTolerationOpExists}}
	}
	return request
}

func (r random) claim(name string) *resourceapi.ResourceClaim {
	var devices resourceapi.DeviceClaim
	for i := range 1 + r.IntN(2) {
		request, first := resourceapi.DeviceRequest{Name: fmt.Sprint("r", i)}, r.subRequest("first")
		// Where a later alternative asks for all, the allocator mixes it up with the first.
		if second := r.subRequest("second"); r.oneIn(3) && second.Count > 0 {
			request.FirstAvailable = []resourceapi.DeviceSubRequest{first, second}
		} else {
			request.Exactly = &resourceapi.ExactDeviceRequest{DeviceClassName: first.DeviceClassName, Selectors: first.Selectors,
				AllocationMode: first.AllocationMode, Count: first.Count, Tolerations: first.Tolerations}
		}
		devices.Requests = append(devices.Requests, request)
	}
	// The allocator fails with an error where a request for all devices breaks a constraint.
	if r.oneIn(2) && !strings.Contains(show(devices), `"All"`) {
		attribute := resourceapi.FullyQualifiedName(driver + pick(r, "/numa", "/model", "/link"))
		devices.Constraints = []resourceapi.DeviceConstraint{{MatchAttribute: &attribute}}
	}
	return &resourceapi.ResourceClaim{TypeMeta: resourceKind("ResourceClaim"),
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: home}, Spec: resourceapi.ResourceClaimSpec{Devices: devices}}
}

// allocate returns what Kubernetes' allocator gives the claim, or nil.
func allocate(t *testing.T, node *corev1.Node, slice *resourceapi.ResourceSlice, taken sets.Set[structured.DeviceID],
	claim *resourceapi.ResourceClaim) *resourceapi.AllocationResult {
	allocator, err := structured.NewAllocator(t.Context(), structured.Features{PrioritizedList: true, DeviceTaints: true},
		structured.AllocatedState{AllocatedDevices: taken}, anyDevice{}, []*resourceapi.ResourceSlice{slice}, compiled)
	require.NoError(t, err)
	results, err := allocator.Allocate(t.Context(), node, []*resourceapi.ResourceClaim{claim})
	require.NoError(t, err, show(claim))
	if len(results) == 0 {
		return nil
	}
	return &results[0]
}

// Each claim that fits is allocated as Kubernetes would, and stays in the input of the next.
func TestClaimsFitWhereTheAllocatorServesThem(t *testing.T) {
	type placedPod struct{ Devices []struct{ ID string } }
	type answer struct {
		Verdict string
		Pods    []placedPod
	}
	node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	class, _ := anyDevice{}.Get("")
	seen := tally{}
	for seed := range 150 * *rounds {
		r, taken := seeded(seed), sets.New[structured.DeviceID]()
		slice := r.slice()
		objects := []any{node, class, slice}
		for i := range 4 {
			claim, pod := r.claim(fmt.Sprint("claim-", i)), newPod("new")
			pod.Namespace, pod.Spec.Containers = home, []corev1.Container{{Name: "main"}}
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "devices", ResourceClaimName: &claim.Name}}
			input := slices.Concat(objects, []any{claim, pod})
			got, want := ask[struct{ Gangs []answer }](t, input, "plan", "--json").Gangs[0], allocate(t, node, slice, taken, claim)
			seen.note("served", want != nil)
			if want == nil {
				require.Equal(t, "infeasible", got.Verdict, "seed %d\n%s", seed, show(input))
				continue
			}
			require.Equal(t, "placed", got.Verdict, "seed %d: %s\n%s", seed, show(want.Devices), show(input))

			// The devices that gangfit chose must serve the claim by themselves.
			ours := slice.DeepCopy()
			ours.Spec.Devices = slices.DeleteFunc(ours.Spec.Devices, func(device resourceapi.Device) bool {
				return !slices.Contains(got.Pods[0].Devices, struct{ ID string }{device.Name})
			})
			require.NotNil(t, allocate(t, node, ours, taken, claim), "seed %d: %v\n%s", seed, got, show(input))

			claim.Status.Allocation, objects = want, append(objects, claim)
			for _, result := range want.Devices.Results {
				taken.Insert(structured.MakeDeviceID(result.Driver, result.Pool, result.Device))
				seen.note("a second alternative", strings.HasSuffix(result.Request, "/second"))
			}
		}
	}
	seen.requireEach(t, bothWays("served", "a second alternative")...)
}
