package engine

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Auth is a login. As in Node.js, an API key comes before a bearer token, and that before a password.
type Auth struct {
	Username string      `json:"username"`
	Password conf.Secret `json:"password"`
	APIKey   APIKey      `json:"apiKey"`
	Bearer   conf.Secret `json:"bearer"`
}

// APIKey is a key in the form that the Authorization header takes.
type APIKey struct{ Encoded conf.Secret }

// UnmarshalJSON reads the encoded key, "id:key", or the object that the engine returns for a new key.
func (k *APIKey) UnmarshalJSON(data []byte) error {
	value := gjson.ParseBytes(data)
	text := strings.TrimSpace(value.Str)
	if value.Type != gjson.String {
		id, key := value.Get("id").Str, value.Get("api_key").Str
		if id == "" || key == "" {
			return conf.Problems{{Message: `must be the encoded key, or an object with "id" and "api_key"`}}
		}
		text = id + ":" + key
	}
	if strings.Contains(text, ":") {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	k.Encoded = conf.Secret(text)
	return nil
}

// login is the value of an Authorization header, and the setting that it comes from.
type login struct{ setting, header string }

func basic(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

func basicFromURL(user *url.Userinfo) string {
	password, _ := user.Password()
	return basic(user.Username() + ":" + password)
}

// logins lists the logins that are set for all nodes. The first one is used.
func (c Connection) logins() []login {
	var all []login
	add := func(set bool, setting, header string) {
		if set {
			all = append(all, login{setting, header})
		}
	}
	add(c.AWS != nil, "aws", "")
	add(c.Auth.APIKey.Encoded != "", "auth.apiKey", "ApiKey "+string(c.Auth.APIKey.Encoded))
	add(c.Auth.Bearer != "", "auth.bearer", "Bearer "+strings.TrimSpace(string(c.Auth.Bearer)))
	add(c.Auth.Username != "", "auth.username", basic(c.Auth.Username+":"+string(c.Auth.Password)))
	add(c.Cloud.Username != "", "cloud.username", basic(c.Cloud.Username+":"+string(c.Cloud.Password)))
	add(c.HTTPAuth != "", "httpAuth", basic(string(c.HTTPAuth)))
	return all
}

func (c Connection) overriddenLogins() []string {
	var names []string
	for i, login := range c.logins() {
		if i > 0 {
			names = append(names, login.setting)
		}
	}
	return names
}

func (c Connection) checkLogins(problems *conf.Problems) {
	if c.Auth.Password != "" && c.Auth.Username == "" {
		problems.Add("auth.username", "is missing; a password needs its user")
	}
	if c.Cloud.Password != "" && c.Cloud.Username == "" {
		problems.Add("cloud.username", "is missing; a password needs its user")
	}
	if c.HTTPAuth != "" && !strings.Contains(string(c.HTTPAuth), ":") {
		problems.Add("httpAuth", `must be "user:password"`)
	}
	for _, login := range c.logins() {
		if !validHeaderValue(login.header) {
			problems.Add(login.setting, "has a line break or another control character; put it on one line")
		}
	}
}
