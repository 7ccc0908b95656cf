package signature

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const maxOperators = 4 // named in a title

var placeholder = regexp.MustCompile(`\{\w+\}`)

// fill puts a sentence's captures into one of its templates.
func (r *reading) fill(template string, c captures) string {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string { return r.value(strings.Trim(name, "{}"), c) })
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
		return backendName(captured)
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
	var b strings.Builder
	for name != "" {
		before, _, _ := strings.Cut(name, "[")
		b.WriteString(before + " ")
		if name = name[len(before):]; name != "" {
			name = name[closerOf(name):]
		}
	}
	return tidy(Mask(b.String()))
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
