package signature

// This file holds the tables of what surrounds an error. To extend one, add a row
// here and a case to testdata/, and raise Version.

// A frame is a wrapper that a tool puts around an error. It captures the error as
// {rest*}, and may capture the {operator} and its {reason}.
type frame struct {
	when      patterns
	operator  string // the operator that writes such a frame, if only one does
	component string // what the error inside is about
}

// frames are removed in any order, until none is left.
var frames = []frame{
	// An operator's condition, as the monitor, the tests, the installer and oc quote it.
	{when: when(
		"clusteroperator/{operator} condition/{_} reason/{reason} status/{True|False|Unknown}{rest*}",
		"clusteroperator/{operator} condition/{_} status/{_} reason/{reason} {changed: |}{rest*}",
		"clusteroperator/{operator} condition/{_} status/{_} reason/{reason}$",
		"clusteroperator/{operator} condition/{_} status/{True|False|Unknown}{ changed:|}{rest*}",
		"condition/{_} reason/{reason} status/{True|False|Unknown}{rest*}",
		"clusteroperator/{operator} changed {_} to {_}: {rest*}",
		"clusteroperator/{operator} is * because {rest*}",
		"Operator {_} ({reason*}):{rest*}",
		"Failed to upgrade {operator}, operator was * ({reason*}):{rest*}",
		"*Cluster operator {operator} {_} is {True|False|Unknown} with {reason*}: {rest*}",
		"*Cluster operator {operator} {_} is {True|False|Unknown} with {reason*}:$",
		"*Cluster operator {operator} {is reporting a failure|cannot be upgraded|should not be upgraded between minor versions}: {rest*}",
		"{operator} {#}.{_} {True|False} {True|False} {True|False} {_} {rest*}",
	)},
	// The same, cut off within its reason.
	{when: when(
		"Failed to upgrade {operator}, operator was *"+gap+"{tail*}",
		"Operator {_} ({reason}"+gap+"{tail*}",
	)},
	// ClusterVersion's conditions, and the tests that quote them.
	{when: when(
		"{Failing|Degraded|Available|Progressing|Upgradeable}{=| }{True|False} {_}: {rest*}",
		"*clusterversion is failing: {_} | {_} | {rest*}",
		"*Cluster did not complete upgrade: timed out waiting for the condition: {rest*}",
		"Unable to apply {_}: {rest*}",
		"Failed when progressing towards * because{:|} {rest*}",
	)},
	{operator: "machine-config", when: when(
		"Failed to resync {_} because: {rest*}",
		"Cluster not available for *: {rest*}",
		`*Node {_} is reporting: {\"|"}{rest*}", Node `,
		"*Node {_} is reporting: {rest*}",
		"*failed to run pivot: {rest*}",
		`{"|}machineconfiguration.openshift.io/reason{"|}: {rest*}`,
	)},
	// oc adm drain, which a person ran and not the machine config operator.
	{when: when(`unable to drain node "{_}" due to error:{rest*}, continuing command`)},
	// A field of an object in JSON or YAML.
	{when: when(`{"message"|message}: {rest*}`)},
	// The monitor's findings.
	{when: when(
		"event happened {#} times, something is wrong: {rest*}",
		"flake: {rest*}",
	)},
	{component: "pod sandbox", when: when(
		"*Failed to create pod sandbox: {rest*}': StdinData",
		"*Failed to create pod sandbox: {rest*}",
	)},
	// gRPC and the AWS SDK.
	{when: when("*rpc error: code = {_} desc = {rest*}", "*RequestID: {_} api error {rest*}")},
}

// trailers follow an error. Each captures the error as {rest*}.
var trailers = when(
	"{rest*} (exception: ",
	"{rest*} result={allow|reject|failure}",
	"{rest*}, retrying$",
	"{rest*}, request id: ",
)

// A header introduces the lines that hold the errors, and is skipped if any follow.
type header struct {
	when      patterns
	component string // what those errors are about
}

var headers = []header{
	{when: when(
		"{*** |}NON-BLOCKING FAILURE",
		"Marked as flake until",
		"{#} *clusteroperator state transitions",
		"{#} events {happened too frequently|with known BZs}",
		"{#} container{ starts had issues|s with multiple restarts}",
		"{#} nodes violated upgrade expectations",
		"Found {#} ErrImagePull intervals",
		"had {#} non-graceful lease releases",
		"{_} was at or above {_} for at least",
		"Unexpected alert{ behavior|s fired}",
		"Found alerts firing which are new",
		"failed during {setup|preparation|collection|cleanup|interval construction|test evaluation}$",
		"*(exception: {_} is the happy case)",
	)},
	{component: "pod sandbox", when: when("{#} failures to create the sandbox")},
}

// testOperators find the operator that a test is about.
var testOperators = when(
	"*clusteroperator/{operator}",
	"*operator {conditions|install|upgrade} {operator}$",
)

// testNamespaces find the namespace that a test is about.
var testNamespaces = when("* in {ns|namespace}/{namespace}")

// countedTests are those that count the passes of another test in a payload's jobs.
var countedTests = when("test '{test*}' has required number of successful passes")

// stepFailures are ci-operator's word that a step failed, which the end of its log may follow.
var stepFailures = when(`*"{target}" pod "{step}" failed: *one or more containers exited`)

// stepTests are ci-operator's test cases, which hold the end of a step's log.
var stepTests = when(
	"*Run multi-stage test {target} - {step} container",
	"*Run {multi-stage test|template} ",
)

// connectionKinds find whether a disruption was of new or of reused connections.
var connectionKinds = when("*connection/{kind=new|reused}", "*{available|disrupted}* {with|for|using} {kind=new|reused} connections")

// fieldErrors are the API server's words for what is wrong with one field of an object.
var fieldErrors = when("{path}: {fault=Required value|Invalid value|Unsupported value|Duplicate value|Forbidden|Not found|Too long|Too many}")
