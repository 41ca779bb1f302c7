// Package store keeps one document in a ConfigMap, so that it outlives the scheduler's process.
//
// A ConfigMap in the scheduler's namespace is out of every tenant's reach, as an annotation of a PodGroup
// would not be. Only the leader runs sessions, so there is one writer.
package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Key is where in the ConfigMap's data the document is.
const Key = "state.json"

const (
	timeout = 5 * time.Second
	// retryAfter is the wait after a failed read or write.
	retryAfter = 10 * time.Second
)

// A Store is one ConfigMap. Its methods are for one goroutine, and only Load waits for the API server.
type Store struct {
	client          kubernetes.Interface
	namespace, name string
	errors          prometheus.Counter

	failedAt time.Time              // of the last Load
	latest   atomic.Pointer[string] // the document to have; nil until a Load has succeeded
	changed  chan struct{}
}

// Namespace returns the namespace of the process: its kubeconfig's if it has one, and else its pod's.
func Namespace() string {
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{})
	namespace, _, err := config.Namespace()
	if err != nil { // there is neither, as when the host's own flags name the API server
		return metav1.NamespaceDefault
	}
	return namespace
}

// New returns the store of that name in [Namespace]. It counts failed reads and writes in errors, and writes
// until ctx ends.
func New(ctx context.Context, client kubernetes.Interface, name string, errors prometheus.Counter) *Store {
	s := &Store{client: client, namespace: Namespace(), name: name, errors: errors, changed: make(chan struct{}, 1)}
	go s.writeChanges(ctx)
	return s
}

// Load passes the stored document to use, unless there is none or that has been done. After a failure, of
// the API server or of use, a later call tries again, and nothing is saved meanwhile.
func (s *Store) Load(ctx context.Context, now time.Time, use func(document string) error) {
	if s.latest.Load() != nil || now.Sub(s.failedAt) < retryAfter {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var document string
	stored, err := s.client.CoreV1().ConfigMaps(s.namespace).Get(ctx, s.name, metav1.GetOptions{})
	if err == nil && stored.Data[Key] != "" {
		document = stored.Data[Key]
		err = use(document)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		s.failedAt = now
		s.report("read", err)
		return
	}
	s.latest.Store(&document)
}

// Save has the document written in the background, unless it is the one that was last loaded or saved.
func (s *Store) Save(document string) {
	if last := s.latest.Load(); last == nil || *last == document {
		return
	}
	s.latest.Store(&document)
	select {
	case s.changed <- struct{}{}:
	default: // a write is due already, and will take the latest
	}
}

func (s *Store) writeChanges(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-retry:
		}
		retry = nil
		if err := s.write(ctx, *s.latest.Load()); err != nil {
			s.report("write", err)
			retry = time.After(retryAfter)
		}
	}
}

func (s *Store) write(ctx context.Context, document string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	configMaps := s.client.CoreV1().ConfigMaps(s.namespace)
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Data: map[string]string{Key: document}}
	_, err := configMaps.Update(ctx, object, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

func (s *Store) report(verb string, err error) {
	s.errors.Inc()
	klog.ErrorS(err, fmt.Sprintf("gangfit cannot %s its state, so holds may not survive a restart", verb),
		"configMap", klog.KRef(s.namespace, s.name))
}
