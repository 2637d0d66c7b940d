package engine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const (
	dialTimeout        = 5 * time.Second
	handshakeTimeout   = 10 * time.Second
	maxIdleConnections = 64
	// Below the minute after which most load balancers drop an idle connection.
	idleTimeout = 50 * time.Second
)

// node is the way to one address.
type node struct {
	// name is the address with no login and no query.
	name        string
	base        *url.URL
	transport   *elastictransport.Client
	connections *transport.Transport
}

// nodes checks the options and builds a node for each address.
func (c Connection) nodes() ([]*node, error) {
	var problems conf.Problems
	c.checkLogins(&problems)
	if c.TLS != nil && c.SSL != nil {
		problems.Add("ssl", "is set together with tls; keep one")
	}
	proxy, err := c.proxy()
	problems.Merge("proxy", err)
	addresses := c.addresses(&problems)
	urls := make([]*url.URL, len(addresses))
	var inherited string
	for i, address := range addresses {
		scheme := "http"
		if cmp.Or(address.TLS, address.SSL, c.TLS, c.SSL) != nil || c.CAFingerprint != nil || c.AWS != nil {
			scheme = "https"
		}
		urls[i], err = address.resolve(scheme)
		problems.Merge(address.setting, err)
		if err == nil && urls[i].User != nil && inherited == "" {
			inherited = basicFromURL(urls[i].User) // Node.js logs in to every node with the first URL's user.
		}
	}
	var nodes []*node
	for i, address := range addresses {
		if urls[i] != nil {
			header := c.header(address, urls[i], inherited, &problems)
			nodes = append(nodes, c.newNode(address, urls[i], header, proxy, &problems))
		}
	}
	return nodes, problems.Err()
}

func (c Connection) newNode(address located, base *url.URL, header http.Header, proxy proxyFunc, problems *conf.Problems) *node {
	section, chosen := chooseTLS(c.TLS, c.SSL)
	if name, own := chooseTLS(address.TLS, address.SSL); own != nil {
		section, chosen = address.setting+"."+name, own
	}
	settings := *cmp.Or(chosen, &transport.TLSConfig{})
	if c.CAFingerprint != nil {
		settings.Pin, settings.ServerName = c.CAFingerprint, cmp.Or(settings.ServerName, base.Hostname())
		if base.Scheme != "https" {
			problems.Merge(address.setting, errors.New("must start with https://, as caFingerprint is set"))
		}
	}
	connections, err := settings.NewTransport(&http.Transport{
		Proxy:               proxy,
		DialContext:         dial,
		TLSHandshakeTimeout: handshakeTimeout,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleTimeout,
		WriteBufferSize:     2 * smallBody,
		DisableCompression:  !c.SuggestCompression,
	})
	problems.Merge(section, err)
	origin := &url.URL{Scheme: base.Scheme, Host: base.Host}
	options := []elastictransport.Option{
		elastictransport.WithURLs(origin), elastictransport.WithTransport(connections), elastictransport.WithHeader(header),
		elastictransport.WithUserAgent("kebridge"), elastictransport.WithDisableRetry(),
	}
	if c.AWS != nil {
		signer, err := c.AWS.signer(base.Hostname())
		problems.Merge("aws", err)
		options = append(options, elastictransport.WithInterceptors(signer))
	}
	transport, err := elastictransport.NewClient(options...)
	problems.Merge(address.setting, err)
	return &node{name: origin.String() + strings.TrimRight(base.EscapedPath(), "/"), base: base, transport: transport, connections: connections}
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func validHeaderValue(value string) bool { return !strings.ContainsFunc(value, unicode.IsControl) }

// header holds what is sent with every request to a node, its login included.
func (c Connection) header(address located, base *url.URL, inherited string, problems *conf.Problems) http.Header {
	header := make(http.Header)
	switch logins := c.logins(); {
	case c.AWS != nil:
	case address.Auth != "":
		header.Set("Authorization", basic(string(address.Auth)))
	case len(logins) > 0:
		header.Set("Authorization", logins[0].header)
	case base.User != nil:
		header.Set("Authorization", basicFromURL(base.User))
	case inherited != "":
		header.Set("Authorization", inherited)
	}
	add := func(setting string, headers map[string]conf.Secret) {
		for name, value := range headers {
			if !headerName.MatchString(name) || !validHeaderValue(string(value)) {
				problems.Merge(setting, errors.New(`must be pairs such as "X-Team": "search", with no space or colon in a name and no line break in a value`))
			}
			header.Set(name, string(value))
		}
	}
	add("headers", c.Headers)
	add(address.setting+".headers", address.Headers)
	return header
}

type proxyFunc = func(*http.Request) (*url.URL, error)

// proxy falls back on HTTPS_PROXY and its kin, which never apply to loopback.
func (c Connection) proxy() (proxyFunc, error) {
	if c.Proxy == "" {
		return http.ProxyFromEnvironment, nil
	}
	address, err := parseURL(c.Proxy, "http")
	if err == nil && !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme) {
		err = errors.New("must start with http://, https:// or socks5://")
	}
	return http.ProxyURL(address), err
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return directConn{conn}, nil
}

// send puts the node's path prefix and query on a copy of the request. The transport's own prefixing
// would lose the escaping of a slash in a document id.
func (n *node) send(ctx context.Context, request *http.Request) (*http.Response, error) {
	request = request.Clone(ctx)
	if prefix := strings.TrimRight(n.base.EscapedPath(), "/"); prefix != "" {
		request.URL.RawPath = prefix + request.URL.EscapedPath()
		request.URL.Path = strings.TrimRight(n.base.Path, "/") + request.URL.Path
	}
	if n.base.RawQuery != "" {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+n.base.RawQuery, "&")
	}
	if request.GetBody != nil {
		var err error
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return n.transport.Perform(request)
}
