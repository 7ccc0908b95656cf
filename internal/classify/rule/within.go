package rule

import "context"

// Within returns the rule for work that ends with ctx. From then on its patterns
// match nothing, so the caller must check ctx before it trusts a result.
func (c *Compiled) Within(ctx context.Context) *Compiled {
	bound := *c
	bound.text, bound.test, bound.job, bound.excludeJob = c.text.Within(ctx), c.test.Within(ctx), c.job.Within(ctx), c.excludeJob.Within(ctx)
	return &bound
}

// Within is Compiled.Within for every rule of the set.
func (s *Set) Within(ctx context.Context) *Set {
	bound := *s
	bound.rules = make([]*Compiled, len(s.rules))
	for i, r := range s.rules {
		bound.rules[i] = r.Within(ctx)
	}
	return &bound
}
