package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	repository = "../.."
	namespace  = "default"
	// patience only ends a wait that would never end.
	patience = 90 * time.Second
)

// A cluster is a control plane with the nodes and one host's CRDs. Its methods end t on any error.
type cluster struct {
	t          *testing.T
	ctx        context.Context
	host       host
	racks      int // a whole number of blocks
	client     client.Client
	kubeconfig string
	clientOf   func(user string) (client.Client, error) // with every permission
	arguments  fields                                   // of the plugin, besides dumpDir
	actions    string                                   // unless empty, in place of the shipped ones
	stock      bool                                     // the host's own topology plugin runs, and gangfit does not
	flags      []string                                 // of the scheduler, after the usual ones
}

func startCluster(t *testing.T, h host) *cluster { return startClusterOf(t, h, racks) }

func startClusterOf(t *testing.T, h host, racks int, options ...func(*envtest.APIServer)) *cluster {
	log.SetLogger(logr.Discard())
	c := &cluster{t: t, ctx: untilStopped(t), host: h, racks: racks, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	etcdLog, serverLog := newLog(t, "etcd"), newLog(t, "kube-apiserver")
	server := &envtest.APIServer{Path: onPath(t, "kube-apiserver"), Out: serverLog, Err: serverLog}
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none"). // it refuses a loopback address
		// No controller is there to make service accounts, or to untaint a new node.
		Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
	for _, apply := range options {
		apply(server)
	}
	environment := &envtest.Environment{ // it listens on localhost
		ControlPlane: envtest.ControlPlane{
			APIServer: server,
			Etcd:      &envtest.Etcd{Path: onPath(t, "etcd"), Out: etcdLog, Err: etcdLog},
		},
		UseExistingCluster:       new(false), // whatever the environment variables say
		CRDDirectoryPaths:        []string{crdFolder(t, h)},
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ControlPlaneStartTimeout: patience,
	}
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })
	config, err := environment.Start()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(c.kubeconfig, environment.KubeConfig, 0o600))
	c.client, err = client.New(config, client.Options{FieldValidation: "Strict"})
	require.NoError(t, err)
	c.client = client.NewNamespacedClient(c.client, namespace)
	c.clientOf = func(user string) (client.Client, error) {
		own := *config
		own.Impersonate.UserName, own.Impersonate.Groups = user, []string{"system:masters"}
		return client.New(&own, client.Options{})
	}

	for r := range racks {
		for n := range nodesPerRack {
			c.create(newNode(nodeName(r, n)))
		}
	}
	h.install(c)
	return c
}

// crdFolder is in the version of the host that the plugin is built with.
func crdFolder(t *testing.T, h host) string {
	module, folder := h.crds()
	list := exec.Command("go", "-C", filepath.Join(repository, "capi/go", h.name()), "list", "-m", "-f", "{{.Dir}}", module)
	list.Stderr = os.Stderr
	root, err := list.Output()
	require.NoError(t, err)
	return filepath.Join(strings.TrimSpace(string(root)), folder)
}

// lend returns the cluster for a subtest, and removes that one's workloads when it ends.
func (c cluster) lend(t *testing.T) *cluster {
	c.t = t
	t.Cleanup(func() {
		require.NoError(t, c.client.DeleteAllOf(c.ctx, &corev1.Pod{}, client.GracePeriodSeconds(0)))
		require.NoError(t, c.client.DeleteAllOf(c.ctx, c.host.podGroup(gang{})))
		c.host.collect(&c)
	})
	return &c
}

func (c *cluster) create(object client.Object) {
	c.t.Helper()
	require.NoError(c.t, c.client.Create(c.ctx, object))
}

func (c *cluster) submit(gangs ...gang) {
	for _, g := range gangs {
		group := c.host.podGroup(g)
		group.SetAnnotations(g.annotations)
		c.create(group)
		for i := range g.pods {
			c.create(g.pod(c.host, i))
		}
	}
}

// remove deletes a gang whose pods are all placed.
func (c *cluster) remove(g gang) {
	for i := range g.pods {
		require.NoError(c.t, c.client.Delete(c.ctx, g.pod(c.host, i), client.GracePeriodSeconds(0)))
		c.host.collect(c, g.podName(i))
	}
	require.NoError(c.t, c.client.Delete(c.ctx, c.host.podGroup(g)))
}

// occupy fills the first nodes of a rack with pods of another scheduler.
func (c *cluster) occupy(rack, nodes int) {
	for n := range nodes {
		pod := newPod("other-"+nodeName(rack, n), gpusPerNode)
		pod.Spec.NodeName = nodeName(rack, n)
		c.create(pod)
	}
}

// recreate replaces a pod with a pending one of the same name.
func (c *cluster) recreate(g gang, index int) {
	require.NoError(c.t, c.client.Delete(c.ctx, g.pod(c.host, index), client.GracePeriodSeconds(0)))
	c.host.collect(c, g.podName(index))
	c.create(g.pod(c.host, index))
}

func (c *cluster) pods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(c.t, c.client.List(c.ctx, &list))
	return list.Items
}

func (c *cluster) podGroup(g gang) *unstructured.Unstructured {
	group := c.host.podGroup(g)
	require.NoError(c.t, c.client.Get(c.ctx, client.ObjectKeyFromObject(group), group))
	return group
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	c.awaitEvery(200*time.Millisecond, what, done)
}

func (c *cluster) awaitEvery(interval time.Duration, what string, done func() bool) {
	c.t.Helper()
	err := wait.PollUntilContextTimeout(c.ctx, interval, patience, true,
		func(context.Context) (bool, error) { return done(), nil })
	require.NoError(c.t, err, "waiting for %s", what)
}

// annotation is a patch, which removes the key if the value is nil.
func annotation(key string, value any) client.Patch {
	text, _ := json.Marshal(fields{"metadata": fields{"annotations": fields{key: value}}})
	return client.RawPatch(types.MergePatchType, text)
}
