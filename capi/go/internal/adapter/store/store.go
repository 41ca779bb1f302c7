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
	// These count the documents that Save has taken, and those of them that are written or overtaken.
	saved, written atomic.Int64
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
	s.saved.Add(1)
	select {
	case s.changed <- struct{}{}:
	default: // a write is due already, and will take the latest
	}
}

// IsLoaded reports whether a Load has succeeded.
func (s *Store) IsLoaded() bool { return s.latest.Load() != nil }

// Receipt returns a function that reports whether the API server has the last document of Save, or a later one.
func (s *Store) Receipt() (isWritten func() bool) {
	saved := s.saved.Load()
	return func() bool { return s.IsLoaded() && s.written.Load() >= saved }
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
		saved := s.saved.Load() // before the document, which is then at least as new
		if err := s.write(ctx, *s.latest.Load()); err != nil {
			s.report("write", err)
			retry = time.After(retryAfter)
		} else {
			s.written.Store(saved)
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
