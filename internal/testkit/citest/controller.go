package citest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

var streamPath = regexp.MustCompile(`^/api/v1/releasestream/([^/]+)/(?:tags|release/([^/]+))$`)

func (c *CI) releaseController(address *url.URL, hollow bool) reply {
	switch query := address.Query(); address.Path {
	case "/api/v1/releasestreams/all":
		streams := map[string][]string{}
		for name := range c.streams {
			for _, p := range slices.Backward(c.payloads(name)) {
				streams[name] = append(streams[name], p.Tag)
			}
		}
		return jsonReply(http.StatusOK, streams)
	case "/changelog":
		return c.changelog(query.Get("from"), query.Get("to"), hollow)
	}
	m := streamPath.FindStringSubmatch(address.Path)
	if m == nil || c.streams[m[1]] == nil {
		return textReply(http.StatusNotFound, "unknown stream")
	}
	var tags []fields
	for _, p := range slices.Backward(c.payloads(m[1])) {
		switch m[2] {
		case "":
			tags = append(tags, fields{"name": p.Tag, "phase": c.phase(p), "pullSpec": "registry.ci.openshift.org/ocp/release:" + p.Tag})
		case p.Tag:
			detail := fields{"name": p.Tag, "phase": c.phase(p), "results": resultsJSON(c.results(p)), "changeLogJson": zeroChangelog}
			if address.Query().Get("format") != "short" && !hollow {
				detail["nodeImageStreams"] = nodeImages(p)
			}
			return jsonReply(http.StatusOK, detail)
		}
	}
	if m[2] != "" {
		return textReply(http.StatusNotFound, "unknown tag")
	}
	return jsonReply(http.StatusOK, fields{"name": m[1], "tags": tags})
}

func (c *CI) payloads(stream string) []*Payload {
	return slices.DeleteFunc(slices.Clone(c.streams[stream]), func(p *Payload) bool { return c.hidden(p.tag.BuiltAt) })
}

var verifyNoise = regexp.MustCompile(`^periodic-ci-openshift-[a-z]+-ma(in|ster)-(ci|nightly)-[\d.]+-|(ocp-)?e2e-|-release-openshift-release-analysis-aggregator$`)

func (c *CI) results(p *Payload) []ci.JobResult {
	results := slices.Clone(p.Results)
	for _, r := range c.verifies[p.Tag] {
		if c.hidden(r.Start) {
			continue
		}
		name := verifyNoise.ReplaceAllString(r.Job, "")
		i := slices.IndexFunc(results, func(result ci.JobResult) bool { return result.Name == name })
		if i < 0 {
			i, results = len(results), append(results, ci.JobResult{Name: name, Blocking: r.Gate == Blocking})
		}
		result := &results[i]
		switch {
		case r.Outcome == ci.Running || c.hidden(r.end()):
			result.State = ci.ResultPending
		case r.Outcome == ci.Success:
			result.State = ci.ResultSucceeded
		default:
			result.State = ci.ResultFailed
		}
		attempt := ci.Attempt{URL: prow.RunURL(ci.Location{Bucket: Bucket, Path: r.path()})}
		result.Retries, result.Attempts = len(result.Attempts), append([]ci.Attempt{attempt}, result.Attempts...)
	}
	return results
}

func (c *CI) phase(p *Payload) ci.PayloadPhase {
	phase := ci.Accepted
	for _, result := range c.results(p) {
		if result.Blocking && result.State == ci.ResultPending {
			return cmp.Or(p.Phase, ci.Ready)
		}
		if result.Blocking && result.State == ci.ResultFailed {
			phase = ci.Rejected
		}
	}
	return cmp.Or(p.Phase, phase)
}

func resultsJSON(results []ci.JobResult) map[Gate]fields {
	gates := map[Gate]fields{Blocking: {}, Informing: {}}
	for _, result := range results {
		job := fields{"state": result.State, "retries": result.Retries}
		var urls []string
		for _, a := range result.Attempts {
			urls = append(urls, cmp.Or(a.URL, prow.RunURL(ci.Location{Bucket: Bucket, Path: "logs/" + a.Job + "/" + a.BuildID})))
		}
		if len(urls) > 0 {
			job["url"], job["previousAttemptURLs"] = urls[0], urls[1:]
		}
		if result.Blocking {
			gates[Blocking][result.Name] = job
		} else {
			gates[Informing][result.Name] = job
		}
	}
	return gates
}

// nodeImages lists the packages that a payload's own OS image changed.
func nodeImages(p *Payload) []fields {
	changed := fields{}
	for _, change := range p.Changes {
		for _, rpm := range change.Packages {
			changed[rpm.Name] = fields{"old": rpm.Old, "new": rpm.New}
		}
	}
	return []fields{{"tag": "rhel-coreos", "rpmDiff": fields{"changed": changed}}}
}

var zeroChangelog = fields{
	"from": fields{"name": "", "created": "0001-01-01T00:00:00Z"},
	"to":   fields{"name": "", "created": "0001-01-01T00:00:00Z"},
}

func (c *CI) changelog(from, to string, hollow bool) reply {
	tag := ci.TagOf(to)
	payloads := c.payloads(tag.Stream)
	first := slices.IndexFunc(payloads, func(p *Payload) bool { return p.Tag == from })
	last := slices.IndexFunc(payloads, func(p *Payload) bool { return p.Tag == to })
	switch {
	case first < 0 || last < 0:
		return textReply(http.StatusBadRequest, "could not find tag")
	case first >= last:
		return textReply(http.StatusInternalServerError, "the range is empty")
	case hollow:
		return jsonReply(http.StatusOK, zeroChangelog)
	}
	lists, heads := map[string][]fields{}, map[string]int{}
	for i, p := range payloads[:last+1] {
		for _, change := range p.Changes {
			if i > first {
				describe(lists, change, heads[change.Repo], p)
			}
			if change.Kind == ci.PullRequest {
				heads[change.Repo] = change.Number
			}
		}
	}
	log := fields{"from": fields{"name": from}, "to": fields{"name": to}}
	for name, list := range lists {
		log[name] = list
	}
	return jsonReply(http.StatusOK, log)
}

// commitOf is a repository's head after a pull request merged, or before any did for number 0.
func commitOf(repo string, number int) string { return randomHex(diceOf(fmt.Sprint(repo, number)), 40) }

// describe adds a change to the lists of a changelog. previous is the last pull request of its repository.
func describe(lists map[string][]fields, change ci.Change, previous int, p *Payload) {
	source := "https://github.com/" + change.Repo
	switch change.Kind {
	case ci.OSImage:
		version := "9.6." + p.tag.BuiltAt.Format("20060102") + "-0"
		lists["components"] = append(lists["components"], fields{
			"name": "Red Hat Enterprise Linux CoreOS", "version": version,
			"from": "9.6." + p.tag.BuiltAt.AddDate(0, 0, -7).Format("20060102") + "-0", "diffUrl": change.URL,
		})
		lists["rebuiltImages"] = append(lists["rebuiltImages"], fields{"name": "rhel-coreos", "path": "https://github.com/openshift/os"})
	case ci.RebuiltImage:
		for _, name := range change.Images {
			lists["rebuiltImages"] = append(lists["rebuiltImages"], fields{"name": name, "path": source, "commit": commitOf(change.Repo, previous)})
		}
	default:
		issues, bugs := fields{}, fields{}
		for _, key := range change.Bugs {
			if id, ok := strings.CutPrefix(key, "BZ-"); ok {
				bugs[id] = "https://bugzilla.redhat.com/show_bug.cgi?id=" + id
			} else {
				issues[key] = "https://issues.redhat.com/browse/" + key
			}
		}
		head := commitOf(change.Repo, change.Number)
		lists["updatedImages"] = append(lists["updatedImages"], fields{
			"name": strings.Join(change.Images, ", "), "path": source + "/tree/" + head,
			"fullChangeLog": source + "/compare/" + commitOf(change.Repo, previous) + "..." + head,
			"commits":       []fields{{"subject": change.Subject, "pullID": change.Number, "pullURL": change.URL, "issues": issues, "bugs": bugs}},
		})
	}
}
