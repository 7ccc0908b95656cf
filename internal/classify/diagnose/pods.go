package diagnose

import (
	"context"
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

// This file chooses the pods whose logs are read, and places what they say. podlogs.go reads them.

const (
	maxInquiries = 30 // findings that are traced to pods
	// maxPodsPerFinding lets a second pod speak when the first left no log.
	maxPodsPerFinding = 3
)

var (
	// podTrouble tells a failure that a pod's crash could explain from one that only names the pod, such as a missing annotation.
	podTrouble = regexp.MustCompile(`(?i)restart|crash|back-?off|exit|ready|available|roll|progress|fail|error|timed out|timeout|refused|waiting`)
	blamed     = regexp.MustCompile(`(?:[Cc]luster operators?|waiting (?:up to \d+ minutes )?on|operators(?: are still updating)?:) ((?:[a-z][a-z0-9-]+, )*[a-z][a-z0-9-]+)`)
)

// readPods looks behind the failures that a pod's log may explain.
func (e *evidence) readPods(ctx context.Context, r *reader) {
	if !e.failed() || e.state.podsFile.Name == "" {
		return
	}
	c := e.progress()
	asked := slices.DeleteFunc(slices.Concat(e.testFindings(), e.stepFindings(), e.stateFindings()), func(f finding) bool {
		return f.Role != "" || f.kind < operatorTrouble || f.kind == summary && f.operator == ""
	})
	if c.stuck == gathering && !slices.ContainsFunc(asked, mayLeadToPod) {
		return
	}
	asked = c.first(maxInquiries, asked)

	inquiry := podInquiry{
		evidence: e, reader: r, folder: path.Join(path.Dir(e.state.podsFile.Name), "pods"), stuck: c.stuck,
		read: map[string][]containerLog{}, reported: map[string]bool{},
	}
	for _, file := range readAll(ctx, r, r.afford([]ci.Artifact{e.state.podsFile}), func(_ string, in io.Reader) ([]cluster.Pod, error) { return cluster.ReadPods(in) }) {
		inquiry.pods = file.content
	}
	slices.SortStableFunc(inquiry.pods, func(a, b cluster.Pod) int { return ci.CompareBool(b.Broken(), a.Broken()) })
	for _, f := range asked {
		inquiry.reported[f.operator] = inquiry.reported[f.operator] || f.kind == operatorTrouble
	}
	// The version operator's log is read first, so that the limit on pods cannot crowd it out.
	if pod, ok := inquiry.versionOperator(); ok {
		inquiry.logsOf(ctx, pod)
	}
	var operatorBlamed bool
	for _, f := range asked {
		operators := inquiry.operatorsOf(f)
		operatorBlamed = operatorBlamed || f.stage == c.stuck && (f.operator != "" || len(blamedIn(f)) > 0)
		inquiry.explain(ctx, f, operators)
	}
	if c.stuck < gathering {
		inquiry.explainStall(ctx, operatorBlamed)
	}
}

// mayLeadToPod spares most runs that only failed a test the reading of pods.json.
func mayLeadToPod(f finding) bool {
	return f.operator != "" || logline.Holds(strings.ToLower(f.Excerpt), "pod", "container", "deployment", "daemonset", "statefulset", "openshift-")
}

func (e *evidence) podFindings() []finding { return e.fromPods }

// podInquiry traces a run's failures to its pods.
type podInquiry struct {
	evidence *evidence
	reader   *reader
	folder   string                    // of the logs
	read     map[string][]containerLog // by the prefix of their names
	pods     []cluster.Pod             // the broken ones first
	stuck    stage
	reported map[string]bool // operators with a condition of their own among the findings
}

// blamedIn returns the operators that the version operator or the installer says it is waiting for.
func blamedIn(f finding) []string {
	if m := blamed.FindStringSubmatch(f.Excerpt); m != nil && (f.kind == blame || f.kind == stepError) {
		return strings.Split(m[1], ", ")
	}
	return nil
}

// operatorsOf returns the operators whose trouble a finding is the best account of.
func (q podInquiry) operatorsOf(f finding) []string {
	operators := blamedIn(f)
	if f.operator != "" && f.kind != summary {
		return []string{f.operator}
	} else if f.operator != "" {
		operators = []string{f.operator}
	}
	return slices.DeleteFunc(operators, func(name string) bool { return q.reported[name] })
}

// explain adds what is behind a finding: a pod's crash, the error of a pod that it names and that never
// got ready, or, if its operator says only that time ran out, the error in that operator's log.
func (q podInquiry) explain(ctx context.Context, f finding, operators []string) {
	var named []cluster.Pod
	if len(operators) > 0 || podTrouble.MatchString(f.Excerpt) {
		named = q.namedIn(f.Test.Name + " " + excerpt(f.Excerpt, f.Role))
	}
	lasting := f.final || f.stage == q.stuck && f.kind <= blame
	if lasting {
		// A pod that is well again is not what the cluster is stuck on, unless the cluster itself says so.
		named = slices.DeleteFunc(named, func(pod cluster.Pod) bool { return !pod.Down() && !strings.Contains(f.Excerpt, pod.Name) })
	}
	pods := slices.Clone(named)
	for _, pod := range q.pods {
		if pod.Broken() && slices.ContainsFunc(operators, func(name string) bool { return q.belongs(pod, name) }) {
			pods = append(pods, pod)
		}
	}
	for _, pod := range pods[:min(len(pods), maxPodsPerFinding)] {
		if crashed, ok := q.crash(ctx, pod); ok {
			cause := behind(f, crashed)
			if lasting && !lostConnection(crashed.Excerpt) {
				cause.kind, cause.follows = crash, false
			}
			q.add(cause)
			return
		}
	}
	running := slices.DeleteFunc(named, func(pod cluster.Pod) bool { return !pod.Down() || pod.Broken() })
	if len(operators) > 0 && (f.kind != operatorTrouble || onlyTimedOut(signature.Of(f.Test.Name, f.Excerpt).Title)) {
		for _, name := range operators {
			if pod, ok := q.operatorPod(name); ok {
				running = append(running, pod)
			}
		}
	}
	for _, pod := range running[:min(len(running), maxPodsPerFinding)] {
		if logged, ok := q.recurringError(ctx, pod, nil); ok {
			q.add(behind(f, logged))
			return
		}
	}
}

// behind returns a pod's failure as the explanation of a finding, in whose place it stands.
func behind(f finding, failure ci.Failure) finding {
	f.explains, f.Failure = f.Failure, failure
	if f.kind == blame || f.kind == summary {
		f.kind = loggedError
	}
	return f
}

// appliesManifest is in the version operator's errors about its own work.
var appliesManifest = []string{"running apply for", "Could not update ", "could not be applied", "nable to retrieve payload", "nable to download"}

// explainStall adds what no finding points to: the version operator's own error, and the crashes of
// the platform's pods. Unless they stop the version operator itself, they lead only if no operator is blamed.
func (q podInquiry) explainStall(ctx context.Context, operatorBlamed bool) {
	add := func(failure ci.Failure, stopsUpgrade bool) {
		f := finding{Failure: failure, stage: gathering, kind: loggedError, final: true}
		if operatorBlamed && !stopsUpgrade {
			f.kind = symptom
		}
		q.add(f)
	}
	var logged ci.Failure // by the version operator, if it is not about a manifest
	if version, ok := q.versionOperator(); ok {
		if crashed, ok := q.crash(ctx, version); ok {
			add(crashed, version.Broken())
		}
		if applying, ok := q.recurringError(ctx, version, appliesManifest); ok {
			add(applying, true)
		} else {
			logged, _ = q.recurringError(ctx, version, nil)
		}
	}
	var tried int
	for _, pod := range q.pods {
		if pod.Broken() && strings.HasPrefix(pod.Namespace, "openshift-") && tried < maxPodsPerFinding {
			tried++
			if crashed, ok := q.crash(ctx, pod); ok {
				add(crashed, false)
			}
		}
	}
	if logged.Excerpt != "" {
		add(logged, false)
	}
}

func (q podInquiry) add(f finding) { q.evidence.fromPods = append(q.evidence.fromPods, f) }

// namedIn returns the pods that a text names, and then the troubled pods of the workloads that it names.
// A pod that has since been replaced stands for its workload.
func (q podInquiry) namedIn(text string) (pods []cluster.Pod) {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '-' && r != '.' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		words[strings.Trim(word, ".")] = true // a static pod's name ends in its node's domain
		for part := range strings.SplitSeq(word, ".") {
			words[part], words[workloadOf(part)] = true, true
		}
	}
	var ofWorkloads []cluster.Pod
	for _, pod := range q.pods {
		troubled := pod.Down() || slices.ContainsFunc(pod.Containers, cluster.Container.Crashed)
		switch workload := workloadOf(pod.Name); {
		case words[pod.Name] && (words[pod.Namespace] || strings.Contains(pod.Name, "-")):
			pods = append(pods, pod)
		case troubled && words[workload] && words[pod.Namespace], pod.Broken() && words[workload] && strings.Contains(workload, "-"):
			ofWorkloads = append(ofWorkloads, pod)
		}
	}
	return append(pods, ofWorkloads...)
}

// generated matches what controllers add to a workload's name: Kubernetes' random suffixes have no vowels.
var generated = regexp.MustCompile(`(?:-[b-df-hj-np-tv-z0-9]{6,10})?-[b-df-hj-np-tv-z0-9]{5}$|-\d+$`)

func workloadOf(pod string) string { return generated.ReplaceAllLiteralString(pod, "") }

// belongs reports whether a pod is in one of an operator's namespaces, by their names or by the operator's own list.
func (q podInquiry) belongs(pod cluster.Pod, operator string) bool {
	name := strings.TrimSuffix(strings.TrimPrefix(pod.Namespace, "openshift-"), "-operator")
	operatorName := strings.TrimPrefix(operator, "openshift-")
	return strings.HasPrefix(pod.Namespace, "openshift-") && (name == operatorName || name == "cluster-"+operatorName) ||
		slices.Contains(q.evidence.state.namespaces, cluster.Namespace{Operator: operator, Name: pod.Namespace})
}

// operatorPod returns the pod that runs an operator itself, if it is known.
func (q podInquiry) operatorPod(operator string) (cluster.Pod, bool) {
	for _, pod := range q.pods {
		if q.belongs(pod, operator) && strings.Contains(pod.Name, strings.TrimPrefix(operator, "openshift-")+"-operator") {
			return pod, true
		}
	}
	return cluster.Pod{}, false
}

// versionOperator returns the version operator's pod if the upgrade is stuck.
func (q podInquiry) versionOperator() (cluster.Pod, bool) {
	pod, ok := q.operatorPod("cluster-version")
	return pod, ok && q.stuck == upgrading
}

// onlyTimedOut reports whether a signature's title says no more than that time ran out.
func onlyTimedOut(title string) bool {
	return logline.Holds(strings.ToLower(title), "timed out", "deadline exceeded", "timeout") && !lostConnection(title)
}

// lostConnection reports whether an error blames another server. A pod that dies of it is a victim, so
// it does not go before the operators that were in trouble sooner.
func lostConnection(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return logline.Holds(first, "dial tcp", "dial udp", "connection refused", "connection reset", "i/o timeout", "handshake timeout", "no route to host", "Client.Timeout")
}
