package bisect_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/analysis/bisect"
)

// draw reads a history with one character for each payload: a digit is the
// failures among its runs, and a dot is a payload without runs.
func draw(picture string, runs int) []bisect.Payload {
	history := make([]bisect.Payload, len(picture))
	for i, c := range picture {
		history[i].Changes = -1
		if c != '.' {
			history[i].Runs, history[i].Failures = runs, int(c-'0')
		}
	}
	return history
}

type outline struct{ LastGood, FirstBad, FixedIn int }

func outlines(episodes []bisect.Episode) (all []outline) {
	for _, e := range episodes {
		all = append(all, outline{e.LastGood, e.FirstBad, e.FixedIn})
	}
	return all
}

func TestFind(t *testing.T) {
	t.Parallel()
	const none = bisect.None
	repeat := strings.Repeat
	for _, c := range []struct {
		name, picture string
		runs          int
		want          []outline
	}{
		{"empty", "", 1, nil},
		{"no runs", ".....", 1, nil},
		{"clean", repeat("0", 30), 5, nil},
		{"one failure", repeat("0", 30) + "1", 5, nil},
		{"a standing flake", repeat("0102011000", 4), 5, nil},
		{"a standing flake that fails half", repeat("2323142332", 4), 5, nil},
		{"a break", repeat("0", 10) + "555", 5, []outline{{9, 10, none}}},
		{"a break over a flake", repeat("0100010010", 2) + "0787898", 9, []outline{{20, 21, none}}},
		{"a break in payloads without runs", repeat("0", 10) + "...55", 5, []outline{{9, 13, none}}},
		{"a fix", repeat("0", 10) + "5555" + "0000", 5, []outline{{9, 10, 14}}},
		{"a fix after payloads without runs", repeat("0", 10) + "5555" + "..000", 5, []outline{{9, 10, 16}}},
		{"one pass is no fix", repeat("0", 40) + "1101101101110" + "0", 1, []outline{{37, 40, none}}},
		{"two episodes", repeat("0", 8) + "555" + repeat("0", 8) + "555", 5, []outline{{7, 8, 11}, {18, 19, none}}},
		{"a rise upon a rise", repeat("0", 20) + repeat("32", 10) + "9999", 9, []outline{{19, 20, none}, {39, 40, none}}},
		{"half a fix", repeat("0", 20) + "9999" + repeat("32", 10), 9, []outline{{19, 20, none}}},
		{"always failing", "..55555", 5, []outline{{none, 2, none}}},
		{"failing from the start until a fix", "555555" + repeat("0", 10), 5, []outline{{none, 0, 6}}},
		{"too few runs to be always failing", "111", 1, nil},
		{"runs of a payload that fail together", repeat("0005000050000000500", 3) + "5", 5, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(c.want, outlines(bisect.Find(draw(c.picture, c.runs)))); diff != "" {
				t.Errorf("episodes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestMoreChangesAreLikelier(t *testing.T) {
	t.Parallel()
	history := draw("0000000000..55", 5)
	for i := range history {
		history[i].Changes = 5
	}
	history[11].Changes = 40
	e := bisect.Find(history)[0]
	if ratio := e.Onset[11] / e.Onset[12]; e.Likeliest != 11 || math.Abs(ratio-8) > 1 {
		t.Errorf("likeliest is %d, at %.1f times its neighbour; want 11, at about 8 times", e.Likeliest, ratio)
	}
}

func TestKnownPayloadsBoundTheRange(t *testing.T) {
	t.Parallel()
	history := draw("0100000.0010", 3)
	history[5].Known, history[8].Known = bisect.Good, bisect.Bad
	episodes := bisect.Find(history)
	if len(episodes) != 1 {
		t.Fatalf("got %d episodes, want the one that a person has named", len(episodes))
	}
	if inside := episodes[0].Onset[6] + episodes[0].Onset[7] + episodes[0].Onset[8]; inside < 0.999 {
		t.Errorf("%.3f of the onset lies between the good and the bad payload, want all", inside)
	}
}

func TestLocateAnswersBelowTheThreshold(t *testing.T) {
	t.Parallel()
	history := draw("0000000001", 2)
	e := bisect.Locate(history, []int{9})
	if len(bisect.Find(history)) != 0 || e.Likeliest != 9 || e.FirstBad-e.LastGood < 3 {
		t.Errorf("got %+v, want a wide range that ends at the failure", outlines([]bisect.Episode{e}))
	}
}

type simulated struct {
	history []bisect.Payload
	rates   []float64
	onset   int
}

// simulate draws a history of 60 payloads, which rises unless during equals before.
func simulate(dice *rand.Rand, before, during float64) simulated {
	s := simulated{history: make([]bisect.Payload, 60), onset: 15 + dice.IntN(35)}
	for i := range s.history {
		s.history[i].Changes = -1
		s.rates = append(s.rates, before)
		if i >= s.onset {
			s.rates[i] = during
		}
		for range dice.IntN(6) {
			s.run(dice, i)
		}
	}
	return s
}

func (s simulated) run(dice *rand.Rand, payload int) {
	s.history[payload].Runs++
	if dice.Float64() < s.rates[payload] {
		s.history[payload].Failures++
	}
}

func TestRangesHoldAsOftenAsTheyClaim(t *testing.T) {
	t.Parallel()
	const trials = 1000
	dice := rand.New(rand.NewPCG(1, 1))
	found, held, alarms := 0, 0, 0
	for i := range trials {
		before := []float64{0, 0.02, 0.1}[i%3]
		alarms += min(len(bisect.Find(simulate(dice, before, before).history)), 1)
		s := simulate(dice, before, before+0.3+0.6*dice.Float64())
		if episodes := bisect.Find(s.history); len(episodes) > 0 {
			e := episodes[len(episodes)-1]
			found++
			if e.LastGood < s.onset && s.onset <= e.FirstBad {
				held++
			}
		}
	}
	if found < 0.95*trials || float64(held) < 0.9*float64(found) || alarms > 0.015*trials {
		t.Errorf("of %d: %d found, %d of them in range, %d false alarms", trials, found, held, alarms)
	}
}

func TestRerunsFindTheCulprit(t *testing.T) {
	t.Parallel()
	const trials = 100
	dice := rand.New(rand.NewPCG(2, 2))
	right, spent := 0, 0
	for range trials {
		s := simulate(dice, 0.01, 0.6)
		for episodes := bisect.Find(s.history); len(episodes) > 0; episodes = bisect.Find(s.history) {
			next, ok := bisect.NextRun(s.history, episodes[len(episodes)-1])
			if !ok {
				if episodes[len(episodes)-1].Likeliest == s.onset {
					right++
				}
				break
			}
			s.run(dice, next.Payload)
			spent++
		}
	}
	if right < 0.9*trials || spent > 10*trials {
		t.Errorf("%d of %d right after %d reruns", right, trials, spent)
	}
}

func TestRerunHalvesAGap(t *testing.T) {
	t.Parallel()
	history := draw("0000000000.......5555", 5)
	if next, ok := bisect.NextRun(history, bisect.Find(history)[0]); !ok || next.Payload != 13 || next.Bits < 0.9 {
		t.Errorf("got %+v, want payload 13 and about a bit", next)
	}
}

// Whatever the counts, an episode is a distribution with a range that holds most of it.
func FuzzFind(f *testing.F) {
	f.Add([]byte{5, 0, 1, 5, 0, 1, 5, 5, 9, 5, 5, 1}, uint16(1))
	f.Add([]byte{255, 0, 0, 255, 255, 0, 255, 0, 255, 0, 0, 0, 255, 255, 1}, uint16(3900))
	f.Fuzz(func(t *testing.T, data []byte, scale uint16) {
		var history []bisect.Payload
		for ; len(data) >= 3; data = data[3:] {
			history = append(history, bisect.Payload{
				Runs: int(data[0]) * int(scale), Failures: int(min(data[0], data[1])) * int(scale), Changes: float64(data[2]) - 1,
			})
		}
		for _, e := range bisect.Find(history) {
			total := 0.0
			for _, p := range e.Onset {
				total += p
			}
			if !(math.Abs(total-1) < 1e-6 && e.Confidence >= 0.9 && e.LastGood < e.FirstBad && e.FirstBad < e.End() && e.Evidence > 0) {
				t.Fatalf("onsets sum to %v in %+v", total, e)
			}
			if next, ok := bisect.NextRun(history, e); ok && (next.Payload < 0 || next.Payload >= len(history)) {
				t.Fatalf("rerun of payload %d", next.Payload)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	for name, during := range map[string]float64{"steady": 0.05, "rising": 0.6} {
		b.Run(name, func(b *testing.B) {
			history := simulate(rand.New(rand.NewPCG(3, 3)), 0.05, during).history
			for b.Loop() {
				bisect.Find(history)
			}
		})
	}
}
