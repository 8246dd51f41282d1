package lake

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/glue"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
)

const glueRegionProperty = glue.Region

// dialGlue reads glue://ACCOUNT as the id of another account's catalog.
func dialGlue(ctx context.Context, config Config) (*session, error) {
	properties := withDefaults(config.Properties)
	if id := strings.Trim(strings.TrimPrefix(config.Catalog, "glue://"), "/"); id != "" {
		properties[glue.CatalogIdKey] = id
	}
	settings, err := loadAWS(ctx, properties, "glue.", properties[glue.Region])
	if err != nil {
		return nil, err
	}
	// iceberg-go reads S3 with these settings too, so the endpoint must be Glue's alone.
	if endpoint := properties[glue.Endpoint]; endpoint != "" {
		settings.ServiceOptions = append(settings.ServiceOptions, func(_ string, options any) {
			if client, ok := options.(*awsglue.Options); ok {
				client.BaseEndpoint = &endpoint
			}
		})
	}
	service, err := glue.NewCatalog(glue.WithAwsConfig(settings), glue.WithAwsProperties(glue.AwsProperties(properties)))
	if err != nil {
		return nil, err
	}
	return &session{Catalog: service, properties: properties}, nil
}

// loadAWS takes the keys in the properties that begin with prefix, or else
// those that the SDK finds and renews.
func loadAWS(ctx context.Context, p iceberg.Properties, prefix, region string) (aws.Config, error) {
	options := []func(*awsconfig.LoadOptions) error{awsconfig.WithRegion(cmp.Or(region, p["client.region"], p["s3.region"]))}
	if key := p[prefix+"access-key-id"]; key != "" {
		keys := credentials.NewStaticCredentialsProvider(key, p[prefix+"secret-access-key"], p[prefix+"session-token"])
		options = append(options, awsconfig.WithCredentialsProvider(keys))
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err == nil && settings.Region == "" {
		err = errors.New("no AWS region is set; set AWS_REGION, or the property client.region")
	}
	return settings, err
}
