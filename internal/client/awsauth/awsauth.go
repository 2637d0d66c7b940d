// Package awsauth finds the AWS credentials and region that sign logins to MSK and Amazon OpenSearch.
package awsauth

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// Config chooses an identity. Its zero value is the SDK's default chain.
type Config struct {
	Region          string      `json:"region"`
	Profile         string      `json:"profile"`
	RoleARN         string      `json:"roleArn"`
	AccessKeyID     conf.Secret `json:"accessKeyId"`
	SecretAccessKey conf.Secret `json:"secretAccessKey"`
	SessionToken    conf.Secret `json:"sessionToken"`
}

var regionInHost = regexp.MustCompile(`\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.(?:[a-z]+\.)?(?:amazonaws\.com|on\.aws)`)

// RegionFor returns the configured region, else the one in an AWS host name, else the environment's, else "".
func (c Config) RegionFor(host string) string {
	var named string
	if match := regionInHost.FindStringSubmatch(strings.ToLower(host)); match != nil {
		named = match[1]
	}
	return cmp.Or(c.Region, named, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

const (
	// Keys in a credentials file carry no expiry, and the SDK would keep them for good.
	rereadInterval = time.Minute
	renewalMargin  = 5 * time.Minute
	lookupTimeout  = 20 * time.Second
)

// Credentials returns a cached provider. Nothing is looked up before its first use.
func (c Config) Credentials(region string) aws.CredentialsProvider {
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		found, err := c.lookUp(ctx, region)
		if err != nil {
			return found, fmt.Errorf("no AWS credentials (%w); give this process a role or a profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err)
		}
		if found.CanExpire {
			found.Expires = found.Expires.Add(-min(renewalMargin, time.Until(found.Expires)/2))
		} else {
			found.CanExpire, found.Expires = true, time.Now().Add(rereadInterval)
		}
		return found, nil
	}))
}

// sessionName is for a role whose session the user has not named. The SDK would make up a name at
// each renewal, and MSK refuses a connection's new login under another name.
const sessionName = "kebridge"

func (c Config) lookUp(ctx context.Context, region string) (aws.Credentials, error) {
	named := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName) }
	options := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithSharedConfigProfile(c.Profile), config.WithLogger(logging.Nop{}),
		config.WithAssumeRoleCredentialOptions(named),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName)
		}),
	}
	if c.AccessKeyID != "" {
		keys := credentials.NewStaticCredentialsProvider(string(c.AccessKeyID), string(c.SecretAccessKey), string(c.SessionToken))
		options = append(options, config.WithCredentialsProvider(keys))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Credentials{}, err
	}
	if c.RoleARN == "" {
		return loaded.Credentials.Retrieve(ctx)
	}
	return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), c.RoleARN, named).Retrieve(ctx)
}
