// Package moves restarts running pods on other nodes, so that a gang that has waited fits.
//
// One run of moves goes on at a time, and each session takes it a stage further:
//
//  1. A search runs in the background, on a snapshot of the cluster.
//  2. Its plan is accepted if it still holds, and the host's predicates and quota agree with all of it. Otherwise
//     the next search learns from the refusal.
//  3. The next step is announced, and saved so that a new leader knows of it.
//  4. The remaining steps are verified once more, and the step's pods are evicted in the background.
//  5. Their replacements are confined to the step's destinations. Once they are ready, the run goes on at 3.
//
// Replacements have new UIDs, so a step knows them only as more pods of its job. A run that stops with pods down
// keeps their old and new nodes for them, and nothing else. docs/live-moves.md has the rules.
package moves
