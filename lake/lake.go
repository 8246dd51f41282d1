// Package lake keeps Iceberg tables: their catalog, files and commits. It is
// the only package that imports iceberg-go.
package lake

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/berglift/berglift/change"
)

// CatalogName is the name under which readers open the embedded catalog.
const CatalogName = "berglift"

var (
	// ErrForeign means that a table is not ours to write.
	ErrForeign = errors.New("the Iceberg table is not this pipeline's")
	// ErrChanged means that someone else changed a table of ours, so that our
	// changes no longer fit it.
	ErrChanged = errors.New("another program changed the Iceberg table")
)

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

// store holds a table's files.
type store interface {
	iceio.WriteFileIO
	iceio.ListableIO
}

// catalog moves tables from one version to the next. A missing table is
// catalog.ErrNoSuchTable.
type catalog interface {
	load(ctx context.Context, id table.Identifier) (version, store, error)
	// current may return known, if that is still the latest.
	current(ctx context.Context, id table.Identifier, known version) (version, error)
	create(ctx context.Context, id table.Identifier, schema *iceberg.Schema, properties iceberg.Properties) error
	commit(ctx context.Context, id table.Identifier, base version, requirements []table.Requirement, updates []table.Update) (version, error)
	close() error
}

// Lake is a catalog of tables. It connects when it is first used.
type Lake struct {
	config Config

	mu      sync.Mutex
	catalog catalog
}

// New returns a lake that has not connected yet.
func New(config Config) *Lake { return &Lake{config: config} }

// Connect reaches the catalog, creating an embedded one if need be.
func (l *Lake) Connect(ctx context.Context) error {
	_, err := l.connected(ctx)
	return err
}

func (l *Lake) connected(ctx context.Context) (_ catalog, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.catalog != nil {
		return l.catalog, nil
	}
	open := openEmbedded
	if l.config.Remote() {
		open = openREST
	}
	if l.catalog, err = open(ctx, l.config); err != nil {
		return nil, fmt.Errorf("open the catalog: %w", err)
	}
	return l.catalog, nil
}

// Close releases the catalog.
func (l *Lake) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.catalog == nil {
		return nil
	}
	return l.catalog.close()
}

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
