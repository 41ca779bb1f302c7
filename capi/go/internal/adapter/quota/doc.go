// Package quota decides how many nodes a queue may keep idle for its gangs.
//
// A host's quota counts pods, and a hold has none. So [Accounts] charge each held node to its holder's queue,
// and refuse a hold that would pass that queue's limit or come out of another queue's share.
// docs/tenants.md has the rules.
package quota
