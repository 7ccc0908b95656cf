package citest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/prow"
)

// fields is a JSON object. The fake writes the wire formats itself, so that it shares no mistake with the readers.
type fields = map[string]any

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only maps, strings and numbers are passed
	}
	return string(text) + "\n"
}

func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// writer makes the files of one run. The same run always gives the same files.
type writer struct {
	*Run
	files    map[string]string
	dice     *rand.Rand
	nodes    []string // the first is the one that a fault strikes
	volatile *strings.Replacer
}

func diceOf(seed string) *rand.Rand {
	sum := fnv.New64a()
	sum.Write([]byte(seed))
	return rand.New(rand.NewPCG(sum.Sum64(), 0))
}

func randomText(dice *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[dice.IntN(len(alphabet))]
	}
	return string(text)
}

func randomHex(dice *rand.Rand, length int) string {
	return randomText(dice, "0123456789abcdef", length)
}

// render returns the run's objects in text order.
func (r *Run) render() []object {
	w := &writer{Run: r, files: map[string]string{}, dice: diceOf(r.key().String())}
	w.drawVolatile()
	w.metadata()
	if r.ended() && r.Outcome != ci.Errored {
		w.artifacts()
	}
	maps.Copy(w.files, r.Files)
	var objects []object
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		if content := w.files[name]; content != "" {
			objects = append(objects, store(r.path()+"/"+name, content))
		}
	}
	return objects
}

func (w *writer) drawVolatile() {
	nodes := 3
	if strings.Contains(w.Job, "single-node") {
		nodes = 1
	}
	for range nodes {
		w.nodes = append(w.nodes, fmt.Sprintf("ip-10-0-%d-%d.us-east-2.compute.internal", 1+w.dice.IntN(250), 1+w.dice.IntN(250)))
	}
	const podAlphabet = "bcdfghjklmnpqrstvwxz2456789"
	id := randomHex(w.dice, 32)
	w.volatile = strings.NewReplacer(
		"{node}", w.nodes[0],
		"{ip}", fmt.Sprintf("10.%d.%d.%d", 128+w.dice.IntN(4), w.dice.IntN(250), 1+w.dice.IntN(250)),
		"{pod}", randomText(w.dice, "456789", 2)+randomText(w.dice, "456789bcdf", 8)+"-"+randomText(w.dice, podAlphabet, 5),
		"{hash}", randomHex(w.dice, 32),
		"{uuid}", id[:8]+"-"+id[8:12]+"-"+id[12:16]+"-"+id[16:20]+"-"+id[20:],
		"{n}", strconv.Itoa(21+w.dice.IntN(70)),
		"{to}", w.target(), "{from}", w.source(),
	)
}

func (w *writer) fill(text string) string { return w.volatile.Replace(text) }

// target is the version that the cluster is to reach; a presubmit's is a throwaway payload.
func (r *Run) target() string {
	return cmp.Or(r.Payload, "4.22.0-0.ci.test"+r.Start.Format("-2006-01-02-150405")+"-ci-op-latest")
}

func (r *Run) source() string { return cmp.Or(r.From, "0.0.1-initial") }

// testName is ci-operator's target.
func (r *Run) testName() string {
	if prow.IsAggregator(r.Job) {
		return "release-analysis-aggregator"
	}
	if i := strings.Index(r.Job, "e2e-"); i >= 0 {
		return r.Job[i:]
	}
	return "e2e"
}

func (w *writer) metadata() {
	annotations, labels := fields{}, fields{}
	if !w.NoAnnotations && w.Payload != "" {
		annotations["release.openshift.io/tag"] = w.Payload
		if w.From != "" {
			annotations["release.openshift.io/from-tag"] = w.From
		}
		if w.Gate != "" {
			labels["release.openshift.io/verify"] = "true"
		}
	}
	spec := fields{
		"type": "periodic", "job": w.Job, "cluster": fmt.Sprintf("build%02d", 1+w.dice.IntN(6)),
		"pod_spec": fields{"containers": []fields{{"args": []string{"--target=" + w.testName()}}}},
	}
	if w.Pull.Number != 0 {
		org, repo, _ := strings.Cut(w.Pull.Repo, "/")
		spec["type"] = "presubmit"
		spec["refs"] = fields{"org": org, "repo": repo, "base_ref": "main", "pulls": []fields{{"number": w.Pull.Number, "title": w.Pull.Title}}}
	}
	status := fields{"startTime": rfc3339(w.Start), "state": "pending", "build_id": w.BuildID}
	w.files["started.json"] = toJSON(fields{"timestamp": w.Start.Unix()})
	if w.ended() {
		status["state"], status["completionTime"] = w.Outcome, rfc3339(w.end())
		finished := fields{"timestamp": w.end().Unix(), "passed": w.Outcome == ci.Success, "result": strings.ToUpper(string(w.Outcome))}
		if w.Outcome == ci.Errored { // no pod ran, so Prow's reporter closes the run
			status["description"] = "Pod scheduling timeout."
			finished["result"], finished["metadata"] = w.Outcome, fields{"uploader": "crier"}
		}
		w.files["finished.json"] = toJSON(finished)
	}
	w.files["prowjob.json"] = toJSON(fields{
		"kind": "ProwJob", "metadata": fields{"annotations": annotations, "labels": labels}, "spec": spec, "status": status,
	})
}

func (w *writer) artifacts() {
	steps := w.steps()
	for i := range steps {
		s := &steps[i]
		s.log = "The step has nothing to report.\n"
		switch folder := "artifacts/" + w.testName() + "/" + s.name + "/artifacts/"; s.name {
		case installStep:
			s.log = w.install(folder)
		case testStep:
			s.log = w.tests(folder+"junit/", *s)
		case aggregateStep:
			s.log = w.aggregate(folder)
		case gatherStep:
			w.gather(folder, *s)
		case w.fault().Step:
			s.log = stamped(w.fill(w.fault().Message), s.end) + "\n"
		}
		w.files["artifacts/"+w.testName()+"/"+s.name+"/build-log.txt"] = s.log
	}
	w.files["artifacts/junit_operator.xml"] = w.stepGraph(steps)
	w.files["build-log.txt"] = w.buildLog(steps)
}
