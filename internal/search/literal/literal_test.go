package literal

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestRequired(t *testing.T) {
	t.Parallel()
	for source, want := range map[string][]AnyOf{
		`Connection refused`:      {{"connection refused"}},
		`(?i)disk PRESSURE`:       {{"disk pressure"}},
		`pod \S+ is not ready`:    {{" is not ready"}, {"pod "}},
		`^status (502|503)\b`:     {{"status 502", "status 503"}},
		`colou?r`:                 {{"color", "colour"}},
		`leader.*lost|lease.*end`: {{"leader", "lease"}, {"end", "lost"}},
		`(retry)+ing`:             {{"retrying"}},
		`(?i)café noir`:           {{" noir"}, {"caf"}},
		`café`:                    {{"café"}},
		`timeout|\d+`:             nil,
		`(?:etcd)*`:               nil,
	} {
		p, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, p.required); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}

func TestFaultsArePointedAt(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`failed (twice`:               `missing closing ) at character 8: failed »(«twice`,
		`(a) [(] \( (b(c)`:            `at character 12: (a) [(] \( »(«b(c)`,
		`[])] né)`:                    `unexpected ) at character 8: [])] né»)«`,
		`[[:alpha:])]\Q)\E)`:          `at character 18`,
		`[a] [sig-apps]`:              `invalid character class range at character 8: [a] [si»g-a«pps]`,
		`[a] [bc`:                     `missing closing ] at character 5: [a] »[«bc`,
		`\** a**`:                     `at character 6: \** a»**«`,
		`*error`:                      `at character 1: »*«error`,
		`path\`:                       `at character 5: path»\«`,
		`lease(?!d)`:                  `no lookahead or lookbehind at character 6`,
		`(?<!re)lease`:                `no lookahead or lookbehind at character 1`,
		`one\ntwo`:                    `line break at character 4: one»\n«two`,
		"a\xffb":                      `invalid UTF-8 at character 2`,
		`x{2000}`:                     `invalid repeat count at character 2`,
		`(.*a){900}(.*b){900}`:        `too costly`,
		strings.Repeat("a", 5000):     `5000 bytes, and the limit is 4096`,
		strings.Repeat("a", 99) + `(`: `at character 100: …` + strings.Repeat("a", 30) + `»(«`,
	} {
		_, err := CompileSmartCase(source)
		if !errors.Is(err, ci.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

func TestSmartCase(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]bool{
		`etcd down`: true, `Etcd down`: false, `etcd\Wdown`: true, `(?P<Name>etcd) \pL`: true, `[E]tcd`: false, `(?i)Etcd`: true,
	} {
		p, err := CompileSmartCase(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Match("first\nETCD DOWN\n"); got != want {
			t.Errorf("%s matches = %v, want %v", source, got, want)
		}
	}
}

// The required strings only save work: they never change which lines match.
func FuzzLinesAgreeWithRegexp(f *testing.F) {
	f.Add(`(?i)kiss`, "\u212aI\u017fs\nkis")
	f.Add("\u212a[\u017fx]", "\u212a\u017f")
	f.Add(`(?i)été`, "ÉTÉ")
	f.Add(`a\x{fffd}b|c[\x{fffd}x]`, "a\xffb\nc\xfe")
	f.Add(`^(ab|cd?)+e{2,3}$`, "x\nabcee\n\n")
	f.Add(`^$`, "")
	f.Add(`[ab][cd][ef][gh][ij][kl]x`, "adehilx")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := Compile(source)
		if err != nil {
			var fault *Fault
			if !errors.As(err, &fault) || fault.At != "" && fault.Before+fault.At+fault.After != source {
				t.Fatalf("error %#v does not point into the pattern", err)
			}
			return
		}
		re := regexp.MustCompile(source)
		var want, got []int
		for i, line := range Split(text) {
			if re.MatchString(line) {
				want = append(want, i)
			}
		}
		for i := range p.Lines(text) {
			got = append(got, i)
		}
		if !cmp.Equal(want, got) {
			t.Errorf("lines %v, want %v; required %q", got, want, p.required)
		}
	})
}

func TestFoldLowersOnlyASCIICapitalsWhereverTheyStand(t *testing.T) {
	t.Parallel()
	for c := range 256 {
		want := byte(c)
		if 'A' <= c && c <= 'Z' {
			want += 'a' - 'A'
		}
		for before := range 11 {
			around := func(c byte) string {
				return strings.Repeat("\xff", before) + string([]byte{c}) + strings.Repeat("\x7f", 10-before)
			}
			if got := Fold(around(byte(c))); got != around(want) {
				t.Fatalf("%q became %q", around(byte(c)), got)
			}
		}
	}
}
