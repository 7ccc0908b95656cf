// Package prow knows how Prow lays out its results in a bucket: it finds jobs and
// their runs, reads a run's metadata, and reads and writes the names and URLs
// that people use for them.
package prow

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// DefaultBucket is the one that OpenShift's Prow writes and anybody may read.
	DefaultBucket = "test-platform-results-public"

	// DefaultJobs matches the periodic AWS upgrade jobs, before and after their renaming, and their aggregators.
	DefaultJobs = `periodic-ci-openshift-release-(master|main)-((ci|nightly)-\d+\.\d+|dev-preview-\d+)-(.*-)?e2e-aws-(.*-)?upgrade(-.*)?` +
		`|aggregated-aws-(.*-)?upgrade-.*-analysis-aggregator`
)

// A snowflake id is milliseconds since its epoch, above 22 bits of node and sequence.
const (
	snowflakeEpoch  = 1288834974657
	snowflakeShift  = 22
	snowflakeDigits = 19
)

// BuildTime returns when a build id was issued. The counters of 2019 do not tell.
func BuildTime(buildID string) (time.Time, bool) {
	id, err := strconv.ParseUint(buildID, 10, 63)
	if err != nil || len(buildID) != snowflakeDigits || buildID[0] == '0' {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(id>>snowflakeShift) + snowflakeEpoch).UTC(), true
}

// BuildIDAt returns the lowest id issued at t. It is empty for a time before
// ids had 19 digits, when their text order was not that of time.
func BuildIDAt(t time.Time) string {
	elapsed := min(max(t.UnixMilli()-snowflakeEpoch, 0), math.MaxInt64>>snowflakeShift)
	if id := strconv.FormatInt(elapsed<<snowflakeShift, 10); len(id) == snowflakeDigits {
		return id
	}
	return ""
}

// CompareBuildIDs orders the ids of one job from oldest to newest, across both schemes.
func CompareBuildIDs(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func validBuildID(id string) bool {
	return id != "" && len(id) <= snowflakeDigits && strings.Trim(id, "0123456789") == ""
}
