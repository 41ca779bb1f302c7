// Package alerts tests examples/hosts/alerts.yaml in a real Prometheus, which `make e2e` provides.
package alerts
