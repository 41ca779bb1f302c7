package main

import (
	"fmt"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A rule is something that must never happen.
type rule string

const (
	overfullNode    rule = "overfull node"
	overfullCard    rule = "overfull card"
	misplacedPod    rule = "misplaced pod"
	gangInPart      rule = "gang in part"
	evictedTwice    rule = "pod evicted twice"
	secondVictims   rule = "second set of victims"
	lenderDisplaced rule = "lender displaced"
	protectedVictim rule = "protected pod evicted"
	pastLimit       rule = "queue past its limit"
	pastBudget      rule = "disruption budget exceeded"
	jobNeverRan     rule = "job never ran"
	leak            rule = "leak"
)

// longestInPart is how long a gang may run below its minimum: the time to have lost pods planned
// again, for their victims to leave, and for their binds.
const longestInPart = repairTime + 2*maxDelay + 3*tick

// A referee judges a scheduler by what happens in a simulated cluster. It never calls gangfit, and
// takes a pod's size and queue from its job.
type referee struct {
	cluster *simCluster
	jobs    map[*simJob]*jobRecord
	repeats []repeatedEviction // of this tick
	newPods map[*simPod]bool   // likewise

	breaches map[rule]int
	first    map[rule]string // the first breach of each rule
	seen     map[string]int  // what has happened, so that a test can tell that it had something to judge
}

type jobRecord struct {
	inPartSince time.Time // zero unless it runs below its minimum
	damaged     bool      // it has lost a pod by accident, and has not run whole since
	claim       *claim
}

// A claim is the room that a job has made by evicting.
type claim struct {
	preemptor string // the pod that names the commit
	victims   []*simPod
	nodes     map[*simNode]bool // of the job's pods
	void      bool              // the room was taken or lost, or the job's need has changed
}

type repeatedEviction struct {
	job     *simJob
	earlier *claim
}

func newReferee(cluster *simCluster) *referee {
	r := &referee{cluster: cluster, jobs: map[*simJob]*jobRecord{}, newPods: map[*simPod]bool{},
		breaches: map[rule]int{}, first: map[rule]string{}, seen: map[string]int{}}
	cluster.observe = r.observe
	return r
}

func (r *referee) breach(broken rule, format string, arguments ...any) {
	if r.breaches[broken]++; r.breaches[broken] == 1 {
		r.first[broken] = r.cluster.now.Format("Jan 2 15:04:05: ") + fmt.Sprintf(format, arguments...)
	}
}

func (r *referee) note(what string, happened bool) {
	if happened {
		r.seen[what]++
	}
}

func (r *referee) observe(i incident) {
	r.seen[string(i.kind)]++
	switch i.kind {
	case jobSubmitted:
		r.jobs[i.job] = &jobRecord{}
	case jobRejected:
		if i.job.Queue != unknownQueue {
			r.breach(jobNeverRan, "%s was rejected: %s", i.job.Root.Name, i.reason)
		}
		delete(r.jobs, i.job)
	case jobDone, jobCancelled:
		delete(r.jobs, i.job)
	case podNominated:
		r.checkPlace(i.pod)
		r.checkLimit(i.pod)
		r.takeRoom(i.node, i.job)
	case bindBegun:
		r.checkRoom(i.pod)
	case podEvicted:
		r.checkVictim(i.pod, i.preemptor)
		r.recordVictim(i.pod, i.preemptor)
		r.seen["evicted: "+i.reason]++
	case podDeleted:
		r.checkDeletion(i.pod)
	case bindFailed, podLost:
		r.damage(i.job)
		r.voidClaim(i.job)
	case nodeLost:
		r.takeRoom(i.node, nil)
	case schedulerStarted:
		r.restart()
	}
}

// checkRoom judges the node of a pod whose bind begins. Pods that come and go take room too.
func (r *referee) checkRoom(newcomer *simPod) {
	node := newcomer.node
	used := gangfit.Resources{}
	percent := map[string]int32{}
	for _, pod := range r.cluster.pods {
		if pod.node != node || pod.phase == nominated {
			continue
		}
		for resource, amount := range pod.job.Root.Requests {
			used[resource] += amount
		}
		for _, card := range pod.Devices {
			r.note("card shared", pod == newcomer && percent[card.ID] > 0)
			percent[card.ID] += percentOfCard(pod.job)
		}
	}
	for resource, amount := range used {
		if amount > node.Allocatable[resource] {
			r.breach(overfullNode, "%s has pods for %d of its %d %s", node.Name, amount, node.Allocatable[resource], resource)
		}
	}
	for card, taken := range percent {
		if taken > 100 {
			r.breach(overfullCard, "%s of %s is %d%% full", card, node.Name, taken)
		}
	}
}

// checkPlace judges a new pod by its job's own rules.
func (r *referee) checkPlace(pod *simPod) {
	job, node := pod.job, pod.node
	require := func(holds bool, otherwise string) {
		if !holds {
			r.breach(misplacedPod, "%s on %s in pool %q %s", pod.Name, node.Name, pod.Pool, otherwise)
		}
	}
	fallsBack := len(job.Away) > 0 && pod.Priority == job.Away[0].Priority
	require(node.up(), "is on a lost node")
	require(job.Pools == nil || contains(job.Pools, pod.Pool), "is not in a pool of its job")
	require(pod.Pool == node.Pool || borrows(pod.Pool, node.Pool) && !job.NotPreemptible, "may not borrow that node")
	require(pod.Priority == job.Priority || fallsBack, "has the wrong priority")
	require(len(node.Taints) == 0 || fallsBack, "does not tolerate the node")
	require(len(pod.Devices) == int(job.Root.Requests[gpu])+len(job.Root.Shares), "has the wrong number of cards")
	for _, other := range r.cluster.pods {
		if other.job == job && other != pod && other.member() {
			require(other.Index != pod.Index, "has the index of "+other.Name)
			require(other.Pool == pod.Pool && other.Priority == pod.Priority, "differs from "+other.Name)
			require(job.Root.Required == "" || other.node.Labels[rackLabel] == node.Labels[rackLabel],
				"is not in the rack of "+other.Name)
		}
	}
	r.note("borrowed by pool "+pod.Pool, pod.Pool != node.Pool)
	r.note("fell back", fallsBack)
	r.note("lost pod replaced", r.jobs[job].damaged && r.cluster.count(job, running) > 0)
}

// checkLimit judges a queue when it gets a pod. Later the pool may shrink, and that is no breach.
// A round's pods come all at once, so other pools' pods of this tick count as later.
func (r *referee) checkLimit(pod *simPod) {
	r.newPods[pod] = true
	var size, used float64
	for _, node := range r.cluster.nodes {
		if node.up() && (node.Pool == pod.Pool || borrows(pod.Pool, node.Pool)) {
			size += cardsPerNode
		}
	}
	for _, other := range r.cluster.pods {
		switch {
		case !other.member():
		case other.Pool == pod.Pool && other.job.Queue == pod.job.Queue:
			used += cardsOfPod(other.job)
		case other.Pool != pod.Pool && borrows(pod.Pool, other.node.Pool) && !r.newPods[other]:
			size -= cardsOfPod(other.job)
		}
	}
	for _, queue := range siteSetup.Queues {
		if limit, limited := queue.Limits[gpu]; limited && queue.Name == pod.job.Queue {
			if used > limit*size+1e-6 {
				r.breach(pastLimit, "%s takes queue %s to %g of the %g cards of pool %s", pod.Name, queue.Name, used, size, pod.Pool)
			}
			r.note("queue near its limit", used+cardsOfPod(pod.job) > limit*size)
		}
	}
}

func (r *referee) checkVictim(victim *simPod, preemptor gangfit.Pod) {
	if !victim.member() {
		r.breach(evictedTwice, "%s was going already, and is evicted for %s", victim.Name, preemptor.Gang)
	}
	if borrows(preemptor.Pool, victim.Pool) {
		r.breach(lenderDisplaced, "%s of pool %s evicts %s of pool %s", preemptor.Gang, preemptor.Pool, victim.Name, victim.Pool)
	}
	if victim.job.NotPreemptible || victim.Pool == preemptor.Pool && victim.Priority > preemptor.Priority {
		r.breach(protectedVictim, "%s evicts %s", preemptor.Gang, victim.Name)
	}
	if victim.job.guarded && victim.phase == running {
		down := 1
		for _, pod := range r.cluster.pods {
			if pod.job.guarded && pod.disrupted {
				down++
			}
		}
		if down > maxDisrupted {
			r.breach(pastBudget, "with %s, %d guarded pods are down", victim.Name, down)
		}
		r.note("budget used up", down == maxDisrupted)
	}
	r.note("evicted before it ran", victim.phase < running)
}

// recordVictim adds a victim to the claim of its preemptor's job. If that starts a new claim while
// the old one's victims are leaving, endTick judges it: the rest of the round may take the old room.
func (r *referee) recordVictim(victim *simPod, preemptor gangfit.Pod) {
	job := r.cluster.job(preemptor.Gang)
	record := r.jobs[job]
	if earlier := record.claim; earlier == nil || earlier.preemptor != preemptor.Name {
		if earlier.pending() {
			r.repeats = append(r.repeats, repeatedEviction{job, earlier})
		}
		record.claim = &claim{preemptor: preemptor.Name, nodes: map[*simNode]bool{}}
	}
	record.claim.victims = append(record.claim.victims, victim)
	r.voidClaim(victim.job)
}

// pending reports whether there is a claim whose room is still coming free.
func (c *claim) pending() bool {
	return c != nil && !c.void && find(c.victims, func(pod *simPod) bool { return pod.phase == leaving }) != nil
}

// takeRoom notes that a job has got a pod on the node, or with no job that the node is lost. While
// a claim's pods are nominated they keep its room, so another job's pod there takes nothing from it.
func (r *referee) takeRoom(node *simNode, taker *simJob) {
	for job, record := range r.jobs {
		switch claim := record.claim; {
		case claim == nil:
		case job == taker:
			claim.nodes[node] = true
		case claim.nodes[node] && (taker == nil || r.cluster.count(job, nominated) == 0):
			claim.void = true
		}
	}
	for _, repeat := range r.repeats {
		if repeat.job != taker && repeat.earlier.nodes[node] {
			repeat.earlier.void = true
		}
	}
}

func (r *referee) voidClaim(job *simJob) {
	if record := r.jobs[job]; record != nil && record.claim != nil {
		record.claim.void = true
	}
}

// checkDeletion lets the scheduler clear up after an accident, and not after its own evictions.
func (r *referee) checkDeletion(pod *simPod) {
	if pod.phase == nominated {
		return // endTick sees if its job needed it
	}
	if !r.jobs[pod.job].damaged {
		r.breach(gangInPart, "%s is deleted, though its job has had no accident", pod.Name)
	}
	r.voidClaim(pod.job)
	r.note("broken job stopped", pod.phase == running)
}

// damage gives a job that has lost a pod by accident its time again.
func (r *referee) damage(job *simJob) {
	r.jobs[job].damaged, r.jobs[job].inPartSince = true, time.Time{}
}

// restart notes that the nominated pods have lost their reservations.
func (r *referee) restart() {
	for job, record := range r.jobs {
		if r.cluster.count(job, nominated) > 0 {
			r.damage(job)
			r.note("restart with victims leaving", record.claim.pending())
		}
		r.note("restart with binds under way", r.cluster.count(job, binding) > 0)
	}
}

// endTick judges what takes a whole round, or time, to show.
func (r *referee) endTick() {
	for _, repeat := range r.repeats {
		if !repeat.earlier.void && !r.mayYieldToHold(repeat.job) {
			r.breach(secondVictims, "%s evicts again, while the victims of %s are leaving", repeat.job.Root.Name, repeat.earlier.preemptor)
		}
	}
	r.repeats, r.newPods = nil, map[*simPod]bool{}
	for _, job := range r.cluster.jobs {
		record, pods := r.jobs[job], r.cluster.count(job, running)
		coming := r.cluster.count(job, nominated) + r.cluster.count(job, binding)
		if members := pods + coming; members > 0 && members < minPods(job.Gang) && !record.damaged {
			r.breach(gangInPart, "%s is left with %d pods, though it has had no accident", job.Root.Name, members)
		}
		if pods >= minPods(job.Gang) || pods+coming == 0 {
			record.damaged = false
		}
		switch {
		case pods == 0 || pods >= minPods(job.Gang):
			record.inPartSince = time.Time{}
		case record.inPartSince.IsZero():
			record.inPartSince = r.cluster.now
		case r.cluster.now.Sub(record.inPartSince) > longestInPart:
			r.breach(gangInPart, "%s has run below its minimum for %v", job.Root.Name, longestInPart)
			record.inPartSince = time.Time{}
		}
	}
}

// mayYieldToHold reports whether a waiting job could have taken this job's room with a hold, which
// only gangfit knows of. Within a pool that takes at least the same priority.
func (r *referee) mayYieldToHold(job *simJob) bool {
	return find(r.cluster.jobs, func(other *simJob) bool {
		waits := other != job && r.cluster.count(other, running) < minPods(other.Gang)
		samePool := len(job.Pools) == 1 && contains(other.Pools, job.Pools[0])
		return waits && other.HoldUntil.After(r.cluster.now) && (other.Priority >= job.Priority || !samePool)
	}) != nil
}

// endRun judges the cluster, and what gangfit still has, once all work has had time to drain.
func (r *referee) endRun(stats gangfit.ClusterStats) {
	for _, job := range r.cluster.jobs {
		r.breach(jobNeverRan, "%s still has %v of work", job.Root.Name, job.work)
	}
	left := stats.Pods + stats.Reserved + stats.OpenSessions +
		len(stats.Reservations) + len(stats.Holds) + len(stats.Gangs) + len(stats.Victims)
	if len(r.cluster.jobs) == 0 && left+len(r.cluster.pods) > 0 {
		r.breach(leak, "the cluster has %d pods, and gangfit has %+v", len(r.cluster.pods), stats)
	}
}

// percentOfCard returns how much a pod of the job takes of each of its cards.
func percentOfCard(job *simJob) int32 {
	if len(job.Root.Shares) > 0 {
		return *job.Root.Shares[0].MemoryPercent
	}
	return 100
}

func cardsOfPod(job *simJob) float64 {
	return float64(job.Root.Requests[gpu]+int64(len(job.Root.Shares))) * float64(percentOfCard(job)) / 100
}

func borrows(borrower, lender string) bool {
	for _, pool := range siteSetup.Pools {
		if pool.Name == borrower {
			return contains(pool.AwayPools, lender)
		}
	}
	return false
}

func contains(names []string, name string) bool { return len(without(names, name)) < len(names) }
