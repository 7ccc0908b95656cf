package advice

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// KubernetesRepo builds both the control plane's images and, later, the kubelet of the OS image.
const KubernetesRepo = "openshift/kubernetes"

// longestLag is how long the OS image is waited for. Skew that lasts longer is to be investigated.
const longestLag = 7 * 24 * time.Hour

var (
	rebaseSubject = regexp.MustCompile(`(?i)\brebase\b|\b(?:bump|update|upgrade|merge)\b(?:.*\b(?:k8s|kube|kubernetes)\b.*| (?:to )?)\bv?1\.\d+`)
	versionSkew   = regexp.MustCompile(`(?i)KubeletMinorVersion|kubelet.*\bskew|skew.*kubelet|` +
		`kubelet.{0,20}version.*(?:match|differ|behind|older|same|expected)|(?:mismatch|same|expected).*kubelet.{0,20}version`)
)

// awaitedRebase returns the Kubernetes rebase that this payload holds and its OS image has not caught up with, if there is one.
func (e Evidence) awaitedRebase() (rebase ci.Change, found bool) {
	self := ci.TagOf(e.Payload.Tag)
	for _, n := range e.Stream {
		if len(n.Changes) == 0 {
			continue
		}
		tag := ci.TagOf(n.Tag)
		if tag.Order > self.Order || self.BuiltAt.Sub(tag.BuiltAt) > longestLag {
			continue
		}
		at := slices.IndexFunc(n.Changes, isRebase)
		if at >= 0 {
			rebase, found = n.Changes[at], true
		}
		for _, c := range n.Changes {
			// An image that came with the rebase was built before it, unless its packages say otherwise.
			mayHaveKubelet := c.Kind == ci.OSImage && len(c.Packages) == 0 && at < 0
			if mayHaveKubelet || slices.ContainsFunc(c.Packages, newKubelet) {
				found = false
			}
		}
	}
	return rebase, found
}

func isRebase(c ci.Change) bool {
	return c.Kind == ci.PullRequest && c.Repo == KubernetesRepo && rebaseSubject.MatchString(c.Subject) && !strings.Contains(c.Subject, "UPSTREAM:")
}

// newKubelet reports whether a package brings another version of the kubelet, and not only another build.
func newKubelet(p ci.Package) bool {
	old, _, _ := strings.Cut(p.Old, "-")
	version, _, _ := strings.Cut(p.New, "-")
	return (p.Name == "openshift-kubelet" || p.Name == "openshift-hyperkube") && old != version
}
