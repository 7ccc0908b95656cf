package ci

import "testing"

func TestAPhasesOrderIsItsPlaceInPhases(t *testing.T) {
	for i, phase := range Phases {
		if phase.Order() != i {
			t.Errorf("%s has order %d, want %d", phase, phase.Order(), i)
		}
	}
	if got := Phase("").Order(); got != -1 {
		t.Errorf("an unknown phase has order %d, want -1", got)
	}
}
