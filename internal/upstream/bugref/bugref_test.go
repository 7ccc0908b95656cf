package bugref

import (
	"errors"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func keys(bugs []ci.BugRef) string {
	var list []string
	for _, bug := range bugs {
		list = append(list, bug.Key)
	}
	return strings.Join(list, " ")
}

var spellings = map[string][]string{
	"OCPBUGS-123": {
		"OCPBUGS-123", "ocpbugs-123", " OCPBUGS-0123\r\n", "\ufeffOCPBUGS-123", "[OCPBUGS-123]", "OCPBUGS-123: mend it",
		"[release-4.10] OCPBUGS-123: mend it", "OCPBUGS-123 pods do not start",
		"https://redhat.atlassian.net/browse/OCPBUGS-123", "https://issues.redhat.com//browse/OCPBUGS-123",
		"<https://issues.redhat.com/browse/ocpbugs-123?focusedId=9>", "issues.redhat.com/browse/OCPBUGS-123/",
		"https://redhat.atlassian.net/jira/software/c/projects/X/boards/1?selectedIssue=OCPBUGS-123",
		"https://issues.redhat.com/projects/OCPBUGS/issues/OCPBUGS-123?filter=all",
		"[OCPBUGS-123] etcd-1: member is down", "OCPBUGS-123 etcd-1: member is down", "[ovn-1][ocpbugs-123] down",
		"<https://issues.redhat.com/browse/OCPBUGS-123|the bug>", "[the bug|https://issues.redhat.com/browse/OCPBUGS-123]",
		"[https://issues.redhat.com/browse/OCPBUGS-123|https://issues.redhat.com/browse/OCPBUGS-123|smart-link]",
		"[the bug](https://redhat.atlassian.net/browse/OCPBUGS-123)",
	},
	"OCPBUGS-1 OCPBUGS-2": {"OCPBUGS-1,OCPBUGS-2: text", "OCPBUGS-1, ocpbugs-2, OCPBUGS-1", "OCPBUGS-1 OCPBUGS-2", "OCPBUGS-1;\r\nOCPBUGS-2", "[OCPBUGS-1][OCPBUGS-2] text",
		"[OCPBUGS-1, OCPBUGS-2] text", "[OCPBUGS-1] OCPBUGS-2: text", "https://issues.redhat.com/browse/OCPBUGS-1 & <https://issues.redhat.com/browse/OCPBUGS-2|two>",
		"https://issues.redhat.com/browse/OCPBUGS-1,https://issues.redhat.com/browse/OCPBUGS-2"},
	"TRT-2961": {"TRT-2961", "trt-2961"},
	"BZ-1812261": {
		"Bug 1812261: text", "BZ#1812261", "BZ 1812261", "bz1812261", "rhbz#1812261", "BZ-1812261", "Bug 1812261 - a heading",
		"https://bugzilla.redhat.com/show_bug.cgi?id=1812261#c5", "https://bugzilla.redhat.com/1812261",
	},
	"BZ-1812261 BZ-1812262": {"Bugs 1812261, 1812262: text"},
	"org/re.po#12": {
		"org/re.po#12", "Org/Re.Po#12", "https://github.com/org/re.po/issues/12#issuecomment-4",
		"https://github.com/ORG/re.po/pull/12/files",
	},
}

func TestEverySpellingGivesOneKey(t *testing.T) {
	t.Parallel()
	for want, refs := range spellings {
		for _, ref := range refs {
			if got, err := Parse(ref); keys(got) != want {
				t.Errorf("Parse(%q) = %q, %v; want %q", ref, keys(got), err, want)
			}
			if got := Find("As seen in " + ref + ". It recurs."); keys(got) != want {
				t.Errorf("Find(%q) = %q; want %q", ref, keys(got), want)
			}
		}
	}
	for ref, want := range map[string]string{"Bugs 1, 2: text": "BZ-1 BZ-2", "newteam-4": "NEWTEAM-4"} {
		if got, err := Parse(ref); keys(got) != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", ref, keys(got), err, want)
		}
	}
}

func TestParseSaysWhyItRefuses(t *testing.T) {
	t.Parallel()
	for ref, want := range map[string]string{
		"": "no bug is named", "1706632": "which tracker", "#12": "which tracker",
		"NO-JIRA: tidy": "there is no bug", "[release-4.1] UPSTREAM-SYNC: bump": "there is no bug",
		"UTF-8": "not a bug", "CVE-2026": "not a bug", "CVE-2026-1234": "not a bug", "release-4": "not a bug",
		"etcd-1: member is down": "not a bug", "OCPBUGS-1 is not OCPBUGS-2": "not a bug",
		"OCPBUGS-0": "not a bug", "org/..#1": "not a bug", `OCPBUGS-1")OR(1=1`: "not a bug", "A\x00-1": "not a bug",
		"https://bugzilla.example.org/show_bug.cgi?id=7": "not a bug", "https://example.org/browse/OCPBUGS-1": "not a bug",
		"https://github.com.example.org/a/b/issues/1": "not a bug", strings.Repeat("x", 3000): "at most",
	} {
		got, err := Parse(ref)
		if !errors.Is(err, ci.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %q, %v; want an error with %q", ref, keys(got), err, want)
		}
	}
}

func TestFindIgnoresLookalikes(t *testing.T) {
	t.Parallel()
	const text = `UTF-8 CVE-2026-1 release-4.10 etcd-0 worker-2 RHEL-9.4 debug 1234567, 3 bugs 12 times #1706606
		pod/api-bz12345 https://example.org/docs/page#12 github.com/openshift/origin/test/e2e.go:12 NO-JIRA: x`
	if got := Find(text); got != nil {
		t.Errorf("Find = %q; want nothing", keys(got))
	}
}

func FuzzKeysAreFixedPoints(f *testing.F) {
	for _, refs := range spellings {
		f.Add(refs[0])
	}
	f.Fuzz(func(t *testing.T, ref string) {
		bugs, _ := Parse(ref)
		for _, bug := range append(bugs, Find(ref)...) {
			if again, ok := FromKey(bug.Key); !ok || again.Key != bug.Key {
				t.Errorf("%q gave %v, which reads back as %v", ref, bug, again)
			}
		}
	})
}
