// Package translate turns a host's job into a gang of the core, and a plan back into the job's pods.
//
// A plugin describes a [Job] as its host sees it: named pods in sub-groups, under minimums that may
// overlap. The core wants a tree of groups whose leaves each count identical pods. [NewRequest] builds that
// tree for a job that is to be placed, and [RunningGang] for one that may lose pods. [ParseAnnotations]
// reads the rules that a PodGroup's annotations add.
//
// [PodRules] are the rules between pods, and the soft ones. The core has neither, so they become [Restrictions]
// on a request.
//
// The package keeps no state and never searches.
package translate
