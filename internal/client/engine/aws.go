package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/elastic/elastic-transport-go/v8/elastictransport"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// AWS turns on Signature Version 4, for Amazon OpenSearch Service.
type AWS struct {
	awsauth.Config
	Service string `json:"service" enum:"es,aoss"`
}

// signer signs each request to host, once nothing else will change it.
func (a AWS) signer(host string) (elastictransport.InterceptorFunc, error) {
	var problems conf.Problems
	region := a.RegionFor(host)
	if region == "" {
		problems.Add("region", `is missing, and the node's name does not show it; set it, such as "eu-west-1"`)
	}
	if (a.AccessKeyID == "") != (a.SecretAccessKey == "") {
		problems.Add("accessKeyId", "and secretAccessKey go together; set both, or neither to use this process's role")
	}
	service := "es"
	if strings.Contains(host, ".aoss.") {
		service = "aoss"
	}
	service = cmp.Or(a.Service, service)
	credentials, signer := a.Credentials(region), v4.NewSigner()
	return func(next elastictransport.RoundTripFunc) elastictransport.RoundTripFunc {
		return func(request *http.Request) (*http.Response, error) {
			keys, err := credentials.Retrieve(request.Context())
			if err != nil {
				return nil, unsignedError{err}
			}
			digest, err := bodyDigest(request)
			if err == nil {
				request.Header.Set("X-Amz-Content-Sha256", digest)
				err = signer.SignHTTP(request.Context(), keys, request, digest, service, region, time.Now())
			}
			if err != nil {
				return nil, unsignedError{err}
			}
			return next(request)
		}
	}, problems.Err()
}

// unsignedError does not unwrap: a network error in it is about AWS, and would be blamed on the node.
type unsignedError struct{ cause error }

func (e unsignedError) Error() string {
	return "cannot sign the request: " + strings.TrimPrefix(e.cause.Error(), "failed to refresh cached credentials, ")
}

func bodyDigest(request *http.Request) (string, error) {
	hash := sha256.New()
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return "", err
		}
		if _, err := io.Copy(hash, body); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
