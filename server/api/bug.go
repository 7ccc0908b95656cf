package api

import (
	"net/http"

	"github.com/flaketrail/flaketrail/server/internal/edit"
	"github.com/flaketrail/flaketrail/server/internal/report/base"
)

func (a *api) bugRoutes() {
	const tag = "Bugs"
	get(a, route{"/signatures/{id}/bugs", "get-signature-bugs", tag, "Get a signature's bugs, fix states and suggestions"}, a.Report.SignatureBugs)
	send(a, http.MethodPost, route{"/signatures/{id}/bugs", "link-bug", tag, "Look a bug up and link it"}, edit.Links{Sources: (*base.Sources)(a.Report)}.LinkBug)
	send(a, http.MethodDelete, route{"/signatures/{id}/bugs/{key}", "unlink-bug", tag, "Remove a link"}, edit.Links{Sources: (*base.Sources)(a.Report)}.UnlinkBug)
	send(a, http.MethodPost, route{"/signatures/{id}/fixes", "name-fix", tag, "Name the pull request or the payload that holds the fix"}, edit.Links{Sources: (*base.Sources)(a.Report)}.NameFix)
	send(a, http.MethodDelete, route{"/signatures/{id}/fixes", "unname-fix", tag, "Withdraw a named fix"}, edit.Links{Sources: (*base.Sources)(a.Report)}.UnnameFix)
	get(a, route{"/signatures/{id}/draft", "draft-bug", tag, "Draft a bug for a person to file"}, a.Report.Draft)
	get(a, route{"/bugs", "list-bugs", tag, "List the linked bugs, by runs lost"}, a.Report.Bugs)
	get(a, route{"/bugs/{key}", "get-bug", tag, "Get a bug with its signatures and rates"}, a.Report.Bug)
	get(a, route{"/triage", "get-triage", tag, "Get the day's work"}, a.Report.Triage)
	get(a, route{"/audit", "list-audit", tag, "List the changes of links and rules, newest first"}, a.Report.Audit)
	get(a, route{"/events", "list-events", tag, "List what was announced, newest first"}, a.Report.Events)
}
