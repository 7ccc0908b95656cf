// Package benchtest holds what the ratio benchmarks share: a clock, a size, real runs, made-up logs and a made-up CI.
package benchtest

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// CPUTime returns the processor time that this process spends on work. It
// collects garbage first, so that neither side of a ratio pays for the other's.
func CPUTime(tb testing.TB, work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			tb.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}

// Size returns the number of runs that stands for 100,000: that, or $FLAKETRAIL_BENCH_SIZE for a quick look.
func Size(tb testing.TB) int {
	const least = 4000
	size, err := strconv.Atoi(cmp.Or(os.Getenv("FLAKETRAIL_BENCH_SIZE"), "100000"))
	if err != nil || size < least {
		tb.Fatalf("FLAKETRAIL_BENCH_SIZE must be a number of runs, at least %d", least)
	}
	return size
}

// RealRuns returns the folders of the runs below $FLAKETRAIL_BENCH_RUNS, or none if that is not set.
func RealRuns(tb testing.TB) (folders []string) {
	root := os.Getenv("FLAKETRAIL_BENCH_RUNS")
	if root == "" {
		return nil
	}
	err := filepath.WalkDir(root, func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		for _, name := range []string{"prowjob.json", "build-log.txt"} {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				folders = append(folders, folder)
				return filepath.SkipDir
			}
		}
		return nil
	})
	if err != nil || len(folders) == 0 {
		tb.Fatalf("no runs in %s: %v", root, err)
	}
	return folders
}

// The words of made-up logs.
var (
	Components = strings.Fields(`etcd kube-apiserver machine-config ingress authentication console dns network storage monitoring
		image-registry kube-scheduler openshift-apiserver machine-api node-tuning service-ca cloud-credential olm insights csi-snapshot`)
	Nouns = strings.Fields(`lease certificate volume endpoint revision secret route deployment manifest token quorum snapshot probe
		webhook sandbox image config finalizer subnet instance`)
	verbs  = strings.Fields(`syncing updating reconciling observed created deleted renewed waiting fetched applied validated skipped`)
	faults = []string{
		"context deadline exceeded", "connection refused", "connection reset by peer", "i/o timeout", "not found", "no route to host",
		"the object has been modified", "timed out waiting for the condition", "TLS handshake timeout", "unexpected EOF",
	}
)

// Pick returns one of words.
func Pick(random *rand.Rand, words []string) string { return words[random.IntN(len(words))] }

// LogLine returns a made-up line of a cluster's log, with a time, names and addresses that hardly ever repeat.
func LogLine(random *rand.Rand) string {
	component, noun := Pick(random, Components), Pick(random, Nouns)
	at := fmt.Sprintf("%02d:%02d:%02d.%06d", random.IntN(24), random.IntN(60), random.IntN(60), random.IntN(1e6))
	pod := fmt.Sprintf("%s-%09x-%05x", component, random.Int64N(1<<36), random.IntN(1<<20))
	address := fmt.Sprintf("10.%d.%d.%d", 128+random.IntN(4), random.IntN(256), random.IntN(256))
	switch random.IntN(4) {
	case 0:
		return fmt.Sprintf("E0301 %s %s_controller.go:%d] failed to get %s from https://%s:6443/apis: %s",
			at, noun, random.IntN(900), Pick(random, Nouns), address, Pick(random, faults))
	case 1:
		return fmt.Sprintf("Mar 01 %s ip-%s kubelet[%d]: %s %s for pod openshift-%s/%s",
			at, strings.ReplaceAll(address, ".", "-"), random.IntN(9000), Pick(random, verbs), noun, component, pod)
	case 2:
		return fmt.Sprintf("time=%q level=info msg=\"%s %s of %s after %.2fs\" attempt=%d",
			at, Pick(random, verbs), noun, pod, 90*random.Float64(), random.IntN(20))
	}
	return fmt.Sprintf("%s I clusteroperator/%s condition/Progressing status/True %s %s %d of %d",
		at, component, Pick(random, verbs), noun, random.IntN(900), 900+random.IntN(99))
}
