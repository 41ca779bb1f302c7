package grove

import (
	"fmt"

	"github.com/ai-dynamo/grove/operator/api/common"
	"github.com/ai-dynamo/grove/operator/api/common/constants"
	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const maxSetReplicas = 10_000 // as for the gangfit command

var (
	templateField = field.NewPath("spec", "template")
	cliquesField  = templateField.Child("cliques")
	scalingField  = templateField.Child("podCliqueScalingGroups")
)

// A Set is what a PodCliqueSet asks for.
type Set struct {
	// One for each replica. They share all but their names, so copy a group before changing it.
	Gangs []gangfit.Gang
	// The rules that a plan will not honour, dropped constraints among them, for a person to read.
	Ignored []string
	// TopologyLevelsUnavailable, with no transition time. It is nil where Grove removes it: when the
	// feature is off and nothing is constrained.
	Condition *metav1.Condition
}

// ReadSet translates a PodCliqueSet that Grove has admitted. As Grove does, it drops the constraints
// whose level or binding is gone, or all if the feature is off. For a new set, call
// [Environment.ValidateSet] first.
func (e Environment) ReadSet(set *grovev1.PodCliqueSet) (Set, error) {
	r, err := e.readSet(set)
	if err == nil {
		err = invalid(constants.KindPodCliqueSet, qualify(set.Namespace, set.Name), r.faults)
	}
	if err != nil {
		return Set{}, err
	}
	read := Set{Ignored: r.ignored, Condition: r.levels.condition(set.Generation)}
	for replica := range int(set.Spec.Replicas) {
		name := common.GenerateBasePodGangName(common.ResourceNameReplica{Name: set.Name, Replica: replica})
		r.gang.Root.Name = qualify(set.Namespace, name)
		read.Gangs = append(read.Gangs, r.gang)
	}
	return read, nil
}

// ValidateSet checks a PodCliqueSet that is about to be created: its topology constraints by Grove's
// rules, and the rest as far as [Environment.ReadSet] needs. Warnings do not bar it.
func (e Environment) ValidateSet(set *grovev1.PodCliqueSet) (warnings []string, faults field.ErrorList) {
	r, err := e.readSet(set)
	if err != nil {
		return nil, field.ErrorList{field.InternalError(templateField, err)} // the binding is at fault
	}
	return r.warnings, append(r.faults, r.inadmissible...)
}

// A setReader is the state of reading or validating one PodCliqueSet.
type setReader struct {
	findings
	levels    *levels
	topology  string                                    // the first that the set names
	unclaimed map[string]*grovev1.PodCliqueTemplateSpec // cliques that no scaling group has taken
	gang      gangfit.Gang

	// These concern only a new set.
	inadmissible field.ErrorList
	warnings     []string
}

func (e Environment) readSet(set *grovev1.PodCliqueSet) (r *setReader, err error) {
	template := &set.Spec.Template
	r = &setReader{topology: firstTopology(template), unclaimed: map[string]*grovev1.PodCliqueTemplateSpec{}}
	if r.levels, err = e.levels(r.topology, byDomain, &r.findings); err != nil {
		return nil, err
	}
	if replicas := set.Spec.Replicas; replicas < 0 || replicas > maxSetReplicas {
		r.refuse(field.Invalid(field.NewPath("spec", "replicas"), replicas,
			fmt.Sprintf("must be from 0 to the limit of %d", maxSetReplicas)))
	}
	r.gang.Priority = e.priority(template.PriorityClassName, &r.findings)
	r.ignoreOwnRules("", set.Annotations, len(template.ResourceSharing))
	r.gang.Root = r.root(template)
	return r, nil
}

func (r *setReader) root(template *grovev1.PodCliqueSetTemplateSpec) gangfit.Group {
	root := gangfit.Group{Topology: r.levels.topology.Name}
	within := r.constrain(&root, "", template.TopologyConstraint, templateField, scope{})
	cliques := r.indexCliques(template.Cliques)
	names := sets.New[string]()
	for i := range template.PodCliqueScalingGroupConfigs {
		config := &template.PodCliqueScalingGroupConfigs[i]
		r.claimName(names, config.Name, scalingField.Key(config.Name))
		root.Groups = append(root.Groups, r.scalingGroup(config, within))
	}
	for _, clique := range cliques {
		if r.unclaimed[clique.Name] == clique {
			root.Groups = append(root.Groups, r.clique(clique, "", within))
		}
	}
	return root
}

// indexCliques checks the cliques' names, marks them as unclaimed, and returns the cliques that are not null.
func (r *setReader) indexCliques(listed []*grovev1.PodCliqueTemplateSpec) (cliques []*grovev1.PodCliqueTemplateSpec) {
	if len(listed) == 0 {
		r.refuse(field.Required(cliquesField, "needs at least one clique"))
	}
	names := sets.New[string]()
	for i, clique := range listed {
		if clique == nil {
			r.refuse(field.Required(cliquesField.Index(i), ""))
			continue
		}
		r.claimName(names, clique.Name, cliquesField.Key(clique.Name))
		r.unclaimed[clique.Name] = clique
		cliques = append(cliques, clique)
	}
	return cliques
}

func (r *setReader) scalingGroup(config *grovev1.PodCliqueScalingGroupConfig, parent scope) gangfit.Group {
	at := scalingField.Key(config.Name)
	group := gangfit.Group{Name: config.Name, Replicas: int(ptr.Deref(config.Replicas, 1))}
	if group.Replicas < 1 {
		r.refuse(field.Invalid(at.Child("replicas"), group.Replicas, "must be at least 1"))
	}
	group.MaxReplicas = roomToGrow(config.ScaleConfig, group.Replicas)
	group.MinReplicas = r.minAvailable(int(ptr.Deref(config.MinAvailable, 1)), group.Replicas, at)
	r.ignoreOwnRules(group.Name, config.Annotations, len(config.ResourceSharing))
	within := r.constrain(&group, group.Name, config.TopologyConstraint, at, parent)
	if len(config.CliqueNames) == 0 {
		r.refuse(field.Required(at.Child("cliqueNames"), "needs at least one clique"))
	}
	for i, name := range config.CliqueNames {
		clique := r.unclaimed[name]
		if clique == nil {
			r.refuse(field.Invalid(at.Child("cliqueNames").Index(i), name, "is not defined, or already in a scaling group"))
			continue
		}
		delete(r.unclaimed, name)
		group.Groups = append(group.Groups, r.clique(clique, group.Name+"/", within))
	}
	return group
}

func (r *setReader) clique(clique *grovev1.PodCliqueTemplateSpec, prefix string, parent scope) gangfit.Group {
	at, path := cliquesField.Key(clique.Name), prefix+clique.Name
	spec := at.Child("spec")
	leaf := r.leaf(&clique.Spec.PodSpec, spec.Child("podSpec"))
	if clique.Spec.Replicas < 0 {
		r.refuse(field.Invalid(spec.Child("replicas"), clique.Spec.Replicas, "must not be negative"))
	}
	pods := max(clique.Spec.Replicas, 1) // Grove's 0 is 1
	leaf.Name, leaf.Pods = clique.Name, int(pods)
	leaf.MaxPods = roomToGrow(clique.Spec.ScaleConfig, leaf.Pods)
	leaf.MinPods = r.minAvailable(int(ptr.Deref(clique.Spec.MinAvailable, pods)), leaf.Pods, spec)
	r.constrain(&leaf, path, clique.TopologyConstraint, at, parent)
	r.ignore(path, ignoredInSpec(&clique.Spec.PodSpec)...)
	r.ignoreOwnRules(path, clique.Annotations, len(clique.ResourceSharing))
	return leaf
}

// roomToGrow returns the most replicas that the autoscaler may ask for, or 0 if it may add none.
func roomToGrow(scaling *grovev1.AutoScalingConfig, replicas int) int {
	if scaling == nil || int(scaling.MaxReplicas) <= replicas {
		return 0
	}
	return int(scaling.MaxReplicas)
}

func (r *setReader) minAvailable(minimum, replicas int, owner *field.Path) *int {
	if minimum < 1 || minimum > replicas {
		r.refuse(field.Invalid(owner.Child("minAvailable"), minimum, fmt.Sprintf("must be from 1 to replicas, %d", replicas)))
	}
	return &minimum
}

// ignoreOwnRules records what a set, a scaling group and a clique can all carry.
func (r *setReader) ignoreOwnRules(path string, annotations map[string]string, sharedResources int) {
	r.ignore(path, ignoredInAnnotations(annotations)...)
	if sharedResources > 0 {
		r.ignore(path, "resourceSharing")
	}
}
