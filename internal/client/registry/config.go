package registry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const defaultTimeout = 10 * time.Second

// Config is sourceConfig.schemaRegistry.
type Config struct {
	// URL holds the addresses of one registry; an entry may list several with commas. They are secrets
	// because they may hold a login.
	URL  []conf.Secret       `json:"url"`
	Auth Auth                `json:"auth"`
	TLS  transport.TLSConfig `json:"tls"`
	// Headers go with every request.
	Headers map[string]conf.Secret `json:"headers"`
	// RequestTimeout applies to each address in turn.
	RequestTimeout conf.Duration `json:"requestTimeout"`
	// IgnoreRules reads values as they are, though their schema has a rule that should decrypt or change them first.
	IgnoreRules bool `json:"ignoreRules"`
}

// Auth is a basic login or a bearer token.
type Auth struct {
	Username conf.Secret `json:"username"`
	Password conf.Secret `json:"password"`
	Bearer   conf.Secret `json:"bearer"`
}

// UnmarshalJSON reads the object, or a URL or a list of URLs in its place.
func (c *Config) UnmarshalJSON(data []byte) error {
	if !gjson.ParseBytes(data).IsObject() {
		return conf.Decode(data, &c.URL)
	}
	type fields Config
	return conf.Decode(data, (*fields)(c))
}

// Validate returns every mistake as a conf.Problems. It makes no request.
func (c *Config) Validate() error {
	_, err := New(*c)
	return err
}

// node is one address of the registry.
type node struct {
	// base has no login and no final slash, so it is safe to print.
	base  string
	login *url.Userinfo
}

func (c *Config) nodes() ([]node, error) {
	var nodes []node
	for _, entry := range c.URL {
		for _, address := range splitAddresses(string(entry)) {
			// The error of url.Parse quotes the address. An @ after the host is the rest of a password.
			u, err := url.Parse(address)
			if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
				u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
				return nil, fmt.Errorf("address %d is not a URL such as https://registry:8081; "+
					"a password with special characters goes in auth.password", len(nodes)+1)
			}
			login := u.User
			u.User = nil
			nodes = append(nodes, node{base: strings.TrimRight(u.String(), "/"), login: login})
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("is missing; set it to an address such as https://registry:8081")
	}
	return nodes, nil
}

// splitAddresses splits a list at its commas, but not at one inside a password.
func splitAddresses(list string) []string {
	var addresses []string
	for piece := range strings.SplitSeq(list, ",") {
		switch last := len(addresses) - 1; {
		case strings.TrimSpace(piece) == "":
		case last >= 0 && !strings.Contains(piece, "://") && strings.Contains(list, "@"):
			addresses[last] += "," + strings.TrimSpace(piece)
		default:
			addresses = append(addresses, strings.TrimSpace(piece))
		}
	}
	return addresses
}

// header returns what every request carries.
func (c *Config) header() (http.Header, error) {
	var problems conf.Problems
	header := http.Header{"Accept": {mediaType + ", application/json"}, "User-Agent": {"kebridge"}}
	set := func(setting, name, value string) {
		if name == "" || strings.ContainsFunc(name, isNotInName) || strings.ContainsFunc(value, unicode.IsControl) {
			problems.Add(setting, "holds a character that an HTTP header cannot; remove it")
		}
		header.Set(name, value)
	}
	for name, value := range c.Headers {
		set("headers."+name, name, string(value))
	}
	switch auth := c.Auth; {
	case auth != Auth{} && header.Get("Authorization") != "":
		problems.Add("auth", "would replace the Authorization in headers; keep one")
	case auth.Bearer != "" && auth.Username+auth.Password != "":
		problems.Add("auth", "has both a bearer token and a username or password; keep one")
	case auth.Bearer != "":
		set("auth.bearer", "Authorization", "Bearer "+strings.TrimSpace(string(auth.Bearer)))
	case auth.Username != "":
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+auth.Password)))
	case auth.Password != "":
		problems.Add("auth.username", "is missing, but auth.password is set; set both")
	}
	return header, problems.Err()
}

func isNotInName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}
