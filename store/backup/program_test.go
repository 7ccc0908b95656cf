package backup

import (
	"os"
	"regexp"
	"testing"
)

func TestAProgramsArgumentsHoldNoPassword(t *testing.T) {
	t.Parallel()
	for connection, want := range map[string]string{
		"postgres://me:secret@db/ci?pool_max_conns=4&sslmode=require": "postgres://me@db/ci?sslmode=require",
		"postgres://me@/ci?host=%2Frun%2Fa%20b&password=secret":       "postgres://me@/ci?host=%2Frun%2Fa%20b",
		`host=db user=me password = 'se\'c ret' pool_max_conns=4`:     "host=db user=me",
	} {
		if got := forProgram(connection); got != want {
			t.Errorf("forProgram(%q) = %q, want %q", connection, got, want)
		}
	}
}

func TestOnlyAPairThatCannotRestoreIsRefused(t *testing.T) {
	t.Parallel()
	for pair, refused := range map[[2]int]bool{{15, 15}: false, {16, 15}: false, {17, 15}: true, {18, 16}: true, {17, 17}: false, {18, 17}: false} {
		if err := checkPair("pg_dump", pair[0], pair[1]); (err != nil) != refused {
			t.Errorf("client %d with server %d: %v", pair[0], pair[1], err)
		}
	}
}

func TestTheImagesClientIsOfTheServersVersion(t *testing.T) {
	t.Parallel()
	version := func(file, pattern string) string {
		text, err := os.ReadFile("../../" + file)
		m := regexp.MustCompile(pattern).FindSubmatch(text)
		if m == nil {
			t.Fatalf("%s names no version of Postgres; %v", file, err)
		}
		return string(m[1])
	}
	if client, server := version("deploy/Dockerfile", `ARG POSTGRES=(\d+)`), version("docker-compose.yml", `image: postgres:(\d+)`); client != server {
		t.Errorf("Compose has the client %s and the server %s", client, server)
	}
	if client, server := version("deploy/image.yaml", `POSTGRES, value: "(\d+)`), version("deploy/postgres.yaml", `"postgresql:(\d+)`); client != server {
		t.Errorf("OpenShift has the client %s and the server %s", client, server)
	}
}
