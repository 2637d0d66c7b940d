// Package engine makes the one kind of client that talks to Elasticsearch and OpenSearch.
package engine

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/transport"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Connection holds the options of the Elasticsearch clients for Node.js: the legacy one, 7 and 8.
type Connection struct {
	Node  []Address `json:"node"`
	Nodes []Address `json:"nodes"`
	Host  []Address `json:"host"`
	Hosts []Address `json:"hosts"`
	Cloud Cloud     `json:"cloud"`

	Auth     Auth        `json:"auth"`
	HTTPAuth conf.Secret `json:"httpAuth"`
	AWS      *AWS        `json:"aws"`

	TLS           *transport.TLSConfig   `json:"tls"`
	SSL           *transport.TLSConfig   `json:"ssl"`
	CAFingerprint *transport.Fingerprint `json:"caFingerprint"`

	RequestTimeout     conf.Duration          `json:"requestTimeout"`
	PingTimeout        conf.Duration          `json:"pingTimeout"`
	Compression        *Compression           `json:"compression"`
	SuggestCompression bool                   `json:"suggestCompression"`
	Headers            map[string]conf.Secret `json:"headers"`
	Proxy              conf.Secret            `json:"proxy"`

	withoutEffect
}

// withoutEffect are the options for what the bridge decides itself, or that only mean something in Node.js.
type withoutEffect struct {
	Agent                               unused `json:"agent"`
	APIVersion                          unused `json:"apiVersion"`
	Context                             unused `json:"context"`
	DeadTimeout                         unused `json:"deadTimeout"`
	DisablePrototypePoisoningProtection unused `json:"disablePrototypePoisoningProtection"`
	EnableMetaHeader                    unused `json:"enableMetaHeader"`
	KeepAlive                           unused `json:"keepAlive"`
	KeepAliveFreeSocketTimeout          unused `json:"keepAliveFreeSocketTimeout"`
	KeepAliveInterval                   unused `json:"keepAliveInterval"`
	KeepAliveMaxFreeSockets             unused `json:"keepAliveMaxFreeSockets"`
	Log                                 unused `json:"log"`
	MaxCompressedResponseSize           unused `json:"maxCompressedResponseSize"`
	MaxResponseSize                     unused `json:"maxResponseSize"`
	MaxRetries                          unused `json:"maxRetries"`
	MaxSockets                          unused `json:"maxSockets"`
	MinSockets                          unused `json:"minSockets"`
	Name                                unused `json:"name"`
	NodeSelector                        unused `json:"nodeSelector"`
	OpaqueIDPrefix                      unused `json:"opaqueIdPrefix"`
	Plugins                             unused `json:"plugins"`
	Redaction                           unused `json:"redaction"`
	ResurrectStrategy                   unused `json:"resurrectStrategy"`
	Selector                            unused `json:"selector"`
	SniffEndpoint                       unused `json:"sniffEndpoint"`
	SniffInterval                       unused `json:"sniffInterval"`
	SniffOnConnectionFault              unused `json:"sniffOnConnectionFault"`
	SniffOnStart                        unused `json:"sniffOnStart"`
	SniffedNodesProtocol                unused `json:"sniffedNodesProtocol"`
}

// unused records that an option was set, and forgets its value.
type unused bool

func (u *unused) UnmarshalJSON([]byte) error {
	*u = true
	return nil
}

// Compression says whether requests are sent with gzip.
type Compression bool

// UnmarshalJSON reads a boolean, or "gzip" as the Node.js client 7 has it.
func (c *Compression) UnmarshalJSON(data []byte) error {
	text := strings.TrimSpace(gjson.ParseBytes(data).String())
	on, err := strconv.ParseBool(text)
	if *c = Compression(on || strings.EqualFold(text, "gzip")); err != nil && !*c {
		return conf.Problems{{Message: `must be true, false or "gzip"`}}
	}
	return nil
}

// Validate finds every mistake that shows without a connection. The error is a conf.Problems.
func (c Connection) Validate() error {
	client, err := NewClient(c)
	if err == nil {
		client.Close()
	}
	return err
}

// Ignored names the options that are set and have no effect.
func (c Connection) Ignored() []string {
	names := c.overriddenLogins()
	for field, value := range reflect.ValueOf(c.withoutEffect).Fields() {
		if value.Bool() {
			names = append(names, field.Tag.Get("json"))
		}
	}
	if section, settings := chooseTLS(c.TLS, c.SSL); settings != nil {
		for _, name := range settings.Ignored() {
			names = append(names, section+"."+name)
		}
	}
	slices.Sort(names)
	return names
}

// chooseTLS returns the TLS section that is set, if any, and its name.
func chooseTLS(tls, ssl *transport.TLSConfig) (string, *transport.TLSConfig) {
	if tls == nil && ssl != nil {
		return "ssl", ssl
	}
	return "tls", tls
}
