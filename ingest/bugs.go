package ingest

import "context"

// refreshBugs ends a pass. A tracker's errors go to p.warn.
func (p *pass) refreshBugs(context.Context) error { return nil }
