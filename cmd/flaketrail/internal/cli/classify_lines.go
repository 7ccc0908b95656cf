package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/flaketrail/flaketrail/internal/artifact/redact"
	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/signature"
	"github.com/flaketrail/flaketrail/internal/phrase"
)

const (
	maxMessageLine = 16 << 20
	// Most of CI's failures repeat word for word, so the signatures of recent short ones are remembered.
	rememberedMessages = 8192
	maxRememberedBytes = 4 << 10
)

type messageKey struct{ test, text string }

// classifyLines gives each message one signature. A bad line is reported and skipped.
func (c *classifyCmd) classifyLines(ctx context.Context, proc Process) error {
	out := bufio.NewWriter(proc.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	recent, err := simplelru.NewLRU[messageKey, ci.Signature](rememberedMessages, nil)
	if err != nil {
		return err
	}
	refused := 0
	err = c.eachInput(ctx, proc, func(name string, raw io.Reader) error {
		in, err := textfile.NewReader(raw)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, maxMessageLine)
		number := 1
		for ; lines.Scan() && ctx.Err() == nil; number++ {
			// JSON holds no bare carriage return, so one can only end a line.
			for line := range bytes.SplitSeq(lines.Bytes(), []byte("\r")) {
				if line = bytes.Trim(line, " \t\ufeff"); len(line) == 0 || bytes.HasPrefix(line, []byte("```")) {
					continue
				}
				if answer, err := classifyMessage(line, recent); err != nil {
					refused++
					say(proc.Stderr, "flaketrail: %s, line %d: %s", name, number, err)
				} else if err := encoder.Encode(answer); err != nil {
					return err
				}
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return fmt.Errorf("line %d is longer than the limit of %d MiB", number, maxMessageLine>>20)
		}
		return errors.Join(lines.Err(), ctx.Err())
	})
	if err = errors.Join(err, out.Flush()); err == nil && refused > 0 {
		return fmt.Errorf("%s could not be read", phrase.Count(refused, "line"))
	}
	return err
}

type classifiedMessage struct {
	ID        json.RawMessage `json:"id"`
	Signature string          `json:"signature"`
	Title     string          `json:"title"`
}

func classifyMessage(line []byte, recent *simplelru.LRU[messageKey, ci.Signature]) (classifiedMessage, error) {
	var message struct {
		ID   json.RawMessage `json:"id"`
		Text *string         `json:"text"`
		Test string          `json:"test"`
	}
	err := json.Unmarshal(line, &message)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType && wrong.Field != "":
		return classifiedMessage{}, fmt.Errorf("%q must be a string", wrong.Field)
	case isWrongType:
		return classifiedMessage{}, errors.New(`each line must be one object, such as {"id": "a", "text": "..."}`)
	case err != nil:
		return classifiedMessage{}, fmt.Errorf("it is not one whole JSON object: %w", err)
	case len(message.ID) == 0 || !bytes.ContainsAny(message.ID[:1], `"-0123456789`):
		return classifiedMessage{}, errors.New(`"id" must be a string or a number`)
	case message.Text == nil:
		return classifiedMessage{}, errors.New(`"text" is missing`)
	}
	key := messageKey{message.Test, *message.Text}
	sig, known := recent.Get(key)
	if !known {
		// Stored failures are classified after redaction, and a title must hold no secret.
		sig = signature.Of(redact.Text(textfile.Clean(key.test)), redact.Text(textfile.Clean(key.text)))
		if len(line) <= maxRememberedBytes {
			recent.Add(key, sig)
		}
	}
	return classifiedMessage{ID: message.ID, Signature: sig.ID, Title: sig.Title}, nil
}
