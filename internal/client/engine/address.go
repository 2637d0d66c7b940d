package engine

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Address is one node: a URL, an object with a URL, or the legacy client's object of parts.
type Address struct {
	URL conf.Secret `json:"url"`

	Protocol string                 `json:"protocol" enum:"http,https,http:,https:"`
	Host     conf.Secret            `json:"host"`
	Port     int                    `json:"port"`
	Path     string                 `json:"path"`
	Auth     conf.Secret            `json:"auth"`
	Query    map[string]conf.Secret `json:"query"`

	Headers map[string]conf.Secret `json:"headers"`
	TLS     *transport.TLSConfig   `json:"tls"`
	SSL     *transport.TLSConfig   `json:"ssl"`

	ID    unused `json:"id"`
	Agent unused `json:"agent"`
	Roles unused `json:"roles"`
}

// UnmarshalJSON reads text or an object.
func (a *Address) UnmarshalJSON(data []byte) error {
	if value := gjson.ParseBytes(data); value.Type == gjson.String {
		a.URL = conf.Secret(value.Str)
		return nil
	}
	type fields Address
	return conf.Decode(data, (*fields)(a))
}

// Cloud names a deployment in Elastic Cloud.
type Cloud struct {
	ID       string      `json:"id"`
	Username string      `json:"username"`
	Password conf.Secret `json:"password"`
}

// url decodes an id, which is "name:" and the base64 of "domain[:port]$engine[:port]$kibana".
func (c Cloud) url() (conf.Secret, error) {
	id := strings.TrimRight(strings.TrimSpace(c.ID), "=")
	decoded, err := base64.RawStdEncoding.DecodeString(id[strings.LastIndexByte(id, ':')+1:])
	parts := strings.Split(string(decoded), "$")
	if err != nil || len(parts) < 2 || parts[0] == "" || parts[1] == "" {
		return "", errors.New("is not a Cloud ID; copy it whole from the deployment's page in Elastic Cloud")
	}
	domain, domainPort, _ := strings.Cut(parts[0], ":")
	name, port, _ := strings.Cut(parts[1], ":")
	return conf.Secret("https://" + strings.TrimSuffix(name+"."+domain+":"+cmp.Or(port, domainPort), ":")), nil
}

// located is an address with the path of its setting.
type located struct {
	Address
	setting string
}

var nextURL = regexp.MustCompile(`(?i)\s*,\s*(https?://)`)

// addresses lists the nodes, whichever option names them.
func (c Connection) addresses(problems *conf.Problems) []located {
	var all []located
	if c.Cloud.ID != "" {
		address, err := c.Cloud.url()
		problems.Merge("cloud.id", err)
		all = append(all, located{Address{URL: address}, "cloud.id"})
	}
	for _, option := range []struct {
		name string
		list []Address
	}{{"node", c.Node}, {"nodes", c.Nodes}, {"host", c.Host}, {"hosts", c.Hosts}} {
		if len(all) > 0 && len(option.list) > 0 {
			problems.Add(option.name, "is set together with %s; list all nodes under one of them", all[0].setting)
			continue
		}
		for i, address := range option.list {
			setting := option.name
			if len(option.list) > 1 {
				setting += fmt.Sprintf("[%d]", i)
			}
			// An environment variable can only list nodes with commas.
			for one := range strings.SplitSeq(nextURL.ReplaceAllString(string(address.URL), "\x00$1"), "\x00") {
				address.URL = conf.Secret(one)
				all = append(all, located{address, setting})
			}
		}
	}
	if len(all) == 0 {
		problems.Add("node", `is missing; give the engine's address, such as "http://localhost:9200"`)
	}
	return all
}

// resolve returns the node's URL. scheme applies where the address has none.
func (a Address) resolve(scheme string) (*url.URL, error) {
	parsed, err := parseURL(cmp.Or(a.URL, a.Host), cmp.Or(strings.TrimSuffix(a.Protocol, ":"), scheme))
	if err != nil {
		return nil, err
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("must start with http:// or https://")
	}
	const legacyPort = 9200
	if a.Port != 0 || a.URL == "" && parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), strconv.Itoa(cmp.Or(a.Port, legacyPort)))
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	if a.Path != "" {
		parsed.Path, parsed.RawPath = "/"+strings.TrimLeft(a.Path, "/"), ""
	}
	query := parsed.Query()
	for name, value := range a.Query {
		query.Set(name, string(value))
	}
	parsed.RawQuery = query.Encode()
	return parsed, nil
}

// parseURL never quotes its input, which may hold a password.
func parseURL(address conf.Secret, scheme string) (*url.URL, error) {
	text := strings.TrimSpace(string(address))
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	parsed, err := url.Parse(text)
	// After a bare / ? or # in a password, the parser takes the login for the host.
	if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Host, ",") || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, errors.New(`must be an address such as "https://host:9200"; in a password, write / ? # and % as %2F %3F %23 and %25`)
	}
	return parsed, nil
}
