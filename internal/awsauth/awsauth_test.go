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

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/awsauth/awstest"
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
