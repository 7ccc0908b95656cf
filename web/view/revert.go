package view

// RevertQuery asks for the drafts of a revert.
type RevertQuery struct {
	Tag     string `path:"tag" doc:"The payload that the pull request broke"`
	Suspect string `query:"suspect" doc:"One of its named suspects, as org/repo#12 or a URL; by default the first"`
	Issue   string `query:"issue" doc:"The incident's issue, once it is filed"`
}

// RevertDraft is all that a revert needs. flaketrail itself sends none of it.
type RevertDraft struct {
	Tag         string        `json:"tag"`
	Advised     bool          `json:"advised" doc:"The payload's advice is to revert this suspect"`
	Summary     string        `json:"summary" doc:"The payload's advice and its reason"`
	Suspect     Suspect       `json:"suspect" doc:"With its author, and any revert that is open"`
	Incident    IncidentDraft `json:"incident"`
	Issue       *string       `json:"issue" doc:"As it was given; without it the drafts hold TRT-NNNN"`
	Title       string        `json:"title" doc:"Of the reverting pull request"`
	Description string        `json:"description" doc:"Of the reverting pull request, in Markdown"`
	Comment     *string       `json:"comment" doc:"Runs the failed jobs on that pull request; null if only aggregators failed and their members' job is not known"`
}

// IncidentDraft is the Jira issue that tracks a revert.
type IncidentDraft struct {
	Project string  `json:"project"`
	Label   string  `json:"label"`
	Title   string  `json:"title"`
	Text    string  `json:"text" doc:"In Jira's markup"`
	FormURL *string `json:"form_url" doc:"Jira's form, filled in"`
	Problem *string `json:"problem" doc:"Why there is no form"`
}
