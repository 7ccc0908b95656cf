package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/migrations"
	"github.com/flaketrail/flaketrail/store/storetest"
)

// releasedData describes a backup that a release wrote of a simulated CI.
type releasedData struct {
	Migrations map[string]string // the SHA-256 of each file
	Signature  string            // has a bug and a named fix; a newer classifier may have replaced the id
	Holds      holdings
}

// holdings is what people stored, in the terms that no later release may change.
type holdings struct {
	Runs     []string
	Payloads []string
	Rules    []string
	Audit    []string
	Bugs     []string
}

func readHoldings(t *testing.T, url, signature string) holdings {
	api := url + "/api/v1"
	type run struct {
		Job              string
		BuildID          string `json:"build_id"`
		Outcome, Payload string
		Tests            struct{ Passed, Failed, Flaked int }
	}
	type payload struct {
		Tag, Phase     string
		Runs, Failures int
	}
	h := holdings{
		Runs: listed(t, api+"/runs", func(r run) string {
			_, page := call(t, http.MethodGet, api+"/runs/"+r.Job+"/"+r.BuildID, "")
			return fmt.Sprint(r.BuildID, " ", r.Outcome, " ", r.Payload, " ", r.Tests, " excerpt:", strings.Contains(page, "no DNS pod is ready on"))
		}),
		Payloads: listed(t, api+"/streams/4.22.0-0.nightly/payloads", func(p payload) string {
			_, page := call(t, http.MethodGet, api+"/payloads/"+p.Tag, "")
			return fmt.Sprint(p, " changelog:", strings.Contains(page, "Change a probe"))
		}),
		Rules: listed(t, api+"/rules", func(r struct{ Title, Text string }) string { return fmt.Sprint(r) }),
		Audit: listed(t, api+"/audit", func(a struct{ Actor, Action, Subject string }) string { return fmt.Sprint(a) }),
	}
	for _, bug := range getJSON[struct{ Bugs []struct{ Key string } }](t, api+"/signatures/"+signature).Bugs {
		h.Bugs = append(h.Bugs, bug.Key)
	}
	return h
}

func migrationSums(t *testing.T) map[string]string {
	names, _ := fs.Glob(migrations.FS, "*.sql")
	sums := map[string]string{}
	for _, name := range names {
		text, err := migrations.FS.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		sums[name] = fmt.Sprintf("%x", sha256.Sum256(text))
	}
	return sums
}

// recordRelease fills a database and keeps its backup, unless one of this schema is there.
func recordRelease(t *testing.T) {
	data := releasedData{Migrations: migrationSums(t)}
	base := fmt.Sprintf("testdata/schema-%d", len(data.Migrations))
	if _, err := os.Stat(base + ".json"); err == nil {
		return
	}
	s := newSite(t, regressedCI().Serve(t), "--database-url", storetest.URL(t))
	s.start("sync").want(0, "60 new runs")
	_, url := s.serve("--no-sync")
	data.Signature = regressedSignature(t, url)
	post(t, url+"/api/v1/signatures/"+data.Signature+"/bugs", `{"ref": "OCPBUGS-7"}`)
	post(t, url+"/api/v1/signatures/"+data.Signature+"/fixes", `{"ref": "https://github.com/openshift/cluster-dns-operator/pull/111"}`)
	post(t, url+"/api/v1/rules", `{"title": "DNS has no pods", "text": "no DNS pod is ready"}`)
	s.start("sync").want(0, "0 new runs")
	s.start("backup", base+".backup").want(0, "Wrote")
	data.Holds = readHoldings(t, url, data.Signature)
	text, err := json.MarshalIndent(data, "", " ")
	if err == nil {
		err = os.WriteFile(base+".json", append(text, '\n'), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestReleasedDatabasesOpenWhole(t *testing.T) {
	t.Parallel()
	if *release != "" {
		recordRelease(t)
	}
	descriptions, _ := filepath.Glob("testdata/schema-*.json")
	if len(descriptions) == 0 {
		t.Fatal("testdata holds no released database")
	}
	sums := migrationSums(t)
	for _, description := range descriptions {
		var data releasedData
		text, err := os.ReadFile(description)
		if err == nil {
			err = json.Unmarshal(text, &data)
		}
		if err != nil {
			t.Fatal(err)
		}
		for name, sum := range data.Migrations {
			if sums[name] != sum {
				t.Errorf("%s was released and has been changed; add a new migration instead", name)
			}
		}
		s := newSite(t, citest.New().Serve(t), "--database-url", storetest.EmptyURL(t))
		s.start("restore", strings.TrimSuffix(description, ".json")+".backup").want(0, "Restored")
		s.start("sync").want(0, "0 new runs") // a newer classifier does its work
		_, url := s.serve("--no-sync")
		if diff := cmp.Diff(data.Holds, readHoldings(t, url, data.Signature)); diff != "" {
			t.Errorf("%s (-released +now):\n%s", description, diff)
		}
		for _, page := range []string{"/", "/signatures/" + data.Signature, "/regressions", "/bugs/OCPBUGS-7", "/?search=no+DNS+pod&maxAge=0"} {
			if status, body := call(t, http.MethodGet, url+page, ""); status != http.StatusOK || !strings.Contains(body, "DNS") {
				t.Errorf("%s: %s answers %d, without the fault", description, page, status)
			}
		}
	}
}
