package lake

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/google/uuid"
	"gocloud.dev/blob"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/disk"
)

var catalogFixes = map[catalogKind]string{
	postgresKind: "correct the URL in --catalog; its database must exist",
	restKind:     "give --catalog the catalog's base URL, without /v1, and set --warehouse and the property credential, token or rest.sigv4-enabled as it requires",
	glueKind:     "set AWS_REGION and AWS credentials that allow glue:GetDatabases, GetDatabase, CreateDatabase, GetTable, CreateTable and UpdateTable",
	hiveKind:     "give --catalog the thrift://host:port of a metastore that takes plain Thrift, without Kerberos",
}

// explainRefusal helps where iceberg-go's error is a bare code, or empty.
func explainRefusal(err error) error {
	if errors.Is(err, rest.ErrOAuthError) || errors.Is(err, rest.ErrUnauthorized) || errors.Is(err, rest.ErrAuthorizationExpired) {
		return fmt.Errorf("logging in to the catalog failed (%w); check the properties credential, token and scope", err)
	}
	return err
}

// Check reports whether the catalog and the store can be used for the named
// tables. It changes nothing.
func Check(ctx context.Context, config Config, tables []change.Name) []change.Finding {
	switch config.kind() {
	case sqliteKind:
		return []change.Finding{disk.Check("catalog", filepath.Dir(config.Catalog), "--catalog"), checkWarehouse(ctx, config)}
	case postgresKind:
		return []change.Finding{checkPostgres(ctx, config), checkWarehouse(ctx, config)}
	}
	r, err := openRemote(ctx, config)
	defer r.close()
	if err == nil {
		err = r.call(ctx, func(ctx context.Context, s *session) error {
			_, err := s.ListNamespaces(ctx, nil)
			return err
		})
	}
	if err != nil {
		return []change.Finding{unreachableCatalog(config, err)}
	}
	return []change.Finding{{Level: change.Met, Subject: "catalog", Message: "the catalog answers, and lists its namespaces"}, r.checkStore(ctx, tables)}
}

func unreachableCatalog(config Config, err error) change.Finding {
	return change.Finding{Level: change.Unmet, Subject: "catalog", Message: err.Error(), Fix: catalogFixes[config.kind()]}
}

// checkStore prefers an existing table: only with one does a REST catalog say
// where files are, and hand out keys.
func (r *remote) checkStore(ctx context.Context, tables []change.Name) change.Finding {
	const mostTries = 10
	for _, name := range tables[:min(len(tables), mostTries)] {
		switch current, files, err := r.load(ctx, r.config.identifier(name)); {
		case err == nil:
			return files.check(current.Location())
		case !errors.Is(err, ErrNoTable):
			return change.Finding{
				Level: change.Unmet, Subject: "catalog", Message: fmt.Sprintf("load %s: %v", name, err),
				Fix: "let these credentials read the table and its files",
			}
		}
	}
	if r.config.kind() != restKind && r.config.Warehouse != "" {
		return checkWarehouse(ctx, r.config)
	}
	untested := change.Finding{
		Level: change.Warning, Subject: "warehouse", Message: "not tested, since the catalog chooses the location and has none of the tables yet",
		Fix: "run check again once a table exists",
	}
	if strings.Contains(r.config.Warehouse, "://") {
		finding := checkWarehouse(ctx, r.config)
		if finding.Level == change.Met {
			return finding
		}
		untested.Message, untested.Fix = finding.Message, "unless the catalog hands out storage keys, "+finding.Fix
	}
	return untested
}

func checkWarehouse(ctx context.Context, config Config) change.Finding {
	return newStore(ctx, config, &buckets{}).check(config.root())
}

func (s *store) check(location string) change.Finding {
	if isLocal(location) {
		return disk.Check("warehouse", localPath(location), "--warehouse")
	}
	verdict := " can be listed; writing was not tested"
	_, _, err := s.list(location, blob.FirstPageToken, 1)
	if err == nil {
		err = s.do("probe", location+"/berglift-check-"+uuid.NewString(), func(ctx context.Context, b *bucket, key string, _ func()) error {
			if b.s3 == nil {
				return nil
			}
			verdict = " can be listed and written"
			return b.probeWrite(ctx, key)
		})
	}
	if err != nil {
		return change.Finding{Level: change.Unmet, Subject: "warehouse", Message: err.Error(), Fix: storeFix(location)}
	}
	return change.Finding{Level: change.Met, Subject: "warehouse", Message: location + verdict}
}

func storeFix(location string) string {
	switch {
	case strings.HasPrefix(location, "s3"):
		return "create the bucket, and allow s3:ListBucket, GetObject, PutObject and DeleteObject to the AWS credentials or to the properties " +
			"s3.access-key-id and s3.secret-access-key; set s3.region, and s3.endpoint outside AWS"
	case strings.HasPrefix(location, "gs"):
		return "create the bucket, and grant roles/storage.objectUser to the default credentials or to the key in the property gcs.keypath"
	}
	return "create the container, and grant Storage Blob Data Contributor to the default credentials, or set the property adls.sas-token.HOST"
}
