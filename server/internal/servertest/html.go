package servertest

import (
	"strings"

	"golang.org/x/net/html"
)

// IsPage reports whether the reply is HTML.
func (r Reply) IsPage() bool { return strings.HasPrefix(r.Header.Get("Content-Type"), "text/html") }

// Elements returns every element of a page, in order.
func (r Reply) Elements() []*html.Node {
	var elements []*html.Node
	for n := range r.document().Descendants() {
		if n.Type == html.ElementNode {
			elements = append(elements, n)
		}
	}
	return elements
}

// Attribute returns the value of an element's attribute, or nothing.
func Attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// Text returns the words of a page with single spaces between them, or the body of any other reply.
func (r Reply) Text() string {
	if !r.IsPage() {
		return r.Body
	}
	var words []string
	for n := range r.document().Descendants() {
		if n.Type == html.TextNode {
			words = append(words, strings.Fields(n.Data)...)
		}
	}
	return strings.Join(words, " ")
}

func (r Reply) document() *html.Node {
	document, err := html.Parse(strings.NewReader(r.Body))
	if err != nil {
		r.t.Fatal(err)
	}
	return document
}
