package view

import (
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// PayloadQuery asks for one payload.
type PayloadQuery struct {
	Tag string `path:"tag" doc:"Such as 4.22.0-0.nightly-2026-03-20-053450"`
}

// PayloadPage says why a payload was rejected, and what to do.
type PayloadPage struct {
	Tag      string          `json:"tag"`
	Stream   string          `json:"stream"`
	Phase    ci.PayloadPhase `json:"phase" doc:"Unknown if no release controller listed it"`
	BuiltAt  *time.Time      `json:"built_at"`
	Previous *string         `json:"previous"`
	Next     *string         `json:"next"`

	Advice        ci.Advice      `json:"advice" enum:"revert,investigate,revert-nothing"`
	Summary       string         `json:"summary" doc:"The advice and its reason"`
	Brief         string         `json:"brief" doc:"At most five lines: the advice, the cause, the suspect, the bug and the link"`
	ForceAccept   bool           `json:"force_accept" doc:"It may be accepted by hand: few blocking jobs failed, through passing trouble beyond the payload, and the stream has long accepted nothing"`
	Drought       *Drought       `json:"drought" doc:"Null for an accepted payload, and if no earlier one is stored"`
	FailedJobs    []FailedJob    `json:"failed_jobs" doc:"The blocking jobs that failed"`
	NamedSuspects []NamedSuspect `json:"named_suspects" doc:"Each suspect that stands out, once, with the probability that the page, the brief and the drafts give. The advice's own comes first."`
	Causes        []PayloadCause `json:"causes" doc:"The weightiest first; those that failed no blocking job last"`
	OmittedCauses int            `json:"omitted_causes" doc:"Further causes of a mass failure, which were not weighed"`
	Suspects      []Suspect      `json:"suspects" doc:"They share the blame for the blocking failures that a change could explain. With revert, the first is the one to revert."`
	Diffs         UnreadDiffs    `json:"diffs" doc:"Of the pull requests in the ranges of the open causes"`
	Unread        []UnreadJob    `json:"unread" doc:"Blocking jobs that failed, and nothing stored says why"`
	Reruns        []Rerun        `json:"reruns" doc:"What to run next, the most useful first"`

	Conclusions []Conclusion `json:"conclusions" doc:"Drawn on it, or on another payload of the same regression; the oldest first"`
	KeptAdvice  *KeptAdvice  `json:"kept_advice" doc:"The advice as it stood at its verdict; null if none was kept then"`

	Rate      Rate         `json:"rate" doc:"Of its runs that count"`
	Results   []JobResult  `json:"results" doc:"The release controller's: blocking before informing, failed first"`
	Runs      []RunSummary `json:"runs" doc:"Those that did not pass first"`
	Changelog Changelog    `json:"changelog"`
	Links     PayloadLinks `json:"links"`
	Text      string       `json:"text" doc:"The answer as plain text, for a bug or a terminal"`
}

// PayloadCause is one signature in a payload's failed runs.
type PayloadCause struct {
	SignatureID string          `json:"signature_id"`
	Title       string          `json:"title"`
	Excerpt     string          `json:"excerpt"`
	Evidence    Evidence        `json:"evidence" doc:"Where the excerpt is from"`
	Standing    advice.Standing `json:"standing" enum:"new,ongoing,unclear,step-change,flake,infrastructure,outside,outage,source-version,rebase"`
	Why         string          `json:"why" doc:"The reason for its standing"`
	Open        bool            `json:"open" doc:"A change in the stream or to CI may be behind it, and it is not known to be fixed"`
	Weight      float64         `json:"weight" doc:"1 for each blocking job whose run it leads; less if it does not lead, or in a mass failure"`
	Blocked     []string        `json:"blocked" doc:"The blocking jobs that it failed"`
	Runs        []RunRef        `json:"runs"`
	Beside      *string         `json:"beside" doc:"The signature of a weightier cause with the same runs and standing, and no other suspect"`
	// BisectURL is relative to the site.
	BisectURL  string             `json:"bisect_url"`
	Ranges     []Range            `json:"ranges" doc:"This stream's first"`
	FixedIn    *string            `json:"fixed_in" doc:"A later payload of this stream"`
	ConfinedTo *ci.VariantFilter  `json:"confined_to"`
	Suspects   []Suspect          `json:"suspects" doc:"For this cause alone"`
	Effects    []RelatedSignature `json:"effects"`
	Bugs       []Bug              `json:"bugs"`
}

// BlockingCauses returns the causes that failed a blocking job, which come first.
func (p PayloadPage) BlockingCauses() []PayloadCause {
	return slices.DeleteFunc(slices.Clone(p.Causes), func(c PayloadCause) bool { return len(c.Blocked) == 0 })
}

// NamedSuspect is a suspect with its probability for one cause of a payload.
type NamedSuspect struct {
	Suspect
	Cause   *string     `json:"cause" doc:"The signature for which the probability holds; null if only an effect or an unread job points at it"`
	Open    bool        `json:"open" doc:"That cause failed a blocking job, and is open"`
	Blocked []string    `json:"blocked" doc:"The blocking jobs of all causes that name it"`
	Package *ci.Package `json:"package" doc:"Of an OS image, the package that the failure names"`
}

// Revertible reports whether a revert can be drafted for the suspect.
func (s NamedSuspect) Revertible() bool { return s.Open && s.Kind == ci.PullRequest }

// SuspectsOf returns the suspects that are named under a group, and its first suspect if that is named under another.
func (p PayloadPage) SuspectsOf(g CauseGroup) (named []NamedSuspect, elsewhere *NamedSuspect) {
	for i, s := range p.NamedSuspects {
		first := len(g.Suspects) > 0 && g.Suspects[0].StandsOut && g.Suspects[0].URL == s.URL && g.Suspects[0].Name == s.Name
		if g.Holds(Value(s.Cause)) {
			named = append(named, s)
		} else if first {
			elsewhere = &p.NamedSuspects[i]
		}
	}
	return named, elsewhere
}

// SuspectsWithoutCause returns the named suspects that stand under no cause.
func (p PayloadPage) SuspectsWithoutCause() (suspects []Suspect) {
	for _, s := range p.NamedSuspects {
		if s.Cause == nil {
			suspects = append(suspects, s.Suspect)
		}
	}
	return suspects
}

// CauseGroup is a cause with those that stand beside it.
type CauseGroup struct {
	PayloadCause
	Alike []PayloadCause
}

// Holds reports whether a signature is one of the group's.
func (g CauseGroup) Holds(id string) bool {
	return g.SignatureID == id || slices.ContainsFunc(g.Alike, func(c PayloadCause) bool { return c.SignatureID == id })
}

// GroupCauses folds each cause into the one that it stands beside. One with a bug stays apart.
func GroupCauses(causes []PayloadCause) []CauseGroup {
	var groups []CauseGroup
	for _, c := range causes {
		at := slices.IndexFunc(groups, func(g CauseGroup) bool { return g.SignatureID == Value(c.Beside) })
		if at >= 0 && len(c.Bugs) == 0 {
			groups[at].Alike = append(groups[at].Alike, c)
		} else {
			groups = append(groups, CauseGroup{PayloadCause: c})
		}
	}
	return groups
}

// UnreadJob is a blocking job whose failure has no known cause.
type UnreadJob struct {
	Name    string  `json:"name"`
	Why     string  `json:"why"`
	URL     *string `json:"url" doc:"The run in Prow"`
	Run     *RunRef `json:"run" doc:"Null unless the run is stored"`
	Command *string `json:"command" doc:"Ingests the run; null if that would not help"`
}

// JobResult is the release controller's word on one verification job.
type JobResult struct {
	Name     string         `json:"name"`
	Blocking bool           `json:"blocking"`
	State    ci.ResultState `json:"state"`
	Attempts []Attempt      `json:"attempts" doc:"The one that decides first"`
}

// Attempt is a run that a job result names.
type Attempt struct {
	RunRef
	URL string      `json:"url"`
	Run *RunSummary `json:"run" doc:"Null if it is not stored; it then counts in no rate"`
	// Missing is set when Run is not.
	Missing *string `json:"missing" doc:"Why it is not stored"`
}

// Changelog is what a payload changed since the one before.
type Changelog struct {
	From    *string  `json:"from"`
	Missing *string  `json:"missing" doc:"Why its changes are unknown"`
	Changes []Change `json:"changes"`
}

// Change is one entry of a changelog.
type Change struct {
	Name     string        `json:"name"`
	Kind     ci.ChangeKind `json:"kind" enum:"pull-request,rebuilt-image,os-image"`
	URL      *string       `json:"url"`
	Subject  string        `json:"subject"`
	Images   []string      `json:"images"`
	Bugs     []string      `json:"bugs"`
	Packages []ci.Package  `json:"packages" doc:"Those that an OS image changed; null for another change, and until they have been read"`
}

// PayloadLinks lead on from a payload.
type PayloadLinks struct {
	ReleaseController string  `json:"release_controller"`
	Sippy             string  `json:"sippy"`
	AgentReport       *string `json:"agent_report" doc:"The run of the payload agent, if the release controller names one"`
	Revert            *string `json:"revert" doc:"Our drafts of the revert, if one is advised"`
}
