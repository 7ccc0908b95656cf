package ci

// CompareBool is cmp.Compare for truths, with false first. Rankings of failures, causes and rises chain it with cmp.Or.
func CompareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
