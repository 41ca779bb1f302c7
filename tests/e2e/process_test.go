package e2e

import (
	"context"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var interrupted, _ = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

// untilStopped ends on a signal, and shortly before go test times out. Either would otherwise skip
// the clean-ups, and leave the servers running.
func untilStopped(t *testing.T) context.Context {
	ctx := interrupted
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-30*time.Second))
		t.Cleanup(cancel)
	}
	require.NoError(t, ctx.Err())
	return ctx
}

func onPath(t *testing.T, command string) string {
	path, err := exec.LookPath(command)
	require.NoError(t, err, "make e2e provides %s", command)
	return path
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// newLog returns a file whose tail is printed if the test fails. go test -artifacts keeps it.
func newLog(t *testing.T, name string) *os.File {
	const tailLines, lineWidth = 30, 400
	file, err := os.CreateTemp(t.ArtifactDir(), name+"-*.log")
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, file.Close())
		if !t.Failed() {
			return
		}
		text, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		lines = lines[max(0, len(lines)-tailLines):]
		for i, line := range lines {
			lines[i] = line[:min(len(line), lineWidth)]
		}
		t.Logf("%s ends:\n%s", filepath.Base(file.Name()), strings.Join(lines, "\n"))
	})
	return file
}
