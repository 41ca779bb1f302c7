package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func guardsTheDeviceAnnotations(t *testing.T, c *cluster) {
	as := func(user string) client.Client {
		own, err := c.clientOf(user)
		require.NoError(t, err)
		return client.NewDryRunClient(client.NewNamespacedClient(own, namespace))
	}
	agent := as("system:serviceaccount:kube-system:device-inventory-agent")
	scheduler := as("system:serviceaccount:volcano-system:volcano-scheduler")
	someone := as("someone")
	ids := map[string]string{idsAnnotation: `["a"]`}
	withIDs := func(name string) *corev1.Pod {
		pod := newPod(name, 1)
		pod.Annotations = ids
		return pod
	}
	node := func() *corev1.Node { return newNode(nodeName(0, 0)) }
	pod := func() *corev1.Pod { return newPod("old", 1) }
	binding := func() *corev1.Binding {
		return &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "old", Annotations: ids}, Target: corev1.ObjectReference{Name: node().Name}}
	}
	c.create(withIDs("old"))
	c.applyExample("device-admission.yaml")
	c.await("the policy to take effect", func() bool { return someone.Create(c.ctx, withIDs("new")) != nil })

	facts, otherIDs := annotation(inventoryAnnotation, "{}"), annotation(idsAnnotation, `["b"]`)
	for what, each := range map[string]struct {
		writer client.Client
		write  func(client.Client) error
	}{
		"a node":          {agent, func(by client.Client) error { return by.Patch(c.ctx, node(), facts) }},
		"a node's status": {agent, func(by client.Client) error { return by.Status().Patch(c.ctx, node(), facts) }},
		"a new pod":       {scheduler, func(by client.Client) error { return by.Create(c.ctx, withIDs("new")) }},
		"a pod":           {scheduler, func(by client.Client) error { return by.Patch(c.ctx, pod(), otherIDs) }},
		"a pod's status":  {scheduler, func(by client.Client) error { return by.Status().Patch(c.ctx, pod(), otherIDs) }},
		"a removal":       {scheduler, func(by client.Client) error { return by.Patch(c.ctx, pod(), annotation(idsAnnotation, nil)) }},
		"a pod's binding": {scheduler, func(by client.Client) error { return by.SubResource("binding").Create(c.ctx, pod(), binding()) }},
		"a binding":       {scheduler, func(by client.Client) error { return by.Create(c.ctx, binding()) }},
	} {
		for _, by := range []client.Client{agent, scheduler, someone} {
			if by == each.writer {
				assert.NoError(t, each.write(by), what)
			} else {
				assert.ErrorContains(t, each.write(by), "may write the annotation", what)
			}
		}
	}
	assert.NoError(t, someone.Create(c.ctx, newPod("new", 1)))
	assert.NoError(t, someone.Patch(c.ctx, pod(), annotation("example.com/note", "x")))
	assert.NoError(t, someone.Patch(c.ctx, node(), annotation("example.com/note", "x")))
}

// applyExample creates the objects of a file in examples/hosts, until the test ends.
func (c *cluster) applyExample(file string) {
	text, err := os.ReadFile(filepath.Join(repository, "examples/hosts", file))
	require.NoError(c.t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var parsed unstructured.Unstructured
		require.NoError(c.t, yaml.Unmarshal([]byte(document), &parsed.Object))
		c.create(&parsed)
		c.t.Cleanup(func() { require.NoError(c.t, c.client.Delete(c.ctx, &parsed)) })
	}
}
