package server_test

import (
	"testing"

	"github.com/flaketrail/flaketrail/server"
	"github.com/flaketrail/flaketrail/server/internal/servertest"
)

func TestEmptyDatabase(t *testing.T) {
	site := servertest.New(t, server.Options{})
	site.Get("/readyz").Want(200)
	site.Get("/runs?job=x&topology=ha&release=4.2").Want(200, "Not synced yet", "No runs match")
	site.Get("/runs?csv=runs").Want(200, `"Started"`)
	site.Get("/api/v1/runs").Want(200, `{"items":[],"next_cursor":null}`)
	site.Get("/api/v1/streams/x/payloads").Want(404, "no stream")
}
