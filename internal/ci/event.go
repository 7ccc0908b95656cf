package ci

import "time"

// EventKind is a kind of news.
type EventKind string

// The kinds of event.
const (
	NewRegression EventKind = "regression"
	VerifiedFix   EventKind = "fixed"
	FaultCameBack EventKind = "came-back"
	StaleData     EventKind = "stale"
	// The title of these two is the payload's tag, and the body its brief.
	PayloadRejected EventKind = "rejected"
	AdviceChanged   EventKind = "advice-changed"
)

// Heading returns the words with which an event of this kind is announced.
func (k EventKind) Heading() string {
	return map[EventKind]string{
		NewRegression: "New regression", VerifiedFix: "Fix verified", FaultCameBack: "Fault came back", StaleData: "Data is stale",
		PayloadRejected: "Payload rejected", AdviceChanged: "Advice changed",
	}[k]
}

// Event is news that the feed and Slack announce.
type Event struct {
	UID   string
	At    time.Time
	Kind  EventKind
	Title string // like Body, it may quote a log
	Body  string
	Path  string // of the page that tells more
}
