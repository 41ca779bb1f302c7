package grove_test

import (
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestAnExistingSetOutlivesChangesThatBarANewOne(t *testing.T) {
	const (
		whole    = "ml/llm-0<block,rack>(decode<rack,>(worker<host,host> leader) router)"
		bare     = "ml/llm-0(decode(worker leader) router)"
		fine     = "False AllClusterTopologyLevelsAvailable"
		rack     = "  - {domain: rack, key: example.com/rack}\n"
		block    = "  - {domain: block, key: example.com/block}\n"
		template = "spec.template.topologyConstraint"
		decode   = "spec.template.podCliqueScalingGroups[decode].topologyConstraint"
	)
	for name, test := range map[string]struct {
		edits           []string
		disabled        bool
		tree, condition string
		ignored         int
		barredAt        string // the first fault of a new set
	}{
		"no change": {tree: whole, condition: fine},
		"level gone": {
			edits: []string{rack, ""},
			tree:  "ml/llm-0<block,>(decode(worker<host,host> leader) router)", ignored: 2,
			condition: "True ClusterTopologyLevelsUnavailable", barredAt: template + ".pack.preferred",
		},
		"binding gone": {
			edits: []string{"{name: net}", "{name: other}"}, tree: bare, ignored: 5,
			condition: "Unknown ClusterTopologyNotFound", barredAt: template + ".topologyName",
		},
		"feature off": {
			disabled: true, tree: bare, ignored: 5,
			condition: "Unknown TopologyAwareSchedulingDisabled", barredAt: template,
		},
		"no name": {
			edits: []string{"topologyName: net, ", ""}, tree: bare, ignored: 5,
			condition: "Unknown TopologyNameMissing", barredAt: template + ".topologyName",
		},
		"name only on a child": {
			edits: []string{"topologyName: net, ", "", "{pack: {required: host", "{topologyName: net, pack: {required: host"},
			tree:  whole, condition: fine, barredAt: template + ".topologyName",
		},
		"levels reordered": {
			edits: []string{block + rack, rack + block},
			tree:  "ml/llm-0<block,rack>(decode(worker<host,host> leader) router)", condition: fine,
			barredAt: decode + ".pack.required",
		},
		"packDomain": {
			edits: []string{"{pack: {required: rack}}", "{packDomain: rack}"}, tree: whole, condition: fine,
			barredAt: decode + ".packDomain",
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, manifest := serving(t, test.edits...)
			env.TopologyDisabled, manifest.Generation = test.disabled, 7
			set, err := env.ReadSet(manifest)
			must(t, err)
			equal(t, "tree", outline(set.Gangs[0].Root), test.tree)
			equal(t, "ignored rules", len(set.Ignored), test.ignored)
			equal(t, "type", set.Condition.Type, "TopologyLevelsUnavailable")
			equal(t, "condition", string(set.Condition.Status)+" "+set.Condition.Reason, test.condition)
			equal(t, "generation", set.Condition.ObservedGeneration, 7)
			_, err = openSession(t, env, gangfit.Changes{}).Place(t.Context(), set.Gangs[0], gangfit.PlaceOptions{})
			must(t, err)

			barredAt := ""
			if _, faults := env.ValidateSet(manifest); len(faults) > 0 {
				barredAt = faults[0].Field
			}
			equal(t, "fault", barredAt, test.barredAt)
		})
	}
}

func TestADroppedConstraintIsNamed(t *testing.T) {
	env, manifest := serving(t, "domain: rack", "domain: row")
	set, err := env.ReadSet(manifest)
	must(t, err)
	equal(t, "ignored", set.Ignored, []string{
		`preferred rack (the topology "net" has no such level)`,
		`decode: required rack (the topology "net" has no such level)`,
	})
	equal(t, "message", set.Condition.Message, `constraints are dropped on levels that the topology "net" lacks: rack`)
}

func TestAnUnconstrainedSetHasAConditionOnlyWhileTheFeatureIsOn(t *testing.T) {
	env, manifest := manifests(t, read(t, fixtures, "ignored.yaml"))
	set, err := env.ReadSet(manifest)
	must(t, err)
	equal(t, "status", set.Condition.Status, "False")

	env.TopologyDisabled = true
	set, err = env.ReadSet(manifest)
	must(t, err)
	equal(t, "condition", set.Condition, nil)
	_, faults := env.ValidateSet(manifest)
	equal(t, "faults", faults, nil)
}

func TestAPreferenceBroaderThanItsRequirementOnlyWarns(t *testing.T) {
	env, manifest := serving(t)
	warnings, _ := env.ValidateSet(manifest)
	equal(t, "warnings", warnings, nil)

	env, manifest = serving(t, "preferred: host", "preferred: rack")
	warnings, faults := env.ValidateSet(manifest)
	equal(t, "faults", faults, nil)
	equal(t, "warnings", warnings, []string{`spec.template.cliques[worker].topologyConstraint.pack.preferred: ` +
		`"rack" is broader than the required "host", so it adds nothing`})
}

func TestAMalformedSetIsRefusedEvenIfItExists(t *testing.T) {
	for field, edits := range map[string][]string{
		`PodCliqueSet "ml/llm": spec.template.cliques[worker].spec.minAvailable`: {"minAvailable: 3", "minAvailable: 5"},
		`ClusterTopologyBinding "net": spec.levels[1].domain`:                    {"domain: rack", "domain: block"},

		"spec.template.cliques[0]: Required":   {"    cliques:\n", "    cliques:\n    - null\n"},
		"spec.template.cliques[].name":         {"name: router", `name: ""`},
		"tolerations[0].value":                 {"operator: Exists", "operator: Exists, value: x"},
		"[decode].topologyConstraint.topology": {"{pack: {required: rack}}", "{topologyName: power, pack: {required: hall}}"},
	} {
		env, manifest := serving(t, edits...)
		_, err := env.ReadSet(manifest)
		refused(t, err, gangfit.ErrInvalidArgument, field)
	}
}

func TestATolerationsBoundIsListedAsIgnored(t *testing.T) {
	env, manifest := serving(t, "{key: team, value: ml}", `{key: age, operator: Lt, value: "3"}`)
	set, err := env.ReadSet(manifest)
	must(t, err)
	equal(t, "ignored", set.Ignored, []string{"decode/worker: the bound of the toleration age"})
}
