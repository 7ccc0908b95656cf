package view

import "github.com/flaketrail/flaketrail/internal/ci"

// UpgradesQuery asks for the upgrade matrix of each stream.
type UpgradesQuery struct {
	Filter
}

// Upgrades is the upgrades of a window.
type Upgrades struct {
	Window   Window   `json:"window"`
	Matrices []Matrix `json:"streams" doc:"The one with most bad edges first"`
}

// Matrix is the upgrades into one stream.
type Matrix struct {
	Stream        string         `json:"stream"`
	Payloads      []string       `json:"payloads" doc:"Newest first"`
	OlderPayloads int            `json:"older_payloads" doc:"How many more the window has, which are left out"`
	UnknownSource int            `json:"unknown_source" doc:"Runs that are left out because they name no version upgraded from"`
	Sources       []MatrixSource `json:"sources" doc:"By stream, newest first, each with its runs into every stream of this release"`
	Edges         []MatrixEdge   `json:"edges" doc:"Those with runs, the newest payload first"`
}

// BadEdges returns the edges that are marked bad.
func (m Matrix) BadEdges() []MatrixEdge {
	var bad []MatrixEdge
	for _, e := range m.Edges {
		if e.Bad != nil {
			bad = append(bad, e)
		}
	}
	return bad
}

// UpgradeRuns is the runs that reached the upgrade, and how they are judged.
type UpgradeRuns struct {
	Rate
	Early    int         `json:"stopped_early" doc:"Further runs, which failed before the upgrade"`
	Unplaced int         `json:"unknown_phase" doc:"Further runs, which failed and left nothing that tells where"`
	Outage   int         `json:"outage" doc:"Of the failures, those that an outage explains"`
	Bad      *BadUpgrade `json:"bad" doc:"Null unless the runs show that it is bad"`
}

// MatrixSource is a version upgraded from.
type MatrixSource struct {
	Tag    string `json:"tag"`
	Stream string `json:"stream"`
	UpgradeRuns
}

// MatrixEdge is the upgrade from one payload to another.
type MatrixEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
	UpgradeRuns
}

// BadUpgrade is the evidence against an edge or a source.
type BadUpgrade struct {
	Verdict     *ci.Verdict      `json:"verdict" doc:"Of the regression that failed the runs; null if only their number tells"`
	SignatureID *string          `json:"signature_id" doc:"Null if no cause was found"`
	Title       *string          `json:"title"`
	ConfinedTo  ci.VariantFilter `json:"confined_to"`
	Job         *string          `json:"job" doc:"Set if it holds for this job only"`
	Failures    int              `json:"failures"`
	Runs        int              `json:"runs" doc:"Within confined_to or job. An edge from a bad source has the source's."`
	Bugs        []Bug            `json:"bugs"`
}
