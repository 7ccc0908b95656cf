package cli

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/ingest"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/search/literal"
)

// The types of settings check themselves as they are read, so that an error
// names the flag, the variable or the line that the value came from.

// baseURL is the address of a service, without a final slash.
type baseURL string

func (b *baseURL) UnmarshalText(text []byte) error {
	u, err := url.Parse(strings.TrimSpace(string(text)))
	switch {
	case err == nil && u.User != nil:
		return errors.New("the URL must not hold credentials, since it is shown on pages and in logs")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "":
		return fmt.Errorf("%q is not a URL such as https://host or http://127.0.0.1:9000", text)
	}
	*b = baseURL(strings.TrimRight(u.String(), "/"))
	return nil
}

type bucketName string

var bucketSyntax = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func (b *bucketName) UnmarshalText(text []byte) error {
	name := strings.TrimSuffix(strings.TrimPrefix(string(text), "gs://"), "/")
	if !bucketSyntax.MatchString(name) {
		return fmt.Errorf("%q is not the name of a bucket", text)
	}
	*b = bucketName(name)
	return nil
}

type jobPattern string

func (j *jobPattern) UnmarshalText(text []byte) error {
	*j = jobPattern(text)
	_, err := literal.CompileJobs(string(text))
	return err
}

type schedule string

func (s *schedule) UnmarshalText(text []byte) error {
	*s = schedule(text)
	return ingest.CheckSchedule(string(text))
}

type logFormat string

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(strings.ToLower(string(text))); *f != "text" && *f != "json" {
		return fmt.Errorf("%q is neither text nor json", text)
	}
	return nil
}

type positive int

const maxPositive = 100_000

func (p *positive) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 || n > maxPositive {
		return fmt.Errorf("%q is not a whole number from 1 to %d", text, maxPositive)
	}
	*p = positive(n)
	return nil
}

// age is a duration that may also be given in days or weeks.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	d, err := ci.ParseAge(string(text))
	*a = age(d)
	return err
}

// retention is an age of a day or more, so that 6m for six months cannot drop everything.
type retention age

func (r *retention) UnmarshalText(text []byte) error {
	if err := (*age)(r).UnmarshalText(text); err != nil {
		return err
	}
	if time.Duration(*r) < ci.Day {
		return fmt.Errorf("%q is less than a day; give days or weeks, such as 180d", text)
	}
	return nil
}

// dateLayouts leave out 05/01/2026, which is two different days.
var dateLayouts = []string{"2006-1-2", "2006/1/2", time.RFC3339, time.DateTime, "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}

// since is a fixed time or an age, which moves with the clock.
type since struct {
	at  time.Time
	age age
}

func (s *since) UnmarshalText(text []byte) error {
	*s = since{}
	for _, layout := range dateLayouts {
		if at, err := time.Parse(layout, string(text)); err == nil {
			if s.at = at; at.After(time.Now()) {
				return fmt.Errorf("%s is in the future", text)
			}
			return nil
		}
	}
	if s.age.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is neither a date such as 2026-10-01 nor an age such as 14d", text)
	}
	return nil
}
