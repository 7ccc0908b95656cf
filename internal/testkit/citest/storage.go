package citest

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// object is a file as GCS holds it.
type object struct {
	name    string
	body    []byte
	encoded bool // with gzip
	link    string
}

// store compresses what Prow does.
func store(name, content string) object {
	if len(content) > 1024 && slices.Contains([]string{".txt", ".log", ".json"}, path.Ext(name)) {
		return object{name: name, body: gzipped(content), encoded: true}
	}
	return object{name: name, body: []byte(content)}
}

var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return w
}}

func gzipped(content string) []byte {
	var zipped bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&zipped)
	_, _ = io.WriteString(w, content) // a buffer takes everything
	_ = w.Close()
	return zipped.Bytes()
}

// Both forms of a download, and a listing, which has no name.
var storagePath = regexp.MustCompile(`^(?:(?:/download)?/storage/v1/b/([^/]+)/o(?:/(.+))?|/([^/]+)/(.+))$`)

func storageError(status int) reply {
	return jsonReply(status, fields{"error": fields{"code": status, "message": http.StatusText(status)}})
}

func (c *CI) storage(r *http.Request, hollow bool) reply {
	m := storagePath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		return storageError(http.StatusNotFound)
	}
	switch bucket, name := m[1]+m[3], m[2]+m[4]; {
	case bucket == ClosedBucket && name == "":
		return storageError(http.StatusUnauthorized)
	case bucket == ClosedBucket:
		return storageError(http.StatusForbidden)
	case name == "":
		return c.listing(r.URL.Query(), hollow)
	default:
		c.stats.Downloads++
		return c.download(name, strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"))
	}
}

func (c *CI) download(name string, acceptsGzip bool) reply {
	for o := range c.objects(name, name, false) {
		switch {
		case o.name != name:
		case !o.encoded:
			return reply{status: http.StatusOK, body: o.body}
		case acceptsGzip:
			return reply{http.StatusOK, o.body, map[string]string{"Content-Encoding": "gzip"}}
		default:
			unzipped, _ := gzip.NewReader(bytes.NewReader(o.body)) // store wrote it
			body, _ := io.ReadAll(unzipped)
			return reply{status: http.StatusOK, body: body}
		}
	}
	return storageError(http.StatusNotFound)
}

// objects yields those with a prefix in text order, from a name on. If shallow, a
// run that lies wholly below the prefix is yielded as its folder and is not rendered.
func (c *CI) objects(prefix, from string, shallow bool) iter.Seq[object] {
	return func(yield func(object) bool) {
		from = max(from, prefix)
		first, _ := c.search(from)
		if first > 0 && c.entries[first-1].run != nil && strings.HasPrefix(from, c.entries[first-1].name) {
			first-- // the name lies inside that run
		}
		for _, e := range c.entries[first:] {
			if e.name > prefix && !strings.HasPrefix(e.name, prefix) {
				return
			}
			if c.hidden(e.appears) {
				continue
			}
			inside := []object{e.object}
			if e.run != nil && (!shallow || e.name < from || e.name == prefix) {
				inside = c.render(e.run)
			}
			for _, o := range inside {
				if o.name >= from && strings.HasPrefix(o.name, prefix) && !yield(o) {
					return
				}
			}
		}
	}
}

func (c *CI) render(r *Run) []object {
	objects, ok := c.rendered.Get(r)
	if !ok {
		objects = r.render()
		c.rendered.Add(r, objects)
	}
	return objects
}

func (c *CI) listing(query url.Values, hollow bool) reply {
	glob := regexp.MustCompile("(?s)^" + globStars.Replace(regexp.QuoteMeta(cmp.Or(query.Get("matchGlob"), "**"))) + "$")
	prefix, shallow := query.Get("prefix"), query.Get("delimiter") == "/"
	size := cmp.Or(c.trouble.PageSize, 1000)
	if hollow {
		size = 0
	}
	var items []fields
	var folders []string
	page := fields{"kind": "storage#objects"}
	for o := range c.objects(prefix, max(query.Get("startOffset"), query.Get("pageToken")), shallow) {
		name, isFolder := o.name, false
		if slash := strings.Index(name[len(prefix):], "/"); shallow && slash >= 0 {
			name, isFolder = name[:len(prefix)+slash+1], true
		}
		if (len(folders) > 0 && folders[len(folders)-1] == name) || !glob.MatchString(name) {
			continue
		}
		if len(items)+len(folders) == size {
			page["nextPageToken"] = o.name
			break
		}
		if isFolder {
			folders = append(folders, name)
			continue
		}
		item := fields{"name": name, "size": strconv.Itoa(len(o.body))}
		if o.link != "" && strings.Contains(query.Get("fields"), "metadata") {
			item["metadata"] = fields{"x-goog-meta-link": o.link}
		}
		items = append(items, item)
	}
	if len(items) > 0 {
		page["items"] = items
	}
	if len(folders) > 0 {
		page["prefixes"] = folders
	}
	return jsonReply(http.StatusOK, page)
}

// globStars translates the wildcards that GCS is known to honour. Unlike in a glob library, ** crosses folders even within a name.
var globStars = strings.NewReplacer(`\*\*/`, `(?:.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`)
