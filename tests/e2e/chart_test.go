package e2e

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const (
	hostExamples    = repository + "/examples/hosts"
	deployingManual = repository + "/docs/deploying.md"
)

// chartFolders has where each host's Go module keeps its Helm chart.
var chartFolders = map[string]string{"volcano": "installer/helm/chart/volcano", "kai": "deployments/kai-scheduler"}

// manifests are the objects of a YAML stream.
type manifests []*unstructured.Unstructured

func parseManifests(t *testing.T, text []byte) (objects manifests) {
	for decoder := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object fields
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object != nil {
			objects = append(objects, &unstructured.Unstructured{Object: object})
		}
	}
}

func (m manifests) find(t *testing.T, kind, name string) fields {
	t.Helper()
	at := slices.IndexFunc(m, func(object *unstructured.Unstructured) bool {
		return object.GetKind() == kind && object.GetName() == name
	})
	require.NotEqual(t, -1, at, "there is no %s %s", kind, name)
	return m[at].Object
}

func contentsOf(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func parseFields(t *testing.T, text any) (parsed fields) {
	require.NoError(t, yaml.Unmarshal([]byte(text.(string)), &parsed))
	return parsed
}

func fieldAt(from fields, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(from, path...)
	return value
}

// hostModule returns a field of the host's Go module, as the plugin is built with it.
func hostModule(t *testing.T, h host, field string) string {
	module, _ := h.crds()
	return strings.TrimSpace(string(outputOf(t, filepath.Join(repository, "capi/go", h.name()),
		"go", "list", "-m", "-f", "{{."+field+"}}", module)))
}

func outputOf(t *testing.T, folder, name string, arguments ...string) []byte {
	command := exec.CommandContext(t.Context(), onPath(t, name), arguments...)
	var complaints strings.Builder
	command.Dir, command.Stderr = folder, &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s %v: %s", name, arguments, &complaints)
	return output
}

// releaseVersion is gangfit's, from the one place that sets it.
func releaseVersion(t *testing.T) string {
	return string(regexp.MustCompile(`project\(gangfit VERSION (\S+)`).FindSubmatch(contentsOf(t, repository+"/CMakeLists.txt"))[1])
}

// renderManualsCommands renders the host's chart once for each `helm upgrade --install` that the manual has for it.
func renderManualsCommands(t *testing.T, h host) (releases []manifests) {
	chart := t.TempDir()
	require.NoError(t, os.CopyFS(chart, os.DirFS(filepath.Join(hostModule(t, h, "Dir"), chartFolders[h.name()]))))
	if h.name() == "kai" { // its one subchart is off by default, and is not in the module
		own, _, _ := bytes.Cut(contentsOf(t, chart+"/Chart.yaml"), []byte("\ndependencies:"))
		require.NoError(t, os.WriteFile(chart+"/Chart.yaml", own, 0o600))
	}
	commands := regexp.MustCompile("`helm upgrade --install (" + h.name() + "[^`]*)`")
	for _, match := range commands.FindAllSubmatch(contentsOf(t, deployingManual), -1) {
		arguments := strings.Fields("template " + string(match[1]))
		arguments[slices.Index(arguments, "$CHART")] = chart
		releases = append(releases, parseManifests(t, outputOf(t, hostExamples, "helm", arguments...)))
	}
	require.NotEmpty(t, releases)
	return releases
}

func TestVolcanosChartRunsGangfitInShadowMode(t *testing.T) {
	release := renderManualsCommands(t, volcano{})[0]
	container := items(release.find(t, "Deployment", "volcano-scheduler"), "spec", "template", "spec", "containers")[0]
	assert.Equal(t, "registry.example.com/gangfit-volcano:"+releaseVersion(t), container["image"])
	assert.Nil(t, container["command"], "the image's entry point must run")
	arguments, _, err := unstructured.NestedStringSlice(container, "args")
	require.NoError(t, err)
	assert.Contains(t, arguments, "--leader-elect=true")
	outputOf(t, ".", "gangfit-volcano", append(arguments, "--version")...) // it fails on a flag that it lacks

	expected := parseFields(t, string(contentsOf(t, hostExamples+"/volcano.yaml")))
	for _, tier := range items(expected, "tiers") {
		for _, plugin := range items(tier, "plugins") {
			if plugin["name"] == "gangfit" {
				plugin["arguments"] = fields{"shadow": "true"}
			}
		}
	}
	config := release.find(t, "ConfigMap", "volcano-scheduler-configmap")
	assert.Equal(t, expected, parseFields(t, fieldAt(config, "data", "volcano-scheduler.conf")))
}

func TestKAIsChartRunsGangfitInShadowModeAndThenInPlaceOfTopology(t *testing.T) {
	releases := renderManualsCommands(t, kai{})
	require.Len(t, releases, 2)
	gangfit := func(shadow string) fields {
		return fields{"enabled": true, "priority": 500.0, "arguments": fields{"shadow": shadow}}
	}
	for i, plugins := range []fields{
		{"gangfit": gangfit("true")},
		{"gangfit": gangfit("false"), "topology": fields{"enabled": false}},
	} {
		assert.Equal(t, plugins, fieldAt(releases[i].find(t, "SchedulingShard", "default"), "spec", "plugins"))
		config := parseFields(t, fieldAt(releases[i].find(t, "ConfigMap", "kai-config-manifest"), "data", "kai-config.yaml"))
		assert.Subset(t, fieldAt(config, "spec", "scheduler", "service", "image"),
			fields{"repository": "registry.example.com", "name": "gangfit-kai", "tag": releaseVersion(t)})
	}
}

func TestTheBinariesAndTheManualNameTheVersionsThatAreBuilt(t *testing.T) {
	for name, h := range map[string]host{"Volcano": volcano{}, "KAI": kai{}} {
		hostVersion := name + " " + hostModule(t, h, "Version")
		printed := string(outputOf(t, ".", "gangfit-"+h.name(), "--version"))
		assert.Contains(t, printed, "gangfit "+releaseVersion(t))
		assert.Contains(t, printed, hostVersion)
		assert.Contains(t, string(contentsOf(t, deployingManual)), hostVersion)
	}
}
