package prow

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// logHeadBytes holds the lines that name a run's releases, which precede its first step.
const logHeadBytes = 256 << 10

// edge collects a run's payloads from one source after another; the first to name one wins.
// A name that is no stream's tag, such as a throwaway payload's, wins too and credits nothing.
type edge struct{ to, from string }

func (e *edge) offer(to, from string) { e.to, e.from = cmp.Or(e.to, to), cmp.Or(e.from, from) }

// findPayloads returns the payload that a run tested and the one that it upgraded
// from. It reads no more files than it needs.
func findPayloads(ctx context.Context, m *metadataReader, run ci.Run, job *prowJobFile) (to, from string) {
	variant := ParseJob(run.Job).Variant
	upgrades := variant.Upgrade != noUpgrade && !run.Aggregator
	annotations, labels, pod := job.Metadata.Annotations, job.Metadata.Labels, job.container()

	var e edge
	e.offer(annotations[releaseKey+"tag"], annotations[releaseKey+"from-tag"])
	for _, architecture := range []string{"ARM64_", "PPC64LE_", "S390X_", "MULTI_", ""} {
		variable := "RELEASE_IMAGE_" + architecture
		e.offer(tagOf(pod.env(variable+"LATEST")), tagOf(pod.env(variable+"INITIAL")))
	}
	e.offer(cmp.Or(labels[releaseKey+"payload"], labels[releaseKey+"analysis"], labels[releaseKey+"aggregator"]), "")

	// The logs are uploaded when the run ends.
	if run.Outcome != ci.Running {
		if e.to == "" || (upgrades && e.from == "") {
			e.offer(fromBuildLog(logHead(ctx, m), variant.Architecture))
		}
		if e.to == "" {
			e.offer(fromImageStream(ctx, m, "latest"), "")
		}
		if upgrades && e.from == "" {
			e.offer("", fromImageStream(ctx, m, "initial"))
		}
		if e.to == "" && !run.Aggregator {
			e.offer(fromHistory(clusterHistory(ctx, m), upgrades))
		}
	}
	if _, ok := ci.ParseTag(e.to); ok {
		to = e.to
	}
	if _, ok := ci.ParseTag(e.from); ok && e.from != e.to {
		from = e.from
	}
	return to, from
}

// tagOf returns the payload in a pull spec, or nothing for a digest.
func tagOf(pullSpec string) string {
	name, _, _ := strings.Cut(pullSpec, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	tag = strings.TrimPrefix(tag, "rc_payload__")
	for _, architecture := range []string{"-x86_64", "-aarch64", "-ppc64le", "-s390x", "-multi"} {
		tag = strings.TrimSuffix(tag, architecture)
	}
	if !strings.Contains(tag, ".") {
		return "" // a moving tag, such as latest
	}
	return tag
}

func logHead(ctx context.Context, m *metadataReader) (head []byte) {
	gaps := m.gaps
	m.read(ctx, "build-log.txt", func(r io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(r, logHeadBytes))
		return err
	})
	m.gaps = gaps // whoever reads the whole log reports its faults
	return head
}

var (
	resolvedLine = regexp.MustCompile(`(?:Resolved release ([\w-]+) to |pull-spec for release ([\w-]+) \()([\w.:/@-]*\w)`)
	importedLine = regexp.MustCompile(`Imported release (\S+) created at .* to tag release:([\w-]+)`)
	snapshotLine = regexp.MustCompile(`Building release ([\w-]+) from a snapshot`)
)

// fromBuildLog prefers the releases of the job's own architecture, since such a job also imports amd64's for its tools.
func fromBuildLog(head []byte, architecture string) (to, from string) {
	tags := map[string]string{}
	note := func(release, tag string) { tags[release] = cmp.Or(tags[release], tag) }
	for raw := range bytes.Lines(head) {
		if !bytes.Contains(raw, []byte(" release ")) {
			continue
		}
		line := string(raw)
		if m := resolvedLine.FindStringSubmatch(line); m != nil {
			note(m[1]+m[2], tagOf(m[3]))
		} else if m := importedLine.FindStringSubmatch(line); m != nil {
			note(m[2], m[1])
		} else if m := snapshotLine.FindStringSubmatch(line); m != nil {
			tags[m[1]] = "snapshot"
		}
	}
	return cmp.Or(tags[architecture+"-latest"], tags["latest"]), cmp.Or(tags[architecture+"-initial"], tags["initial"])
}

func fromImageStream(ctx context.Context, m *metadataReader, release string) string {
	type imageStream struct{ Metadata struct{ Name string } }
	return readJSON[imageStream](ctx, m, "artifacts/release/artifacts/release-images-"+release).value.Metadata.Name
}

// clusterHistory returns the versions that the cluster ran, newest first, from whichever file knows most.
func clusterHistory(ctx context.Context, m *metadataReader) (longest []string) {
	type clusterVersion struct {
		Status struct{ History []struct{ Version string } }
	}
	// A file is a ClusterVersion, a list of them, or openshift-tests' own record.
	type either struct {
		clusterVersion
		Items    []clusterVersion
		Versions []string `json:"ClusterVersionHistory"`
	}
	const maxFiles = 4
	gaps := m.gaps
	files := m.list(ctx, "artifacts", "**/cluster{version,-data_*}.json")
	for _, file := range files[:min(len(files), maxFiles)] {
		content := readJSON[either](ctx, m, file.Name).value
		versions := content.Versions
		for _, item := range append(content.Items, content.clusterVersion) {
			for _, entry := range item.Status.History {
				versions = append(versions, entry.Version)
			}
		}
		if versions = slices.Compact(versions); len(versions) > len(longest) {
			longest = versions
		}
	}
	m.gaps = gaps // whoever reads the cluster's state reports its faults
	return longest
}

// fromHistory allows for a history that shows what was reached, not what was meant.
func fromHistory(versions []string, upgrades bool) (to, from string) {
	if len(versions) == 0 {
		return "", ""
	}
	newest, oldest := versions[0], versions[len(versions)-1]
	switch {
	case !upgrades:
		return newest, ""
	case len(versions) == 1:
		return "", oldest // the upgrade never began
	case newest == oldest:
		return versions[1], oldest // it was rolled back
	}
	return newest, oldest
}
