package logline

import "testing"

func TestNoise(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"+ grep error out.txt", "started: (0/1/2) it fails over", "passed: (1s) it fails over", "skipped: it fails over",
		"failed to execute wrapped command: exit status 1", "Error executing test process: wrapped process failed: exit status 1",
		"Some steps failed:", "Reporting job state 'failed'", "Error: Some tests failed aggregation.",
		"Could not create directory '/home/a/.ssh' (Permission denied).", "Failed to add the host to the list of known hosts",
		"Could not chdir to home directory /a", "bash: warning: setlocale failed", "bash: cannot set terminal process group",
		"FAILED - RETRYING: a task", "the operator is degraded because <missing>",
		"--- FAIL: TestA (1s)", "=== RUN TestErrors", "DONE 12 tests, 1 failure", "Failing tests:", "Ginkgo exit error 1",
		"Step e2e failed after 1m.", "Container test exited with code 1", "Error executing test process: process timed out",
		"tar: Error is not recoverable: exiting now", "make[1]: *** [Makefile:3: test] Error 2",
	} {
		if !Noise(line) {
			t.Errorf("%q is not noise", line)
		}
	}
	for _, line := range []string{
		"Could not create directory '/data': read-only file system", "the sync failed after 3 tries: no route to host",
		"the hook exited with code 3: no such file", "Done with errors", "make: go: No such file or directory",
		"Failed to release the lease: status 503", "write error: Broken pipe",
	} {
		if Noise(line) {
			t.Errorf("%q is noise", line)
		}
	}
}
