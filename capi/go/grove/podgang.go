package grove

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ai-dynamo/grove/operator/api/common"
	"github.com/ai-dynamo/grove/operator/api/common/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// ErrIncomplete means that a PodGang has fewer pods than its minimums, as it does while Grove is
// creating them. Try again when its pods change.
var ErrIncomplete = errors.New("grove: the PodGang lacks pods")

var (
	podGroupsField = field.NewPath("spec", "podgroups")
	configsField   = field.NewPath("spec", "topologyConstraintGroupConfigs")
)

// A PodGang is what a Grove PodGang and its Pods ask for.
type PodGang struct {
	Gang gangfit.Gang
	// Its pods that are bound. Send them to the cluster or session before each placement, since an
	// index is a pod's position among those that exist now.
	Members []gangfit.Pod
	// For [gangfit.PlaceOptions]: the nodes of the gang that reuseReservationRef names.
	Hints []string
	// Of a scaled PodGang, the name of its base in the same namespace: see [PodGang.Follow].
	Base string
	// As in [Set].
	Ignored   []string
	Condition *metav1.Condition

	pending map[slot]types.NamespacedName
}

// A slot is the place of a pod in a gang: the path of its leaf, and its index there.
type slot struct {
	group string
	index int32
}

// PodName returns the unbound Pod that a pod of the gang's plan stands for, if there is one.
func (g PodGang) PodName(planned gangfit.PlacedPod) (types.NamespacedName, bool) {
	name, found := g.pending[slot{planned.Group, planned.Index}]
	return name, found
}

// Follow keeps the new pods of a scaled gang in the domain that its base requires and runs in. Send the
// changes, which have the base's members, to the session before each placement. They are empty if the base
// requires no level.
func (g *PodGang) Follow(base PodGang) gangfit.Changes {
	root := base.Gang.Root
	if root.Required == "" {
		return gangfit.Changes{}
	}
	root.Together = gangfit.Together{Level: root.Required, Key: root.Name}
	g.Gang.Root.Together, g.Gang.Root.Topology = root.Together, cmp.Or(g.Gang.Root.Topology, root.Topology)
	return gangfit.Changes{Gangs: []gangfit.Group{root}, Pods: base.Members}
}

// PlacementScore returns the value for a PodGang's status.placementScore: in (0, 1], where 1 is the
// best. It is nil unless the plan is placed.
func PlacementScore(plan gangfit.Plan) *float64 {
	if plan.Verdict != gangfit.Placed {
		return nil
	}
	return &plan.Score
}

// ReadPodGang translates a scheduler.grove.io/v1alpha1 PodGang, typed or unstructured. Constraints
// are dropped as in [Environment.ReadSet].
//
// Among pods it finds those that the PodGang lists, and those that are labelled with the gang in its
// reuseReservationRef. A listed pod that is absent, finished or being deleted does not count.
func (e Environment) ReadPodGang(object runtime.Object, pods []*corev1.Pod) (PodGang, error) {
	wire, err := decodePodGang(object)
	if err != nil {
		return PodGang{}, err
	}
	r := &podGangReader{wire: wire, live: livePods(pods), listed: sets.New[types.NamespacedName]()}
	if r.levels, err = e.levels(wire.topology(), byKey, &r.findings); err != nil {
		return PodGang{}, err
	}
	r.read.pending = map[slot]types.NamespacedName{}
	r.read.Gang.Priority = e.priority(wire.Spec.PriorityClass, &r.findings)
	r.read.Gang.Root = r.root()
	if r.levels.used && r.levels.outage.reason == constants.ConditionReasonTopologyNameMissing {
		r.refuse(field.Required(field.NewPath("metadata", "annotations").Key(constants.AnnotationTopologyName),
			"the constraints need a topology"))
	}
	switch {
	case len(r.faults) > 0:
		return PodGang{}, invalid(podGangKind.Kind, wire.name(), r.faults)
	case r.shortfall != "":
		return PodGang{}, fmt.Errorf("%w: in %q, %s", ErrIncomplete, wire.name(), r.shortfall)
	case len(r.read.Gang.Root.Groups) == 0:
		return PodGang{}, fmt.Errorf("%w: %q has none", ErrIncomplete, wire.name())
	}
	r.read.Base, r.read.Hints = wire.Metadata.Labels[common.LabelBasePodGang], r.hints(pods)
	r.read.Ignored, r.read.Condition = r.ignored, r.levels.condition(wire.Metadata.Generation)
	return r.read, nil
}

// A podGangReader is the state of one call of [Environment.ReadPodGang].
type podGangReader struct {
	findings
	wire      *wirePodGang
	levels    *levels
	live      map[types.NamespacedName]*corev1.Pod
	listed    sets.Set[types.NamespacedName]
	unclaimed map[string]*wirePodGroup // podgroups that no config has taken
	shortfall string                   // the first podgroup below its minimum
	read      PodGang
}

func (r *podGangReader) root() gangfit.Group {
	spec := &r.wire.Spec
	root := gangfit.Group{Name: r.wire.name(), Topology: r.levels.topology.Name}
	within := r.levels.constrain(&root, "", spec.Constraint.Pack, 0)
	if len(spec.PodGroups) == 0 {
		r.refuse(field.Required(podGroupsField, "needs at least one podgroup"))
	}
	names := sets.New[string]() // KAI, too, has one name space for both kinds
	r.unclaimed = map[string]*wirePodGroup{}
	for i, podGroup := range spec.PodGroups {
		r.claimName(names, podGroup.Name, podGroupsField.Key(podGroup.Name))
		r.unclaimed[podGroup.Name] = &spec.PodGroups[i]
	}
	for _, config := range spec.Configs {
		r.claimName(names, config.Name, configsField.Key(config.Name))
		root.Groups = append(root.Groups, r.config(config, within))
	}
	for i, podGroup := range spec.PodGroups {
		if r.unclaimed[podGroup.Name] == &spec.PodGroups[i] {
			root.Groups = append(root.Groups, r.podGroup(&podGroup, "", within))
		}
	}
	root.Groups = slices.DeleteFunc(root.Groups, isEmpty)
	return root
}

func (r *podGangReader) config(config wireConfig, within int) gangfit.Group {
	group := gangfit.Group{Name: config.Name}
	within = r.levels.constrain(&group, group.Name, config.Constraint.Pack, within)
	for i, name := range config.PodGroups {
		podGroup := r.unclaimed[name]
		if podGroup == nil {
			r.refuse(field.Invalid(configsField.Key(config.Name).Child("podGroupNames").Index(i), name,
				"is not defined, or already in a group config"))
			continue
		}
		delete(r.unclaimed, name)
		group.Groups = append(group.Groups, r.podGroup(podGroup, group.Name+"/", within))
	}
	group.Groups = slices.DeleteFunc(group.Groups, isEmpty)
	return group
}

func (r *podGangReader) podGroup(podGroup *wirePodGroup, prefix string, within int) gangfit.Group {
	at, path := podGroupsField.Key(podGroup.Name), prefix+podGroup.Name
	pods := r.podsOf(podGroup, at.Child("podReferences"))
	if podGroup.MinReplicas < 0 {
		r.refuse(field.Invalid(at.Child("minReplicas"), podGroup.MinReplicas, "must not be negative"))
	}
	if len(pods) < podGroup.MinReplicas && r.shortfall == "" {
		r.shortfall = fmt.Sprintf("%s has %d of the %d that it needs", podGroup.Name, len(pods), podGroup.MinReplicas)
	}
	leaf := r.commonLeaf(r.indexPods(pods, path), path, at.Child("podReferences"))
	leaf.Name, leaf.Pods, leaf.MinPods = podGroup.Name, len(pods), gangfit.AtLeast(podGroup.MinReplicas)
	r.levels.constrain(&leaf, path, podGroup.Constraint.Pack, within)
	return leaf
}

func isEmpty(group gangfit.Group) bool { return group.Pods == 0 && len(group.Groups) == 0 }
