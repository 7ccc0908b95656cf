package ci

import (
	"slices"
	"time"
)

// Tracker is a kind of bug tracker.
type Tracker string

// The trackers.
const (
	Jira     Tracker = "jira"
	Bugzilla Tracker = "bugzilla"
	GitHub   Tracker = "github"
)

// Name returns the tracker's name as people write it.
func (t Tracker) Name() string {
	switch t {
	case Jira:
		return "Jira"
	case Bugzilla:
		return "Bugzilla"
	case GitHub:
		return "GitHub"
	}
	return string(t)
}

// BugRef identifies a bug. Every spelling of one bug gives the same BugRef.
type BugRef struct {
	Tracker Tracker
	Key     string // OCPBUGS-123, BZ-1706632 or org/repo#12
}

// Lookup is how the last attempt to read a bug ended.
type Lookup string

// The ends of a lookup.
const (
	LookupPending        Lookup = "pending" // not tried yet
	LookupFound          Lookup = "found"
	LookupRestricted     Lookup = "restricted" // our token may read it, but the public may not
	LookupPrivate        Lookup = "private"
	LookupMissing        Lookup = "missing" // Jira and GitHub also say this of a private bug
	LookupUnreachable    Lookup = "unreachable"
	LookupRateLimited    Lookup = "rate-limited"
	LookupBadCredentials Lookup = "bad-credentials"
)

// Answered reports whether the tracker said something about the bug itself.
// If it did not, the details of an earlier lookup still stand.
func (l Lookup) Answered() bool {
	return l == LookupFound || l == LookupRestricted || l == LookupPrivate || l == LookupMissing
}

// Bug is what a tracker says about one bug. Only a public bug has details.
type Bug struct {
	BugRef
	URL       string
	FormerKey string // the key that was asked for, if the bug has moved
	Lookup    Lookup
	Problem   string    // why it has no details, or only old ones
	RetryAt   time.Time // when a rate limit ends

	Title       string
	Status      string
	Resolution  string
	Component   string
	Closed      bool      // the tracker counts it as done, which need not mean fixed
	DuplicateOf string    // the next key in a chain of duplicates
	Backports   []string  // keys of its clones for other releases
	IsPull      bool      // on GitHub, where issues and pull requests share their numbers
	MergedAt    time.Time // of a pull request that has merged
	ReadAt      time.Time
}

// LinkedBug is a bug as it is linked to a signature.
type LinkedBug struct {
	Bug
	// Chain holds the bugs that it duplicates, from the next one to the end.
	Chain    []Bug
	Cycle    bool // the end of the chain points back into it
	LinkedBy string
	LinkedAt time.Time
}

// End returns the bug at the end of the chain of duplicates, where the work is tracked.
func (b LinkedBug) End() Bug {
	if len(b.Chain) == 0 {
		return b.Bug
	}
	return b.Chain[len(b.Chain)-1]
}

// FollowDuplicates walks from b through the known bugs, and stops before it would repeat one.
func FollowDuplicates(b Bug, known map[string]Bug) LinkedBug {
	linked := LinkedBug{Bug: b}
	for seen := []string{b.Key}; ; {
		next, ok := known[linked.End().DuplicateOf]
		if !ok {
			return linked
		}
		if slices.Contains(seen, next.Key) {
			linked.Cycle = true
			return linked
		}
		seen = append(seen, next.Key)
		linked.Chain = append(linked.Chain, next)
	}
}

// AuditAction is a kind of change that a person can make.
type AuditAction string

// The changes that are recorded.
const (
	BugLinked   AuditAction = "bug-linked"
	BugUnlinked AuditAction = "bug-unlinked"
	FixNamed    AuditAction = "fix-named"
	FixUnnamed  AuditAction = "fix-unnamed"
	RuleCreated AuditAction = "rule-created"
	RuleChanged AuditAction = "rule-changed"
	RuleDeleted AuditAction = "rule-deleted"

	Concluded        AuditAction = "concluded"
	ConclusionUndone AuditAction = "conclusion-undone"
)

// AuditEntry records who changed a link, a rule or a conclusion, and when.
type AuditEntry struct {
	ID          int64
	At          time.Time
	Actor       string
	Action      AuditAction
	SignatureID string // empty if the change concerns no one signature
	Subject     string // a bug's key, a fix's URL or tag, a rule's id, or a conclusion's payload
	Detail      string // for people, such as a rule's name and pattern
}
