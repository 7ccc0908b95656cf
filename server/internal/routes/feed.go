package routes

import (
	"encoding/xml"
	"io"
	"net/http"
	"time"

	"github.com/flaketrail/flaketrail/web"
	"github.com/flaketrail/flaketrail/web/view"
)

const feedEntries = 100

type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

// An atomEntry's texts have no type, which in Atom means plain text: a reader renders no markup from a log.
type atomEntry struct {
	ID       string    `xml:"id"`
	Title    string    `xml:"title"`
	Updated  time.Time `xml:"updated"`
	Link     atomLink  `xml:"link"`
	Category struct {
		Term string `xml:"term,attr"`
	} `xml:"category"`
	Summary string `xml:"summary"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

// feed takes its links from the settings, never from the request's Host.
func (s *site) feed(w http.ResponseWriter, r *http.Request) {
	events, err := s.Report.Events(r.Context(), view.EventsQuery{Paging: view.Paging{Limit: feedEntries}})
	if err != nil {
		s.fail(w, r, err)
		return
	}
	base := s.Access.BaseURL()
	feed := atomFeed{
		ID: base + web.FeedPath, Title: "flaketrail", Author: "flaketrail", Updated: time.Unix(0, 0).UTC(),
		Links: []atomLink{{"self", base + web.FeedPath}, {"alternate", base + "/events"}},
	}
	if s.Simulated {
		feed.Title += " (simulated data)"
	}
	for _, e := range events.Items {
		entry := atomEntry{
			ID: "urn:uuid:" + e.ID, Title: e.Kind.Heading() + ": " + e.Title, Updated: e.At.UTC().Truncate(time.Second),
			Link: atomLink{"alternate", base + e.Path}, Summary: e.Body,
		}
		entry.Category.Term = string(e.Kind)
		feed.Entries = append(feed.Entries, entry)
	}
	if len(feed.Entries) > 0 {
		feed.Updated = feed.Entries[0].Updated
	}
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	_, _ = io.WriteString(w, xml.Header)
	_ = xml.NewEncoder(w).Encode(feed) // only a caller that has left makes it fail
}
