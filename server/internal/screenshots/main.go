// Screenshots retakes the images of the docs from the demo:
//
//	go run ./server/internal/screenshots
//
// Given paths, it takes those pages whole instead, to judge a change of design:
//
//	go run ./server/internal/screenshots -site http://127.0.0.1:8080 -out /tmp/shots -dark -width 390 / /runs
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/flaketrail/flaketrail/internal/testkit/citest"
	"github.com/flaketrail/flaketrail/server/internal/browsertest"
)

// shot is one image. Its page is at path, or behind the link on that page which follow selects.
type shot struct {
	name, path, follow string
	screen             browsertest.Screen
	whole              bool
}

var documented = []shot{
	{name: "front", path: "/", screen: browsertest.Screen{Width: 1280, Height: 900}},
	{name: "stream", path: "/streams/" + citest.NightlyStream, screen: browsertest.Screen{Width: 1280, Height: 900}},
	{name: "payload", path: "/?stream=" + citest.NightlyStream, follow: `#streams .row a`, screen: browsertest.Screen{Width: 1280, Height: 1000}},
	{name: "bisect", path: "/?stream=" + citest.NightlyStream, follow: `#regressions a[href^="/bisect"]`, screen: browsertest.Screen{Width: 1280, Height: 900, Dark: true}},
}

func main() {
	site := flag.String("site", "", "a running flaketrail on 127.0.0.1; by default a new demo")
	out := flag.String("out", "docs/images", "the folder to write to")
	dark := flag.Bool("dark", false, "take the given paths in the dark theme")
	width := flag.Int64("width", 1280, "the width of the screen for the given paths")
	flag.Parse()
	shots := documented
	if flag.NArg() > 0 {
		shots = nil
		for i, path := range flag.Args() {
			shots = append(shots, shot{name: fmt.Sprint(i + 1), path: path, whole: true, screen: browsertest.Screen{Width: *width, Height: 600, Dark: *dark}})
		}
	}
	if err := run(*site, *out, shots); err != nil {
		fmt.Fprintln(os.Stderr, "screenshots:", err)
		os.Exit(1)
	}
}

func run(site, out string, shots []shot) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	if site == "" {
		demo, err := browsertest.StartDemo(ctx)
		if err != nil {
			return err
		}
		defer demo.Stop()
		site = demo.URL
	}
	tab, err := browsertest.Open(ctx, site)
	if err != nil {
		return err
	}
	defer tab.Close()
	for _, s := range shots {
		image, err := s.take(tab)
		if err != nil {
			return fmt.Errorf("take %s: %w", s.path, err)
		}
		file := filepath.Join(out, s.name+".png")
		if err := os.WriteFile(file, image, 0o644); err != nil {
			return err
		}
		fmt.Println(file)
	}
	return nil
}

func (s shot) take(tab *browsertest.Tab) ([]byte, error) {
	if err := tab.Emulate(s.screen); err != nil {
		return nil, err
	}
	status, err := tab.Visit(s.path)
	if err == nil && s.follow != "" {
		var link string
		if link, err = browsertest.Evaluate[string](tab, fmt.Sprintf(`document.querySelector(%q).getAttribute("href")`, s.follow)); err == nil {
			status, err = tab.Visit(link)
		}
	}
	if err != nil {
		return nil, err
	}
	if status != http.StatusOK && !s.whole {
		return nil, fmt.Errorf("status %d", status)
	}
	return tab.Screenshot(s.whole)
}
