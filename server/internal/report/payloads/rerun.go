package payloads

import (
	"context"

	"github.com/flaketrail/flaketrail/internal/analysis/verdict"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
	"github.com/flaketrail/flaketrail/web/view"
)

// rerunViews gives each rerun its command, with the release controller's pull specs, or says why it cannot be run.
func (r Views) rerunViews(ctx context.Context, reruns ...verdict.Rerun) ([]view.Rerun, error) {
	if len(reruns) == 0 {
		return []view.Rerun{}, nil
	}
	var tags []string
	for _, rerun := range reruns {
		tags = append(tags, rerun.Payload, rerun.FromPayload)
	}
	specs, err := r.Store.PullSpecs(ctx, tags)
	return view.Map(reruns, func(rerun verdict.Rerun) view.Rerun {
		v := view.Rerun{Job: rerun.Job, Payload: rerun.Payload, FromPayload: view.OrNil(rerun.FromPayload), Why: rerun.Why}
		if v.Unavailable = whyUnavailable(specs, rerun.Payload, rerun.FromPayload); v.Unavailable == nil {
			v.Command = prow.RerunCommand(prow.Rerun{
				Job: rerun.Job, Payload: rerun.Payload, FromPayload: rerun.FromPayload, PullSpec: specs[rerun.Payload], FromPullSpec: specs[rerun.FromPayload],
			})
		}
		return v
	}), err
}

// whyUnavailable names the first of the payloads that has no pull spec. A released version needs none.
func whyUnavailable(specs map[string]string, payloads ...string) *string {
	for _, name := range payloads {
		tag := ci.TagOf(name)
		switch spec, known := specs[name]; {
		case spec != "" || tag.BuiltAt.IsZero():
		case known:
			return new("It cannot be run: the release controller has pruned " + name + ".")
		default:
			return new("It cannot be run from here: no release controller has given the pull spec of " + name + ", which may be pruned.")
		}
	}
	return nil
}

// instruction is a rerun's command, or why there is none.
func instruction(r view.Rerun) string { return r.Command + view.Value(r.Unavailable) }
