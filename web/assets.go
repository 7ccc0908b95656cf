package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"path"
)

//go:embed static
var static embed.FS

// Asset is a file that pages load. Its path changes with its content, so it can be cached for good.
type Asset struct {
	Path        string
	ContentType string
	Body        []byte
}

var (
	styles = bundle(".css", "text/css; charset=utf-8")
	script = bundle(".js", "text/javascript; charset=utf-8")
	icon   = bundle(".svg", "image/svg+xml")
)

// Assets lists every asset.
func Assets() []Asset { return []Asset{styles, script, icon} }

// bundle joins the static files of one kind, in the order of their names.
func bundle(extension, contentType string) Asset {
	var body []byte
	err := fs.WalkDir(static, "static", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != extension {
			return err
		}
		content, err := static.ReadFile(name)
		body = append(body, content...)
		return err
	})
	if err != nil {
		panic(err) // the files are compiled in
	}
	sum := sha256.Sum256(body)
	return Asset{Path: fmt.Sprintf("/static/%x%s", sum[:6], extension), ContentType: contentType, Body: body}
}
