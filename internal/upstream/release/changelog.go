package release

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/upstream/fetch"
)

type changelog struct {
	To         struct{ Name string }
	Components []component
	Updated    []image `json:"updatedImages"`
	Rebuilt    []image `json:"rebuiltImages"`
	New        []image `json:"newImages"`
	Removed    []image `json:"removedImages"`
}

type component struct {
	Name, Version, VersionURL, DiffURL string
	From                               string // set only when it changed
}

type image struct {
	Name                        string // of an updated image, a comma-separated list
	Path, Commit, FullChangeLog string
	Commits                     []commit
}

type commit struct {
	Subject, PullURL string
	PullID           int
	Issues, Bugs     map[string]string
}

// complete tells a changelog, even one without changes, from the zero document that means "ask again".
func (l *changelog) complete() bool {
	return l.To.Name != "" || len(l.Updated)+len(l.Rebuilt)+len(l.New)+len(l.Removed) > 0
}

// changes returns the pull requests, then the OS, then the images that changed without a pull request.
func (l *changelog) changes() []ci.Change {
	var pulls, others changeSet
	os := l.osChange()
	withoutPull := func(img image, subject, link string) {
		names := img.names()
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !isOSImage(name) }) {
			os.Images, os.URL, os.Repo = append(os.Images, names...), cmp.Or(os.URL, link), cmp.Or(os.Repo, repoOf(img.Path))
			return
		}
		others.add(ci.Change{Kind: ci.RebuiltImage, URL: link, Repo: repoOf(img.Path), Subject: subject, Images: names})
	}
	for _, img := range l.Updated {
		listed := false
		for _, c := range img.Commits {
			if pull, ok := c.pullRequest(img); ok {
				pulls.add(pull)
				listed = true
			}
		}
		if !listed {
			withoutPull(img, "Source changed, with no pull request listed", cmp.Or(webURL(img.FullChangeLog), img.source()))
		}
	}
	for _, img := range l.Rebuilt {
		withoutPull(img, "Rebuilt with no source change", img.source())
	}
	for _, img := range l.New {
		withoutPull(img, "New image", img.source())
	}
	for _, img := range l.Removed {
		withoutPull(img, "Removed image", "")
	}
	if os.Subject != "" || len(os.Images) > 0 {
		os.Subject = cmp.Or(os.Subject, "OS image rebuilt") // with two OS streams, components shows only one
		pulls.add(os)
	}
	return append(pulls.changes, others.changes...)
}

func (l *changelog) osChange() ci.Change {
	change := ci.Change{Kind: ci.OSImage}
	var subjects []string
	for _, c := range l.Components {
		isOS := strings.HasPrefix(c.Name, "Red Hat Enterprise Linux CoreOS") || strings.HasPrefix(c.Name, "CentOS Stream CoreOS")
		if isOS && c.From != "" && c.From != c.Version {
			subjects = append(subjects, fmt.Sprintf("%s upgraded from %s to %s", c.Name, c.From, c.Version))
			change.URL = cmp.Or(change.URL, webURL(c.DiffURL), webURL(c.VersionURL))
		}
	}
	change.Subject = textfile.OneLine(strings.Join(subjects, "; "))
	return change
}

func isOSImage(name string) bool {
	return strings.HasPrefix(name, "rhel-coreos") || strings.HasPrefix(name, "stream-coreos") || name == "machine-os-content"
}

var unescapeSubject = strings.NewReplacer("&lt;", "<", "&gt;", ">")

func (c commit) pullRequest(img image) (ci.Change, bool) {
	link := webURL(c.PullURL)
	if repo := repoOf(img.Path); link == "" && repo != "" && c.PullID > 0 {
		link = fmt.Sprintf("https://github.com/%s/pull/%d", repo, c.PullID)
	}
	var bugs []string
	for _, key := range slices.Sorted(maps.Keys(c.Issues)) {
		bugs = append(bugs, strings.ToUpper(textfile.OneLine(key)))
	}
	for _, id := range slices.Sorted(maps.Keys(c.Bugs)) {
		bugs = append(bugs, "BZ-"+textfile.OneLine(id))
	}
	return ci.Change{
		Kind: ci.PullRequest, URL: link, Repo: cmp.Or(repoOf(link), repoOf(img.Path)), Number: c.PullID,
		Subject: textfile.OneLine(unescapeSubject.Replace(c.Subject)), Images: img.names(), Bugs: bugs,
	}, link != ""
}

func (img image) names() (names []string) {
	for name := range strings.SplitSeq(img.Name, ",") {
		if name = textfile.OneLine(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// source is the tree that the image was built from.
func (img image) source() string {
	if img.Commit == "" || strings.Contains(img.Path, "/tree/") {
		return webURL(img.Path)
	}
	return webURL(img.Path + "/tree/" + img.Commit)
}

// changeSet lists each change once, with all its images.
type changeSet struct {
	changes []ci.Change
	index   map[[2]string]int
}

func (s *changeSet) add(change ci.Change) {
	key := [2]string{change.URL, change.Subject}
	i, known := s.index[key]
	if !known {
		if s.index == nil {
			s.index = map[[2]string]int{}
		}
		s.index[key], s.changes = len(s.changes), append(s.changes, change)
		return
	}
	for _, name := range change.Images {
		if !slices.Contains(s.changes[i].Images, name) {
			s.changes[i].Images = append(s.changes[i].Images, name)
		}
	}
}

var gitHubRepo = regexp.MustCompile(`^https://github\.com/([\w.-]+/[\w.-]+)`)

func repoOf(link string) string {
	if m := gitHubRepo.FindStringSubmatch(link); m != nil {
		return strings.TrimSuffix(m[1], ".git")
	}
	return ""
}

// webURL drops what a page must not link to.
func webURL(link string) string {
	if _, ok := fetch.WebURL(link); !ok || link != textfile.OneLine(link) {
		return ""
	}
	return link
}
