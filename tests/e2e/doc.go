// Package e2e tests gangfit-volcano and gangfit-kai against a real etcd and kube-apiserver.
//
// It takes those four and gangfit from PATH; `make e2e` provides them. In the scenarios no kubelet,
// controller or binder runs, so pods never start, and KAI's stop at their BindRequests. The streams
// bring stand-ins for all three, and the scenarios with claims one for the binder.
package e2e
