package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/flaketrail/flaketrail/internal/ci"
	"github.com/flaketrail/flaketrail/internal/classify/rule"
)

// inFileOrder returns the ids of all rules, with those of a file in the file's order. The stored
// ones among these change places with each other, and each new one goes before the next of them.
func inFileOrder(stored, file []int64) []int64 {
	var groups [][]int64
	start := 0
	for i, id := range file {
		if slices.Contains(stored, id) {
			groups, start = append(groups, file[start:i+1]), i+1
		}
	}
	var order []int64
	for _, id := range stored {
		if slices.Contains(file, id) {
			order, groups = append(order, groups[0]...), groups[1:]
		} else {
			order = append(order, id)
		}
	}
	return append(order, file[start:]...)
}

// reorder puts the rules in the order of their ids. Those of the file that change their place are applied again.
func (e *ruleEdit) reorder(ctx context.Context, order, file []int64) error {
	byID := map[int64]Rule{}
	for _, r := range e.rules {
		byID[r.ID] = r
	}
	for i, id := range order {
		moved := e.rules[i].ID != id && slices.Contains(file, id)
		if e.rules[i] = byID[id]; !moved {
			continue
		}
		compiled, err := rule.Compile(e.rules[i].Rule)
		if err != nil {
			return err
		}
		e.saved = append(e.saved, compiled)
		// A new revision tells other processes to compile the rules again.
		if _, err := e.tx.Exec(ctx, `UPDATE rules SET revision = DEFAULT WHERE id = $1`, id); err != nil {
			return err
		}
		if err := e.audit(ctx, ci.RuleChanged, e.rules[i], fmt.Sprintf("%s; moved to place %d of %d", compiled.Rule, i+1, len(order))); err != nil {
			return err
		}
	}
	_, err := e.tx.Exec(ctx, `UPDATE rules SET position = array_position($1::bigint[], id)`, order)
	return err
}
