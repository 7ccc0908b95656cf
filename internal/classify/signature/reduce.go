package signature

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

const maxFrames = 12

// A reading is what has been learnt of one failure on the way to its innermost error.
type reading struct {
	test      folded
	statement string // the line that states the failure, with the frames still on it

	// Who failed, from the surest to the least sure.
	operator  string // as a condition or its test names it
	component string // as a frame or a sentence names it
	workload  string // as the monitor locates it
	owner     string // the operator that words its errors so
	process   string // as the journal names it

	// What tells faults apart when the error is vague.
	controller string // the operator's controller that set the condition
	reason     string
	file       string // of the failed assertion
	step       string // whose log it is

	titled   bool // the message begins with the test's name, which says more than the component
	located  bool // the monitor's locator has been removed
	message  string
	kind     Kind
	sentence *sentence
	shared   bool // the error is the infrastructure's, so the test that met it does not count
}

// reduce finds the innermost error of one statement.
func (r reading) reduce(statement string) reading {
	r.statement = cmp.Or(r.statement, statement)
	s := r.unwrap(statement)
	if r.operator == "" {
		c, _ := testOperators.match(r.test)
		r.operator = c.get("operator")
	}
	if r.operator != "" || r.reason != "" && !r.located {
		r.kind = Condition
	}
	r.owner = ""
	if i := slices.IndexFunc(owners, func(row owner) bool { return row.when.matches(s) }); i >= 0 {
		r.owner = owners[i].operator
	}
	if first := r.firstCondition(s); first.text != s.text {
		s = first.indexed()
	}
	for i := range sentences {
		if c, ok := sentences[i].match(s); ok {
			r.word(&sentences[i], c)
			return r
		}
	}
	if l := locate(s.text); l.atStart && !r.located && r.operator == "" {
		r.located, r.workload, r.reason = true, l.workload(), l.reason
		return r.reduce(logline.Parse(l.message).Text)
	}
	r.describe(s.text)
	return r
}

// unwrap removes the frames and trailers around an error.
func (r *reading) unwrap(statement string) folded {
	s := fold(strings.Join(strings.FieldsFunc(statement, func(c rune) bool { return c == ' ' || c == '\t' }), " ")).indexed()
	for range maxFrames {
		c, ok := trailers.match(s)
		for i := 0; !ok && i < len(frames); i++ {
			if c, ok = frames[i].when.match(s); ok {
				r.operator = cmp.Or(c.get("operator"), r.operator, frames[i].operator)
				r.component = cmp.Or(frames[i].component, r.component)
				r.reason = cmp.Or(c.get("reason"), r.reason)
			}
		}
		if !ok {
			break
		}
		rest := strings.TrimSpace(c.get("rest"))
		if tail := c.get("tail"); tail != "" {
			rest = gap + tail
		}
		if strings.HasPrefix(rest, `"`) && (strings.HasSuffix(rest, `"`) || strings.HasSuffix(rest, `",`)) {
			if value, after := logline.Unquote(rest); len(after) <= len(",") {
				rest = value
			}
		}
		s = fold(rest).indexed()
	}
	return s
}

var conditionTypes = []string{"Degraded", "Available", "Progressing", "Upgradeable", "Failing"}

// firstCondition takes the first complaint among the messages of an operator's
// controllers, "FooDegraded: one\nBarDegraded: another", and notes its controller.
func (r *reading) firstCondition(s folded) folded {
	if strings.Contains(s.text, gap) {
		s = fold(strings.ReplaceAll(s.text, `\n`, "\n"))
		if word, rest, _ := strings.Cut(s.text, " "); r.noteController(word) {
			return fold(rest)
		}
		return s
	}
	chosen, message := *r, ""
	for line := range strings.Lines(strings.ReplaceAll(s.text, `\n`, "\n")) {
		this, words := *r, strings.Fields(line)
		for len(words) > 0 && this.noteController(words[0]) {
			words = words[1:]
		}
		for i := 1; i < len(words); i++ {
			// A pasted message may have lost its line ends.
			if name, ok := controllerOf(words[i]); ok && name != "" && !strings.HasSuffix(words[i-1], ":") {
				words = words[:i]
			}
		}
		if line = strings.Join(words, " "); line != "" && (message == "" || !allWell.matches(fold(line))) {
			if chosen, message = this, line; !allWell.matches(fold(line)) {
				break
			}
		}
	}
	*r = chosen
	return fold(message)
}

func (r *reading) noteController(word string) bool {
	name, ok := controllerOf(word)
	if ok {
		r.controller, r.kind = cmp.Or(r.controller, name), Condition
	}
	return ok
}

func controllerOf(word string) (string, bool) {
	if word, ok := strings.CutSuffix(word, ":"); ok && all(word, isAlnum) {
		for _, suffix := range conditionTypes {
			if name, ok := strings.CutSuffix(word, suffix); ok {
				return name, true
			}
		}
	}
	return "", false
}

// word words the message as a known sentence.
func (r *reading) word(row *sentence, c captures) {
	r.sentence, r.message = row, r.fill(row.title, c)
	r.kind = cmp.Or(row.kind, r.kind, Known)
	r.operator = cmp.Or(c.get("operator"), r.operator)
	if row.shared {
		r.shared, r.operator = true, ""
	}
	if row.component != "" || row.shared {
		r.component, r.workload, r.owner, r.process = r.fill(row.component, c), "", "", ""
	}
}

// describe words the message as its innermost error and, if that is vague, what it is about.
func (r *reading) describe(s string) {
	var c chain
	head, tail, cut := strings.Cut(s, gap)
	if cut {
		if c = parseCut(head, tail); r.file != "" && c.inner != "" {
			c.outer = "" // the file's path leaves too little of it
		}
	} else {
		c = parseChain(s)
	}
	r.message = c.inner
	if isBareAssertion(c.inner) && c.outer == "" && r.who() == "" {
		r.assert(c.inner)
		return
	}
	refused := refusals.matches(fold(c.inner))
	r.shared = refused || c.network && !strings.HasSuffix(c.inner, "EOF") // a file may end early too
	if refused && r.file != "" {
		return // what the test had asked of the API server does not count
	}
	if !c.vague() {
		return
	}
	reason, _, _ := strings.Cut(strings.TrimLeft(r.reason, "_"), "_")
	reason, _, _ = strings.Cut(reason, "::")
	reason = tidy(Mask(reason))
	var server, controller string
	if c.network {
		server = serverIn(s)
	}
	if cut {
		controller = cmp.Or(r.controller, reason)
	} else if c.stock {
		controller = r.controller
	}
	if s == "" {
		reason = tidy(Mask(strings.TrimLeft(r.reason, "_")))
	}
	about := cmp.Or(Mask(controller), server, c.outer, reason)
	switch {
	case about != "" && c.inner != "":
		r.message = about + ": " + c.inner
	case about != "":
		r.message = about
	}
	if r.shared {
		return
	}
	if about == "" || cut && server == "" {
		r.component = cmp.Or(r.component, r.file)
	}
	if about == "" && r.who() == "" {
		r.message = strings.Trim(cmp.Or(r.step, testName(r.test.text))+": "+c.inner, ": ")
	}
}

// serverIn names the server that a message's last address belongs to.
func serverIn(s string) string {
	var named string
	before := ""
	for word := range strings.FieldsSeq(s) {
		word = strings.Trim(word, `"\:`)
		_, address, isURL := strings.Cut(word, "://")
		if !isURL {
			address = word
		}
		address, _, _ = strings.Cut(address, "/")
		for _, server := range servers {
			if strings.HasSuffix(address, server.suffix) {
				return server.name
			}
		}
		if isURL || before == "lookup" {
			switch host := maskHost(address); {
			case host == "api."+anyPart, host == "api-int."+anyPart:
				return servers[0].name
			case !isPlaceholders(host):
				named = tidy(host)
			}
		}
		before = word
	}
	return named
}

// who is the component that failed.
func (r *reading) who() string {
	process, known := processes[r.process]
	if !known {
		process = Mask(r.process)
	}
	who := cmp.Or(r.operator, r.component, r.workload, r.owner, process)
	if who == "" && !r.shared {
		who = r.testNamespace()
	}
	return tidy(who)
}

func (r *reading) testNamespace() string {
	c, _ := testNamespaces.match(r.test)
	return workloadOf(c.get("namespace"))
}

func (r *reading) title() string {
	who := r.who()
	switch {
	case r.message == "" && who == "":
		return "failure without a message"
	case r.message == "":
		return who + ": failure without a message"
	case who == "" || r.titled || (r.sentence != nil || r.kind == Summary) && strings.Contains(r.message, who):
		return r.message
	}
	return who + ": " + r.message
}
