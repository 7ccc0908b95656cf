package suspect

// A clueKind is a row of the table of weights.
type clueKind int

const (
	noClue clueKind = iota
	unlisted
	allDiffsRead
	ownComponent
	partOfComponent
	testOwner
	named
	sameArea
	sameJobs
	ownStep
	namedPackage
	subjectWords
	subjectBesideDiff
	diffWords
	wroteIt
	harnessCode
	diffSize
	shipsNothing
	samePlatform
	otherPlatform
	seenInPresubmit
	revertedAtFix
	unnamedRevertAtFix
	undoneAtOnce
	clueKinds
)

// weights says, for each kind of clue, how much likelier it is for the culprit than for a bystander.
type weights [clueKinds]float64

// table holds every weight. Judged is what was believed before any case was seen. Used is what
// cmd/fitweights makes of it on real cases; a row that is not fitted is used as it was judged.
var table = [clueKinds]struct {
	name         string
	judged, used float64
	fitted       bool
}{
	noClue:             {"no clue", 1, 1, false},
	unlisted:           {"none of these", 4, 4, false},
	allDiffsRead:       {"the same, with all diffs read", 10, 50, true},
	ownComponent:       {"the failing component", 150, 150, false},
	partOfComponent:    {"a part of it", 50, 50, false},
	testOwner:          {"the test's owner", 40, 40, false},
	named:              {"named by the failure", 20, 24, true},
	sameArea:           {"the test's area", 10, 17, true},
	sameJobs:           {"only these jobs run it", 5, 5, true},
	ownStep:            {"the failing step", 50, 50, false},
	namedPackage:       {"a package that it names", 20, 20, false},
	subjectWords:       {"a word of the subject", 4, 4, false},
	subjectBesideDiff:  {"the same, with the diff read", 3, 1.4, true},
	diffWords:          {"words of the diff", 4, 13, true},
	wroteIt:            {"wrote the test or text", 10, 12, true},
	harnessCode:        {"code of the failed harness", 20, 20, false},
	diffSize:           {"ten times the lines", 1.5, 1.2, true},
	shipsNothing:       {"ships nothing", 0.5, 0.25, true},
	samePlatform:       {"the only platform", 2, 2, false},
	otherPlatform:      {"another platform", 0.2, 0.2, false},
	seenInPresubmit:    {"seen in its presubmit", 60, 60, false},
	revertedAtFix:      {"ended with its revert", 200, 200, false},
	unnamedRevertAtFix: {"ended with some revert", 5, 5, false},
	undoneAtOnce:       {"came with its revert", 0.05, 0.05, false},
}

var used = func() (w weights) {
	for kind, row := range table {
		w[kind] = row.used
	}
	return w
}()
