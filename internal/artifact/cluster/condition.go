package cluster

import (
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

// Condition is one condition of any kind of object.
type Condition struct {
	Type, Status, Reason, Message string
}

var (
	// faultTypes are parts of the types that are bad when they are true.
	faultTypes = []string{
		"Degraded", "Fail", "Error", "Unhealthy", "Unavailable", "Pressure", "Invalid", "Missing", "Stalled", "Blocked", "NotReady",
		"Unreachable", "Conflict", "Denied", "Rejected", "Remaining",
	}
	// healthTypes are parts of the types that are bad when they are not true.
	healthTypes = []string{
		"Available", "Ready", "Accepted", "Admitted", "Healthy", "Valid", "Succeeded", "Synced", "Scheduled",
		"Established", "Configured", "Provisioned", "Reconciled", "Installed", "Resolved", "Programmed", "Reachable", "Bound",
	}
	// faultWords in a reason or a message give away a fault under any other type.
	faultWords = []string{
		"fail", "error", "unable to", "cannot ", "could not", "exceeded", "not found", "notfound", "invalid", "denied",
		"forbidden", "unauthorized", "refused", "timed out", "does not exist",
	}
)

// Failed reports whether a condition tells of a fault. Upgradeable=False and
// Recommended=False do not: they only advise against a later update.
func (c Condition) Failed() bool {
	switch {
	case strings.HasSuffix(c.Type, "Upgradeable"), strings.HasPrefix(c.Type, "Upgradeable"), c.Type == "Recommended":
		return false
	case c.Reason == "PodCompleted": // a pod that has done its work is no longer ready
		return false
	case logline.Holds(c.Type, faultTypes...):
		return c.Status == "True"
	case logline.Holds(c.Type, healthTypes...) && !strings.Contains(c.Type, "Not"):
		return c.Status == "False" || c.Status == "Unknown" && c.Type == "Ready"
	case c.Reason == "AsExpected":
		return false
	}
	return (c.Status != "True" || c.Type == "Progressing") && logline.Holds(strings.ToLower(c.Reason+" "+logline.WithoutDenials(c.Message)), faultWords...)
}

// Text words a condition as openshift-tests does, so that a fault has one signature whether a monitor
// saw it, it was gathered afterwards or somebody pasted it. The operator is empty for any other object.
func (c Condition) Text(operator string) string {
	text := "condition/" + c.Type
	if operator != "" {
		text = "clusteroperator/" + operator + " " + text
	}
	if c.Reason != "" {
		text += " reason/" + strings.ReplaceAll(c.Reason, " ", "_")
	}
	return strings.TrimSpace(text + " status/" + c.Status + " " + c.Message)
}
