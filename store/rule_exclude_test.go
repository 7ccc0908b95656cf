package store_test

import (
	"testing"

	"github.com/flaketrail/flaketrail/internal/classify/rule"
	"github.com/flaketrail/flaketrail/store/storetest"
)

func TestARuleLeavesOutItsExcludedJobs(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	saveTogether(t, s, textRun("aws", 0, "a: lease lost"), textRun("gcp", 1, "a: lease lost"))
	var id int64
	for _, c := range []struct{ excluded, taken string }{{"aws", "1"}, {"gcp", "0"}} {
		saved, err := s.SaveRule(t.Context(), id, rule.Rule{Title: "lease", Text: "lease lost", ExcludeJob: c.excluded}, "ada")
		if err != nil {
			t.Fatal(err)
		}
		id = saved.ID
		wantLines(t, s, `SELECT build_id FROM runs WHERE cause_id <> 'a'`, c.taken)
	}
}
