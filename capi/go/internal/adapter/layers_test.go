package adapter_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	bindingPath = "github.com/gangfit/gangfit/capi/go"
	bindingDir  = "../.."
	adapterDir  = "internal/adapter"
	mirrorDir   = adapterDir + "/mirror"
)

var (
	// layers has the adapter's packages, lowest first. Each may import only those before it.
	layers = []string{
		mirrorDir, adapterDir + "/translate", adapterDir + "/planning", adapterDir + "/quota", adapterDir + "/disruption",
		adapterDir + "/store", adapterDir + "/lifetime", adapterDir + "/moves", adapterDir + "/claims", adapterDir + "/dra",
		adapterDir, adapterDir + "/adaptertest", adapterDir + "/adaptertest/fakehost", adapterDir + "/adaptertest/dratest",
	}
	hostDirs = []string{"volcano", "kai", "grove"}
)

// forEachSource parses every Go file below the folders, other than tests. Folders and the dir that it passes
// on are relative to the binding's.
func forEachSource(t *testing.T, folders []string, visit func(dir, name string, file *ast.File)) {
	t.Helper()
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS(bindingDir), folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(bindingDir, name), nil, parser.SkipObjectResolution)
			if err == nil {
				visit(filepath.ToSlash(filepath.Dir(name)), name, file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

// upwardImports returns what a file of that layer imports from its own or a higher one, or from a host.
func upwardImports(layer int, file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		dir, isOurs := strings.CutPrefix(importPath(spec), bindingPath+"/")
		if isOurs && (slices.Contains(layers[layer:], dir) || slices.Contains(hostDirs, dir)) {
			paths = append(paths, dir)
		}
	}
	return paths
}

// makesPods reports whether a file could construct a gangfit.Pod. Every way to do so names the type, so any
// use of the name counts, except for a field, parameter or result that passes a slice of them on.
func makesPods(file *ast.File) (found bool) {
	at := slices.IndexFunc(file.Imports, func(spec *ast.ImportSpec) bool { return importPath(spec) == bindingPath })
	if at < 0 {
		return false
	}
	binding := "gangfit"
	if name := file.Imports[at].Name; name != nil {
		binding = name.Name
	}
	isPod := func(node ast.Node) bool {
		selector, isSelector := node.(*ast.SelectorExpr)
		if !isSelector || selector.Sel.Name != "Pod" {
			return false
		}
		name, isName := selector.X.(*ast.Ident)
		return isName && name.Name == binding
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if field, isField := node.(*ast.Field); isField {
			if slice, isArray := field.Type.(*ast.ArrayType); isArray && slice.Len == nil && isPod(slice.Elt) {
				return false
			}
		}
		found = found || isPod(node)
		return true
	})
	return found || binding == "." // a dot import would hide the type
}

func TestImportsRunDownTheLayers(t *testing.T) {
	forEachSource(t, []string{adapterDir}, func(dir, name string, file *ast.File) {
		if layer := slices.Index(layers, dir); layer < 0 {
			t.Errorf("%s is in no layer: add its package to layers", name)
		} else if upward := upwardImports(layer, file); len(upward) > 0 {
			t.Errorf("%s imports %v from above its layer", name, upward)
		}
	})
}

func TestOnlyTheMirrorMakesPods(t *testing.T) {
	forEachSource(t, append([]string{adapterDir}, hostDirs...), func(dir, name string, file *ast.File) {
		if dir != mirrorDir && makesPods(file) {
			t.Errorf("%s constructs a gangfit.Pod: give package mirror a method for that", name)
		}
	})
}

func TestTheLayerChecksSeeViolations(t *testing.T) {
	parse := func(path, code string) *ast.File {
		file, err := parser.ParseFile(token.NewFileSet(), "", fmt.Sprintf("package p; import core %q; %s", path, code), 0)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	for code, want := range map[string]bool{
		"var _ = core.Pod{}":                    true,
		`var _ = []*core.Pod{{Name: "p"}}`:      true,
		"var _ = make([]core.Pod, 1)":           true,
		"var _ = new(core.Pod)":                 true,
		"var pod core.Pod":                      true,
		"type alias = core.Pod":                 true,
		"func f() (pod core.Pod) { return }":    true,
		"type gang struct{ pods []core.Pod }":   false,
		"var _, _ = core.PlacedPod{}, v1.Pod{}": false,
	} {
		if got := makesPods(parse(bindingPath, code)); got != want {
			t.Errorf("%s: got %v", code, got)
		}
	}
	for dir, want := range map[string]int{mirrorDir: 0, "allocation": 0, adapterDir + "/claims": 1, adapterDir: 1, "kai": 1} {
		if got := upwardImports(1, parse(bindingPath+"/"+dir, "")); len(got) != want {
			t.Errorf("an import of %s in %s: got %v", dir, layers[1], got)
		}
	}
}
