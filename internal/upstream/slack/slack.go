// Package slack posts events to a Slack incoming webhook.
package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/phrase"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

const (
	postTimeout    = 5 * time.Second
	postsPerSecond = 1 // all that a webhook takes
	longestHold    = 2 * time.Hour
	// Escaping can make a text five times as long, and a block holds 3,000 characters.
	maxTextRunes  = 590
	maxBodyBlocks = 5
)

// Webhook is where messages go. Its URL is a secret, so no error quotes it.
type Webhook struct {
	address   string
	client    *http.Client
	pace      *rate.Limiter
	heldUntil atomic.Int64 // the end of a pause that Slack asked for, in Unix seconds
}

// New checks the webhook's URL. It sends nothing.
func New(address string) (*Webhook, error) {
	if _, ok := fetch.WebURL(address); !ok {
		return nil, ci.Errorf(ci.ErrInvalid, "the Slack webhook must be a URL that starts with https://")
	}
	return &Webhook{address: address, pace: rate.NewLimiter(postsPerSecond, 1), client: &http.Client{
		Timeout:       postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

type message struct {
	Text        string  `json:"text"` // for notifications
	Mrkdwn      bool    `json:"mrkdwn"`
	Blocks      []block `json:"blocks"`
	UnfurlLinks bool    `json:"unfurl_links"`
}

type block struct {
	Type string `json:"type"`
	Text text   `json:"text"`
}

type text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Post sends an event, with a link to its page under baseURL if there is one.
// The error is ci.ErrInvalid if Slack refuses this message and would do so again.
func (w *Webhook) Post(ctx context.Context, e ci.Event, baseURL string) error {
	// Only our own words and our own link are markup. What may quote a log is plain text.
	heading, link := e.Kind.Heading(), strings.TrimSuffix(baseURL, "/")+e.Path
	if baseURL != "" {
		heading = "<" + link + "|" + heading + ">"
	}
	m := message{Text: e.Kind.Heading() + ": " + inert(e.Title), Blocks: []block{{"section", text{"mrkdwn", "*" + heading + "*"}}}}
	// A brief begins with its title and ends with the heading's link. Its lines get a block each, so that none is cut off.
	parts := strings.SplitN(strings.TrimSuffix(e.Body, "\n"+link), "\n", maxBodyBlocks)
	if !strings.HasPrefix(e.Body, e.Title+" ") {
		parts = append([]string{e.Title}, parts...)
	}
	for _, part := range parts {
		if part = inert(part); part != "" {
			m.Blocks = append(m.Blocks, block{"section", text{"plain_text", part}})
		}
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(m); err != nil {
		return fmt.Errorf("encode the message for Slack: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, &body)
	if err != nil {
		return ci.Errorf(ci.ErrUnavailable, "the Slack webhook is not a valid URL")
	}
	request.Header.Set("Content-Type", "application/json")
	if until := time.Unix(w.heldUntil.Load(), 0); time.Now().Before(until) {
		return ci.Errorf(ci.ErrUnavailable, "Slack asked for no messages until %s", until.UTC().Format("15:04:05 UTC"))
	}
	if err := w.pace.Wait(ctx); err != nil {
		return ci.Errorf(ci.ErrUnavailable, "no time is left to wait for a turn at Slack")
	}
	reply, err := w.client.Do(request)
	if err != nil {
		return ci.Errorf(ci.ErrUnavailable, "the Slack webhook cannot be reached")
	}
	defer reply.Body.Close()
	if wait, ok := fetch.RetryAfter(reply.Header.Get("Retry-After"), time.Now()); ok {
		w.heldUntil.Store(time.Now().Add(min(wait, longestHold)).Unix() + 1)
	}
	switch {
	case reply.StatusCode < http.StatusMultipleChoices:
		return nil
	case reply.StatusCode == http.StatusBadRequest:
		return ci.Errorf(ci.ErrInvalid, "the Slack webhook refused the message %q", e.Kind.Heading())
	}
	return ci.Errorf(ci.ErrUnavailable, "the Slack webhook answered with HTTP %d", reply.StatusCode)
}

var (
	// Slack makes links of bare URLs and mentions of bare names too; a zero-width space stops both.
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "://", ":\u200b//")
	domain  = regexp.MustCompile(`\.(\pL\pL)`)
)

// inert returns text that can mention nobody and link nowhere.
func inert(s string) string {
	s = phrase.Clip(strings.TrimSpace(textfile.Clean(s)), maxTextRunes)
	return domain.ReplaceAllString(escaper.Replace(s), ".\u200b$1")
}
