package payloads

import (
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/web/view"
)

func TestTheTextCallsNoRangeCertain(t *testing.T) {
	t.Parallel()
	text := bisectionText(view.Bisection{
		Rises:     []view.Rise{{Regression: view.Regression{Ranges: []view.Range{{Confidence: 1}}}}},
		Histories: []view.History{{Payloads: []view.HistoryPayload{{Probability: 1}}}},
	})
	if !strings.Contains(text, "(99% sure)") || strings.Contains(text, "100%") {
		t.Errorf("got\n%s", text)
	}
}
