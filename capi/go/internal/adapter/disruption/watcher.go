package disruption

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	"k8s.io/client-go/kubernetes"
	policylisters "k8s.io/client-go/listers/policy/v1"
	"k8s.io/client-go/tools/cache"
)

// A Watcher follows the cluster's PodDisruptionBudgets. It has an informer of its own, since one in the
// host's factory would stop all scheduling if the scheduler's role lacked the permission.
type Watcher struct {
	informer cache.SharedIndexInformer
	lister   policylisters.PodDisruptionBudgetLister
}

// Watch starts a watcher that runs until ctx ends. It waits a few seconds at most for the first list.
func Watch(ctx context.Context, client kubernetes.Interface) *Watcher {
	informer := policyinformers.NewPodDisruptionBudgetInformer(client, corev1.NamespaceAll, 0,
		cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	go informer.RunWithContext(ctx)
	_ = wait.PollUntilContextTimeout(ctx, time.Millisecond, 3*time.Second, true, // HasListed tells the outcome
		func(context.Context) (bool, error) { return informer.HasSynced(), nil })
	return &Watcher{informer, policylisters.NewPodDisruptionBudgetLister(informer.GetIndexer())}
}

// HasListed reports whether the budgets are known. Until they are, [Budgets] let no pod go.
func (w *Watcher) HasListed() bool { return w.informer.HasSynced() }
