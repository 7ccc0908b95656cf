package buildlog

import (
	"strings"
	"testing"
)

func TestAftermathIsNotTheExit(t *testing.T) {
	t.Parallel()
	const (
		fault = "mount: /data: cannot find the device"
		later = "ERROR: there is no kubeconfig to copy"
		ended = "\n" + `{"component":"entrypoint","level":"error"}`
	)
	quiet := strings.Repeat("copying a file\n", 200)
	for _, c := range []struct{ name, output, want string }{
		{"an exit trap", fault + "\n####\n# Exit handler called (status 32)\n####\n" + quiet + later, fault},
		{"a traced exit", fault + "\n+ exit 1\n" + later, fault},
		{"a traced clean-up", fault + "\n+ cleanup\n+ rm -r /tmp/a\n" + later, fault},
		{"an announced clean-up", fault + "\nCleaning up...\n" + later, fault},
		{"a gathering of logs", fault + "\n[INFO] Collecting the installer's logs\n" + later, fault},
		{"a tool's last words", "error: retrying\n+ mount /data\nmount: /data: already mounted\n+ cleanup\n" + later, "mount: /data: already mounted"},
		{"ssh's warnings", fault + "\nCould not create directory '/home/a/.ssh'.\nFailed to add the host to the list of known hosts", fault},
		{"a broken pipe", fault + "\ntar: write error: Broken pipe", fault},
		{"an interruption", fault + "\nerror: Interrupted by User", fault},
		{"a lease", fault + "\nFailed to release the lease: status 503", fault},
		{"the installer's analysis", "level=error msg=Bootstrap failed to complete: timed out\nlevel=error msg=The bootstrap machine failed to download the release image",
			"level=error msg=The bootstrap machine failed to download the release image"},

		{"a broken pipe by itself", "client_loop: write error: Broken pipe", "client_loop: write error: Broken pipe"},
		{"a clean-up that no error set off", "Cleaning up old runs\n" + later, later},
		{"a script that went on after its clean-up", fault + "\nCleaning up\n" + quiet + later, later},
		{"a clean-up after a success", "Cleanup handler called (exit code: 0)\n" + later, later},
		{"a crash after a clean-up", fault + "\nCleaning up\npanic: nil map", "panic: nil map"},
	} {
		if got := read(t, c.output+ended).Exit.Text; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
