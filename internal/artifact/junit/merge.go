package junit

import "github.com/flaketrail/flaketrail/internal/ci"

// File is the cases of one artifact.
type File struct {
	Name  string
	Cases []Case
}

// Result is what all executions of one test add up to.
type Result struct {
	Case          // the first failure, or else the first pass
	File   string // that Case came from
	Flaked bool   // it both failed and passed
}

// Merge returns one result for each suite and name, in order of first
// appearance. It drops skipped cases.
func Merge(files ...File) []Result {
	var size int
	for _, file := range files {
		size = max(size, len(file.Cases))
	}
	results := make([]Result, 0, size)
	index := make(map[ci.TestKey]int, size)
	for _, file := range files {
		for _, c := range file.Cases {
			if c.Status == Skipped {
				continue
			}
			i, seen := index[c.TestKey]
			switch {
			case !seen:
				index[c.TestKey] = len(results)
				results = append(results, Result{Case: c, File: file.Name})
			case results[i].Status == c.Status:
			case c.Status == Failed:
				results[i] = Result{Case: c, File: file.Name, Flaked: true}
			default:
				results[i].Flaked = true
			}
		}
	}
	return results
}
