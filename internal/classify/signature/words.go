package signature

// This file holds the words by which the links of an error chain are judged.

// troubleWords say that something went wrong.
var troubleWords = set(`error errors failed failure failures fail fails failing fatal panic panicked unable cannot can't
	couldn't didn't doesn't isn't wasn't won't not no never invalid missing timeout timed refused denied forbidden
	unauthorized unavailable unreachable unhealthy unexpected unsupported exceeded mismatch degraded broken lost eof
	canceled cancelled killed crashed corrupt corrupted expired conflict violates insufficient exhausted rejected reset`)

// verbs make even a short link a statement.
var verbs = set("is are was were has have had too unknown already must should waiting")

// networkErrors blame a connection. They are told apart by the server at its other end.
var networkErrors = when(
	"connection {refused|reset by peer|timed out}",
	"{i/o|TLS handshake} timeout",
	"no {route to|such} host",
	"network is unreachable",
	"{unexpected |}EOF",
	"broken pipe",
	"client connection {lost|force closed}",
	"server {misbehaving|sent GOAWAY}",
	"request canceled",
	"use of closed network connection",
)

// refusals are the API server's, whatever was asked of it.
var refusals = when("the server {was unable to return|is currently unable|has received too many requests}")

// stockErrors end the chains of many unrelated faults. They are told apart by what was being done.
var stockErrors = when(
	"timed out waiting for the condition",
	"context {deadline exceeded|canceled}",
	"no such file or directory",
	"no space left on device",
	"the server {was unable to return|is currently unable|could not find the requested|has asked for}",
	"an error on the server",
	"the object has been modified",
	"waiting for {the |}{Deployment|DaemonSet} to",
	"not enough data",
	"event happened <n> times, something is wrong",
)

// dependent are errors that leave their subject to the link before them.
var dependent = when(
	"{it|its|they|but|and|on|in|with|after} ",
	"{<n>|got|expected|only} *replicas",
)

// plumbing are the links that libraries add on the way out. They say nothing of the fault.
var plumbing = when(
	"{dial|read|write} {tcp|udp}",
	"{connect|read|write|net/http|http2|error|err|rpc error|Unhandled Error|Unexpected error|Internal error occurred}$",
	"{Get|Put|Post|Patch|Delete|Head} http",
	"exit status ",
	"current time <time> is {after|before} <time>$",
	"client rate limiter Wait returned an error",
)

// allWell are the messages of the controllers that have no complaint.
var allWell = when("All is well", "The registry is ready", "* has available replicas", "* has been created")

// causeMarks begin a sentence that gives the cause of the one before it.
var causeMarks = when("{Error|Last error|Reason|Cause|Caused by}: {rest*}")

// servers names the servers of a cluster by the end of their address.
var servers = []struct{ suffix, name string }{
	{":6443", "API server"},
	{"172.30.0.1:443", "API server"},
	{":10250", "kubelet"},
	{":2379", "etcd"},
	{":22623", "machine config server"},
}

// An owner is the operator behind a message that is quoted without its condition,
// so that it shares the condition's signature.
type owner struct {
	operator string
	when     patterns
}

var owners = []owner{
	{"authentication", when("{OAuthServer|WellKnown}", "*.openshift-{oauth-apiserver|authentication}")},
	{"openshift-apiserver", when("*apiserver.openshift-apiserver")},
	{"machine-config", when("*MachineConfig", "*rendered-{master|worker}", "*on-disk state", "*to drain node", "*rpm-ostree", "*osImageURL")},
	{"etcd", when("{Etcd|ClusterMember|Defrag}{_}Degraded: ")},
	{"network", when("*openshift-{ovn-kubernetes|sdn|multus|network-diagnostics}/")},
	{"dns", when(`DNS {default|"default"} `)},
	{"ingress", when("* ingress controller reports ")},
	{"console", when("RouteHealth")},
	{"monitoring", when("*the monitoring stack", "* of openshift-monitoring/")},
	{"cloud-credential", when("* credentials requests ")},
	{"insights", when("Unable to report: ")},
}

// processes gives the component behind a name in the journal. One that only relays others' errors has none.
var processes = map[string]string{
	"kubenswrapper": "kubelet", "hyperkube": "kubelet", "systemd": "", "bash": "", "sh": "",
}
