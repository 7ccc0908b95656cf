package signature

import (
	"cmp"
	"slices"
	"strings"
)

const maxOperators = 4 // named in a title

// fill puts a sentence's captures into one of its templates.
func (r *reading) fill(template string, c captures) string {
	before, rest, found := strings.Cut(template, "{")
	if !found {
		return template
	}
	name, rest, _ := strings.Cut(rest, "}")
	return before + r.value(name, c) + r.fill(rest, c)
}

// value is what a name in a template stands for: a capture in its stable form, or
// something that the rest of the failure tells.
func (r *reading) value(name string, c captures) string {
	captured := c.get(name)
	switch name {
	case "operator", "alert", "pool":
		return tidy(captured)
	case "operators":
		return operatorList(captured)
	case "error":
		if _, tail, cut := strings.Cut(captured, gap); cut {
			return parseTail(tail).inner
		}
		return parseChain(captured).inner
	case "backend":
		return r.withConnections(backendName(captured))
	case "daemon":
		return cmp.Or(r.process, "ovs-vswitchd")
	case "field":
		return fieldAtFault(captured)
	case "image":
		return imageName(captured)
	case "pod":
		return workloadOf(captured)
	case "kind":
		kind, _, _ := strings.Cut(captured, ".")
		return tidy(Mask(kind))
	case "step":
		return stepName(c)
	case "workload":
		return locate(r.statement).workload()
	case "subject":
		return r.alertSubject(c.get("alert"))
	case "test":
		return testName(cmp.Or(captured, r.test.text))
	}
	return tidy(Mask(captured))
}

func operatorList(s string) string {
	names := strings.Split(firstSentence(dropAsides(s)), ",")
	for i, name := range names {
		name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
		names[i] = tidy(Mask(name))
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxOperators {
		return strings.Join(names[:maxOperators], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

var backendSpellings = strings.NewReplacer(
	" connection/", "-", "-connections", "", "-connection", "", "-available", "",
	"kubernetes-", "kube-", "-apiserver", "-api",
)

// backendName names a disruption backend as openshift-tests does today, such as kube-api-new-connections.
func backendName(s string) string {
	name, _, _ := strings.Cut(backendSpellings.Replace(lower(s)), "/")
	if words := strings.Fields(name); len(words) > 0 && strings.Contains(s, " connection/") {
		name = words[0]
	}
	name = strings.ReplaceAll(tidy(name), " ", "-")
	if strings.HasSuffix(name, "-new") || strings.HasSuffix(name, "-reused") {
		name += "-connections"
	}
	return Mask(name)
}

// withConnections adds the kind of connection to a backend's name that lacks it. Old tests
// quote events of both kinds, so only the monitor's locator and the test's name count.
func (r *reading) withConnections(backend string) string {
	if strings.HasSuffix(backend, "-connections") {
		return backend
	}
	for _, s := range [...]folded{fold(r.statement), r.test} {
		if c, ok := connectionKinds.match(s); ok {
			return backend + "-" + lower(c.get("kind")) + "-connections"
		}
	}
	return backend
}

// fieldAtFault is ": ", the field and what is wrong with it, from the API server's list of
// an object's faults. The first in alphabetical order counts, since the list's order varies.
func fieldAtFault(list string) string {
	var least string
	for item := range strings.SplitSeq(strings.TrimLeft(list, " [*"), ", ") {
		c, ok := fieldErrors.match(fold(item))
		if !ok || c.get("path") == "<nil>" || strings.Contains(c.get("path"), gap) {
			continue
		}
		fault := ": " + tidy(Mask(withoutSubscripts(c.get("path"), ""))) + ": " + c.get("fault")
		if least == "" || fault < least {
			least = fault
		}
	}
	return least
}

// withoutSubscripts replaces each part of a text that stands in square brackets.
func withoutSubscripts(s, replacement string) string {
	var b strings.Builder
	for s != "" {
		before, _, _ := strings.Cut(s, "[")
		b.WriteString(before + replacement)
		if s = s[len(before):]; s != "" {
			s = s[closerOf(s):]
		}
	}
	return b.String()
}

// stepName is a step's name in the registry. Its pod's name begins with the job's target.
func stepName(c captures) string {
	return tidy(strings.TrimPrefix(c.get("step"), c.get("target")+"-"))
}

// testName is a test's name without its suite and tags.
func testName(name string) string {
	if c, ok := countedTests.match(fold(name)); ok {
		name = c.get("test")
	}
	if suite, rest, ok := strings.Cut(name, ".["); ok && !strings.Contains(suite, "[") {
		name = "[" + rest
	}
	return tidy(Mask(withoutSubscripts(name, " ")))
}

func (r *reading) alertSubject(alert string) string {
	for _, row := range alertSubjects {
		if !strings.HasPrefix(alert, row.prefix) {
			continue
		}
		name := label(r.statement, row.label)
		if name == "" {
			return r.testNamespace()
		}
		if row.label == "name" {
			return Mask(name)
		}
		return locator{namespace: label(r.statement, "namespace"), object: name}.workload()
	}
	return ""
}

// label returns a Prometheus label's value.
func label(s, name string) string {
	for _, before := range [...]string{" ", ",", "{"} {
		if _, rest, ok := strings.Cut(s, before+name+`="`); ok {
			value, _, _ := strings.Cut(rest, `"`)
			return value
		}
	}
	return ""
}
