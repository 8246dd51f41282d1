package lake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
)

// requestTimeout keeps a catalog that never answers from holding a table.
const requestTimeout = 30 * time.Second

// remote is a catalog service.
type remote struct {
	service icecatalog.Catalog
}

func openREST(ctx context.Context, config Config) (catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	service, err := rest.NewCatalog(ctx, CatalogName, config.Catalog, rest.WithWarehouseLocation(config.Warehouse))
	if err != nil {
		return nil, err
	}
	return remote{service}, nil
}

func (remote) close() error { return nil }

func (r remote) load(ctx context.Context, id table.Identifier) (version, store, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	loaded, err := r.service.LoadTable(ctx, id)
	if err != nil {
		return version{}, nil, err
	}
	if !isLocal(loaded.Location()) {
		return version{}, nil, fmt.Errorf("the catalog keeps the table at %s, and only local warehouses are supported yet", loaded.Location())
	}
	return version{loaded.Metadata(), loaded.MetadataLocation()}, localFiles{}, nil
}

func (r remote) current(ctx context.Context, id table.Identifier, _ version) (version, error) {
	current, _, err := r.load(ctx, id)
	return current, err
}

func (r remote) create(ctx context.Context, id table.Identifier, schema *iceberg.Schema, properties iceberg.Properties) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := ensureNamespace(ctx, r.service, id); err != nil {
		return err
	}
	_, err := r.service.CreateTable(ctx, id, schema, icecatalog.WithProperties(properties))
	return err
}

func (r remote) commit(ctx context.Context, id table.Identifier, _ version, requirements []table.Requirement, updates []table.Update) (version, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	metadata, location, err := r.service.CommitTable(ctx, id, requirements, updates)
	return version{metadata, location}, err
}

func ensureNamespace(ctx context.Context, service icecatalog.Catalog, id table.Identifier) error {
	namespace := icecatalog.NamespaceFromIdent(id)
	if exists, _ := service.CheckNamespaceExists(ctx, namespace); exists {
		return nil
	}
	if err := service.CreateNamespace(ctx, namespace, nil); !errors.Is(err, icecatalog.ErrNamespaceAlreadyExists) {
		return err
	}
	return nil
}
