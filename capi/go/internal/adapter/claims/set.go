package claims

import "github.com/gangfit/gangfit/capi/go/internal/adapter/translate"

// A Set has the claims of a reservation, by pod ID. A claim that has been taken stays in it as nil.
type Set map[string]*Claim

// Take returns the pod's claim, which the caller must then prepare or roll back. It returns nil if there is
// none, or if the claim is for another node, in which case it is released.
func (s Set) Take(pod, node string) *Claim {
	claim := s[pod]
	if claim == nil {
		return nil
	}
	s[pod] = nil
	if claim.node != node {
		claim.release("unused")
		return nil
	}
	return claim
}

// Covers reports whether every pending pod of the job that was given a claim still has it.
func (s Set) Covers(job *translate.Job) bool {
	for pod := range job.Root.AllPods() {
		if claim, planned := s[pod.ID]; planned && claim == nil && pod.IsPending() {
			return false
		}
	}
	return true
}

// Release gives up the claims that have not been taken, and empties the set.
func (s Set) Release() {
	for _, claim := range s {
		if claim != nil {
			claim.release("unused")
		}
	}
	clear(s)
}
