package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func call(t testing.TB, method, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply.StatusCode, string(text)
}

func post(t testing.TB, url, body string) {
	t.Helper()
	if status, reply := call(t, http.MethodPost, url, body); status >= http.StatusMultipleChoices {
		t.Fatalf("POST %s: %d %s", url, status, reply)
	}
}

func getJSON[V any](t testing.TB, url string) (value V) {
	t.Helper()
	status, body := call(t, http.MethodGet, url, "")
	if err := json.Unmarshal([]byte(body), &value); err != nil || status != http.StatusOK {
		t.Fatalf("GET %s: %d %s", url, status, body)
	}
	return value
}

// listed returns a line for each item of a list.
func listed[Item any](t testing.TB, url string, line func(Item) string) (lines []string) {
	t.Helper()
	for _, item := range getJSON[struct{ Items []Item }](t, url+"?limit=500").Items {
		lines = append(lines, line(item))
	}
	return lines
}

type regression struct {
	SignatureID string `json:"signature_id"`
	Verdict     string
	Ranges      []struct {
		LastGood string `json:"last_good"`
		FirstBad string `json:"first_bad"`
	}
}

// regressedSignature returns the id of the one regression of regressedCI.
func regressedSignature(t testing.TB, url string) string {
	t.Helper()
	ids := listed(t, url+"/api/v1/regressions", func(r regression) string { return r.SignatureID })
	if len(ids) != 1 {
		t.Fatalf("regressions of %v, want one", ids)
	}
	return ids[0]
}

// answers returns the runs and regressions that the API lists, a sorted line each.
func answers(t testing.TB, url string) []string {
	t.Helper()
	type run struct {
		BuildID                 string `json:"build_id"`
		Outcome, Payload, Cause string
		Tests                   struct{ Passed, Failed, Flaked int }
	}
	return slices.Sorted(slices.Values(slices.Concat(
		listed(t, url+"/api/v1/runs", func(r run) string { return fmt.Sprintf("%+v", r) }),
		listed(t, url+"/api/v1/regressions", func(r regression) string { return fmt.Sprintf("%+v", r) }),
	)))
}
