package signature

// A sentence is a well-known failure that is worded in several ways, or whose
// innermost error is not what identifies it. Most failures need no sentence.
//
// The title and the component are templates. A capture is masked before it is
// filled in, unless fill.go knows better. To extend the table, add a row here, an
// example to testdata/ and a near miss to sentences_test.go, and raise Version.
type sentence struct {
	component string
	title     string
	when      patterns
	needs     patterns // if there are any, one of them must match too
	kind      Kind
	listed    bool // it is one line of a list, whose order must not count
	shared    bool // it is one fault whichever test, operator or pod met it
}

func (row *sentence) match(s folded) (captures, bool) {
	c, ok := row.when.match(s)
	return c, ok && (row.needs == nil || row.needs.matches(s))
}

// sentences are tried in order, after the frames are removed.
var sentences = []sentence{
	// The version operator says only whom it is waiting for.
	{kind: Summary, component: "{operator}", title: "cluster operator {operator} is degraded", when: when("*cluster operator {operator} is degraded")},
	{kind: Summary, component: "{operator}", title: "cluster operator {operator} is not available", when: when("*cluster operator {operator} is not available")},
	{kind: Summary, component: "{operator}", title: "cluster operator {operator} is still updating", when: when(
		"*cluster operator {operator} {is still updating|is updating versions|has not yet successfully rolled out}",
		"*cluster operators are still updating: {operator}$")},
	{kind: Summary, title: "cluster operators {operators} are still updating", when: when(
		"*cluster operators are still updating: {operators*}", "*cluster operators {operators*} are {still updating|updating versions}")},
	{kind: Summary, title: "cluster operators {operators} are degraded", when: when("*cluster operators {operators*} are degraded"), needs: operatorLists},
	{kind: Summary, title: "cluster operators {operators} are not available", when: when("*cluster operators {operators*} are not available"), needs: operatorLists},
	{kind: Summary, title: "the upgrade is waiting on {operators}", when: when(
		"*minutes for these operators: {operators*}", "*% complete), waiting *on {operators*}", "waiting on {operators*} over {#} minutes")},
	{kind: Summary, title: "the update did not finish", when: when(
		"Working towards {#}.", "*Working towards {_}: {#}", "cluster is still being upgraded")},

	// The version operator's refusals of a release.
	{title: "precondition {name} failed: {why}", when: when(`*Precondition "{name}" failed because of "{why}"`)},
	{title: "the release cannot be verified against the keyrings", when: when("*unable to verify {_} against keyrings")},

	// Operators.
	{title: "a machine config pool is not ready", component: "machine-config", when: when(
		"*(pool degraded: ", "*{MachineConfigPool|machine config pool|error pool} {_} is not ready", "pool {master|worker} is not ready")},
	{title: "controller version mismatch for a rendered config", component: "machine-config", when: when("*controller version mismatch for {rendered-|00-|01-|97-|98-|99-}")},
	{title: "failed to drain a node in time", component: "machine-config", when: when("*failed to drain node{:| :|} {_} after {#} hour")},
	{title: "some instances of {name} are unavailable", when: when("*instances are unavailable for {name}"), needs: when("*unavailable for {_}.{_}")},
	{title: "an etcd member is unhealthy", component: "etcd", when: when(
		"*{#} members are available, {_} is unhealthy", cutOff+"{ members |members |embers |mbers |bers |ers |rs |s | |}are available, {_} is unhealthy")},
	{title: "canary route checks are failing", component: "ingress", when: when(
		"*checks for the default ingress controller are failing", cutOff+"*default ingress controller are failing")},
	{title: "the ingress controller reports {condition}", component: "ingress", when: when("*status conditions indicate *: {condition}"),
		needs: when("*indicate *: {Deployment|LoadBalancer|DNS|Canary|Pods|Admitted}*={True|False|Unknown}")},
	{title: "route returns {status}", when: when("* returns '{status*}'"),
		needs: when("*{route not yet available, |.apps.}{_} returns '{#} ", cutOff+"{_} returns '{#} ")},
	{title: "a static pod's container is waiting: {state}", when: when(
		"*container {_} is waiting since * because {state}", cutOff+"*UTC because {state}$")},
	{title: "master nodes are not ready", when: when("*master nodes not ready: ")},
	{title: "no node runs the static pod", when: when("0 nodes are active; ")},
	{title: "nodes are not all at the latest revision", when: when("*{#} node{s are| is} at revision {#}; {#} node")},
	{title: "{name} rollout is not making progress: a pod is in {state}", when: when("*{DaemonSet|Deployment} {\"/|}{name} rollout is not making progress - pod {_} is in {state}")},
	{title: "{name} rollout is not making progress", when: when("*{DaemonSet|Deployment} {\"/|}{name} rollout is not making progress")},
	{title: "too few workers are running", component: "machine-api", when: when("*minimum worker replica count *not yet met")},
	{title: "no node can run a pod", when: when("0/{#} nodes are available: ", `*{ |"|'|(}0/{#} nodes are available: `)},
	{title: "{operator} never reported Progressing=True during the upgrade", when: when("clusteroperator/{operator} was never Progressing")},

	// The monitor of openshift-tests.
	{component: "{subject}", title: "alert {alert} was pending or firing", listed: true, when: when(
		`*alertname="{alert}"`, "{alert} was at or above {pending|info|warning|critical}", "{V2 |}alert {alert} {fired|pending} for ", "{alert} has no test data")},
	{component: "{backend}", title: "{backend} was disrupted", when: when(
		"*backend-disruption-name/{backend} *{was unreachable|stopped responding}",
		"*disruption/{backend*} {was unreach|had |stopped responding}",
		"{backend} was failing for *of the test duration",
		"{backend} disruption calculated for",
		`API "{backend}" was unr`, `API "{backend}" wa`+cutOff,
		"*Mean disruption of {backend} ",
		"{backend*} {was|were} unreachable during dis")},
	{component: "{workload}", title: "a lease was not released gracefully", listed: true, when: when("*constructed/lease-checker")},
	{component: "{workload}", title: "a container failed to start", listed: true, when: when("container failed to start at ")},
	{component: "{workload}", title: "a container restarted repeatedly", listed: true, when: when("*container/{_} restarted {#} times")},
	{component: "{pod}", title: "pods lack the required-scc annotation", listed: true, when: when("annotation missing from pod '{pod}'")},
	{component: "{pod}", title: "containers lack terminationMessagePolicy=FallbackToLogsOnError", listed: true, when: when("pods/{pod} * have terminationMessagePolicy")},
	{component: "{pod}", title: "pods use the default service account", listed: true, when: when("*pod {pod} is using the default service account")},
	{component: "{name}", title: "a static pod did not show up", when: when("*static pod: {name} in namespace*show up")},
	{title: "a node went unready and never became ready again", when: when("Node {_} went unready at {_} never became ready")},
	{title: "a node went unready several times", when: when("Node {_} went unready multiple times")},
	{component: "{daemon}", title: "unreasonably long poll interval", when: when("*unreasonably long *poll interval")},

	// etcd's refusals reach every client of the API server.
	{shared: true, title: "etcdserver: {refusal}", when: when(
		"*etcdserver: {refusal=leader changed|no leader|request timed out|too many requests|server stopped|mvcc: database space exceeded}")},

	// Images, objects and units.
	{component: "{image}", title: "cannot pull {image}: {error}", when: when(
		"*reading manifest {_} in {image}: {error*}", "*initializing source docker://{image}: {error*}")},
	{component: "{image}", title: "back-off pulling {image}", when: when(`*back-off pulling image "{image}"$`, cutOff+`* pulling image "{image}"$`)},
	{title: "{kind} {name} is invalid{field}", when: when(`{The |}{kind} "{name}" is invalid: {field*}`, `*: {The |}{kind} "{name}" is invalid: {field*}`)},
	{kind: Unit, component: "{unit}.service", title: "{unit}.service failed", when: when(
		"{unit}.service{: Main process exited|: Failed with result|: Control process exited| failed}",
		"Unit {unit}.service entered failed state",
		"*Job for {unit}.service failed",
		"*Failed Units: {#} {unit}.service",
		"{●|×} {unit}.service *Active: failed")},

	// ci-operator, Prow and the aggregator.
	{component: "{pool}", title: "no lease is free in {pool}", when: when(`*failed to acquire lease for {"|}{pool}{"|}: resources not found`)},
	{component: "lease server", title: "{error}", when: when(
		"*failed to {acquire|release} lease{s|}: {error*}", "*failed to {acquire|release} lease for *: {error*}")},
	{component: "release import", title: "cannot get the CLI image: {error}", when: when("*failed to get CLI image: {error*}")},
	{component: "release import", title: "cannot import the image stream: {error}", when: when("*unable to import image stream {error*}")},
	{component: "{name}", title: "cannot import the input image {name}", when: when("*unable to import tag {_}:{name} with message")},
	{title: "a pod stayed pending on the build farm", when: when("*pod pending for more than ")},
	{component: "{name}", title: "cannot connect to {name}", when: when("*ConnectionPool(host='{name}'*Max retries exceeded")},
	{kind: Summary, title: "make {name} failed", when: when("make{_} *: {name}] Error {#}", "make{_} *[{name}] Error {#}")},
	{title: "an artifact is too large to read", when: when("Malformed artifacts: *bytes > ")},
	{title: "the process did not finish in time", when: when("Process did not finish before ")},
	{kind: Summary, title: "the process was interrupted", when: when("Entrypoint received interrupt")},
	{kind: Summary, component: "{step}", title: "step {step} failed", when: stepFailures},
	{kind: Summary, component: "openshift-tests", title: "tests failed", when: when(
		"{#} {blocking |}fail, *{#} pass", "*: {#} {blocking |}fail, *{#} pass", "*failed due to a MonitorTest failure")},
	{title: "{test}", when: when(
		"Test Failed! suite=*, testCase={test*}", "Passed {#} times, failed {#} times",
		"required minimum successful count")},
	{title: "too few of the aggregated runs got as far as the tests", when: when("we require at least {#} attempts ")},
}

// operatorLists tell a list of operators from a sentence about operators.
var operatorLists = when("*cluster operators {_}, ")

// alertSubjects give the label that says what an alert is about, by the start of
// the alert's name. The labels of other alerts describe only who measured it.
var alertSubjects = []struct{ prefix, label string }{
	{"KubePod", "pod"},
	{"KubeContainer", "pod"},
	{"KubeDeployment", "deployment"},
	{"KubeDaemonSet", "daemonset"},
	{"KubeStatefulSet", "statefulset"},
	{"KubeJob", "job_name"},
	{"ClusterOperator", "name"},
	{"TargetDown", "job"},
	{"KubeAggregatedAPI", "name"},
	{"AggregatedAPI", "name"},
}
