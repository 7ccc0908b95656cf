package ci

import (
	"strings"
	"time"
)

// StepRepo holds the steps that jobs run. Its changes are in no changelog, and reach every release at once.
const StepRepo = "openshift/release"

// StepFolder returns where StepRepo keeps a step, by the convention that most steps follow.
func StepFolder(step string) string {
	return "ci-operator/step-registry/" + strings.ReplaceAll(step, "-", "/")
}

// StepChange is a pull request of StepRepo that touched a step's folder.
type StepChange struct {
	Change
	MergedAt time.Time
}

// StepSearch asks which pull requests touched a step in a span of time.
type StepSearch struct {
	Step         string
	Since, Until time.Time
}
