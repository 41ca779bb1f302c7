package gangfit_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// CMake finds the sources by a glob, but cgo needs each one named.
func TestEverySourceIsCompiled(t *testing.T) {
	var units []byte
	for _, unit := range glob(t, "*.cc") {
		units = append(units, read(t, unit)...)
	}
	sources := append(glob(t, "../../lib/*.cc"), glob(t, "../../lib/*/*.cc")...)
	for _, source := range append(sources, glob(t, "../../capi/shim/*.cc")...) {
		path := strings.TrimPrefix(filepath.ToSlash(source), "../../")
		count := bytes.Count(units, []byte(fmt.Sprintf("#include %q", path)))
		if count != 1 && !strings.HasPrefix(path, "lib/manifests/") {
			t.Errorf("%s is in %d of the .cc files of this folder, and must be in one", path, count)
		}
	}
}

// Following the includes shows that a vendored copy builds, without compiling the core again.
func TestVendoringKeepsWhatTheBuildIncludes(t *testing.T) {
	root, err := filepath.Abs("../..")
	must(t, err)
	host := t.TempDir()
	const module = "github.com/gangfit/gangfit"
	goMod := fmt.Sprintf("module host\ngo 1.19\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root)
	must(t, os.WriteFile(filepath.Join(host, "go.mod"), []byte(goMod), 0o600))
	must(t, os.WriteFile(filepath.Join(host, "main.go"), read(t, "../../examples/go/main.go"), 0o600))
	command := exec.Command("go", "mod", "vendor")
	command.Dir = host
	command.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go mod vendor: %v\n%s", err, output)
	}

	vendored := filepath.Join(host, "vendor", module)
	ourInclude := regexp.MustCompile(`#include "((gangfit|lib|capi)/.*)"`)
	seen := map[string]bool{}
	for queue := glob(t, vendored+"/capi/go/*.cc"); len(queue) > 0; queue = queue[1:] {
		for _, match := range ourInclude.FindAllStringSubmatch(string(read(t, queue[0])), -1) {
			path := filepath.Join(vendored, match[1])
			if match[2] == "gangfit" {
				path = filepath.Join(vendored, "include", match[1])
			}
			if !seen[path] {
				seen[path], queue = true, append(queue, path)
			}
		}
	}
	if !seen[filepath.Join(vendored, "include/gangfit/cluster.h")] {
		t.Error("the includes did not lead to the public API")
	}
	if _, err := os.Stat(filepath.Join(vendored, "lib/manifests")); err == nil {
		t.Error("lib/manifests, which needs libyaml, was vendored")
	}
}
