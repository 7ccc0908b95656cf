package signature

import "strings"

var (
	// fixedWords look generated, but are not.
	fixedWords = set(`e2e k8s s3 ec2 ip4 ip6 ipv4 ipv6 tcp4 tcp6 udp4 udp6 x509 x86 amd64 arm64 aarch64 ppc64le s390x
		http1 http2 oauth2 sha1 sha256 md5 base64 utf8 int32 int64 uint32 uint64 float64 route53 metal3 ext4 gp2 gp3
		eth0 net1 br0 tun0 l2 l3 p95 p99 olmv0 olmv1 s2i https httpd dhcpd vsctl dpctl nbctl sbctl`)
	// privateDomains are no public service's, so a name just below one is a cluster's.
	privateDomains = set("local lan lab internal test testing example")
	// nodePods run once on a node and take its name.
	nodePods = []string{
		"etcd-guard", "etcd", "kube-apiserver-guard", "kube-apiserver", "kube-controller-manager-guard",
		"kube-controller-manager", "openshift-kube-scheduler-guard", "openshift-kube-scheduler",
		"kube-rbac-proxy-crio", "installer", "revision-pruner", "haproxy", "keepalived", "coredns",
		"apiserver-watcher",
	}
	// nodeMarks begin the name of a node or of a CI cluster. All that follows one is volatile.
	nodeMarks = when("ip-{#}-", "ci-{op|ln}-")
	// roleMarks lie within a node's name, after the name of its cluster.
	roleMarks   = when("{master|worker|compute|infra|bootstrap}")
	versionMark = when("{#}.{#}.{#}", "v{#}.{#}")
)

const (
	suffixLen  = 5  // of the random suffix that Kubernetes gives a name
	maxNameLen = 63 // a longer name is cut, and its suffix joins the last word
	minHashLen = 7
)

// isJoint reports whether c joins the parts of a name.
func isJoint(c byte) bool { return c == '-' || c == '.' || c == '_' || c == '+' }

func isRole(word string) bool { return word == "master" || word == "worker" }

// maskName masks a word that holds no slash or colon.
func maskName(name string) string {
	digits := strings.ContainsAny(name, "0123456789")
	if digits {
		if masked := maskQuantity(name); masked != "" {
			return masked
		}
	}
	if !all(name, isAlnum) {
		return maskParts(name)
	}
	if !generated(name) {
		return name
	}
	if stem := span(name, isLetter); stem > suffixLen && all(name[stem:], isDigit) && !all(name, isHex) {
		return name[:stem] + anyNumber
	}
	return anyNumber
}

// maskQuantity masks an address, version, duration, number or UUID, and is empty for other words.
func maskQuantity(s string) string {
	numeric := all(s, func(c byte) bool { return isDigit(c) || isJoint(c) })
	switch {
	case numeric && strings.Count(s, ".") == 3:
		return anyHost
	case versionMark.matches(folded{text: s, lower: s}):
		return anyVersion
	case numeric, len(s) == 36 && s[8] == '-' && s[23] == '-' && all(s[24:], isHex):
		return anyNumber
	case !isDigit(s[0]):
		return ""
	case strings.Trim(s, "0123456789.dhmnus") == "" && strings.IndexByte("hms", s[len(s)-1]) >= 0:
		return anyDuration
	case !strings.ContainsAny(s, "-_") && strings.Count(s, ".") == 1 && span(s, isDigit) == strings.IndexByte(s, '.'):
		return anyNumber // with a unit, such as 1.5Gi
	}
	return ""
}

// maskParts replaces all from a name's first generated part to its last.
func maskParts(name string) string {
	if host := maskClusterHost(name); host != "" {
		return host
	}
	from, to := -1, 0
	for at := 0; at < len(name); at++ {
		n := span(name[at:], isAlnum)
		part, rest := name[at:at+n], folded{text: name[at:], lower: name[at:]}
		if from < 0 && nodeMarks.matches(rest) {
			return nodeName(name, at)
		}
		if roleMarks.matches(rest) && isNodeTail(name[at:], from >= 0) {
			return nodeName(name, 0)
		}
		// A number in front orders files, as in 99-chrony.conf.
		ordinal := at == 0 && n <= 2 && all(part, isDigit)
		if !ordinal && (generated(part) || versionMark.matches(rest) || at+n == len(name) && len(name) == maxNameLen) {
			if to = at + n; from < 0 {
				from = at
			}
		}
		at += n
	}
	if from < 0 {
		return maskRole(name)
	}
	tail := name[to:]
	if strings.Count(tail, ".") > 1 {
		tail = "" // a domain
	}
	if from == 0 && tail == "" {
		return anyHost
	}
	return maskRole(name[:from]) + anyPart + tail
}

// isNodeTail reports whether a name's end, from a role on, is a node's: it has an
// index, as "master-0" has, or follows a cluster's id and ends in a suffix. The
// pod "ovnkube-master-x7k2p" has neither.
func isNodeTail(tail string, afterID bool) bool {
	tail, _, _ = strings.Cut(tail, ".")
	index := strings.TrimPrefix(tail[span(tail, isLetter):], "-")
	if n := span(index, isDigit); n > 0 && n < 4 && (n == len(index) || index[n] == '-') {
		return true
	}
	last := tail[strings.LastIndexByte(tail, '-')+1:]
	return afterID && (len(last) <= suffixLen && generated(last) || last == "bootstrap")
}

// nodeName masks a node's name, which begins at the given offset or after a pod's name.
func nodeName(name string, at int) string {
	for _, pod := range nodePods {
		if strings.HasPrefix(name, pod+"-") {
			return pod + "-" + anyPart
		}
	}
	if at == 0 {
		return anyHost
	}
	return name[:at] + anyPart
}

// maskClusterHost drops the cluster's domain from the names of its API and its routes.
func maskClusterHost(name string) string {
	first, domain, _ := strings.Cut(name, ".")
	_, base, _ := strings.Cut(domain, ".")
	switch {
	case (first == "api" || first == "api-int") && (strings.Contains(base, ".") || privateDomains[base]), first == "api" && strings.HasPrefix(domain, "ci-"):
		return first + "." + anyPart
	case strings.HasPrefix(domain, "apps.") && !strings.HasPrefix(domain, "apps.openshift.io"):
		return maskName(first) + ".apps." + anyPart
	}
	return ""
}

// maskRole masks the pool in the name of a machine config.
func maskRole(name string) string {
	if !strings.HasPrefix(name, "rendered-") && span(name, isDigit) == 0 {
		return name
	}
	return strings.Replace(strings.Replace(name, "-master", "-"+anyPool, 1), "-worker", "-"+anyPool, 1)
}

// generated reports whether a run of letters and digits differs from run to run.
func generated(part string) bool {
	switch {
	case all(part, isLetter):
		// Kubernetes leaves the vowels out of its suffixes; CI censors secrets with Xs.
		random := len(part) >= suffixLen && all(part, isLower) && !strings.ContainsAny(part, "aeiouy")
		return random && !fixedWords[part] || len(part) >= minHashLen && all(part, isHex) || strings.HasPrefix(part, "XXXX")
	case part == "" || fixedWords[lower(part)] || isAPIVersion(part):
		return false
	}
	return !isIdentifier(part)
}

func isAPIVersion(s string) bool {
	if len(s) < 2 || s[0] != 'v' || !isDigit(s[1]) {
		return false
	}
	return len(s) == 2 || strings.HasPrefix(s[2:], "alpha") || strings.HasPrefix(s[2:], "beta")
}

// isIdentifier recognises a name in code that holds a digit, such as EC2RoleRequestError.
func isIdentifier(s string) bool {
	digits, run, longest := 0, 0, 0
	for i := range len(s) {
		if run++; !isLower(s[i]) {
			run = 0
		}
		if longest = max(longest, run); isDigit(s[i]) {
			digits++
		}
	}
	return isUpper(s[0]) && digits <= 2 && longest >= 4
}

// workloadOf is the name that the pods of one workload share.
func workloadOf(pod string) string {
	name, _, _ := strings.Cut(maskName(strings.Trim(pod, `"'`)), anyPart)
	if name == anyHost && strings.Contains(pod, "-debug") {
		return "node-debug"
	}
	if isPlaceholders(name) {
		return ""
	}
	return strings.TrimRight(name, "-.")
}
