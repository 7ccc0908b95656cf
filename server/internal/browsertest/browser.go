// Package browsertest drives a real Chromium over the demo, for the browser tests and the screenshots.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// chromiumVariable names the browser, where it is not in a usual place.
const chromiumVariable = "FLAKETRAIL_CHROMIUM"

// Tab is a browser with one tab on a site. It notes every console error, and
// every request to another site.
type Tab struct {
	ctx   context.Context
	site  string
	close func()

	mu       sync.Mutex
	problems []string
}

// Open starts a headless Chromium with an empty profile. It ends with ctx, or on Close.
func Open(ctx context.Context, site string) (*Tab, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		// A page that asks another site for something is caught without that site being looked up.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium's sandbox refuses root
	if path := os.Getenv(chromiumVariable); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	t := &Tab{site: site}
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(t.observe))
	t.ctx, t.close = ctx, func() { closeTab(); stop() }
	if err := t.Emulate(Screen{}); err != nil {
		t.Close()
		return nil, fmt.Errorf("start Chromium, which must be installed or named in %s: %w", chromiumVariable, err)
	}
	return t, nil
}

// Close ends the browser.
func (t *Tab) Close() { t.close() }

func (t *Tab) observe(event any) {
	var problem string
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, t.site+"/") && !strings.HasPrefix(e.Request.URL, "data:") {
			problem = "request to another site: " + e.Request.URL
		}
	case *cdplog.EventEntryAdded:
		if e.Entry.Level == "error" {
			problem = "console error: " + e.Entry.Text + " " + e.Entry.URL
		}
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			problem = "a script called console.error"
		}
	case *runtime.EventExceptionThrown:
		problem = fmt.Sprintf("uncaught exception at %s:%d", e.ExceptionDetails.URL, e.ExceptionDetails.LineNumber+1)
	}
	if problem != "" {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.problems = append(t.problems, problem)
	}
}

// TakeProblems returns what was noted since the last call.
func (t *Tab) TakeProblems() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	problems := t.problems
	t.problems = nil
	return problems
}

// Screen is how pages are shown. The zero value is a laptop in the light theme.
type Screen struct {
	Width, Height int64
	Dark          bool
	NoScript      bool
}

// Emulate changes how pages are shown, the present one included.
func (t *Tab) Emulate(s Screen) error {
	if s.Width == 0 {
		s.Width, s.Height = 1280, 800
	}
	scheme := "light"
	if s.Dark {
		scheme = "dark"
	}
	if err := chromedp.Do(t.ctx, chromedp.EmulateViewport(s.Width, s.Height)); err != nil {
		return err
	}
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	if err != nil {
		return err
	}
	_, err = chromedp.Call(t.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: s.NoScript})
	return err
}

// Visit opens a path of the site, and returns the status of its page.
func (t *Tab) Visit(path string) (int, error) { return t.Load(chromedp.Navigate(t.site + path)) }

// Load does what leads to another page, such as a click, and returns that page's status.
func (t *Tab) Load(steps ...chromedp.Action[chromedp.Void]) (int, error) {
	response, err := chromedp.RunResponse(t.ctx, steps...)
	if err != nil || response == nil {
		return 0, err
	}
	return int(response.Status), nil
}

// Do acts on the present page.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) error { return chromedp.Do(t.ctx, steps...) }

// Evaluate returns the value of a script, once its promise, if any, has settled.
func Evaluate[T any](t *Tab, script string) (T, error) {
	return chromedp.Run(t.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// Screenshot returns a PNG of the screen, or of the whole page.
func (t *Tab) Screenshot(whole bool) ([]byte, error) {
	if whole {
		return chromedp.Run(t.ctx, chromedp.FullScreenshot(100))
	}
	return chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
}
