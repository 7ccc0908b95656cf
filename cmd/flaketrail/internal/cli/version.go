package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/flaketrail/flaketrail/internal/classify/signature"
)

type versionCmd struct{}

func (*versionCmd) Run(proc Process) error {
	say(proc.Stdout, "flaketrail %s (classifier %d, %s, %s/%s)", proc.version(), signature.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}

// version returns the release's version, or else what the Go toolchain recorded.
func (p Process) version() string {
	if p.Version != "" {
		return p.Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
