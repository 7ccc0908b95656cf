package base

import (
	"cmp"
	"context"
	"strconv"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/store"
	"github.com/flaketrail/flaketrail/web/view"
)

// pageRows bounds a page that shows a list which only grows. The API pages through all of it.
const pageRows = 2000

func auditEntry(e ci.AuditEntry) view.AuditEntry {
	return view.AuditEntry{At: e.At, Actor: e.Actor, Action: e.Action, SignatureID: view.OrNil(e.SignatureID), Subject: e.Subject, Detail: view.OrNil(e.Detail)}
}

func (r *Sources) RecentAudit(ctx context.Context, f store.AuditFilter) ([]view.AuditEntry, error) {
	f.Limit = recentChanges
	entries, err := r.Store.Audit(ctx, f)
	return view.Map(entries, auditEntry), err
}

// Audit lists the changes of links and rules, newest first.
func (r *Sources) Audit(ctx context.Context, q view.AuditQuery) (list view.List[view.AuditEntry], err error) {
	before, err := q.Offset() // here the cursor is the last entry's id, which new entries do not shift
	if err != nil {
		return list, err
	}
	limit := cmp.Or(q.Limit, pageRows)
	entries, err := r.Store.Audit(ctx, store.AuditFilter{SignatureID: q.Signature, Subject: q.Subject, Before: int64(before), Limit: limit + 1})
	if len(entries) > limit {
		entries = entries[:limit]
		list.NextCursor = new(strconv.FormatInt(entries[limit-1].ID, 10))
	}
	list.Items = view.Map(entries, auditEntry)
	return list, err
}

// Events lists what was announced, newest first.
func (r *Sources) Events(ctx context.Context, q view.EventsQuery) (list view.List[view.Event], err error) {
	offset, err := q.Offset()
	if err != nil {
		return list, err
	}
	limit := cmp.Or(q.Limit, pageRows)
	events, err := r.Store.Events(ctx, offset, limit+1)
	if len(events) > limit {
		events = events[:limit]
		list.NextCursor = new(strconv.Itoa(offset + limit))
	}
	list.Items = view.Map(events, func(e ci.Event) view.Event {
		return view.Event{ID: e.UID, At: e.At, Kind: e.Kind, Title: e.Title, Body: e.Body, Path: e.Path}
	})
	return list, err
}

// recentChanges is how much of the audit trail a page about something else shows.
const recentChanges = 8
