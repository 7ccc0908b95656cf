package cluster

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

const maxFailedUnits = 50

// Journal is what a node's journal says.
type Journal struct {
	Text string // one example of each telling line
	// Problems are the units that had failed, and not started again, when the journal ended.
	Problems []Problem
}

// harmlessUnits fail on healthy nodes too. The prefixes also cover transient units.
var harmlessUnits = []string{
	"NetworkManager-wait-online", "systemd-network-generator", "systemd-coredump", "afterburn-sshkeys",
	"kdump", "rpm-ostree-countme", "console-login-helper", "user@", "run-", "crio-conmon", "sshd@",
}

var (
	unitFailed  = regexp.MustCompile(`^(?:(\S+\.service): Failed with result |Unit (\S+\.service) entered failed state)`)
	unitStarted = regexp.MustCompile(`^(?:(\S+\.service): (?:Succeeded|Deactivated successfully|Scheduled restart)|(?:Started|Finished) (\S+\.service))`)
)

// ReadJournal reads the output of journalctl, for one node or for several. Its
// lines have no year, so they are dated near the given time.
func ReadJournal(r io.Reader, near time.Time) (Journal, error) {
	keeper := buildlog.Keeper{Telling: 24 << 10}
	var units failedUnits
	err := buildlog.Lines(r, func(line string) {
		host, program, text := Entry(line)
		keeper.Add(line, logline.Weigh(text))
		switch {
		case program == "systemd[1]" || program == "systemd":
			units.add(host, text, line)
		case program == "kernel" && strings.HasPrefix(text, "Linux version "):
			units = slices.DeleteFunc(units, func(u failedUnit) bool { return u.host == host }) // it booted afresh
		}
	})
	if err != nil {
		return Journal{}, err
	}
	journal := Journal{Text: keeper.Text()}
	for _, u := range units {
		journal.Problems = append(journal.Problems, Problem{Unit, buildlog.Safe(u.host), buildlog.Safe(u.line), Stamp(u.line, near)})
	}
	return journal, nil
}

type failedUnit struct{ host, name, description, line string }

// failedUnits are in the order in which they failed.
type failedUnits []failedUnit

func (units *failedUnits) add(host, text, line string) {
	if description, ok := strings.CutPrefix(text, "Failed to start "); ok {
		// Older systemd reports a later start by this description alone.
		if n := len(*units); n > 0 && (*units)[n-1].host == host && (*units)[n-1].description == "" {
			(*units)[n-1].description = description
		}
		return
	}
	if m := unitFailed.FindStringSubmatch(text); m != nil {
		name := m[1] + m[2]
		known := slices.ContainsFunc(*units, func(u failedUnit) bool { return u.host == host && u.name == name })
		harmless := slices.ContainsFunc(harmlessUnits, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if !known && !harmless && len(*units) < maxFailedUnits {
			*units = append(*units, failedUnit{host: host, name: name, line: line})
		}
		return
	}
	if len(*units) == 0 {
		return
	}
	m := unitStarted.FindStringSubmatch(text)
	*units = slices.DeleteFunc(*units, func(u failedUnit) bool {
		return u.host == host && (m != nil && u.name == m[1]+m[2] || text == "Started "+u.description || text == "Finished "+u.description)
	})
}

// Entry takes a journal's line apart. A line that continues a message is all text.
func Entry(line string) (host, program, text string) {
	prefix, text, found := strings.Cut(line, ": ")
	before, program := cutLast(prefix)
	stamp, host := cutLast(before)
	if !found || strings.Count(stamp, ":") < 2 || len(stamp) > len(time.RFC3339Nano) {
		return "", "", line
	}
	return host, program, text
}

func cutLast(s string) (before, word string) {
	i := strings.LastIndexByte(s, ' ')
	return s[:max(i, 0)], s[i+1:]
}

// Stamp reads the time that a journal's or a monitor's line begins with, such
// as "Jul 13 06:32:34", in the year that puts it nearest to near. It returns
// zero if there is none.
func Stamp(line string, near time.Time) time.Time {
	at, err := time.Parse(time.Stamp, line[:min(len(line), len(time.Stamp))])
	if err != nil {
		return time.Time{}
	}
	if rest := line[len(time.Stamp):]; strings.HasPrefix(rest, ".") {
		digits, _, _ := strings.Cut(rest, " ")
		fraction, _ := time.ParseDuration("0" + digits + "s") // zero if it is no fraction
		at = at.Add(fraction)
	}
	year := max(near.Year(), 2000) // never the zero time, even when near is unknown
	switch months := int(at.Month() - near.Month()); {
	case near.IsZero():
	case months > 6:
		year--
	case months < -6:
		year++
	}
	return at.AddDate(year, 0, 0)
}
