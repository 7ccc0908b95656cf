package together

import (
	"slices"
	"strings"
	"testing"
)

func TestResultsKeepTheOrderOfTheItems(t *testing.T) {
	second := make(chan bool)
	got, err := Map([]int{1, 2}, func(n int) (int, error) {
		if n == 1 {
			<-second
		} else {
			close(second)
		}
		return 10 * n, nil
	})
	if err != nil || !slices.Equal(got, []int{10, 20}) {
		t.Errorf("got %v, %v; want 10 and 20", got, err)
	}
}

func TestAPanicIsAnError(t *testing.T) {
	built := false
	err := Do(func() error { panic("out of range") }, func() error { built = true; return nil })
	if err == nil || !strings.Contains(err.Error(), "out of range") || !built {
		t.Errorf("got %v, with the other part built: %v; want the panic as an error", err, built)
	}
}
