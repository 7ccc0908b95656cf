package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/flaketrail/flaketrail/internal/artifact/textfile"
)

// say prints a line. Text from logs and trackers cannot move the cursor or colour the terminal through it.
func say(w io.Writer, format string, args ...any) {
	// A closed pipe ends the process by its signal, and no other failure has anywhere to be reported.
	_, _ = fmt.Fprintln(w, textfile.Clean(fmt.Sprintf(format, args...)))
}

// printJSON prints a value as the --json flags do.
func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
