package grove_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	"github.com/google/go-cmp/cmp"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"sigs.k8s.io/yaml"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

// tests/formats/grove_fixture_test.cc reads the same folder.
const fixtures = "../../../tests/formats/testdata/grove"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q with %q", err, kind, part)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// edit takes pairs of an old text and a new one, and replaces the first of each.
func edit(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("there is no %q to replace", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func manifests(t *testing.T, text string) (env grove.Environment, set *grovev1.PodCliqueSet) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		switch kind := decode[map[string]any](t, document)["kind"]; kind {
		case "ClusterTopologyBinding":
			env.Bindings = append(env.Bindings, decode[grovev1.ClusterTopologyBinding](t, document))
		case "PriorityClass":
			env.PriorityClasses = append(env.PriorityClasses, decode[schedulingv1.PriorityClass](t, document))
		case "PodCliqueSet":
			set = decode[*grovev1.PodCliqueSet](t, document)
		default:
			t.Fatalf("unexpected kind %v", kind)
		}
	}
	return env, set
}

// serving has the bindings "power" and "net", in that order. The latter has block, rack and host.
func serving(t *testing.T, edits ...string) (grove.Environment, *grovev1.PodCliqueSet) {
	t.Helper()
	return manifests(t, edit(t, read(t, fixtures, "serving.yaml"), edits...))
}

func openSession(t *testing.T, env grove.Environment, changes gangfit.Changes) *gangfit.Session {
	t.Helper()
	for _, binding := range env.Bindings {
		topology, err := grove.Topology(&binding)
		must(t, err)
		changes.Topologies = append(changes.Topologies, topology)
	}
	cluster, err := gangfit.NewCluster()
	must(t, err)
	t.Cleanup(func() { cluster.Close() })
	must(t, cluster.Update(changes))
	session, err := cluster.OpenSession()
	must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// outline writes a tree as name<required,preferred>(children).
func outline(group gangfit.Group) string {
	text := group.Name
	if group.Required+group.Preferred != "" {
		text += "<" + group.Required + "," + group.Preferred + ">"
	}
	var children []string
	for _, child := range group.Groups {
		children = append(children, outline(child))
	}
	if len(children) > 0 {
		text += "(" + strings.Join(children, " ") + ")"
	}
	return text
}
