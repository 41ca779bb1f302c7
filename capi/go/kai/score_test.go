package kai

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// A podGangServer stands for the API server. It holds each request until the test answers it.
type podGangServer struct {
	t        *testing.T
	client   kubernetes.Interface
	requests chan string
	statuses chan int
}

func newPodGangServer(t *testing.T) *podGangServer {
	s := &podGangServer{t: t, requests: make(chan string, 16), statuses: make(chan int)}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		s.requests <- fmt.Sprint(request.Method, " ", request.URL.Path, " ", string(body))
		select {
		case status := <-s.statuses:
			response.WriteHeader(status)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	s.client = kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})
	return s
}

// expect waits for a request, which must set that score on ns/gang.
func (s *podGangServer) expect(score string) {
	s.t.Helper()
	select {
	case request := <-s.requests:
		want(s.t, "request", request,
			`PATCH /apis/scheduler.grove.io/v1alpha1/namespaces/ns/podgangs/gang/status {"status":{"placementScore":`+score+`}}`)
	case <-time.After(time.Minute):
		s.t.Fatalf("no score of %s was sent", score)
	}
}

func (s *podGangServer) answer(status int) { s.statuses <- status }

// connectToServer is an action that points a session's cache at the server, and notes whether it is asked for.
type connectToServer struct {
	cache.Cache
	client kubernetes.Interface
	used   bool
}

func (*connectToServer) Name() framework.ActionType { return "connect" }

func (c *connectToServer) Execute(session *framework.Session) {
	c.Cache, session.Cache = session.Cache, c
}

func (c *connectToServer) KubeClient() kubernetes.Interface {
	c.used = true
	return c.client
}

func TestAPodGangGetsTheScoreOfWhatWasBound(t *testing.T) {
	const none = ""
	twoRacks := fmt.Sprint(2.0 / 3) // one block and one rack would do, and it spans one block and two racks
	prefersRack := &topology_info.TopologyConstraintInfo{Topology: "network", PreferredLevel: "rack"}
	occupy := func(w *world, edit func(*tasks_fake.TestTaskBasic), nodes ...string) {
		w.add(group{name: "other", pods: len(nodes), gpus: 8, on: nodes, edit: edit}).priority = 10
	}
	for _, test := range []struct {
		name   string
		change func(w *world, gang *job)
		bound  int
		score  string
	}{
		{"in one rack", func(*world, *job) {}, 2, "1"},
		{"over two racks", func(w *world, _ *job) { occupy(w, nil, "b0.r0.0", "b0.r1.0") }, 2, twoRacks},
		{"pod by pod above its minimum", func(_ *world, gang *job) { gang.least = 1 }, 2, "1"},
		{"with its running pods after a scale-up", func(w *world, gang *job) {
			gang.least, gang.on = 1, []string{"b0.r0.1"}
			occupy(w, nil, "b0.r0.0")
		}, 1, twoRacks},
		{"removed after a fallback", func(w *world, gang *job) { gang.fraction = 0.625 }, 2, "null"},
		{"removed if quota stops a part of the plan", func(w *world, gang *job) { gang.least, w.limit = 1, 8 }, 1, "null"},
		{"kept while it runs, as after a restart", func(_ *world, gang *job) { gang.on = []string{"b0.r0.0", "b0.r0.1"} }, 0, none},
		{"not while it does not fit", func(_ *world, gang *job) { gang.pods = 5 }, 0, none},
		{"not on releasing room", func(w *world, _ *job) {
			occupy(w, func(task *tasks_fake.TestTaskBasic) { task.State = pod_status.Releasing }, "b0.r0.0", "b0.r0.1", "b0.r1.0")
		}, 0, none},
		{"not for a preemption", func(w *world, _ *job) { occupy(w, nil, "b0.r0.0", "b0.r0.1", "b0.r1.0") }, 0, none},
		{"not in shadow mode", func(w *world, _ *job) { w.arguments = map[string]string{"shadow": "true"} }, 2, none},
		{"not without Grove's label", func(_ *world, gang *job) { gang.labels = nil }, 2, none},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newPodGangServer(t)
			connection := &connectToServer{client: server.client}
			framework.RegisterAction(connection)
			w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
			gang := w.add(group{name: "job", rule: prefersRack, pods: 2, gpus: 8})
			gang.labels = map[string]string{podGangLabel: "gang"}
			test.change(w, gang)
			// The server answers nothing yet, so this also shows that the session does not wait for it.
			want(t, "bound", len(w.run(withOurs, "preempt", "connect").bound("")), test.bound)
			want(t, "a score is written", connection.used, test.score != none)
			if test.score != none {
				server.expect(test.score)
			}
		})
	}
}

func TestAScoreIsSentUntilItIsTakenOrReplaced(t *testing.T) {
	server, writer := newPodGangServer(t), &scoreWriter{}
	write := func(score float64) {
		writer.write(server.client.Discovery().RESTClient(), types.NamespacedName{Namespace: "ns", Name: "gang"}, &score)
	}
	awaitIdle := func() {
		t.Helper()
		for idle := false; !idle; time.Sleep(time.Millisecond) {
			if len(server.requests) > 0 {
				t.Fatalf("one request too many: %s", <-server.requests)
			}
			writer.mutex.Lock()
			idle = len(writer.pending) == 0
			writer.mutex.Unlock()
		}
	}
	write(0.5)
	for _, status := range []int{http.StatusForbidden, http.StatusConflict, http.StatusOK} {
		server.expect("0.5")
		server.answer(status)
	}
	awaitIdle()

	write(0.25)
	server.expect("0.25")
	write(1)
	server.answer(http.StatusOK)
	server.expect("1")
	server.answer(http.StatusNotFound) // the PodGang or its CRD is missing, which ends the tries
	awaitIdle()
}
