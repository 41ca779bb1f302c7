package adapter

// The annotations that docs/hosts.md shows.

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestTheManualsAnnotationsAreRead(t *testing.T) {
	var object corev1.Pod
	wantEqual(t, yaml.UnmarshalStrict([]byte(`
metadata:
  annotations:
    gangfit.github.io/together: '{"level": "block", "key": "llm"}'
    gangfit.github.io/max-size: '{"decode": 8}'
`), &object), nil)
	terms, err := parseTerms("ml/job", object.Annotations)
	wantEqual(t, err, nil)
	wantEqual(t, terms.together, gangfit.Together{Level: "block", Key: "ml/llm"})
	wantEqual(t, terms.maxSize["decode"], 8)
}
