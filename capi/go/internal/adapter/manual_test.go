package adapter_test

// The annotations that docs/hosts.md shows.

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func TestTheManualsAnnotationsAreRead(t *testing.T) {
	var object corev1.Pod
	fakehost.WantEqual(t, yaml.UnmarshalStrict([]byte(`
metadata:
  annotations:
    gangfit.github.io/together: '{"level": "block", "key": "llm"}'
    gangfit.github.io/max-size: '{"decode": 8}'
`), &object), nil)
	rules, err := translate.ParseAnnotations("ml/job", object.Annotations, translate.IsRuleName)
	fakehost.WantEqual(t, err, nil)
	fakehost.WantEqual(t, rules.Together, gangfit.Together{Level: "block", Key: "ml/llm"})
	fakehost.WantEqual(t, rules.MaxSize["decode"], 8)
}
