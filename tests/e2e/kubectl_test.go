package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// readmeLine returns the README's shell command that gives a whole cluster to `gangfit explain`.
func readmeLine(t *testing.T) string {
	readme, err := os.ReadFile(filepath.Join(repository, "README.md"))
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^kubectl get \$\(kubectl api-resources (.*[|\\]\n)*.*$`).Find(readme)
	require.Contains(t, string(line), "gangfit explain")
	return string(line)
}

// shell runs the line against the cluster, in a new folder where build/bin/gangfit is the command.
func (c *cluster) shell(line string) (status int, stdout, stderr string) {
	folder := c.t.TempDir()
	require.NoError(c.t, os.MkdirAll(filepath.Join(folder, "build/bin"), 0o700))
	require.NoError(c.t, os.Symlink(onPath(c.t, "gangfit"), filepath.Join(folder, "build/bin/gangfit")))
	onPath(c.t, "kubectl")
	var output, complaints strings.Builder
	command := exec.CommandContext(c.ctx, "sh", "-c", line)
	command.Dir, command.Stdout, command.Stderr = folder, &output, &complaints
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "KUBECONFIG=" + c.kubeconfig}
	if err := command.Run(); err != nil {
		require.ErrorAs(c.t, err, new(*exec.ExitError))
	}
	return command.ProcessState.ExitCode(), output.String(), complaints.String()
}

// The cluster has Volcano's CRDs, and none of KAI, Grove or Kueue. Each answer needs another kind.
func TestReadmeLineExplainsACluster(t *testing.T) {
	c := startClusterOf(t, volcano{}, racksPerBlock)
	status, _, stderr := c.shell("kubectl get nodes,clusterqueues.kueue.x-k8s.io -A -o json")
	require.NotZero(t, status, "a kind that the cluster lacks should stop kubectl: %s", stderr)

	template := newPod("", gpusPerNode).Spec
	template.RestartPolicy = corev1.RestartPolicyNever
	c.create(&batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "plain"},
		Spec:       batchv1.JobSpec{Parallelism: new(int32(2)), Template: corev1.PodTemplateSpec{Spec: template}},
	})
	c.host.addQueue(c, "small", 1)
	require.NoError(t, c.client.Patch(c.ctx, object(volcanoScheduling, "Queue", "small", nil),
		client.RawPatch(types.MergePatchType, []byte(`{"spec": {"capability": {"nvidia.com/gpu": 8}}}`))))
	c.submit(
		gang{name: "wide", within: rack, pods: nodesPerRack + 1, gpus: gpusPerNode},
		gang{name: "greedy", within: rack, pods: 2, gpus: gpusPerNode, queue: "small"})

	status, stdout, stderr := c.shell(readmeLine(t))
	require.Empty(t, stderr)
	require.Equal(t, 1, status, "some gang should not be placed:\n%s", stdout)
	require.Contains(t, stdout, "plain: placed 2 pods")
	require.Contains(t, stdout, "greedy: infeasible (QueueLimit)")
	require.Contains(t, stdout, "the capability of Queue small has 8 left of 8")
	require.Contains(t, stdout, "wide needs 9 pods in one rack")
	require.Contains(t, stdout, "let wide span one block")
}
