package signature

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestMask(t *testing.T) {
	for line, want := range map[string]string{
		"took 1m3.5s, then 40 minutes":                        "took <duration>, then <duration>",
		"at 2031-02-03 04:05:06.7 +0000 UTC m=+8.9 sharp":     "at <time> sharp",
		"3 of 12 used 1.5Gi, offset -4":                       "<n> of <n> used <n>, offset <n>",
		"status code 503 after 503 tries":                     "status code 503 after <n> tries",
		"answered 404 Not Found, exit status 2":               "answered 404 Not Found, exit status 2",
		"dial 10.0.0.1:443 or [fd00::1]:443 or fe80::1":       "dial <host> or <host> or <host>",
		"nodes master-0, master-1 and worker-2.lab.org left":  "nodes <host> left",
		`node "rack7" is down`:                                `node "<host>" is down`,
		"pod dns-default-x7k2p and etcd-ip-10-0-1-2.internal": "pod dns-default-* and etcd-*",
		"pod ovnkube-master-2k7xp, ovnkube-control-plane-0":   "pod ovnkube-master-*, ovnkube-control-plane-*",
		"pool worker wants rendered-worker-0123456789abcdef":  "pool <pool> wants rendered-<pool>-*",
		"from 4.18.3 to 4.19.0-0.nightly-2031-02-03-040506":   "from <version> to <version>",
		"pull example.com/ci-op-1a2b/cli@sha256:0a1b2c3d4e":   "pull …/cli",
		"open /tmp/run-81723/results/out.xml":                 "open …/out.xml",
		"open /etc/kubernetes/99-extra.conf":                  "open /etc/kubernetes/99-extra.conf",
		"https://api.lab.example.com:6443/api/v1?timeout=5s":  "https://api.*/api/v1",
		"x509 over IPv6 on s390x: EC2RoleError in v1beta1":    "x509 over IPv6 on s390x: EC2RoleError in v1beta1",
		"main.go:41 naïve ✓":                                  "main.go:<n> naïve ✓",
	} {
		if got := Mask(line); got != want {
			t.Errorf("Mask(%q)\n got %q\nwant %q", line, got, want)
		}
	}
}

func TestMaskHidesEachKindOfValueInAnyPlace(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for _, value := range []string{"{{n}}", "{{hash}}", "{{uuid}}", "web-{{suffix}}", "web-{{replica}}", "{{duration}}", "{{time}}",
		"{{gotime}}", "{{stamp}}", "{{ip}}", "{{ip}}:{{n}}", "{{version}}", "{{image}}", "{{node}}", "etcd-{{node}}"} {
		for _, around := range [][2]string{{"", ""}, {"saw ", " there"}, {`saw "`, `".`}, {"key=", ", more"}, {"(", ")"}, {"saw ", ": more"}} {
			e := example{template: around[0] + value + around[1]}
			first := e.text(rng)
			for range 300 {
				if line := e.text(rng); Mask(line) != Mask(first) {
					t.Errorf("%q is masked as %q, but %q as %q", first, Mask(first), line, Mask(line))
					break
				}
			}
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add("pod a-x7k2p on [fd00::1]:80 at Jan  2 03:04:05 from https://a.b/c?d and /e/1/f")
	f.Fuzz(func(t *testing.T, line string) {
		if masked := Mask(line); utf8.ValidString(line) && !utf8.ValidString(masked) {
			t.Fatalf("Mask(%q) = %q", line, masked)
		}
	})
}
