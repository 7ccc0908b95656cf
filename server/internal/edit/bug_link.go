// Package edit makes the changes that a visitor asks for, through a form or the API: to links, named fixes, rules and conclusions.
package edit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/access"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/bugref"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
	"github.com/flaketrail/flaketrail/server/internal/report/runs"
	"github.com/flaketrail/flaketrail/server/internal/report/signatures"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// Links changes the bugs and fixes of signatures.
type Links struct{ *base.Sources }

// LinkBug looks up the bugs that a reference names, and links them whatever their tracker says.
func (r Links) LinkBug(ctx context.Context, q view.AddReference) (view.LinkChange, error) {
	sig, err := r.Store.Signature(ctx, q.ID)
	if err != nil {
		return view.LinkChange{}, err
	}
	refs, err := r.ParseBugs(q.Body.Ref)
	if err != nil {
		return view.LinkChange{}, err
	}
	// Look the bug up before linking it: it may have moved to a key that is linked already.
	if err := r.lookUp(ctx, refs); err != nil {
		return view.LinkChange{}, err
	}
	changed := false
	var sentences []string
	for _, ref := range refs {
		added, err := r.Store.LinkBug(ctx, store.BugLink{SignatureID: sig.ID, Bug: ref, Actor: access.From(ctx).Name})
		if err != nil {
			return view.LinkChange{}, err
		}
		bug, err := r.Store.Bug(ctx, ref.Key)
		if err != nil {
			return view.LinkChange{}, err
		}
		changed, sentences = changed || added, append(sentences, describeLink(bug, added))
	}
	return r.afterChange(ctx, sig.ID, changed, strings.Join(sentences, " "))
}

func (r Links) lookUp(ctx context.Context, refs []ci.BugRef) error {
	if r.Trackers == nil {
		return nil
	}
	holds, err := r.Store.TrackerHolds(ctx)
	if err != nil {
		return err
	}
	for _, hold := range holds {
		r.Trackers.Hold(hold.Tracker, hold.Until)
	}
	bounded, cancel := context.WithTimeout(ctx, base.TrackerPatience)
	defer cancel()
	return r.Store.SaveBugs(ctx, r.Trackers.Lookup(bounded, refs))
}

func describeLink(bug ci.LinkedBug, added bool) string {
	sentence := "Linked " + bug.Key
	if !added {
		sentence = bug.Key + " was linked already"
	}
	if len(bug.Chain) > 0 {
		sentence += ", a duplicate of " + bug.End().Key
	}
	return strings.TrimSpace(sentence + ". " + bug.End().Problem)
}

// UnlinkBug removes the link between a signature and a bug.
func (r Links) UnlinkBug(ctx context.Context, q view.RemoveBug) (view.LinkChange, error) {
	ref, err := r.ParseKey(q.Key)
	if err == nil {
		err = r.Store.UnlinkBug(ctx, store.BugLink{SignatureID: q.ID, Bug: ref, Actor: access.From(ctx).Name})
	}
	if err != nil {
		return view.LinkChange{}, err
	}
	return r.afterChange(ctx, q.ID, true, "Unlinked "+ref.Key+".")
}

// parseFix returns a payload's tag, or a pull request's URL in lower case.
func (r Links) parseFix(ctx context.Context, ref string) (string, error) {
	if err := r.ExpandTags(ctx, "", &ref); err != nil {
		return "", err
	}
	if tag, ok := runs.TagIn(ref); ok {
		return tag, nil
	}
	if url, ok := bugref.PullURL(ref); ok {
		return url, nil
	}
	return "", ci.Errorf(ci.ErrInvalid, "%.80q is neither a pull request, such as org/repo#12 or its URL, nor a payload's tag", ref)
}

// NameFix takes a person's word that a pull request or a payload holds the fix.
func (r Links) NameFix(ctx context.Context, q view.AddReference) (view.LinkChange, error) {
	target, err := r.parseFix(ctx, q.Body.Ref)
	if err == nil {
		err = r.checkStored(ctx, target)
	}
	if err != nil {
		return view.LinkChange{}, err
	}
	problem, err := r.lookUpPull(ctx, target)
	if err != nil {
		return view.LinkChange{}, err
	}
	added, err := r.Store.NameFix(ctx, store.NamedFix{SignatureID: q.ID, Target: target, Actor: access.From(ctx).Name})
	if err != nil {
		return view.LinkChange{}, err
	}
	change, err := r.afterChange(ctx, q.ID, added, fmt.Sprintf("Named %s as the fix.", target))
	if slices.ContainsFunc(change.NamedFixes, func(f view.NamedFix) bool { return f.Ref == target && !f.Found }) {
		change.Message = strings.TrimSpace(change.Message + " No stored changelog lists it yet. " + problem)
	}
	return change, err
}

// lookUpPull asks when a named pull request merged, and returns why GitHub did not say, if it did not.
func (r Links) lookUpPull(ctx context.Context, target string) (problem string, err error) {
	pull, isPull := bugref.FromKey(target)
	if !isPull || pull.Tracker != ci.GitHub || r.Trackers == nil {
		return "", nil
	}
	if err := r.lookUp(ctx, []ci.BugRef{pull}); err != nil {
		return "", err
	}
	read, err := r.Store.Bug(ctx, pull.Key)
	return read.Problem, err
}

// checkStored refuses a payload that is not stored: a mistyped tag would move the fix unnoticed.
func (r Links) checkStored(ctx context.Context, target string) error {
	if _, ok := ci.ParseTag(target); !ok {
		return nil
	}
	stored, err := r.Store.PayloadProgress(ctx, []string{target})
	if err == nil && len(stored) == 0 {
		return ci.Errorf(ci.ErrInvalid, "payload %s is not stored; name the first stored payload that holds the fix", target)
	}
	return err
}

// UnnameFix withdraws a named fix.
func (r Links) UnnameFix(ctx context.Context, q view.RemoveFix) (view.LinkChange, error) {
	target, err := r.parseFix(ctx, q.Ref)
	if err == nil {
		err = r.Store.UnnameFix(ctx, store.NamedFix{SignatureID: q.ID, Target: target, Actor: access.From(ctx).Name})
	}
	if err != nil {
		return view.LinkChange{}, err
	}
	return r.afterChange(ctx, q.ID, true, fmt.Sprintf("%s is no longer named as the fix.", target))
}

func (r Links) afterChange(ctx context.Context, signatureID string, changed bool, message string) (view.LinkChange, error) {
	bugs, err := signatures.Views(r).SignatureBugs(ctx, view.TrackingQuery{ID: signatureID})
	return view.LinkChange{SignatureBugs: bugs, Changed: changed, Message: message}, err
}
