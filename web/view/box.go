package view

// BoxQuery is what a person put into the box.
type BoxQuery struct {
	Text string `query:"text" required:"true" doc:"A run URL, payload, stream, job, signature id, bug, test name, regex or log line"`
}

// Destination is where a text leads.
type Destination struct {
	Kind string `json:"kind" enum:"run,unknown-run,payload,stream,job,signature,bug,test,search,log"`
	Path string `json:"path" doc:"Its page. For a log, the page to post the text to."`
}

// LogDestination is the one kind of destination that needs more than a redirect.
const LogDestination = "log"
