package signature

import "strings"

// A locator is the monitor's way of naming an object: "namespace/a pod/b - reason/C message".
type locator struct {
	namespace, object, reason string
	message                   string // what follows the last leading key
	atStart                   bool   // the line begins with it
}

var (
	objectKeys  = set("pod deployment daemonset statefulset job service route")
	locatorKeys = set("ns namespace node reason")
)

func locate(line string) locator {
	var l locator
	inFront := true
	for rest := line; rest != ""; {
		word, after, _ := strings.Cut(rest, " ")
		key, value, isPair := strings.Cut(strings.TrimSuffix(word, ":"), "/")
		if rest == line {
			l.atStart = isPair && (locatorKeys[key] || objectKeys[key])
		}
		if inFront && !isPair && word != "-" && word != "" {
			l.message, inFront = rest, false
		}
		switch {
		case !isPair:
		case (key == "ns" || key == "namespace") && l.namespace == "":
			l.namespace = value
		case objectKeys[key] && l.object == "":
			l.object = value
		case key == "reason" && l.reason == "":
			l.reason, l.message, inFront = value, after, false
		}
		rest = after
	}
	return l
}

// workload is "namespace/name", without what differs between its pods.
func (l locator) workload() string {
	return strings.Trim(workloadOf(l.namespace)+"/"+workloadOf(l.object), "/")
}
