package ci

// Variant is the configuration that a job tests. A value is empty when unknown.
type Variant struct {
	Platform     string `json:"platform"`
	Architecture string `json:"architecture"`
	Network      string `json:"network"`
	Topology     string `json:"topology"`
	Upgrade      string `json:"upgrade"`
	FeatureSet   string `json:"feature_set"`
	FromRelease  string `json:"from_release"`
}

// Dimension names one field of Variant, as URLs, JSON and the jobs table spell it.
type Dimension string

// The dimensions of a variant.
const (
	Platform     Dimension = "platform"
	Architecture Dimension = "architecture"
	Network      Dimension = "network"
	Topology     Dimension = "topology"
	UpgradeKind  Dimension = "upgrade"
	FeatureSet   Dimension = "feature_set"
	FromRelease  Dimension = "from_release"
)

// Dimensions lists every dimension in display order.
var Dimensions = []Dimension{Platform, Architecture, Network, Topology, UpgradeKind, FeatureSet, FromRelease}

// Get returns the variant's value in one dimension.
func (v Variant) Get(d Dimension) string {
	switch d {
	case Platform:
		return v.Platform
	case Architecture:
		return v.Architecture
	case Network:
		return v.Network
	case Topology:
		return v.Topology
	case UpgradeKind:
		return v.Upgrade
	case FeatureSet:
		return v.FeatureSet
	case FromRelease:
		return v.FromRelease
	}
	return ""
}

// VariantFilter requires a value in some dimensions. The empty filter matches everything.
type VariantFilter map[Dimension]string

// Matches reports whether v has every value that the filter requires.
func (f VariantFilter) Matches(v Variant) bool {
	for d, want := range f {
		if v.Get(d) != want {
			return false
		}
	}
	return true
}
