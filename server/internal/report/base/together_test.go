package base

import (
	"strings"
	"testing"
)

func TestAPartThatPanicsFailsOnlyItsView(t *testing.T) {
	built := false
	err := Together(func() error { panic("out of range") }, func() error { built = true; return nil })
	if err == nil || !strings.Contains(err.Error(), "out of range") || !built {
		t.Errorf("got %v, with the other part built: %v; want the panic as an error", err, built)
	}
}
