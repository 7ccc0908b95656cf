package suspect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

var (
	// programsOf lists what failures call a package, where that is not its name.
	programsOf = map[string][]string{
		"container-selinux":   {"selinux"},
		"cri-o":               {"crio"},
		"cri-tools":           {"crictl"},
		"networkmanager":      {"nmcli"},
		"openshift-hyperkube": {"kubelet"},
		"openshift-kubelet":   {"kubelet"},
		"openvswitch":         {"ovs-vswitchd", "ovsdb-server", "ovs-vsctl"},
		"selinux-policy":      {"selinux"},
	}
	// plainPackages have names that failures use as plain words.
	plainPackages = strings.Fields("bash curl file filesystem grep less make patch sed setup sudo tar time tree which")
	// packageWord matches a whole name such as rpm-ostree. One before a process id only says who wrote a journal's line.
	packageWord = regexp.MustCompile(`[a-z][a-z0-9]*(?:-[a-z0-9]+)*(?:\[\d+\]:)?`)
)

// packages weighs the first package of an OS image that the failure names, above all in its title.
func (m *matcher) packages(c *candidate) clue {
	if len(c.Packages) == 0 {
		return clue{}
	}
	for _, place := range []struct {
		text     string
		strength float64
		tie      tie
	}{{m.Signature.Title, 1, direct}, {m.Text(), excerptWord, weak}} {
		if p, word := firstNamed(c.Packages, place.text); word != "" {
			return clue{kind: namedPackage, strength: place.strength, tie: place.tie, reason: fmt.Sprintf(
				"It changes the package %s (%s to %s), and the failure names “%s”.", p.Name, cmp.Or(p.Old, "absent"), cmp.Or(p.New, "absent"), word)}
		}
	}
	return clue{}
}

// NamedPackage returns the package that a failure's title names, or else its excerpt. It is zero if neither names one.
func NamedPackage(packages []ci.Package, title, excerpt string) ci.Package {
	inTitle, _ := firstNamed(packages, title)
	inExcerpt, _ := firstNamed(packages, excerpt)
	return cmp.Or(inTitle, inExcerpt)
}

func firstNamed(packages []ci.Package, text string) (ci.Package, string) {
	said := packageWord.FindAllString(strings.ToLower(text), -1)
	for _, p := range packages {
		if word, found := namedIn(said, p); found {
			return p, word
		}
	}
	return ci.Package{}, ""
}

func namedIn(said []string, p ci.Package) (word string, found bool) {
	name := strings.TrimRight(strings.ToLower(p.Name), "0123456789.") // openvswitch3.5 has its version in its name
	for _, word := range append([]string{name}, programsOf[name]...) {
		if slices.Contains(said, word) && !slices.Contains(plainPackages, word) {
			return word, true
		}
	}
	return "", false
}
