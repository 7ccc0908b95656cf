// Package access decides who may write. Anybody who reaches the service may read.
//
// On loopback with no authentication configured, everybody may write. Otherwise
// a writer needs a token, or a name from a trusted proxy. A write from another
// site's page is always refused.
package access

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/flaketrail/flaketrail/internal/ci"
)

// DefaultUserHeader is where oauth-proxy and oauth2-proxy put the user's name.
const DefaultUserHeader = "X-Forwarded-User"

var headerPattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Options are the settings of access. The zero value is the default service:
// on loopback, with no login.
type Options struct {
	// Listen is the host:port that the service listens on. Empty means loopback.
	Listen string
	// Tokens holds entries of the form name:token, separated by commas or lines.
	Tokens string
	// TokenFile names a file of such entries. A line that starts with # is a comment.
	TokenFile string
	// CreateToken writes TokenFile with a random token if it does not exist, and logs that token once.
	CreateToken bool
	// TrustedProxies are the addresses or CIDR ranges whose UserHeader is believed.
	TrustedProxies []string
	// UserHeader defaults to DefaultUserHeader.
	UserHeader string
	// PublicURL is the address at which people reach the service through a proxy.
	PublicURL string
	// Logger hears who may write, at start. Nil means slog.Default.
	Logger *slog.Logger
}

// Policy is the checked form of Options. It is safe for concurrent use.
type Policy struct {
	listen     string
	loopback   bool
	tokens     []token
	proxies    []netip.Prefix
	userHeader string
	public     *url.URL // nil if not set
	origins    *http.CrossOriginProtection
}

// New checks the options and reads the tokens. Its errors name the setting at fault, and never a token.
func New(opts Options) (*Policy, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	p := &Policy{
		listen:     opts.Listen,
		loopback:   opts.Listen == "" || isLoopback(hostname(opts.Listen)),
		userHeader: cmp.Or(opts.UserHeader, DefaultUserHeader),
		origins:    http.NewCrossOriginProtection(),
	}
	var err error
	if p.proxies, err = parseProxies(opts.TrustedProxies); err != nil {
		return nil, err
	}
	if !headerPattern.MatchString(p.userHeader) {
		return nil, ci.Errorf(ci.ErrInvalid, "--user-header: %q is not the name of a header", p.userHeader)
	}
	if len(p.proxies) == 0 && p.userHeader != DefaultUserHeader {
		return nil, ci.Errorf(ci.ErrInvalid, "--user-header needs --trusted-proxy: the header counts only from the proxy's address")
	}
	if opts.PublicURL != "" {
		if p.public, err = parsePublicURL(opts.PublicURL); err != nil {
			return nil, err
		}
		if err := p.origins.AddTrustedOrigin(p.public.String()); err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "--public-url: %w", err)
		}
	}
	if p.tokens, err = loadTokens(opts); err != nil {
		return nil, err
	}
	p.announce(opts.Logger)
	return p, nil
}

// announce points out the two set-ups whose effect may surprise.
func (p *Policy) announce(logger *slog.Logger) {
	switch {
	case p.authenticates():
	case !p.loopback:
		logger.Warn("read-only: set FLAKETRAIL_TOKENS, --token-file or --trusted-proxy to allow changes", "listen", p.listen)
	case p.public != nil && !isLoopback(p.public.Hostname()):
		logger.Warn("everybody who comes through the proxy may write: set FLAKETRAIL_TOKENS, --token-file or --trusted-proxy to require a login",
			"public_url", p.public.String())
	}
}

func (p *Policy) authenticates() bool { return len(p.tokens) > 0 || len(p.proxies) > 0 }

// BaseURL is the base of the links that we send out, with no final slash: the
// public URL, or else the listening address. It never comes from a request.
func (p *Policy) BaseURL() string {
	if p.public != nil {
		return p.public.String()
	}
	host, port, err := net.SplitHostPort(p.listen)
	if err != nil {
		return "http://localhost"
	}
	if addr, err := netip.ParseAddr(host); host == "" || (err == nil && addr.IsUnspecified()) {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// parsePublicURL returns the URL in the form of a browser's Origin header.
func parsePublicURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil {
		return nil, ci.Errorf(ci.ErrInvalid, "--public-url: want a URL such as https://flaketrail.example.com")
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, ci.Errorf(ci.ErrInvalid, "--public-url: %q has more than a host; flaketrail cannot be served under a path", text)
	}
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)}, nil
}

func parseProxies(entries []string) ([]netip.Prefix, error) {
	var proxies []netip.Prefix
	for _, entry := range entries {
		cidr := strings.TrimSpace(entry)
		if addr, err := netip.ParseAddr(cidr); err == nil {
			addr = addr.Unmap().WithZone("")
			cidr = fmt.Sprintf("%s/%d", addr, addr.BitLen())
		}
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			return nil, ci.Errorf(ci.ErrInvalid, "--trusted-proxy: %q is not an IP address or a range such as 10.0.0.0/24", entry)
		}
		if prefix.Bits() == 0 {
			return nil, ci.Errorf(ci.ErrInvalid, "--trusted-proxy: %s would let anybody claim any name; give the proxy's own address", entry)
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

// hostname returns the host of host[:port], in one spelling.
func hostname(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// isLoopback reports whether a host means this machine whatever DNS says.
func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || (err == nil && addr.IsLoopback())
}
