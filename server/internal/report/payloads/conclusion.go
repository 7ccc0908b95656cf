package payloads

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/flaketrail/flaketrail/internal/analysis/advice"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/web/view"
)

// ConclusionView is a conclusion as a page lists it.
func ConclusionView(c ci.Conclusion) view.Conclusion {
	return view.Conclusion{
		ID: c.ID, Payload: c.Payload, Kind: c.Kind, Suspect: namedChange(c.Suspect), Signatures: view.All(c.Signatures),
		Note: view.OrNil(c.Note), Actor: c.Actor, At: c.At.UTC(), Deed: c.Deed(),
	}
}

func namedChange(s *ci.Suspect) *view.NamedChange {
	if s == nil {
		return nil
	}
	return &view.NamedChange{Name: s.Name(), URL: view.OrNil(s.URL), Subject: s.Subject}
}

// addConclusions gives a payload's page what people have concluded, and the advice that was kept.
func (r Views) addConclusions(ctx context.Context, page *view.PayloadPage, e advice.Evidence, answer advice.Answer) error {
	page.Conclusions = view.Map(e.ConclusionsFor(answer), ConclusionView)
	score, err := r.Store.Analyst().ScoreOf(ctx, page.Tag)
	if score != nil {
		page.KeptAdvice = new(keptAdvice(*score))
	}
	return err
}

func keptAdvice(s advice.Score) view.KeptAdvice {
	v := view.KeptAdvice{
		Payload: s.Payload, Phase: s.Phase, KeptAt: s.At.UTC(), Advice: s.Advice, Summary: s.Summary,
		Suspect: namedChange(s.Named), Mark: s.Mark, Why: s.Why,
	}
	if s.Named != nil {
		v.Probability = &s.Named.Probability
	}
	return v
}

// TrackRecord says how the advice that was kept has turned out.
func (r Views) TrackRecord(ctx context.Context, q view.TrackRecordQuery) (record view.TrackRecord, err error) {
	// A whole hour makes two requests in a row give one answer.
	if record.Window, err = view.ParseWindow(q.Window, time.Now().Truncate(time.Hour)); err != nil {
		return record, err
	}
	scores, err := r.Store.Analyst().TrackRecord(ctx, view.Value(record.Window.Since), view.Value(record.Window.Until))
	if err != nil {
		return record, err
	}
	record.Tallies = view.Map(advice.Tallies(scores), func(t advice.Tally) view.AdviceTally {
		return view.AdviceTally{
			Advice: t.Advice, Named: t.Named,
			Right: t.Marks[advice.Right], Wrong: t.Marks[advice.Wrong], Unsettled: t.Marks[advice.Unsettled], Unscored: t.Marks[advice.Unscored],
		}
	})
	record.List, err = view.Paginate(view.Map(scores, keptAdvice), q.Paging)
	return record, err
}

// ExportCases returns the settled cases, as the file that cmd/fitweights reads.
func (r Views) ExportCases(ctx context.Context) ([]byte, error) {
	cases, err := r.Store.Analyst().SettledCases(ctx)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	lines := json.NewEncoder(&file)
	for _, c := range cases {
		if err := lines.Encode(c); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}
