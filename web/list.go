package web

import "slices"

// only returns the items that keep accepts, and leaves the list as it is.
func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// reversed turns a list of payloads into the order of a chart, which has the oldest first, or back.
func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// groupBy gathers the items that share a key. Groups and items stay in the order in which they came.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	for _, item := range items {
		i := slices.IndexFunc(groups, func(group []T) bool { return key(group[0]) == key(item) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// total adds up a count over some items.
func total[T any](items []T, count func(T) int) (sum int) {
	for _, item := range items {
		sum += count(item)
	}
	return sum
}
