package suspect

import (
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A word is one that could tie a subject to a failure.
type word struct{ text, stem string }

var (
	token = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)
	hump  = regexp.MustCompile(`([a-z0-9])([A-Z][a-z])|([A-Z]{2,})([A-Z][a-z]{2})`)
	// boilerplate is the part of a test's name or failure that says nothing about this one.
	// The owner's tags are hints, and must not count twice.
	boilerplate = regexp.MustCompile(`\[(?:Suite:|Monitor:|Skipped:|apigroup:|Jira:|sig-|bz-)[^\]]*\]|\[(?:OCPFeatureGate|Feature):|` +
		`(?m)^(?:Test Failed!|Message: Failed: Passed|=== (?:RUN|PAUSE|CONT)).*|` +
		// Go and its libraries print these, whichever change is to blame.
		`context deadline exceeded|context canceled|timed out waiting for the condition|connection refused|i/o timeout|` +
		`no such file or directory|invalid memory address or nil pointer dereference|exit status \d+|Ginkgo exit error.*|` +
		`github\.com/[\w-]+/[\w.@+-]+`)
)

// common holds the words that any subject or failure may have.
var common = func() map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(`
		about after all also and any are because been before being but can cannot could did does don during for from had has have
		into its may more must new non not now off one only other our out over same should since some still such than that the
		their then there these this those too under until was were what when where which while will with within without would
		add allow bump change check create drop enable ensure fix get handle make merge move remove revert run set skip start stop
		support sync update upgrade use verify wait work encounter exist happen occur
		api build cluster code com condition config container context data default error event expect fail failure false feature
		field file found github image issue jira k8s kube kubernetes log main many master message name namespace node number object
		ocp openshift operator pkg pod reason release request require resource result server service sig src state status step
		test time true type unexpected upstream value version e2e`) {
		set[stem(w)] = true
	}
	return set
}()

// words returns the telling words of a text, each once. An identifier gives
// its parts, and a name such as kube-rbac-proxy itself too, since it says more than they do.
func words(text string) (found []word) {
	text = boilerplate.ReplaceAllString(text, " ")
	seen := map[string]bool{}
	for _, name := range mentions(text) {
		if strings.Contains(name, "-") {
			found = append(found, word{name, name})
		}
	}
	for _, w := range token.FindAllString(hump.ReplaceAllString(text, "$1$3 $2$4"), -1) {
		w = strings.ToLower(w)
		// A platform is a clue of its own.
		if s := stem(w); len(w) > 2 && !seen[s] && !common[s] && platforms[w] == "" {
			seen[s], found = true, append(found, word{w, s})
		}
	}
	return found
}

// subjects remembers the words of recent subjects, since every cause of a payload ranks the same changes.
var subjects, _ = lru.New[string, []word](4096) // it fails only for a size below one

// wordsOfSubject is words for a pull request's subject. The caller must not change the result.
func wordsOfSubject(subject string) []word {
	found, kept := subjects.Get(subject)
	if !kept {
		found = words(subject)
		subjects.Add(subject, found)
	}
	return found
}

// stem makes the inflections of a word equal. It need not give a word.
func stem(w string) string {
	for _, suffix := range []string{"ies", "ing", "ed", "es", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(w, suffix); ok && len(rest) > 1 && (suffix != "s" || !strings.HasSuffix(rest, "s")) {
			return rest
		}
	}
	return w
}
