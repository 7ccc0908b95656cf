package signature

import (
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	const noMatch = "no match"
	for _, c := range []struct{ pattern, text, want string }{
		{"pod {x} died", "Pod Web died today", "Web"},
		{"pod {x} died", "pod a b died", noMatch},
		{"pod {x} died", "the pod a died", noMatch},
		{"*pod {x} died", "pod a lived, pod b died", "b"},
		{"{x*}: ", "a b: c: d", "a b"},
		{"got {x}", "got a b", "a"},
		{"got {x*}", "got a b", "a b"},
		{"got {x}$", "got a b", noMatch},
		{"{#} pod{s|} {x}", "12 pod left", "left"},
		{"got {x=a|b c}!", "got B c!", "B c"},
		{"{#} pods", "many pods", noMatch},
		{"*{#} pods {x}", strings.Repeat("long ", 2000) + "3 pods left", "left"},
		{"*pod {x} died", strings.Repeat("pod a lived, ", 2000) + "pod b died", "b"},
		{"*{x}*{#}*{a|b}!", strings.Repeat("1a", 500_000), noMatch},
		{"*a*a*a*a*a*a*b", strings.Repeat("a", 10_000), noMatch},
	} {
		got := noMatch
		if captured, ok := when(c.pattern).match(fold(c.text).indexed()); ok {
			got = captured.get("x")
		}
		if got != c.want {
			t.Errorf("%q on %.40q gives %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}
