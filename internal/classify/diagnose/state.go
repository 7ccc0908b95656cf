package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxJournals = 6
	maxProblems = 100 // from one file
	// An operator reports a lost node a little before or after the node's own condition changes.
	nodeHeadStart = 5 * time.Minute
)

// clusterState is what was gathered from the cluster at the end of the run.
type clusterState struct {
	problems  []parsed[cluster.Problem]
	settled   []string
	history   []cluster.Update
	troubled  []string // nodes
	nodesRead bool

	namespaces []cluster.Namespace
	podsFile   ci.Artifact // read only if some failure leads to it
}

// hadCluster reports whether the run may have got far enough to gather from a cluster.
func (e *evidence) hadCluster() bool {
	return len(e.results) > 0 || len(e.steps) > 0 && e.steps[0].stage > preparing || len(e.log.Steps)+len(e.log.Reasons) == 0 && e.run.Bucket == ""
}

func (e *evidence) readCluster(ctx context.Context, r *reader) {
	failedWithCluster := e.failed() && e.hadCluster()
	if e.run.Aggregator || !e.sample && !failedWithCluster {
		return
	}
	folder, journals := "artifacts/*/gather-extra/artifacts/", "nodes/*/journal*"
	if e.usedTemplate() {
		folder, journals = "artifacts/*/", "nodes/*journal*"
	}
	if !e.sample {
		e.readObjects(ctx, r, folder)
	}
	e.readJournals(ctx, r, folder+journals)
}

func (e *evidence) readObjects(ctx context.Context, r *reader, folder string) {
	listed := slices.DeleteFunc(r.list(ctx, "artifacts", folder+"*.json"), func(a ci.Artifact) bool {
		if path.Base(a.Name) == cluster.PodsFile {
			e.state.podsFile = a
		}
		return !slices.Contains(cluster.Files, path.Base(a.Name))
	})
	missing := slices.DeleteFunc(slices.Clone(cluster.Files), func(base string) bool {
		return slices.ContainsFunc(listed, func(a ci.Artifact) bool { return path.Base(a.Name) == base })
	})
	if len(missing) > 0 {
		r.gap(folder+"*.json", ci.NotGathered, "the run did not gather "+strings.Join(missing, ", "))
	}
	s := &e.state
	for _, file := range readAll(ctx, r, r.afford(listed), func(name string, in io.Reader) (cluster.State, error) {
		return cluster.Read(path.Base(name), in)
	}) {
		s.nodesRead = s.nodesRead || path.Base(file.name) == "nodes.json"
		s.settled = append(s.settled, file.content.Settled...)
		s.history = append(s.history, file.content.History...)
		s.troubled = append(s.troubled, file.content.Updating...)
		s.add(file.name, file.content.Problems)
		s.namespaces = append(s.namespaces, file.content.Namespaces...)
	}
}

func (s *clusterState) add(artifact string, problems []cluster.Problem) {
	for _, p := range problems[:min(len(problems), maxProblems)] {
		s.problems = append(s.problems, parsed[cluster.Problem]{artifact, p})
		if p.Source == cluster.Node {
			s.troubled = append(s.troubled, p.Name)
		}
	}
}

// isTroubled reports whether a host's name, or the name of its journal, is that
// of a node that is not ready or not done. Journals leave out the domain.
func (s *clusterState) isTroubled(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '.' })
	return slices.ContainsFunc(s.troubled, func(node string) bool {
		host, _, _ := strings.Cut(node, ".")
		return slices.Contains(words, host)
	})
}

func (e *evidence) readJournals(ctx context.Context, r *reader, glob string) {
	listed := r.list(ctx, "artifacts", glob)
	if len(listed) == 0 {
		r.gap(glob, ci.NotGathered, "the run gathered no node journal")
	}
	slices.SortStableFunc(listed, func(a, b ci.Artifact) int {
		return ci.CompareBool(e.state.isTroubled(b.Name), e.state.isTroubled(a.Name))
	})
	if len(listed) > maxJournals {
		r.gap(glob, ci.OverLimit, fmt.Sprintf("%d of %d journals were read, those of troubled nodes first", maxJournals, len(listed)))
		listed = listed[:maxJournals]
	}
	for _, file := range readAll(ctx, r, r.afford(listed), func(_ string, in io.Reader) (cluster.Journal, error) {
		return cluster.ReadJournal(in, e.run.StartedAt)
	}) {
		// Kept even when no line tells anything: contrast must know that it was read.
		e.logs = append(e.logs, ci.Log{Kind: ci.Journal, Artifact: file.name, Text: file.content.Text})
		// A unit that failed on a node that then did its work is no fault of the run's.
		e.state.add(file.name, slices.DeleteFunc(file.content.Problems, func(p cluster.Problem) bool {
			return !e.failed() || e.state.nodesRead && !e.state.isTroubled(p.Name) && !e.state.isTroubled(file.name)
		}))
	}
}

var problemKinds = map[cluster.Source]kind{
	cluster.Unit: unitFailure, cluster.Daemon: daemonError, cluster.Pool: poolError,
	cluster.Node: operatorTrouble, cluster.Operator: operatorTrouble, cluster.Version: umbrella,
}

// missingReplicas are the messages of an operator that only lacks the pods of a node in trouble.
var missingReplicas = []string{"requested instances are unavailable", "available replica(s)", "master nodes not ready"}

func (e *evidence) stateFindings() (found []finding) {
	var operatorsRead bool
	for _, problem := range e.state.problems {
		p := problem.content
		f := finding{
			Failure: ci.Failure{Artifact: problem.name, Excerpt: p.Text},
			stage:   gathering, kind: problemKinds[p.Source], final: true, since: p.Since,
		}
		switch p.Source {
		case cluster.Operator:
			f.operator, operatorsRead = p.Name, true
			first, _, _ := strings.Cut(p.Text, "\n")
			f.follows = logline.Holds(first, missingReplicas...)
		case cluster.Version:
			f.since = time.Time{} // so that an umbrella test's account comes first
		case cluster.Node:
			if !f.since.IsZero() {
				f.since = f.since.Add(-nodeHeadStart)
			}
		}
		if f.Excerpt != "" {
			found = append(found, f)
		}
	}
	if operatorsRead || !e.failed() {
		return found
	}
	for _, line := range e.log.Conditions {
		f := finding{Failure: ci.Failure{Artifact: buildLogName, Excerpt: line}, stage: gathering, kind: operatorTrouble, final: true}
		f.operator = strings.Fields(line)[2] // Cluster operator NAME ...
		if !slices.ContainsFunc(found, func(other finding) bool { return other.Excerpt == line }) {
			found = append(found, f)
		}
	}
	return found
}

// foundations orders operators whose trouble has no time: each stands on those before it.
// The operators that are not listed stand in the place of the empty name.
var foundations = []string{
	"etcd", "kube-apiserver", "machine-config", "network", "kube-controller-manager", "kube-scheduler",
	"cloud-controller-manager", "machine-api", "dns", "service-ca", "openshift-apiserver", "storage", "ingress",
	"", "image-registry", "authentication", "monitoring", "console",
}

func depth(operator string) int {
	return cmp.Or(slices.Index(foundations, operator)+1, slices.Index(foundations, "")+1)
}
