package ci

import "testing"

func TestChangeName(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]Change{
		"org/repo#12":         {Kind: PullRequest, Repo: "org/repo", Number: 12, Images: []string{"a"}},
		"a, b":                {Kind: OSImage, Images: []string{"a", "b"}},
		"a and 3 more images": {Kind: OSImage, Images: []string{"a", "b", "c", "d"}},
	} {
		if got := c.Name(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
