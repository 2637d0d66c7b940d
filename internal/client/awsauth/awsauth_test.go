package awsauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth/awstest"
)

func TestRegionComesFromTheHostName(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("AWS_REGION", "from-environment")
	for host, want := range map[string]string{
		"b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098":    "eu-west-1",
		"boot-abc.c1.kafka-serverless.us-gov-west-1.amazonaws.com": "us-gov-west-1",
		"search-logs-abc.cn-north-1.es.amazonaws.com.cn":           "cn-north-1",
		"abc.ap-southeast-2.aoss.amazonaws.com":                    "ap-southeast-2",
		"search.example.test":                                      "from-environment",
	} {
		if got := (Config{}).RegionFor(host); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}

func TestRotatedKeysArePickedUp(t *testing.T) {
	awstest.Isolate(t)
	path := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
	synctest.Test(t, func(t *testing.T) {
		provider := Config{Profile: "bridge"}.Credentials("eu-west-1")
		for _, key := range []string{"OLD", "NEW"} {
			if err := os.WriteFile(path, []byte("[bridge]\naws_access_key_id="+key+"\naws_secret_access_key=s\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			if found, err := provider.Retrieve(t.Context()); found.AccessKeyID != key {
				t.Errorf("got key %q and %v, want %s", found.AccessKeyID, err, key)
			}
			time.Sleep(rereadInterval + time.Second)
		}
	})
}

func TestARoleIsAssumed(t *testing.T) {
	awstest.Isolate(t)
	const role = "arn:aws:iam::111122223333:role/bridge"
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != role || !strings.Contains(r.Header.Get("Authorization"), "Credential=OWN/") {
			t.Errorf("asked for %v as %s", r.Form, r.Header.Get("Authorization"))
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL", sts.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	found, err := Config{RoleARN: role, AccessKeyID: "OWN", SecretAccessKey: "s"}.Credentials("eu-west-1").Retrieve(t.Context())
	if found.AccessKeyID != "ROLE" || time.Until(found.Expires) > time.Hour-renewalMargin {
		t.Errorf("got key %q until %s, and %v", found.AccessKeyID, found.Expires, err)
	}
}

func TestARolesSessionKeepsItsNameAtEachRenewal(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/bridge"
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	token := file("token")
	profile := "[default]\nrole_arn=" + role + "\nsource_profile=own\n%s[profile own]\naws_access_key_id=OWN\naws_secret_access_key=s\n"
	for name, c := range map[string]struct {
		environment map[string]string
		want        string
	}{
		"a web identity":             {map[string]string{"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": token}, "kebridge"},
		"a named web identity":       {map[string]string{"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_SESSION_NAME": "mine"}, "mine"},
		"a profile's web identity":   {map[string]string{"AWS_CONFIG_FILE": file("[default]\nrole_arn=" + role + "\nweb_identity_token_file=" + token)}, "kebridge"},
		"a profile's role":           {map[string]string{"AWS_CONFIG_FILE": file(fmt.Sprintf(profile, ""))}, "kebridge"},
		"a profile's role, and name": {map[string]string{"AWS_CONFIG_FILE": file(fmt.Sprintf(profile, "role_session_name=mine\n"))}, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			awstest.Isolate(t)
			// The key is the session's name, and has expired.
			sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[2]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
					<SessionToken>t</SessionToken><Expiration>2020-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
					r.FormValue("Action"), r.FormValue("RoleSessionName"))
			}))
			defer sts.Close()
			t.Setenv("AWS_ENDPOINT_URL", sts.URL)
			t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
			for variable, value := range c.environment {
				t.Setenv(variable, value)
			}
			provider := Config{}.Credentials("eu-west-1")
			for range 2 {
				if found, err := provider.Retrieve(t.Context()); found.AccessKeyID != c.want {
					t.Errorf("the session is named %q (%v), want %s", found.AccessKeyID, err, c.want)
				}
			}
		})
	}
}
