package logline

import "testing"

func TestParse(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]Line{
		"  no framing: at all ":                                 {Text: "no framing: at all"},
		"Error from a sentence":                                 {Text: "Error from a sentence"},
		"2031-02-03 it broke":                                   {Text: "2031-02-03 it broke"},
		"error: it broke":                                       {Text: "it broke", Level: Error},
		"  * [FAILED] it broke":                                 {Text: "it broke", Level: Error},
		"2031/02/03 04:05:06 open file: denied":                 {Text: "open file: denied", Framed: true},
		"2031-02-03 04:05:06+00:00 - WARNING: it is slow":       {Text: "it is slow", Level: Warning, Framed: true},
		"[Mon Feb  3 04:05:06 UTC 2031] it runs":                {Text: "it runs", Framed: true},
		"ERRO[2031-02-03T04:05:06Z] level=info msg=it runs":     {Text: "it runs", Level: Info, Framed: true},
		`time="x" level=fatal msg="a \"b\"." error="it broke"`:  {Text: `a "b": it broke`, Level: Fatal, Framed: true},
		`{"level":"error","error":"it broke","msg":"cut sho`:    {Text: "cut sho: it broke", Level: Error, Framed: true},
		`E0203 04:05:06.7  1 a.go:8] "Syncing" n=1 err="broke"`: {Text: "Syncing: broke", Level: Error, Framed: true},
		`W0203 04:05:06.7  1 a.go:8] "dns" is slow`:             {Text: `"dns" is slow`, Level: Warning, Framed: true},
		"2031-02-03T04:05:06.7Z\tERROR\tsetup\ta/b.go:8\tSyncing\t{\"n\": 1, \"error\": \"broke\"}": {Text: "Syncing: broke", Level: Error, Framed: true},
		`1.9e+09`: {Text: "1.9e+09"},
		`1.9278e+09    ERROR    setup    Syncing    {"error": "broke"}`:     {Text: "Syncing: broke", Level: Error, Framed: true},
		`E0203 04:05:06.7  1 a.go:8] setup "msg"="Syncing" "error"="broke"`: {Text: "Syncing: broke", Level: Error, Framed: true},
		"a.go:8] it broke":                         {Text: "it broke", Framed: true},
		"    a_test.go:12: it broke":               {Text: "it broke", Framed: true},
		"Feb 03 04:05:06.789 - 12s  E node/a gone": {Text: "node/a gone", Level: Error, Framed: true, Interval: true},
		"Feb  3 04:05:06 box crio[77]: F0203 04:05:06.7 1 a.go:8] it broke": {
			Text: "it broke", Level: Fatal, Host: "box", Process: "crio", Framed: true},
		"Feb  3 04:05:06 box-1 ovs-ofctl: ovs|00001|util|WARN|odd": {
			Text: "odd", Level: Warning, Host: "box-1", Process: "ovs-ofctl", Framed: true},
	} {
		if got := Parse(raw); got != want {
			t.Errorf("Parse(%q)\n got %+v\nwant %+v", raw, got, want)
		}
	}
}

func TestTimeLen(t *testing.T) {
	t.Parallel()
	for _, time := range []string{
		"2031-02-03", "2031-02-03T04:05:06.789Z", "2031-02-03T04:05:06-05:00", "2031-02-03 04:05:06.7 +0000 UTC m=+8.9",
		"02-03T04:05:06Z", "4:05:06", "Feb  3 04:05:06", "Mon 2031-02-03 04:05:06 EST", "Mon, 03 Feb 2031 04:05:06 GMT",
	} {
		if got := TimeLen(time + " and on"); got != len(time) {
			t.Errorf("TimeLen(%q) = %d, want %d", time, got, len(time))
		}
	}
	for _, other := range []string{"May 12 people", "Monitor 04:05:06", "2031-02-03-040506", "10:20:30:40:50:60", "Mar"} {
		if got := TimeLen(other); got != 0 {
			t.Errorf("TimeLen(%q) = %d, want 0", other, got)
		}
	}
}

func TestUnquoteLetsNoControlCharacterThrough(t *testing.T) {
	t.Parallel()
	value, rest := Unquote(`"a\n\u00e9\x1b\u202e\/b" c`)
	if value != "a\né/b" || rest != " c" {
		t.Errorf("got %q and %q", value, rest)
	}
}
