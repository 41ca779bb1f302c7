// Package agreement checks that gangfit reads quantities, requests, selectors and tolerations as
// Kubernetes' own packages do, with the default feature gates, on seeded random inputs. It also
// compares its verdicts with those of kube-scheduler's own filter plugins and of the DRA allocator;
// -rounds=N tries N times as many clusters.
//
// It takes gangfit from PATH, and needs no control plane. Each deliberate difference is stated
// where it is checked.
package agreement
