package cluster

import (
	"io"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/artifact/logline"
)

const (
	maxRecentErrors = 40
	// A controller that is stuck logs its error again on every attempt, and waits at most some minutes between them.
	recentTime = 20 * time.Minute
	// recentLines stands in for recentTime in a log without klog's times.
	recentLines = 500
)

// PodLog is what one container's log says.
type PodLog struct {
	Text string // the part that is stored
	// Exit is why the program ended, if it did.
	Exit buildlog.Exit
	// Recent are the errors near the log's end, oldest first.
	Recent []string
}

type loggedError struct {
	text, stamp string
	line        int
}

// ReadPodLog reads a container's log to its end. Its only errors are those of r.
func ReadPodLog(r io.Reader) (PodLog, error) {
	keeper := buildlog.Keeper{Telling: 8 << 10, Tail: 4 << 10}
	var exit buildlog.ExitFinder
	var errs []loggedError
	var end loggedError
	err := buildlog.Lines(r, func(line string) {
		line = withoutKubeletTime(line)
		weight := weighLogged(line)
		keeper.Add(line, weight)
		exit.Add(line, weight)
		if end.line++; len(line) > len(klogTime) && line[5] == ' ' && line[8] == ':' {
			end.stamp = line[1 : 1+len(klogTime)]
		}
		if weight >= logline.Stated {
			errs = append(errs[max(0, len(errs)+1-maxRecentErrors):], loggedError{line, end.stamp, end.line})
		}
	})
	if err != nil {
		return PodLog{}, err
	}
	log := PodLog{Text: keeper.Text(), Exit: exit.Exit()}
	for _, e := range errs {
		if e.isRecent(end) {
			log.Recent = append(log.Recent, buildlog.Safe(e.text))
		}
	}
	return log, nil
}

const klogTime = "0102 15:04:05"

func (e loggedError) isRecent(end loggedError) bool {
	at, err := time.Parse(klogTime, e.stamp)
	if last, lastErr := time.Parse(klogTime, end.stamp); err == nil && lastErr == nil {
		return last.Sub(at).Abs() <= recentTime
	}
	return end.line-e.line <= recentLines
}

// withoutKubeletTime removes the time that "oc logs --timestamps" puts before each line.
func withoutKubeletTime(line string) string {
	const stamp = "2006-01-02T15:04:05.000000000Z "
	if len(line) >= len(stamp) && line[10] == 'T' && line[19] == '.' && line[len(stamp)-2:len(stamp)] == "Z " {
		return line[len(stamp):]
	}
	return line
}

// weighLogged goes by a line's level, which operators write in more ways than scripts do.
func weighLogged(line string) logline.Weight {
	weight := logline.Weigh(line)
	if weight == logline.Final || weight == logline.Plain && !logline.Holds(line, "fatal", "FATAL", "ERROR") {
		return weight
	}
	if parsed := logline.Parse(line); parsed.Level != logline.Unstated {
		return parsed.Weight(true)
	}
	if weight == logline.Verdict {
		return logline.Hint // a container runs no suite whose verdict could close its errors
	}
	return weight
}
