package citest

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// reply is a whole answer, so that a fault can cut it.
type reply struct {
	status  int
	body    []byte
	headers map[string]string
}

func textReply(status int, text string) reply { return reply{status: status, body: []byte(text)} }

func jsonReply(status int, value any) reply {
	return reply{status, []byte(toJSON(value)), map[string]string{"Content-Type": "application/json"}}
}

type mishap int

const (
	throttled mishap = iota + 1
	unavailable
	cut
	hollow // an empty page with a token, or an empty changelog
)

func (c *CI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.stats.Requests++
	trouble, fault := c.trouble, mishap(0)
	if c.dice.Float64() < trouble.Faults {
		fault = throttled + mishap(c.dice.IntN(4))
	}
	var answer reply
	switch {
	case trouble.Down != 0:
		answer = textReply(trouble.Down, "down")
	case fault == throttled:
		answer = reply{status: http.StatusTooManyRequests, headers: map[string]string{"Retry-After": "0"}}
	case fault == unavailable:
		answer = textReply(http.StatusServiceUnavailable, "try again")
	case strings.HasPrefix(r.URL.Path, "/api/v1/") || r.URL.Path == "/changelog":
		answer = c.releaseController(r.URL, fault == hollow || trouble.EmptyChangelogs)
	default:
		answer = c.storage(r, fault == hollow)
	}
	c.mu.Unlock()

	if trouble.Delay > 0 {
		select {
		case <-time.After(trouble.Delay):
		case <-r.Context().Done():
			return
		}
	}
	for key, value := range answer.headers {
		w.Header().Set(key, value)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	w.WriteHeader(answer.status)
	if fault == cut {
		answer.body = answer.body[:len(answer.body)/2]
	}
	_, _ = w.Write(answer.body) // a client may hang up
}
