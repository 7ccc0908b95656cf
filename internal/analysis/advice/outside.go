package advice

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

const serverError = `(?:(?:code|status|HTTP|answered)\W{1,3}50[0234]\b|50[0234] (?:Internal|Bad Gateway|Service|Gateway))`

var (
	// outsideRefusal matches a cloud's or a registry's refusal.
	// Registries spell toomanyrequests in lower case, and the cluster's API server does not.
	outsideRefusal = regexp.MustCompile(`(?i)QuotaExceeded|QUOTA_EXCEEDED|LimitExceeded|Insufficient\w*Capacity|ZONE_RESOURCE_POOL_EXHAUSTED|` +
		`SkuNotAvailable|\b(?:Zonal)?AllocationFailed|(?-i:toomanyrequests)`)
	// outsideError matches a line in which a public host fails.
	outsideError = regexp.MustCompile(`(?i)(?:quay\.io|docker\.io|redhat\.(?:com|io)|ci\.openshift\.org|amazonaws\.com|azure\.com|googleapis\.com|` +
		`https?://[\w.-]+\.(?:com|io|net|org)[/":\s])[^\n]{0,200}` + serverError)
	// serverStatus is quick to look for, and spares most text the patterns that end in serverError.
	serverStatus = regexp.MustCompile(`50[0234]\b`)
	// clustersOwn only looks like that: a failed Job's reason, and the hosts of the cluster under test.
	clustersOwn = regexp.MustCompile(`BackoffLimitExceeded|(?:[\w.-]+\.apps|\bapi|\bapi-int)\.[\w-]+\.[\w-]+\.[\w.-]+|\.elb\.[\w.-]+|\.cloudapp\.azure\.com|\bexample\.\w+`)

	// relayedError matches an operator's condition that passes on the error of a server that the operator called.
	relayedError = regexp.MustCompile(`(?i)cluster ?operator\b[^\n]*` + serverError)
	// calledInside matches the ways in which such a line names a server of the cluster.
	calledInside = regexp.MustCompile(`(?i)probe|health|readyz|livez|canary|\broutes?\b|webhook|api[ -]?serv|the server|oauth|\bpods?\b|\bendpoints?\b|` +
		`localhost|\.svc\b|https?://|\d+\.\d+\.\d+\.\d+`)

	// buildFarmError matches the failures of the CI system that no payload can bring about.
	buildFarmError = regexp.MustCompile(`(?i)acquir\w+[ _]lease|\bevicted\b|pod (?:scheduling|pending) timeout|pod got deleted`)
)

// blamesOutside reports whether a failure's text holds the error of a service outside the cluster.
func blamesOutside(text string) bool {
	beyondCluster := func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(text) && pattern.MatchString(clustersOwn.ReplaceAllString(text, " "))
	}
	relayed := func(line string) bool { return relayedError.MatchString(line) && !calledInside.MatchString(line) }
	return beyondCluster(outsideRefusal) ||
		serverStatus.MatchString(text) && (beyondCluster(outsideError) || slices.ContainsFunc(strings.Split(text, "\n"), relayed))
}

// ReleaseOnset is when a signature began to fail the runs of one release.
type ReleaseOnset struct {
	Release string
	At      time.Time
	Runs    int
	// Independent says that the release passed runs before, and is known to have
	// taken no pull request of the advised payload's release. Two releases can be built from one branch.
	Independent bool
}

const (
	// atOnce is how far apart two releases may first show a fault that struck both at one moment. Payloads are hours apart.
	atOnce = 12 * time.Hour
	// onsetRuns is how many runs of another release must show it, since one may be chance.
	onsetRuns = 2
)

// beganAlsoIn returns the independent releases in which a signature began when it did in the given one.
func (r Record) beganAlsoIn(release string) (others []string) {
	own := slices.IndexFunc(r.Onsets, func(o ReleaseOnset) bool { return o.Release == release })
	if own < 0 {
		return nil
	}
	for _, o := range r.Onsets {
		if o.Release != release && o.Independent && o.Runs >= onsetRuns && o.At.Sub(r.Onsets[own].At).Abs() <= atOnce {
			others = append(others, o.Release)
		}
	}
	return others
}

// beyondPayload reports whether a cause lies outside the payload and the cluster, and no change is behind it.
func (c Cause) beyondPayload() bool {
	return c.Standing == Outside || c.Standing == Infrastructure || c.Standing == Outage
}

// follows reports whether a cause is only how another job shows one that lies beyond the payload. It is so
// for an aggregator's verdict on a test that the other failed, and for a failure of the same component
// that also came with the other in some run. A cause with a clue or a rise of its own stands alone.
func (c Cause) follows(other Cause) bool {
	if !c.Open() || c.tied() || c.confirmed() || c.established || other.effect || !other.beyondPayload() {
		return false
	}
	onlyJudged := len(c.tests) > 0 && !slices.ContainsFunc(c.Runs, func(r Run) bool { return !r.Aggregator })
	if onlyJudged {
		return !slices.ContainsFunc(c.tests, func(test string) bool { return !slices.Contains(other.tests, test) })
	}
	return c.Signature.Component != "" && c.Signature.Component == other.Signature.Component && slices.ContainsFunc(c.Runs, other.inRuns)
}

// foldFollowers moves each cause that follows another beneath it. That one takes over its jobs and its weight.
func foldFollowers(causes []Cause) {
	for i := range causes {
		c := &causes[i]
		at := slices.IndexFunc(causes, c.follows)
		if at < 0 {
			continue
		}
		leading := &causes[at]
		for _, job := range c.Blocked {
			if !slices.Contains(leading.Blocked, job) {
				leading.Blocked, leading.Weight = append(slices.Clone(leading.Blocked), job), leading.Weight+c.Weight/float64(len(c.Blocked))
			}
		}
		c.effect, c.ledBy, c.Standing, c.Regression = true, []string{leading.Signature.ID}, leading.Standing, nil
	}
}
