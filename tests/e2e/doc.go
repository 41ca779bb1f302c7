// Package e2e tests gangfit-volcano and gangfit-kai against a real etcd and kube-apiserver.
//
// It takes those four and gangfit from PATH; `make e2e` provides them. No kubelet, controller or
// binder runs, so pods never start, and KAI's stop at their BindRequests.
package e2e
