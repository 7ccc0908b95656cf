package phrase

import "testing"

func TestPhrases(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{Number(999), "999"}, {Number(1234567), "1,234,567"}, {Number(-123), "-123"},
		{Count(0, "run"), "0 runs"}, {Count(1, "run"), "1 run"}, {Count(1200, "run"), "1,200 runs"},
		{Percent(0), "0%"}, {Percent(0.001), "<1%"}, {Percent(0.999), ">99%"}, {Percent(1), "100%"},
		{Probability(0), "<1%"}, {Probability(0.5), "50%"}, {Probability(1), "99%"},
		{Clip("äöü", 3), "äöü"}, {Clip("äöüß", 3), "äö…"}, {Quote("abcd", 3), "“ab…”"},
		{Quote("the pod left", 12), "“the pod left”"}, {Quote("the pod has left", 14), "“the pod has…”"}, {Quote("a loooooooong", 6), "“a loo…”"},
		{ClipAround("abcdef", 5, 6), "abcdef"}, {ClipAround("abcdefghijkl", 1, 6), "abcde…"}, {ClipAround("abcdefghijkl", 6, 6), "…efgh…"},
		{List([]string{"a", "b"}, 2), "a, b"}, {List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
