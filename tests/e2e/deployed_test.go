package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A deployedScheduler runs as the service account of its host's chart, with the roles that the manual gives it.
type deployedScheduler struct {
	*scheduler
	admin     client.Client // of every namespace
	user      string
	namespace string
}

func deployScheduler(t *testing.T, h host, namespace, account string, objects manifests, prepare ...func(*cluster)) *deployedScheduler {
	c := startCluster(t, h)
	for _, each := range prepare {
		each(c)
	}
	admin, err := c.clientOf("admin")
	require.NoError(t, err)
	require.NoError(t, admin.Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	kinds := []string{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "SchedulingShard"}
	for _, object := range objects {
		if slices.Contains(kinds, object.GetKind()) && slices.Contains([]string{"", namespace}, object.GetNamespace()) {
			require.NoError(t, admin.Create(c.ctx, object, client.FieldValidation("Strict")))
		}
	}
	user := "system:serviceaccount:" + namespace + ":" + account
	config, err := clientcmd.LoadFromFile(c.kubeconfig)
	require.NoError(t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo].Impersonate = namespace, user
	require.NoError(t, clientcmd.WriteToFile(*config, c.kubeconfig))
	return &deployedScheduler{c.startScheduler(fast), admin, user, namespace}
}

func (d *deployedScheduler) logText() string {
	paths, _ := filepath.Glob(filepath.Join(d.t.ArtifactDir(), "gangfit-*.log"))
	require.Len(d.t, paths, 1)
	return string(contentsOf(d.t, paths[0]))
}

// checkPermissions places a gang that holds a spare node, and shows that the API server refused nothing.
func (d *deployedScheduler) checkPermissions(configMap string) {
	for _, needed := range []authorizationv1.ResourceAttributes{
		{Verb: "list", Group: "policy", Resource: "poddisruptionbudgets"},
		{Verb: "watch", Group: "policy", Resource: "poddisruptionbudgets"},
		{Verb: "get", Resource: "pods", Namespace: namespace},
		{Verb: "update", Group: "resource.k8s.io", Resource: "resourceclaims", Subresource: "status", Namespace: namespace},
		{Verb: "update", Group: "resource.k8s.io", Resource: "resourceclaims", Subresource: "binding", Namespace: namespace},
		{Verb: "create", Resource: "events", Namespace: namespace},
		{Verb: "create", Resource: "configmaps", Namespace: d.namespace},
		{Verb: "get", Resource: "configmaps", Namespace: d.namespace, Name: configMap},
		{Verb: "update", Resource: "configmaps", Namespace: d.namespace, Name: configMap},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: d.user, ResourceAttributes: &needed}}
		require.NoError(d.t, d.admin.Create(d.ctx, review))
		assert.True(d.t, review.Status.Allowed, "%+v", needed)
	}
	spared := gang{name: "spared", within: rack, pods: 2, gpus: 8, annotations: map[string]string{"gangfit.github.io/spares": "1"}}
	d.submit(spared)
	d.awaitPlaced(spared)
	d.checkPlanned("placed", 1)
	d.await("the hold to be saved", func() bool {
		return d.admin.Get(d.ctx, client.ObjectKey{Namespace: d.namespace, Name: configMap}, &corev1.ConfigMap{}) == nil
	})
	assert.NotContains(d.t, strings.ToLower(d.logText()), "forbidden")
}

func TestVolcanoAsDeployed(t *testing.T) {
	d := deployScheduler(t, volcano{}, "volcano-system", "volcano-scheduler", renderManualsCommands(t, volcano{})[0])
	d.checkPermissions("gangfit-volcano")
}

func TestKAIAsDeployed(t *testing.T) {
	ourRoles := parseManifests(t, contentsOf(t, hostExamples+"/kai-rbac.yaml"))
	d := deployScheduler(t, kai{}, "kai-scheduler", "scheduler", append(renderManualsCommands(t, kai{})[1], ourRoles...))
	d.checkPermissions("gangfit-kai-scheduler")
	assert.Contains(t, d.logText(), `"gangfit planned" mode="active"`, "KAI's default of --v=3 must reach gangfit's log")
	d.checkPlacementScores()
}

// podGangCRD has what matters here of Grove's: a status of its own, which must have a phase.
const podGangCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgangs.scheduler.grove.io}
spec:
  group: scheduler.grove.io
  scope: Namespaced
  names: {kind: PodGang, plural: podgangs}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object}
          status:
            type: object
            required: [phase]
            properties: {phase: {type: string}, placementScore: {type: number}}
`

// checkPlacementScores installs Grove's CRD under a running scheduler, which must then write scores.
func (d *deployedScheduler) checkPlacementScores() {
	place := func(name string) {
		g := gang{name: name, within: rack, pods: 2, gpus: 8}
		d.create(d.host.podGroup(g))
		for i := range g.pods {
			pod := g.pod(d.host, i)
			metav1.SetMetaDataLabel(&pod.ObjectMeta, "grove.io/podgang", name)
			d.create(pod)
		}
	}
	place("before-grove")
	d.await("the missing CRD to be noticed", func() bool { return strings.Contains(d.logText(), "found no PodGang") })

	require.NoError(d.t, d.admin.Create(d.ctx, parseManifests(d.t, []byte(podGangCRD))[0]))
	for name, phase := range map[string]string{"without-status": "", "with-status": "Pending"} {
		podGang := object("scheduler.grove.io/v1alpha1", "PodGang", name, fields{})
		podGang.SetNamespace(namespace)
		d.await("the CRD to be served", func() bool { return d.admin.Create(d.ctx, podGang) == nil })
		if phase != "" {
			require.NoError(d.t, unstructured.SetNestedField(podGang.Object, phase, "status", "phase"))
			require.NoError(d.t, d.admin.Status().Update(d.ctx, podGang))
		}
		place(name)
		d.await("the score of "+name, func() bool {
			require.NoError(d.t, d.admin.Get(d.ctx, client.ObjectKeyFromObject(podGang), podGang))
			return fieldAt(podGang.Object, "status", "placementScore") != nil
		})
		assert.Equal(d.t, fields{"phase": phase, "placementScore": int64(1)}, podGang.Object["status"])
	}
}
