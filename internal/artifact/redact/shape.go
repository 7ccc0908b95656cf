package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// A finder returns the credentials that belong to the literal text[at:end].
type finder func(text string, at, end int) []span

// A shape is one way in which a credential shows in text.
type shape struct {
	find finder
	// starts are lower-case literals of three or more bytes. find is tried only where the text has one, in any case.
	starts []string
}

func on(find finder, starts ...string) shape { return shape{find, starts} }

// matching finds the first group of a pattern that matches from the start of the literal.
func matching(pattern string) finder {
	re := regexp.MustCompile(`^(?:` + pattern + `)`)
	return func(text string, at, _ int) []span {
		if m := re.FindStringSubmatchIndex(text[at:]); m != nil {
			return []span{{at + m[2], at + m[3]}}
		}
		return nil
	}
}

// near spares a costly finder where the next 400 bytes lack a text that it needs.
func near(needed string, find finder) finder {
	return func(text string, at, end int) []span {
		if !strings.Contains(text[end:min(len(text), end+400)], needed) {
			return nil
		}
		return find(text, at, end)
	}
}

// only keeps those of a finder's finds that pass a test.
func only(passes func(found string) bool, find finder) finder {
	return func(text string, at, end int) []span {
		return slices.DeleteFunc(find(text, at, end), func(s span) bool { return !passes(text[s.from:s.to]) })
	}
}

// longOption is a word that only looks like a one-letter flag with its value.
var longOption = regexp.MustCompile(`^-(?:pa(?:ss|th)|port|pr(?:o(?:file|ject|vider|xy)|int|une)|perm|all|auth|wait)[a-z-]*(?:=|$)`)

// option finds the value of a command's one-letter flag, apart from the flag or glued to it.
func option(command, flag string) finder {
	apart := matching(command + arguments + flag + flagValue + argument)
	// A shorter value is mostly a further flag, as in -pv, and one behind a ; or a pipe is another command's.
	glued := only(func(value string) bool { return !longOption.MatchString(flag + value) },
		matching(command+`(?:[^\n;|&]{0,200}?[ "',])??`+flag+`["']?([^\s"'$\\=,-][^\s"']{3,})`))
	return near(flag, func(text string, at, end int) []span { return append(apart(text, at, end), glued(text, at, end)...) })
}

const (
	// headerValue leads from a header's name to its value, as HTTP, JSON, Go and Python print it.
	headerValue = `["']?\]? *[:=,][ \t]*(?:\[\]string\{|\[)?["']?`
	// arguments passes over some of a command's arguments, which may be continued on further lines.
	arguments = `(?:(?:[^\n]|\\\n){0,200}?[ "',])??`
	// argument is a credential given to a command. One that starts with $ is only a variable's name.
	argument = `["']?([^\s"'$\\-][^\s"']*)`
	// flagValue leads from a flag to its value, in a shell or in a list of arguments.
	flagValue = `(?:[ =]+|["'], ?)`
)

var shapes = []shape{
	on(strong.assigned, "password", "passwd", "passphrase", "requirepass"),
	on(weak.assigned, "token", "secret", "credential", "credentials", "creds", "apikey", "api_key", "api-key",
		"accesskey", "access_key", "access-key", "secretkey", "secret_key", "secret-key", "accountkey", "account_key", "account-key",
		"privatekey", "private_key", "private-key", "key-data", "activationkey", "dockerconfigjson", "dockercfg"),
	on(short.assigned, "pass", "pwd", "_pw", "psk", "keypass"),
	on(faint.assigned, "key", "auth", "_pat", "signature", "_sig", "hmac", "sessionid", "session_id", "session-id", "_session"),
	on(secretData, "data:", `data":`),

	on(matching(`(?i)bearer +([\w.~+/=-]*\d[\w.~+/=-]{6,}|[\w.~+/=-]{20,})`), "bearer "),
	on(afterScheme, "authorization"),
	on(matching(`(?i)auth(?:_header)?["']? *[:=] *["']?bearer +([\w.~+/=-]+)`), "auth:", "auth=", `auth"`, "auth_header"),
	on(only(looksRandom, matching(`(?i)authorization`+headerValue+`(?:[\w-]{1,20} )?([\w.~+/=-]{1,200})`)), "authorization"), // any other scheme, or none
	on(matching(`(?i)cookie`+headerValue+`([\w.-]+=[^\r\n"'\]\\]+)`), "cookie"),
	on(userAndPassword, "basic ", "auth:", `auth":`, "auth':", "auth="),
	on(matching(`"auth" *: *"([\w+/=-]+)`), `"auth"`),
	on(matching(`(?i)auth(?:=\(|\()["'][^"'\n]{1,80}["'], ?["']([^"'\n]+)`), "auth=(", "auth("),
	on(userInfo, "://"),
	on(beforeAddress, "@tcp(", "@unix("),
	on(only(looksRandom, matching(`.code=([\w.~-]{1,200})`)), "?code=", "&code="), // of OAuth
	on(matching(`(?i)(?:[?&]sig|[?&-]signature)=([\w%+/=~-]{16,})`), "?sig=", "&sig=", "?signature=", "&signature=", "-signature="),
	on(matching(`(?:hooks\.slack\.com/(?:services|workflows|triggers)|webhook\.office\.com/webhookb2|discord\.com/api/webhooks)/([\w/@-]+)`),
		"hooks.slack.com/", "webhook.office.com/", "discord.com/"),

	on(option(`(?:login|sshpass|mongo|mongosh)[ "]`, "-p"), "login ", `login"`, "sshpass ", "mongo ", "mongosh "),
	on(option(`ldap[a-z]{3,6} `, "-w"), "ldap"),
	on(matching(`-pass(?:in|out|word)? pass:`+argument), "-pass"), // openssl
	on(secretLiterals, "secret generic "),
	on(only(looksRandom, matching(`vault login `+argument)), "vault login "),
	on(matching(`(?:mysql|mysqldump|mariadb|sshpass) `+arguments+`-p`+argument), "mysql ", "mysqldump ", "mariadb ", "sshpass "),
	on(option(`ipmitool `, "-P"), "ipmitool "),
	on(option(`redis-cli `, "-a"), "redis-cli "),
	on(matching(`(?:curl|govc) `+arguments+`(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+)["']?[^\s:]*:([^\s"'$/][^\s"']*)`), "curl ", "govc "),
	on(userOption, "--user", "--proxy-user", " -u "),
	on(matching(`htpasswd (?:-\w+ )*-\w*b\w* (?:-\w+ )*(?:[^\s|>]+ ){1,2}["']?([^\s"'$|>][^\s"']*)`), "htpasswd "),
	on(near("--password-stdin", matching(`echo (?:-n )?`+argument+`["']? *\|[^\n]{0,200}--password-stdin`)), "echo "),
	on(near("chpasswd", matching(`echo ["']?[\w.-]{1,40}:`+argument+`["']? *\|[^\n]{0,40}chpasswd`)), "echo "),
	on(matching(`login \S+\s+password ([^\s"']+)(?:[\r\n"']|$)`), "login "), // .netrc
	on(matching(`(?i)identified by '([^'\n]+)`), "identified by "),

	// A whole file in base64 may hold anything, and tells a reader nothing.
	on(matching(`;base64,([A-Za-z0-9+/]{16,}=*)`), ";base64,"),
	on(near("base64 -", matching(`echo (?:-n )?["']?([A-Za-z0-9+/]{8,}=*)["']? *\| *base64 -(?:d|-decode)`)), "echo "),
	on(privateKey, "-----begin "),
	on(lastKeyLine, "-----end "),
	on(matching(`(LS0tLS1CRUdJT[A-Za-z0-9+/=]{20,})`), "ls0tls1crudjt"),                                    // a PEM file in base64
	on(matching(`(eyJ[\w+/=-]{17,}(?:\.[\w-]+){0,4})`), "eyj"),                                             // a JWT, or JSON in base64 such as a pull secret
	on(matching(`(\$(?:2[aby]|apr1|[56])\$[\w./$]{20,})`), "$2a$", "$2b$", "$2y$", "$apr1$", "$5$", "$6$"), // a password's hash
	on(matching(`sha256~([\w-]{20,})`), "sha256~"),                                                         // an OpenShift access token
	on(matching(`((?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16})`), "akia", "asia", "abia", "acca", "a3t"),
	on(matching(`((?:xox[abeoprs]|xapp)-[\w-]{10,})`), "xox", "xapp-"),
	on(matching(`(AIza[\w-]{30,}|ya29\.[\w.-]{20,})`), "aiza", "ya29."),                                      // Google
	on(matching(`\dQ~([\w~.-]{31,})`), "0q~", "1q~", "2q~", "3q~", "4q~", "5q~", "6q~", "7q~", "8q~", "9q~"), // an Azure client secret
	on(matching(`((?:gh[opsur]_|github_pat_|gl[a-z]{2,5}-|GR1348941|ATATT|hv[sb]\.|LTAI|AGE-SECRET-KEY-)[\w=-]{20,})`),
		"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glft-", "glcbt-", "glptt-", "glimt-", "gloas-",
		"glsoat-", "glffct-", "gr1348941", "atatt", "hvs.", "hvb.", "ltai", "age-secret-key-"),
	// The tokens of these vendors can be too short, or too much like a digest, for generatedWords.
	on(vendorToken, "dapi", "doo_v1_", "dop_v1_", "dor_v1_", "dp.pt.", "dt0c01.", "glsa_", "npm_", "pmak-", "pul-", "pscale_",
		"rdme_", "rubygems_", "sg.", "sgp_", "shpat_", "shpca_", "shppa_", "shpss_", "shippo_", "sk-", "sk_", "rk_", "sm_aat_", "sm_pat_",
		"sm_sat_", "sntryu_", "sq0atp-", "xkeysib-", "flwseck_", "glc_", "ntn_", "pat.", "sat.", "s-s4t2", "duffel_"),
	on(matching(`((?:hf|api_org)_[A-Za-z]{34}|v1\.0-[0-9a-f]{24}-[0-9a-f]{146})`), "hf_", "api_org_", "v1.0-"),
}

var (
	tokenBody = regexp.MustCompile(`^[\w.=+/-]{0,40}?[A-Za-z0-9]{12}[\w.=+/-]{0,200}`)
	// slashedPassword is user:password@ where the password has a slash that was not escaped. A port begins with a digit.
	slashedPassword = regexp.MustCompile(`^[\w.-]{1,64}:[A-Za-z][^\s"'@:]{0,64}@`)
	base64Run       = regexp.MustCompile(`^ *["']?([A-Za-z0-9+/]{6,200}={0,2})`)
)

// afterScheme finds what follows an authorization header's name and a known scheme, whatever it looks like.
// Between the two may stand quotes, brackets, the word "header" or "value", and a line end.
var afterScheme = matching(`(?i)authorization(?:[\s"':=>,\[\]{]{1,60}(?:header|value|string)){0,2}[\s"':=>,\[\]{]{0,60}[:=>,\[{][\s"']{0,60}` +
	`(?:basic|bearer|token|negotiate|ntlm|apikey|splunk|sharedkey|aws)[ \t]+["']?([\w.~+/=:-][^\s"'\\,;&<>)\]}` + "`" + `]*)`)

var (
	userAndSecret = regexp.MustCompile(`^(?:--(?:proxy-)?user(?:name)?| -u)` + flagValue + `["']?([A-Za-z][\w.@\\-]{0,64}):([^\s"'$/][^\s"']{0,200})`)
	// systemGroup follows the user that a container runs as.
	systemGroup = regexp.MustCompile(`^(?:\d{1,5}|root|wheel|users|nobody|nogroup)$`)
)

// userOption finds the password in any command's --user name:password. The names of Kubernetes' own users hold a colon too.
func userOption(text string, at, _ int) []span {
	m := userAndSecret.FindStringSubmatchIndex(text[at:])
	if m == nil {
		return nil
	}
	user, password := text[at+m[2]:at+m[3]], text[at+m[4]:at+m[5]]
	if user == "system" || user == "kube" || systemGroup.MatchString(password) {
		return nil
	}
	return []span{{at + m[4], at + m[5]}}
}

// vendorToken finds a word that begins with a vendor's prefix and goes on at random.
func vendorToken(text string, at, end int) []span {
	if at > 0 && classes[text[at-1]] != 0 {
		return nil
	}
	if body := tokenBody.FindString(text[end:]); count(body).breaks >= max(4, len(body)/6) {
		return []span{{at, end + len(body)}}
	}
	return nil
}

// userInfo finds a URL's password, or a token that stands in the place of its user.
func userInfo(text string, _, end int) []span {
	authority := text[end:]
	if i := strings.IndexAny(authority, "/ \t\r\n\"'"); i >= 0 {
		authority = authority[:i]
	}
	if strings.Contains(authority, ":") && !strings.Contains(authority, "@") {
		authority = slashedPassword.FindString(text[end:])
	}
	info := authority[:max(0, strings.LastIndexByte(authority, '@'))]
	if strings.HasPrefix(text[end+len(info):], "@sha256:") {
		return nil // an image with a tag and a digest
	}
	if user, _, ok := strings.Cut(info, ":"); ok {
		return []span{{end + len(user) + 1, end + len(info)}}
	}
	if len(info) >= minGenerated && looksRandom(info) {
		return []span{{end, end + len(info)}}
	}
	return nil
}

// beforeAddress finds the password in user:password@address, which has no scheme.
func beforeAddress(text string, at, _ int) []span {
	info := text[max(0, at-maxJudged):at]
	if _, password, ok := strings.Cut(info[strings.LastIndexAny(info, wordEnds)+1:], ":"); ok {
		return []span{{at - len(password), at}}
	}
	return nil
}

// userAndPassword finds user:password in base64, however short.
func userAndPassword(text string, _, end int) []span {
	if m := base64Run.FindStringSubmatchIndex(text[end:]); m != nil && strings.Contains(decodedText(text[end+m[2]:end+m[3]]), ":") {
		return []span{{end + m[2], end + m[3]}}
	}
	return nil
}

// decodedText returns the printable ASCII that a word holds in base64, if it does.
func decodedText(word string) string {
	plain, err := base64.StdEncoding.DecodeString(word)
	if err != nil || strings.ContainsFunc(string(plain), func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
		return ""
	}
	return string(plain)
}
