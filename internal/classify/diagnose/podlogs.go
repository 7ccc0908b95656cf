package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/cluster"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

const (
	maxPodsRead   = 8
	maxLogsPerPod = 4
)

type containerLog struct {
	cluster.PodLog
	artifact  string
	container string
	previous  bool
}

// objectName keeps a name from pods.json from widening a listing's glob.
var objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

// logsOf returns a pod's logs, those of its failing containers and their earlier lives first. It reads
// them once. They are named NAMESPACE_POD_CONTAINER[_previous].log.
func (q podInquiry) logsOf(ctx context.Context, pod cluster.Pod) (logs []containerLog) {
	prefix := path.Join(q.folder, pod.Namespace+"_"+pod.Name+"_")
	if logs, seen := q.read[prefix]; seen || !objectName.MatchString(pod.Namespace) || !objectName.MatchString(pod.Name) {
		return logs
	}
	if len(q.read) == maxPodsRead {
		gap := ci.Gap{Artifact: q.folder, Kind: ci.OverLimit, Detail: fmt.Sprintf("only the logs of %d pods are read", maxPodsRead)}
		if !slices.Contains(q.reader.gaps, gap) {
			q.reader.gap(gap.Artifact, gap.Kind, gap.Detail)
		}
		return nil
	}
	describe := func(name string) containerLog {
		base := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, prefix), ".gz"), ".log")
		container, previous := strings.CutSuffix(base, "_previous")
		return containerLog{artifact: name, container: container, previous: previous}
	}
	listed := q.reader.list(ctx, q.folder, prefix+"*")
	if len(listed) == 0 {
		q.reader.gap(prefix+"*", ci.NotGathered, "the run gathered no log of this pod")
	}
	slices.SortStableFunc(listed, func(first, second ci.Artifact) int {
		a, b := describe(first.Name), describe(second.Name)
		x, y := containerOf(pod, a.container), containerOf(pod, b.container)
		return cmp.Or(ci.CompareBool(y.Broken(), x.Broken()), ci.CompareBool(y.Crashed(), x.Crashed()), ci.CompareBool(y.Down, x.Down),
			ci.CompareBool(isProxy(a.container), isProxy(b.container)), cmp.Compare(a.container, b.container), ci.CompareBool(b.previous, a.previous))
	})
	names := q.reader.afford(listed[:min(len(listed), maxLogsPerPod)])
	for _, file := range readAll(ctx, q.reader, names, func(_ string, in io.Reader) (cluster.PodLog, error) { return cluster.ReadPodLog(in) }) {
		log := describe(file.name)
		log.PodLog = file.content
		logs = append(logs, log)
		q.evidence.keep(ci.PodLog, file.name, log.Text)
	}
	q.read[prefix] = logs
	return logs
}

func containerOf(pod cluster.Pod, name string) cluster.Container {
	if i := slices.IndexFunc(pod.Containers, func(c cluster.Container) bool { return c.Name == name }); i >= 0 {
		return pod.Containers[i]
	}
	return cluster.Container{Name: name}
}

// isProxy reports whether a container only guards another's metrics.
func isProxy(container string) bool { return strings.Contains(container, "rbac-proxy") }

// routineErrors are logged by healthy programs too, whenever the API server moves or a node restarts.
var routineErrors = []string{
	"leaderelection", "leader election", "reflector.go", "watch chan error", "the object has been modified", "TLS handshake error",
	"context canceled", "etrieve available updates", "Upstream server", "unable to authenticate the request", "Unable to authenticate the request",
}

// crash returns why one of a pod's containers died or cannot start: from its logs, or else from its status.
func (q podInquiry) crash(ctx context.Context, pod cluster.Pod) (ci.Failure, bool) {
	// While one container is still failing, the past crashes of the others are beside the point.
	matters := func(c cluster.Container) bool { return c.Down || !pod.Broken() }
	logs := slices.DeleteFunc(slices.Clone(q.logsOf(ctx, pod)), func(log containerLog) bool { return !matters(containerOf(pod, log.container)) })
	for _, least := range []logline.Weight{logline.Final, logline.Stated, logline.Hint} {
		for _, log := range logs {
			c := containerOf(pod, log.container)
			gaveUp := (log.previous || c.Ended) && exitedByItself(c)
			if explainsExit(log.PodLog, least) && (least == logline.Final || gaveUp) {
				return ci.Failure{Artifact: log.artifact, Excerpt: log.Exit.Text}, true
			}
		}
	}
	for _, c := range pod.Containers {
		if text := statusOf(pod, c); text != "" && matters(c) {
			return ci.Failure{Artifact: q.evidence.state.podsFile.Name, Excerpt: text}, true
		}
	}
	return ci.Failure{}, false
}

func explainsExit(log cluster.PodLog, least logline.Weight) bool {
	first, _, _ := strings.Cut(log.Exit.Text, "\n")
	return log.Exit.Weight >= least && !logline.Holds(first, routineErrors...)
}

// exitedByItself reports whether a container failed of its own accord. The last error of one that was
// killed, by a signal or by its node's reboot, is not why it ended.
func exitedByItself(c cluster.Container) bool {
	const sigkill, sigterm = 128 + 9, 128 + 15
	return c.Crashed() && c.ExitCode != sigkill && c.ExitCode != sigterm && c.Reason != "Unknown" && c.Reason != "ContainerStatusUnknown"
}

// statusOf returns what the kubelet knows of a container's failure, located as openshift-tests' monitor would.
func statusOf(pod cluster.Pod, c cluster.Container) string {
	located := fmt.Sprintf("namespace/%s pod/%s container/%s - reason/%s ", pod.Namespace, pod.Name, c.Name, c.Reason)
	switch {
	case c.Reason == "OOMKilled":
		return located + "the container was OOMKilled"
	case c.CannotStart():
		return located + c.Message
	case c.ExitCode != 0 && exitedByItself(c):
		// The message is the end of the container's log.
		if tail, _ := cluster.ReadPodLog(strings.NewReader(c.Message)); explainsExit(tail, logline.Stated) { // a string cannot fail to be read
			return tail.Exit.Text
		}
	}
	return ""
}

// recurringError returns the error that a running pod logged most often of late, since a controller that
// is stuck meets the same one on every attempt. If there are marks, the error must hold one.
func (q podInquiry) recurringError(ctx context.Context, pod cluster.Pod, marks []string) (best ci.Failure, ok bool) {
	counts, most := map[string]int{}, 0
	for _, log := range q.logsOf(ctx, pod) {
		if log.previous || isProxy(log.container) {
			continue
		}
		for _, line := range log.Recent {
			if logline.Holds(line, routineErrors...) || marks != nil && !logline.Holds(line, marks...) {
				continue
			}
			found := signature.Find("", line)
			if found.Kind == signature.Summary || onlyTimedOut(found.Title) || blamed.MatchString(line) {
				continue // it says no more than the condition does
			}
			if counts[found.ID]++; counts[found.ID] >= most {
				best, most = ci.Failure{Artifact: log.artifact, Excerpt: line}, counts[found.ID]
			}
		}
	}
	return best, most > 0
}
