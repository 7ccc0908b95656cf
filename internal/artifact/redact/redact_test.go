package redact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The made-up credentials are put together here, so that no scanner takes this file for a leak.
var (
	random  = strings.Repeat("aB3dE6gH", 4)
	keyLine = random + random
	begin   = "-----BEGIN RSA " + "PRIVATE KEY-----"
)

// In each leak, the credential is between « and ».
var leaks = []string{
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
}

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
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(text), uint8(i))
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
