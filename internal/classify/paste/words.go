package paste

import (
	"regexp"
	"strings"
	"unicode"
)

// commonWords are the everyday words of programs' errors. They show whether a row ended within a word.
var commonWords = withEndings(`a about accept access acquire add address after again all allow already an and annotation another any api
	apply are argument as at attach attempt authentication authority available back be because become been before begin between
	bootstrap build but by cache call can cancel cannot certificate change check client close cluster code command complete condition
	config configuration connect connection contain container content context controller could crash create credential current
	daemon daemonset data deadline default degrade delete denied deployment desired destroy device dial did directory disk do does done down
	download drain due during each empty end endpoint ensure error event evict exceed execute exist exit expect expire fail failure
	false fetch field file find finish folder for forbidden found from get getting go got had handshake has have healthy host if image
	import in ingress initialize install instance internal into invalid is it its kubelet last leader lease least limit list load
	local lock log machine make manifest master match member memory message minimum minute mismatch missing more mount must name
	namespace network never new no node not number object occurred of on one only open operation operator or out over path payload
	peer pending permission pod pool port process progress pull quota reach read ready reason receive reconcile record refuse
	registry release remote remove replica report request require reset resolve resource response restart retry return
	revision rollout route run running second secret send server service set should sign since some source space start state status
	step still stop storage stream success successfully such support sync system target task test than that the their them then there this
	time timeout to token too true try type unable unauthorized unavailable unexpected unhealthy unknown unreachable until up update upgrade
	use user valid validate value verify version volume wait want was watch were when which while will with within without work worker write yet`)

// withEndings makes a set of the words in a list, each also with its regular endings.
func withEndings(list string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		words[word] = true
		if stem := strings.TrimSuffix(word, "e"); len(word) > 3 {
			words[word+"s"], words[stem+"ed"], words[stem+"ing"] = true, true, true
		}
	}
	return words
}

var (
	// wordEnding is what is left of a word that lost its beginning.
	wordEnding = regexp.MustCompile(`^(?:[b-z]|e[drs]|ing|ng|[at]*ions?|ly|[ai]?ble|m?ent|[a-z]?[b-df-hj-np-tv-z]ed)$`)
	// cutToken matches a row's last word and the next row's first, with a line end between them, where no space can have been.
	cutToken = regexp.MustCompile(`\S\n(?:[,;)\]=]|:(?:$|[^:])|"[:,)\]}]|\.$)` + // before closing punctuation
		`|(?:[(\[]|(?:^|=)"|\w[-_=/]|[:/]/)\n\w|\w\n(?:[-_.]\w|")|\d\n\d` + // after an opening one, at a name's joint, or within a number
		`|(?:^|=)"[\w./:-]+\n\w*[-/.][\w./:-]*"`) // within a quoted name
)

// breaksWord judges by the text on both sides of a break whether it fell within a word, and says whether that text tells.
func breaksWord(message, next string) (within, sure bool) {
	head := strings.ToLower(message[len(strings.TrimRightFunc(message, unicode.IsLetter)):])
	tail := next[:len(next)-len(strings.TrimLeftFunc(next, unicode.IsLetter))]
	firstWord, _, _ := strings.Cut(next, " ")
	quoteOpens := next[0] == '"' && strings.Count(message, `"`)%2 == 0 && !strings.HasSuffix(message, "=")
	endsThere := len(next) == len(tail) || strings.IndexByte(" :,", next[len(tail)]) >= 0
	standsAlone := len(tail) > 2 || tail == "by" || tail == "of" // "on", "is" and "in" end many a word
	switch joined := head != "" && tail != "" && commonWords[head+tail]; {
	case joined && commonWords[head] && commonWords[tail]: // "time out" or "timeout"
		return false, false
	case joined:
		return true, true
	case quoteOpens:
		return false, true
	case cutToken.MatchString(message[strings.LastIndexByte(message, ' ')+1:] + "\n" + firstWord):
		return true, true
	case endsThere && commonWords[tail] && (commonWords[head] || standsAlone && (len(head) > 3 || head == "")), tail != "" && strings.HasSuffix(message, `":`):
		return false, true
	case head != "" && endsThere && wordEnding.MatchString(tail) && (!commonWords[head] || len(tail) <= 3):
		return true, true
	}
	return false, false
}
