package ci

// Diff is the digest of a pull request's diff: redacted, bounded, and with each line once.
type Diff struct {
	Files []DiffFile `json:"files"`
	// Modules are the vendored modules that it changes. Their files are not listed.
	Modules []string `json:"modules,omitempty"`
	// Partial is set if files or lines were left out, by GitHub or to keep the bound.
	Partial bool `json:"partial,omitempty"`
}

// DiffFile is one file of a Diff.
type DiffFile struct {
	Path string `json:"path"`
	// Lines each begin with "+" if added, "-" if removed, and " " if they only stand beside a change.
	Lines []string `json:"lines,omitempty"`
}

// PullFacts is what GitHub says of a pull request, besides its diff.
type PullFacts struct {
	Author string `json:"author,omitempty"` // a GitHub login; empty until it is read
	// RevertSought says that the repository's open pull requests were searched for its revert,
	// and OpenRevert is the URL of the one that was found.
	RevertSought bool   `json:"revert_sought,omitempty"`
	OpenRevert   string `json:"open_revert,omitempty"`
}

// Quote is a line of a diff, beside the line of a failure that shares its words.
type Quote struct {
	Path string `json:"path"`
	// Text is the line, with its mark as in DiffFile. It is empty if the path itself is what matches.
	Text    string `json:"text"`
	Failure string `json:"failure"`
	Shared  string `json:"shared"` // the words that match, as Failure spells them
}

// UnreadDiffs says how many of the pull requests in some ranges were ranked without their diffs.
type UnreadDiffs struct {
	Pulls, Unread int
	Why           string // the commonest reason; empty if they have not been asked for
}
