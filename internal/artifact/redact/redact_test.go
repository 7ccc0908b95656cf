package redact

import (
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/flaketrail/flaketrail/internal/testkit/benchtest"
)

// The made-up credentials are put together here, so that no scanner takes this file for a leak.
var (
	random  = strings.Repeat("aB3dE6gH", 4)
	keyLine = random + random
	begin   = "-----BEGIN RSA " + "PRIVATE KEY-----"
)

// In each leak, the credential is between « and ».
var leaks = append([]string{
	"password=«swordfish» next",
	"Password: «swordfish»\nnext",
	"the password: «s3cret!,x» was refused",
	`{"password": "«two words»", "user": "me"}`,
	`msg="{\"password\":\"«swordfish»\"}"`,
	`user: "kubeadmin", and password: "«aaaaa-bbbbb-ccccc»"`,
	"run --password «swordfish» --verbose",
	"run --token «swordfish»",
	"export AWS_SECRET_ACCESS_KEY=«/" + random + "»",
	"client_secret=«swordfish»&grant_type=x",
	`Config{Host:"a", BearerToken:"«abcdefgh»"}`,
	"token: «aBcDeFgHiJkLmNoPq»",
	"clientSecret: «swordfish»",
	"GET /x?token=«" + random + "»&a=b",
	"token: «0123456789abcdef0123»",
	"AccountKey=«" + random + "==»;Suffix=x",
	"client-key-data: «" + random + "»",
	"-H 'Authorization: Bearer «" + random + "»'",
	"Authorization: Basic «dXNlcg==»",
	"with bearer «" + random + "» failed",
	"Set-Cookie: «session=abc; Path=/»\nnext",
	"clone https://me:«swordfish»@example.com/x",
	`{"auths":{"example.com":{"auth":"«dXNlcg==»"}}}`,
	"oc login https://api:6443 -u me -p «swordfish»",
	"curl -k -u me:«swordfish» https://example.com",
	"https://example.com/a?sig=«" + random + "»&se=1",
	"X-Amz-Signature=«" + random + "»",
	begin + "«\n" + keyLine + "\n" + keyLine + "\nab==»\n-----END",
	begin + `«\n` + keyLine + `\n` + random + `»\n-----END`,
	"[... 9 lines]\n«" + keyLine + "»\n-----END",
	"data «LS0tLS1" + "CRUdJT" + random + "»",
	"got «ey" + "J" + random + "." + random + "." + random + "» back",
	"sha256~«" + random + "»",
	"id «AK" + "IA" + strings.Repeat("A1", 8) + "»",
	"«gh" + "p_" + random + "»",
	"«xo" + "xb-1-" + random + "»",
	"https://hooks.slack" + ".com/services/«T1/B2/" + random + "»",
	"«AI" + "za" + random + "»",
	"«ATA" + "TT" + random + "»",
	"«hv" + "s." + random + "»",
	"«do" + "p_v1_" + strings.Repeat("0a", 32) + "»",
	"no key tells of «" + random + "» here",
	"GET /a/long/path/of/ordinary/words/that/leads/to/the/hook/«" + random + "»",
	"node sh[1]: " + begin + "«\nnode sh[1]: " + keyLine + "\nnode sh[1]: abcd»\nnode sh[1]: -----END",
	begin + `«\r\n` + keyLine + `\r\nabcd»\r\n-----END`,
	"node sh[1]: «aBc=»\nnode sh[1]: -----END PRIVATE KEY-----",
	"auths:\n  example.com:\n    auth: «bWU6c3dvcmQ=»",
	"- name: DB_PASSWORD\n  value: «swordfish»",
	"12:00 a | - name: CLIENT_SECRET\n12:00 a |   value: «swordfish»",
	`{"name":"API_TOKEN","value":"«swordfish»"}`,
	"EnvVar{Name:DB_PASSWORD,Value:«swordfish»,ValueFrom:nil,}",
	`<add key="Password" value="«swordfish»"/>`,
	"<password>«two words»</password>",
	"password: |\n  «swordfish»\nnext",
	"data:\n  anything: «c3dvcmRmaXNo»\nkind: Secret",
	"stringData:\n  anything: «swordfish»\nkind: Secret",
	"map[password:[«115 119 111 114 100»]]",
	`Header{"Authorization":[]string{"Basic «dXNlcg==»"}}`,
	`Header{"X-Auth-Token":[]string{"«swordfish»"}}`,
	"map[Accept:[*/*] Cookie:[«session=abc»]]",
	`["run", "--password", "«swordfish»"]`,
	"copy --src-creds «me:swordfish» a b",
	"export ADMIN_PASS=«swordfish»",
	"Server=db;Uid=me;Pwd=«swordfish»",
	"SIGNING_KEY=«0123456789abcdef0123»",
	"configure set aws_secret_access_key «0a1b2c3d4e5f6a7b8c9d»",
	"sshpass -p «swordfish» ssh host",
	"mysql -u me -p«swordfish» db",
	"ipmitool -U me -P «swordfish» power on",
	"htpasswd -c -B -b users me «swordfish»",
	"echo «swordfish» | podman login -u me --password-stdin",
	"machine example.com login me password «swordfish»",
	"https://example.com/a?Expires=1&Signature=«0a1b~2c3d4e5f6a7b8c9d»&Id=K",
	"https://me:«sword@fish»@example.com/x",
}, printedForms...)

var unmarked = strings.NewReplacer("«", "", "»", "")

var prose = []string{
	"unable to get token: connection refused",
	`failed to get secret: secrets "serving-cert" not found`,
	"failed to read password: permission denied",
	"missing secret=openshift-config/pull-secret-2",
	`secret: "etcd-peer-ip-10-0-1-2.ec2.internal"`,
	"secretName: serving-cert-12345678901234567",
	"export TOKEN=$(cat /run/token) PASSWORD=${PASSWORD} REGISTRY_SECRET=/var/run/secrets/pull",
	`"passphrase": null,`,
	"automountServiceAccountToken: false",
	"invalid bearer token, lookup failed",
	"https://example.com:6443/api@v1 and quay.io/a/b@sha256:" + strings.Repeat("0a", 32),
	strings.Repeat("0a", 32),
	"TestCreateClusterPrivateWithRoute/ValidateHostedCluster/EnsureNo",
	"--- PASS: TestAWSEBSVolumeV2IsAttachedToTheNewNode (0.01s)",
	"pass=12 fail=0 bypass=cache PWD=/go/src",
	`secret "kubeadmin-password" not found`,
	`podKey="0a1b2c3d-0a1b-4c3d-8e9f-0a1b2c3d4e5f" key=node.kubernetes.io/not-ready`,
	"- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:",
	"{Name:DB_PASSWORD Value: ValueFrom:nil}",
	"the flag --password is required with --pull-secret pull",
	"module v1.0.0 h1:" + random + "=",
	"data:\n  replicas: three",
	"basic authentication failed, auth: denied",
	"failed to get token: x509: certificate signed by unknown authority",
	"failed to refresh token: http2 connection lost",
	"token: Post https://example.com/token: EOF",
	"  password: Invalid value: must be set",
	"the password is incorrect, and the token is expired",
	"password for user admin: authentication failed",
	"PASSWORD_FILE=creds.txt TOKEN_TIMEOUT=3600s SECRET_NAME=pull0123456789abcdef",
	"VolumeSource{Secret:&SecretVolumeSource{SecretName:etcd-1,},Token:nil,Password:,}",
	"  secret: etcd0123\n  token:\n    expirationSeconds: 3600",
	"  password:\n    name: db\n",
	`PASSWORD='$ADMIN_PASSWORD' token={{ .Token }} "password": "<hidden>"`,
	`sed -r "s/api-token=[A-Za-z0-9]+/hidden/"`,
	"pull docker://busybox:latest@sha256:" + strings.Repeat("0a", 32),
	"authorization: forbidden for system:serviceaccount:a:b",
	"GET /status?code=503",
	"vault login -path=ldap -method=userpass",
	"oc login https://x && mkdir -pv a; find . -print0",
	"podman run --user 1000:1000 a; podman run --user core:root a; podman run --user $UID:$GID a",
	"oc adm policy add-role-to-user view --user=system:serviceaccount:a:b --user kube:admin",
	"date -u +%H:%M; go get -u https://example.com/a",
	"the authorization token has expired, and authorization header is missing",
	`WWW-Authenticate: Bearer realm="example"`,
	`"secrets": ["pull-secret", "etcd-1"], "keys": ["name", "zone"], "passwords": [], "tokens": [{"name": "a"}]`,
	"failed to compare passwords: [permission denied]",
	"passwords: they do not match",
	"secrets:\n- name: builder\ntokens:\n- audience: api",
	`{"name":"A","value":"plain"},{"name":"DB_PASSWORD","valueFrom":{}}`,
}

func TestCredentialsAreReplaced(t *testing.T) {
	t.Parallel()
	for _, leak := range leaks {
		before, rest, _ := strings.Cut(leak, "«")
		secret, after, _ := strings.Cut(rest, "»")
		if got, want := Text(before+secret+after), before+Mark+after; got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestEncodingsHideNoCredential(t *testing.T) {
	t.Parallel()
	quote := func(s string) string { q := strconv.Quote(s); return q[1 : len(q)-1] }
	encodings := map[string]func(string) string{
		"quoted": quote, "quoted twice": func(s string) string { return quote(quote(s)) },
		"in a URL": url.PathEscape, "in HTML": html.EscapeString,
		"quoted in a URL": func(s string) string { return url.PathEscape(quote(s)) },
	}
	for name, encode := range encodings {
		for _, leak := range leaks {
			before, rest, _ := strings.Cut(leak, "«")
			secret, after, _ := strings.Cut(rest, "»")
			if got := Text(encode(before + secret + after)); strings.Contains(got, encode(secret)) {
				t.Errorf("%s: %q is still in %q", name, secret, got)
			}
		}
	}
}

func TestRedactingAgainChangesNothing(t *testing.T) {
	t.Parallel()
	for _, leak := range leaks {
		if once := Text(unmarked.Replace(leak)); Text(once) != once {
			t.Errorf("%q became %q", once, Text(once))
		}
	}
}

// BenchmarkLinearity reports how much more a byte costs in a text 16 times as long: about 1 if
// the time is linear, and 16 if it is quadratic. Each text repeats what starts a search for a credential.
func BenchmarkLinearity(b *testing.B) {
	units := []string{`\`, `\n`, "%25", "&amp;", "a", "aB3", " ", begin, begin + "\n" + keyLine, "name: token\n", `password="`, "password=", "data: a: b ", "token:[",
		"password:\n ", "  password: a ", "A_TOKEN_", "data:\n", "secret generic --from-literal=a=b ", "://a:b/", "token:[1 ",
		`tokens:["a",`, `passwords:["`, "passwords:\n- a", "tokens:[a ", "login -pa ", "login -path", "--user system:", "--user=kube:a", "authorization: value "}
	for _, shape := range shapes {
		units = append(units, shape.starts[0], shape.starts[0]+" a=")
	}
	cost := func(unit string, size int) float64 {
		text, least := strings.Repeat(unit, size/len(unit)), time.Hour
		for range 3 {
			least = min(least, benchtest.CPUTime(b, func() { Text(text) }))
		}
		return float64(least) / float64(len(text))
	}
	var growth, slowest float64
	var worst string
	for b.Loop() {
		for _, unit := range units {
			long := cost(unit, 128<<10)
			if ratio := long / cost(unit, 8<<10); ratio > growth {
				growth, worst = ratio, unit
			}
			slowest = max(slowest, long)
		}
	}
	b.Logf("the cost grows most for %q", worst)
	b.ReportMetric(growth, "worst-growth")
	b.ReportMetric(slowest, "worst-ns/byte")
}

func TestAKeyCutShortDoesNotHideTheNextCredential(t *testing.T) {
	t.Parallel()
	if got, want := Text(begin+"\n"+keyLine+"\npassword=swordfish"), begin+Mark; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProseStaysWhole(t *testing.T) {
	t.Parallel()
	for _, text := range prose {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// FuzzText holds two promises: whatever lines surround a credential, it goes, and valid text stays valid.
func FuzzText(f *testing.F) {
	for i, text := range append(leaks[:len(leaks):len(leaks)], prose...) {
		f.Add(unmarked.Replace(text), uint8(i))
	}
	f.Fuzz(func(t *testing.T, around string, pick uint8) {
		if got := Text(around); utf8.ValidString(around) && !utf8.ValidString(got) {
			t.Errorf("%q became %q", around, got)
		}
		before, rest, _ := strings.Cut(leaks[int(pick)%len(leaks)], "«")
		secret, after, _ := strings.Cut(rest, "»")
		if got := Text(around + "\n" + before + secret + after + "\n" + around); strings.Count(got, secret) > 2*strings.Count(around, secret) {
			t.Errorf("%q is still in %q", secret, got)
		}
	})
}
