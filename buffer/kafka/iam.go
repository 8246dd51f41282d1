package kafka

import (
	"context"
	"fmt"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
)

// iam logs in to Amazon MSK. The SDK caches the credentials and renews them.
type iam struct{ sasl.Mechanism }

func newIAM(ctx context.Context) (sasl.Mechanism, error) {
	chain, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: load the AWS configuration: %w", ErrUnusable, err)
	}
	return iam{aws.ManagedStreamingIAM(func(ctx context.Context) (aws.Auth, error) {
		c, err := chain.Credentials.Retrieve(ctx)
		return aws.Auth{AccessKey: c.AccessKeyID, SecretKey: c.SecretAccessKey, SessionToken: c.SessionToken, UserAgent: "berglift"}, err
	})}, nil
}

func (m iam) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, request, err := m.Mechanism.Authenticate(ctx, host)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w: sign the login to MSK: %w: provide AWS credentials, and AWS_REGION if the brokers' names have no region", ErrUnusable, err)
	}
	return session, request, err
}
