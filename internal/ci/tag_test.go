package ci

import (
	"testing"
	"time"
)

func TestParseTag(t *testing.T) {
	for _, c := range []struct{ name, stream, release string }{
		{"5.0.0-0.nightly-2026-01-02-030405", "5.0.0-0.nightly", "5.0"},
		{"4.22.0-0.nightly-arm64-2026-01-02-030405", "4.22.0-0.nightly-arm64", "4.22"},
		{"4.22.0-0.okd-scos-nightly-2026-01-02-030405", "4.22.0-0.okd-scos-nightly", "4.22"},
		{"4.18.8", "4-stable", "4.18"},
		{"4.22.0-rc.0", "4-stable", "4.22"},
		{"5.0.0-ec.2", "5-dev-preview", "5.0"},
		{"4.19.0-okd-scos.15", "4-scos-stable", "4.19"},
		{"4.22.0-0.ci.test-2026-01-02-030405", "", ""},
		{"4.22.0-0.test-2026-01-02-030405", "", ""},
		{"4.22.0-0.ci-2026-13-02-030405", "", ""},
		{"4.22.0-0.ci-2026-01-02-3:04:5", "", ""},
		{"4.22.0-0.ci-2026-01-02-30405", "", ""},
		{"4.22.0-0.-2026-01-02-030405", "", ""},
		{"-2026-01-02-030405", "", ""},
		{"latest", "", ""},
	} {
		tag, ok := ParseTag(c.name)
		if ok != (c.stream != "") || tag.Stream != c.stream || tag.Release != c.release {
			t.Errorf("ParseTag(%q) = %+v, %v; want stream %q, release %q", c.name, tag, ok, c.stream, c.release)
		}
	}
}

func TestTagTimeIsUTC(t *testing.T) {
	tag, _ := ParseTag("5.0.0-0.ci-2026-01-02-030405")
	if want := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC); !tag.BuiltAt.Equal(want) {
		t.Errorf("built at %v, want %v", tag.BuiltAt, want)
	}
}

func TestReleasedTagsOrderAsVersions(t *testing.T) {
	names := []string{"4.9.0-rc.2", "4.9.0-rc.10", "4.9.0", "4.9.9", "4.9.10", "4.10.0"}
	for i := 1; i < len(names); i++ {
		older, _ := ParseTag(names[i-1])
		newer, _ := ParseTag(names[i])
		if older.Order >= newer.Order {
			t.Errorf("%s does not sort before %s", older.Name, newer.Name)
		}
	}
}
