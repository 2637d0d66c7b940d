package broker

import (
	"context"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth"
)

// mskIAM is the Java client's name for the mechanism. On the wire it is OAUTHBEARER with a signed URL as the token.
const mskIAM = "AWS_MSK_IAM"

// awsProperties are the bridge's own additions to librdkafka's.
func awsProperties() []string { return []string{"aws.region", "aws.profile", "aws.role.arn"} }

func (s settings) aws() awsauth.Config {
	return awsauth.Config{Region: s["aws.region"], Profile: s["aws.profile"], RoleARN: s["aws.role.arn"]}
}

func (s settings) awsRegion() string { return s.aws().RegionFor(s[brokersProperty]) }

type tokenSource func(context.Context) (kafka.OAuthBearerToken, error)

// tokenSource is nil unless the bridge has to supply the tokens.
func (s settings) tokenSource() tokenSource {
	if s[mechanismProperty] != mskIAM {
		return nil
	}
	region := s.awsRegion()
	credentials := s.aws().Credentials(region)
	return func(ctx context.Context) (kafka.OAuthBearerToken, error) {
		keys, err := credentials.Retrieve(ctx)
		if err != nil {
			return kafka.OAuthBearerToken{}, err
		}
		token, expiresMs, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, credentials)
		expires := time.UnixMilli(expiresMs)
		// A token is worth nothing once the session that signed it has ended.
		if keys.SessionToken != "" && keys.Expires.Before(expires) {
			expires = keys.Expires
		}
		return kafka.OAuthBearerToken{TokenValue: token, Expiration: expires, Principal: "kebridge"}, err
	}
}
