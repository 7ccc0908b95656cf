package trackertest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// Author wrote every pull request of the fake.
const Author = "simulated-author"

// maxDiffFiles is the most files of which GitHub makes a diff.
const maxDiffFiles = 300

// SetPulls gives GitHub the diffs of merged pull requests, by URL, and the pull requests that are open.
func (f *Fake) SetPulls(diffs map[string]string, open ...ci.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.diffs, f.open = diffs, open
}

func (f *Fake) gitHubOpenPulls(w http.ResponseWriter, r *http.Request) {
	pulls := []object{}
	for _, c := range f.open {
		if c.Repo+"#" == repoPrefix(r) {
			pulls = append(pulls, object{"number": c.Number, "title": c.Subject})
		}
	}
	reply(w, http.StatusOK, pulls)
}

// gitHubPull answers with a pull request's details, its diff, or a page of its files.
func (f *Fake) gitHubPull(w http.ResponseWriter, r *http.Request) {
	diff, known := f.diffs[fmt.Sprintf("https://github.com/%s/%s/pull/%s", r.PathValue("owner"), r.PathValue("repo"), r.PathValue("number"))]
	files := strings.Split(diff, "diff --git ")[1:]
	switch {
	case !known:
		reply(w, http.StatusNotFound, object{"message": "Not Found"})
	case strings.HasSuffix(r.URL.Path, "/files"):
		listFiles(w, r, files)
	case !strings.Contains(r.Header.Get("Accept"), "diff"):
		reply(w, http.StatusOK, object{"user": object{"login": Author}})
	case len(files) > maxDiffFiles:
		reply(w, http.StatusNotAcceptable, object{"message": "The diff has too many files."})
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, diff)
	}
}

func listFiles(w http.ResponseWriter, r *http.Request, files []string) {
	const size = 100
	page, _ := strconv.Atoi(r.FormValue("page"))
	page = max(page, 1)
	if page*size < len(files) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	listed := []object{}
	for _, file := range files[min((page-1)*size, len(files)):min(page*size, len(files))] {
		_, hunks, _ := strings.Cut(file, "\n@@")
		listed = append(listed, object{"filename": strings.TrimPrefix(strings.Fields(file)[0], "a/"), "patch": "@@" + hunks})
	}
	reply(w, http.StatusOK, listed)
}
