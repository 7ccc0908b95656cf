package store

import "github.com/flaketrail/flaketrail/internal/analysis"

// reads supplies an analysis.Analyst. A query that only the analysis needs is a
// method of this type, which keeps it out of the store's exported API.
type reads struct{ *Store }

// Analyst returns the analysis of this store's runs.
func (s *Store) Analyst() *analysis.Analyst { return s.analyst }
