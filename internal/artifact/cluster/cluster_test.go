package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var noon = time.Date(2026, 5, 14, 12, 0, 0, 0, time.UTC)

const atNoon = `"lastTransitionTime":"2026-05-14T12:00:00Z"`

func TestRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		base, content string
		want          State
	}{
		{"clusterversion.json", `{"metadata":{"name":"version"},"status":{
			"conditions":[{"type":"Progressing","status":"True","message":"Working"},{"type":"Failing","status":"True","message":"dns is degraded",` + atNoon + `}],
			"history":[{"state":"Partial","version":"2","startedTime":"2026-05-14T12:00:00Z","completionTime":null},{"state":"Completed","version":"1"}]}}`,
			State{Problems: []Problem{{Version, "version", "dns is degraded", noon}}, History: []Update{{Version: "1", Completed: true}, {Version: "2", Start: noon}}}},
		{"clusteroperators.json", `{"items":[
			{"metadata":{"name":"dns"},"status":{"conditions":[{"type":"Available","status":"False","reason":"Down","message":"no pods",` + atNoon + `}]}},
			{"metadata":{"name":"busy"},"status":{"conditions":[{"type":"Progressing","status":"True"}]}},
			{"metadata":{"name":"well"},"status":{"conditions":[{"type":"Degraded","status":"False"}]}}]}`,
			State{Problems: []Problem{{Operator, "dns", "clusteroperator/dns condition/Available reason/Down status/False no pods", noon}}, Settled: []string{"well"}}},
		{"machineconfigpools.json", `{"items":[{"metadata":{"name":"worker"},"status":{"conditions":[
			{"type":"Degraded","status":"True"},{"type":"NodeDegraded","status":"True","message":"cannot drain",` + atNoon + `}]}}]}`,
			State{Problems: []Problem{{Pool, "worker", "pool worker is degraded: cannot drain", noon}}}},
		{"nodes.json", `{"items":[
			{"metadata":{"name":"a","annotations":{"machineconfiguration.openshift.io/state":"Degraded","machineconfiguration.openshift.io/reason":"cannot drain"}}},
			{"metadata":{"name":"b"},"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Gone","message":"silent",` + atNoon + `}]}}]}`,
			State{Problems: []Problem{{Daemon, "a", "Node a is reporting: cannot drain", time.Time{}}, {Node, "b", "node b is not ready: Gone: silent", noon}}, Updating: []string{"a"}}},
	} {
		got, err := Read(c.base, strings.NewReader(c.content))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.base, err, diff)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]error{
		"":                           ci.ErrInvalid,
		"The connection was refused": ci.ErrInvalid,
		`{"items":[`:                 ci.ErrInvalid,
		`{"items":[` + strings.Repeat(" ", maxFile):               ci.ErrTooLarge,
		`{"items":[{}` + strings.Repeat(",{}", maxObjects) + "]}": ci.ErrTooLarge,
	} {
		if _, err := Read("nodes.json", strings.NewReader(content)); !errors.Is(err, want) {
			t.Errorf("%.30q: got %v, want %v", content, err, want)
		}
	}
}

const journal = `May 14 11:00:00 a systemd[1]: forgotten.service: Failed with result 'exit-code'.
May 14 11:01:00 a kernel: Linux version 5.14
May 14 11:02:00 a systemd[1]: NetworkManager-wait-online.service: Failed with result 'exit-code'.
May 14 11:03:00 a systemd[1]: old.service: Failed with result 'exit-code'.
May 14 11:03:00 a systemd[1]: Failed to start An old unit.
May 14 11:04:00 a systemd[1]: Started An old unit.
May 14 11:05:00 a systemd[1]: new.service: Failed with result 'timeout'.
May 14 11:06:00 a systemd[1]: Finished new.service - A new unit.
May 14 12:00:00.000000 a systemd[1]: bridge.service: Failed with result 'exit-code'.
May 14 12:01:00 b systemd[1]: Started bridge.service - The bridge.
May 14 12:02:00 a kubelet[7]: I0514 12:02:00.1 7 a.go:1] "Probe failed"
May 14 12:03:00 a switch: ovs|1|WARN|port -1 is odd
May 14 12:04:00 a kubelet[7]: all is quiet
`

func TestJournal(t *testing.T) {
	t.Parallel()
	got, err := ReadJournal(strings.NewReader(journal), noon)
	want := []Problem{{Unit, "a", "May 14 12:00:00.000000 a systemd[1]: bridge.service: Failed with result 'exit-code'.", noon}}
	if diff := cmp.Diff(want, got.Problems); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if !strings.HasSuffix(got.Text, "port -1 is odd\n") || strings.Contains(got.Text, "Probe failed") {
		t.Errorf("kept %s", got.Text)
	}
}

func TestStampCrossesNewYear(t *testing.T) {
	t.Parallel()
	eve, morning := time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC), time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	if a, b := Stamp("Jan 01 01:00:00 x", eve), Stamp("Dec 31 23:00:00 x", morning); !a.Equal(morning) || !b.Equal(eve) {
		t.Errorf("got %v and %v", a, b)
	}
}

func FuzzReadJournal(f *testing.F) {
	f.Add(journal)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ReadJournal(strings.NewReader(text), noon)
		if err != nil || !utf8.ValidString(got.Text) || strings.Contains(got.Text, "\x00") || len(got.Problems) > maxFailedUnits {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
