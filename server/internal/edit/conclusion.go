package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/server/internal/report/payloads"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Conclusions records and undoes what people decide about payloads.
type Conclusions struct{ Store *store.Store }

// Conclude records a conclusion on a payload.
func (e Conclusions) Conclude(ctx context.Context, q view.AddConclusion) (view.ConclusionChange, error) {
	said := q.Body
	// A browser counts a line's end as one character, and sends two.
	said.Suspect, said.Note = strings.TrimSpace(said.Suspect), strings.TrimSpace(strings.ReplaceAll(said.Note, "\r\n", "\n"))
	if err := checkConclusion(said); err != nil {
		return view.ConclusionChange{}, err
	}
	if pull, ok := bugref.PullURL(said.Suspect); ok {
		said.Suspect = pull
	}
	c := ci.Conclusion{Payload: strings.TrimSpace(q.Tag), Kind: said.Kind, Note: redact.Text(said.Note), Actor: access.From(ctx).Name}
	c, err := e.Store.Analyst().Draw(ctx, c, said.Suspect, said.Signature)
	if err != nil {
		return view.ConclusionChange{}, err
	}
	c, added, err := e.Store.Conclude(ctx, c)
	message := "Recorded: you %s."
	if !added {
		message = "Nothing new: you %s already."
	}
	return view.ConclusionChange{Conclusion: payloads.ConclusionView(c), Changed: added, Message: fmt.Sprintf(message, c.Deed())}, err
}

func checkConclusion(said view.ConclusionBody) error {
	switch {
	case !slices.Contains([]ci.ConclusionKind{ci.ConfirmSuspect, ci.ClearSuspect, ci.DeclareOutage, ci.LeaveNote}, said.Kind):
		return ci.Errorf(ci.ErrInvalid, "kind is %.40q, but must be one of confirm, clear, outage, note", said.Kind)
	case said.Kind.NamesSuspect() && said.Suspect == "":
		return ci.Errorf(ci.ErrInvalid, "name the suspect to %s, such as org/repo#12", said.Kind)
	case !said.Kind.NamesSuspect() && said.Suspect != "":
		return ci.Errorf(ci.ErrInvalid, "only confirm and clear take a suspect")
	case said.Kind == ci.LeaveNote && said.Note == "":
		return ci.Errorf(ci.ErrInvalid, "the note is empty")
	case utf8.RuneCountInString(said.Note) > view.MaxNote:
		return ci.Errorf(ci.ErrInvalid, "a note may have at most %d characters", view.MaxNote)
	}
	return nil
}

// Undo removes a conclusion, whoever drew it.
func (e Conclusions) Undo(ctx context.Context, q view.RemoveConclusion) (view.ConclusionChange, error) {
	c, err := e.Store.UndoConclusion(ctx, q.Tag, q.ID, access.From(ctx).Name)
	if err != nil {
		return view.ConclusionChange{}, err
	}
	return view.ConclusionChange{Conclusion: payloads.ConclusionView(c), Changed: true, Message: fmt.Sprintf("Undone: %s %s.", c.Actor, c.Deed())}, nil
}
