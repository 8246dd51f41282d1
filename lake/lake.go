// Package lake keeps Iceberg tables: their catalog, files and commits. It is
// the only package that imports iceberg-go.
package lake

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/berglift/berglift/change"
)

// CatalogName is the name under which readers open the embedded catalog.
const CatalogName = "berglift"

// ErrForeign means that someone else made or changed a table, so that writing
// to it could destroy their work or corrupt ours.
var ErrForeign = errors.New("the Iceberg table is not as this pipeline left it")

// Config says where the lake is.
type Config struct {
	// Catalog is the path of a SQLite file or the URL of a REST catalog.
	Catalog string
	// Warehouse is the directory in which the embedded catalog puts tables. A
	// REST catalog is told it, unless it is empty.
	Warehouse string
}

// Remote reports whether the catalog is a service rather than a file.
func (c Config) Remote() bool { return strings.Contains(c.Catalog, "://") }

// version is a table's metadata at one moment.
type version struct {
	table.Metadata
	location string
}

// catalog moves tables from one version to the next. A missing table is
// catalog.ErrNoSuchTable.
type catalog interface {
	load(ctx context.Context, id table.Identifier) (version, iceio.WriteFileIO, error)
	create(ctx context.Context, id table.Identifier, schema *iceberg.Schema, properties iceberg.Properties) error
	commit(ctx context.Context, id table.Identifier, base version, requirements []table.Requirement, updates []table.Update) (version, error)
	close() error
}

// Lake is an open catalog.
type Lake struct {
	catalog catalog
}

// Open connects to the catalog, creating an embedded one if need be.
func Open(ctx context.Context, config Config) (*Lake, error) {
	open := openEmbedded
	if config.Remote() {
		open = openREST
	}
	catalog, err := open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	return &Lake{catalog: catalog}, nil
}

// Close releases the catalog.
func (l *Lake) Close() error { return l.catalog.close() }

// Check reports whether the catalog and the warehouse can be used.
func Check(ctx context.Context, config Config) []change.Finding {
	if !config.Remote() {
		return checkEmbedded(config)
	}
	catalog, err := openREST(ctx, config)
	if err != nil {
		return []change.Finding{{
			Level: change.Unmet, Subject: "catalog", Message: err.Error(),
			Fix: "give --catalog the base URL of an Iceberg REST catalog",
		}}
	}
	_ = catalog.close()
	return []change.Finding{{Level: change.Met, Subject: "catalog", Message: "the REST catalog answers"}}
}
