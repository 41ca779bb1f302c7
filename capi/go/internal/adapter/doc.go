// Package adapter runs the scheduling cycle that the Volcano and KAI plugins share.
//
// A plugin keeps one [Planner] for the life of its process, and opens a [Cycle] in each of its host's
// sessions. It shows the cycle its nodes and queues as a [Host], describes each gang as a [translate.Job], and
// carries out the [planning.Decision]. Hosts try one job at a time, so nothing is safe for concurrent use
// unless it says so.
//
// The packages below this one each import only those listed before them:
//   - mirror keeps the core's cluster equal to the host's state;
//   - translate turns jobs into gangs;
//   - planning searches until the host agrees with a plan;
//   - quota bounds the nodes that each queue may hold;
//   - disruption keeps evictions within their budgets and from ending a workload, and finishes them;
//   - store keeps a document over a restart;
//   - lifetime keeps holds, spares, repairs and waits from one session to the next;
//   - moves restarts running pods elsewhere, for a gang that has waited;
//   - claims takes device ids from a plan to a bind;
//   - dra plans ResourceClaims together with their gang.
package adapter
