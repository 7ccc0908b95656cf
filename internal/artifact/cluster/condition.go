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
	}
	// healthTypes are parts of the types that are bad when they are not true.
	healthTypes = []string{"Available", "Ready", "Accepted", "Admitted", "Healthy", "Valid", "Succeeded", "Synced", "Scheduled"}
	// faultWords in a reason or a message give away a fault under any other type.
	faultWords = []string{"fail", "error", "unable to", "cannot ", "could not", "exceeded", "not found", "notfound", "invalid", "denied"}
)

// Failed reports whether a condition tells of a fault. Upgradeable=False does not:
// it only advises against a later update.
func (c Condition) Failed() bool {
	switch {
	case strings.HasSuffix(c.Type, "Upgradeable"), strings.HasPrefix(c.Type, "Upgradeable"):
		return false
	case logline.Holds(c.Type, faultTypes...):
		return c.Status == "True"
	case logline.Holds(c.Type, healthTypes...):
		return c.Status == "False" || c.Status == "Unknown" && c.Type == "Ready"
	}
	return (c.Status != "True" || c.Type == "Progressing") && logline.Holds(strings.ToLower(c.Reason+" "+c.Message), faultWords...)
}

// Text words a condition as a run's gathered ones are. The operator is empty for any other object.
func (c Condition) Text(operator string) string {
	var o object
	o.Metadata.Name = operator
	if c.Reason == "" {
		c.Reason = c.Type
	}
	text := describe("clusteroperator", o, condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
	return strings.TrimSpace(strings.TrimPrefix(text, "clusteroperator/ "))
}
