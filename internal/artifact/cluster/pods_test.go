package cluster_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/ci"
)

func TestReadPods(t *testing.T) {
	t.Parallel()
	pods, err := cluster.ReadPods(strings.NewReader(`{"apiVersion":"v1","metadata":{"items":1},"items":[
		{"metadata":{"namespace":"a","name":"job"},"status":{"containerStatuses":[{"name":"c","state":{"terminated":{"exitCode":0}}}]}},
		{"metadata":{"namespace":"a","name":"web"},"status":{"initContainerStatuses":[{"name":"i","state":{"terminated":{"exitCode":2}}}]}}]}`))
	if err != nil || len(pods) != 2 || pods[0].Broken() || !pods[1].Broken() {
		t.Errorf("want a finished pod and a broken one, got %+v, %v", pods, err)
	}
	for text, want := range map[string]error{
		"":                    ci.ErrInvalid,
		"error: Unauthorized": ci.ErrInvalid,
		`{"kind":"Status"}`:   ci.ErrInvalid,
		`{"items":[{}`:        ci.ErrInvalid,
		`{"items":[{"spec":"` + strings.Repeat("x", 5<<20) + `"}]}`: ci.ErrTooLarge,
		`{"items":[` + strings.Repeat("{},", 30_000) + `{}]}`:       ci.ErrTooLarge,
	} {
		if _, err := cluster.ReadPods(strings.NewReader(text)); !errors.Is(err, want) {
			t.Errorf("%.30q: got %v, want %v", text, err, want)
		}
	}
}
