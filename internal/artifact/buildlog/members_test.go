package buildlog

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestAnAggregatorsLogNamesItsMembers(t *testing.T) {
	t.Parallel()
	link := func(id string) string {
		return "- jobrunid: \"" + id + "\"\n  humanurl: https://prow.example/view/gs/bucket/logs/job/" + id + "\n"
	}
	log, err := Read(strings.NewReader("Test Failed! suite=[root    e2e], testCase=extras work\n" + // cut short
		"Test Failed! suite=[root    e2e], testCase=pods start\nMessage: Failed: Passed 1 times, failed 1 times.\n" +
		"passes:\n" + link("1") + "failures:\n" + link("2") + "skips:\n" + link("3") + "\n" +
		"failures:\n" + link("1") + "\n" + // the repeated end of the output, without its test
		"Test Failed! suite=[root    e2e], testCase=extras work\nMessage: " + NonBlocking + "\nfailures:\n" + link("3")))
	if err != nil {
		t.Fatal(err)
	}
	want := []ci.Member{
		{Job: "job", BuildID: "1", Passed: []string{"pods start"}}, {Job: "job", BuildID: "2", Failed: []string{"pods start"}}, {Job: "job", BuildID: "3"},
	}
	if diff := cmp.Diff(want, log.Members); diff != "" {
		t.Error(diff)
	}
	if len(log.Tests) != 2 || !strings.Contains(log.Tests[0].Text, NonBlocking) {
		t.Errorf("the tests are %q", log.Tests)
	}
}
