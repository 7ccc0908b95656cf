package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// packagesBudget is the most that the lists of packages can add to a pass.
const packagesBudget = 30 * time.Second

// storePackages reads the changed packages of the listed payloads' OS images, newest first. The release
// controller often refuses this request, so it is apart from the changelog and a refusal waits for the next pass.
func (p *pass) storePackages(ctx context.Context, listed []listedPayload) error {
	tags := tagsOf(listed)
	lacking, err := p.store.LackingPackages(ctx, tags)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, packagesBudget)
	defer cancel()
	for _, payload := range newestFirst(listed) {
		from, lacks := lacking[payload.Tag]
		if !lacks || !slices.Contains(tags, from) || bounded.Err() != nil {
			continue
		}
		packages, err := payload.controller.Packages(bounded, payload.Stream, from, payload.Tag)
		if err == nil {
			if err := p.store.SavePackages(ctx, payload.Tag, packages); err != nil {
				return err
			}
		} else if !errors.Is(err, ci.ErrNotFound) { // which says that it was pruned since it was listed
			p.warn(fmt.Errorf("%w; the next pass asks again", err))
		}
	}
	return nil
}
