package lake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	_ "modernc.org/sqlite" // the "sqlite" driver, without cgo

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/disk"
	"github.com/berglift/berglift/internal/slug"
)

// embedded is Iceberg's SQL catalog in a SQLite file.
//
// It moves the metadata pointer itself. iceberg-go would percent-encode the
// path, which other engines take literally, and parse the whole metadata
// again on every commit.
type embedded struct {
	db         *sql.DB
	namespaces *icesql.Catalog
	warehouse  string
}

const whereTable = ` WHERE catalog_name = '` + CatalogName + `' AND table_namespace = ? AND table_name = ?`

func openEmbedded(_ context.Context, config Config) (catalog, error) {
	if err := disk.MakeDir(filepath.Dir(config.Catalog)); err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: config.Catalog, RawQuery: url.Values{
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)"},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	namespaces, err := icesql.NewCatalog(CatalogName, db, icesql.SQLite, nil)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", config.Catalog, err), db.Close())
	}
	return &embedded{db: db, namespaces: namespaces, warehouse: config.Warehouse}, nil
}

func (e *embedded) close() error { return e.db.Close() }

func (e *embedded) load(ctx context.Context, id table.Identifier) (version, store, error) {
	current, err := e.current(ctx, id, version{})
	return current, localFiles{}, err
}

func (e *embedded) current(ctx context.Context, id table.Identifier, known version) (version, error) {
	var location string
	err := e.db.QueryRowContext(ctx, `SELECT metadata_location FROM iceberg_tables`+whereTable, id[0], id[1]).Scan(&location)
	if errors.Is(err, sql.ErrNoRows) {
		return version{}, icecatalog.ErrNoSuchTable
	}
	if err != nil || location == known.location {
		return known, err
	}
	content, err := os.ReadFile(localPath(location))
	if err != nil {
		return version{}, err
	}
	metadata, err := table.ParseMetadataBytes(content)
	return version{metadata, location}, err
}

func (e *embedded) create(ctx context.Context, id table.Identifier, schema *iceberg.Schema, properties iceberg.Properties) error {
	if err := ensureNamespace(ctx, e.namespaces, id); err != nil {
		return err
	}
	location := localLocation(filepath.Join(e.warehouse, slug.Make(id[0], 100), slug.Make(id[1], 100)))
	metadata, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, location, properties)
	if err != nil {
		return err
	}
	first, err := writeVersion(metadata, 0)
	if err != nil {
		return err
	}
	_, err = e.db.ExecContext(ctx,
		`INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, iceberg_type) VALUES (?, ?, ?, ?, ?)`,
		CatalogName, id[0], id[1], first.location, icesql.TableType)
	return err
}

func (e *embedded) commit(ctx context.Context, id table.Identifier, base version, requirements []table.Requirement, updates []table.Update) (version, error) {
	current, err := e.current(ctx, id, base)
	if err != nil {
		return version{}, err
	}
	for _, requirement := range requirements {
		if err := requirement.Validate(current.Metadata); err != nil {
			return version{}, err
		}
	}
	metadata, err := table.UpdateTableMetadata(current.Metadata, updates, current.location)
	if err != nil {
		return version{}, err
	}
	next, err := writeVersion(metadata, versionNumber(current.location)+1)
	if err != nil {
		return version{}, err
	}
	return next, e.swap(ctx, id, current.location, next.location)
}

func (e *embedded) swap(ctx context.Context, id table.Identifier, from, to string) error {
	result, err := e.db.ExecContext(ctx,
		`UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?`+whereTable+` AND metadata_location = ?`,
		to, from, id[0], id[1], from)
	if err != nil {
		return err
	}
	if swapped, err := result.RowsAffected(); err != nil || swapped == 0 {
		return errors.Join(table.ErrCommitFailed, err)
	}
	return nil
}

func writeVersion(metadata table.Metadata, number int) (version, error) {
	content, err := json.Marshal(metadata)
	if err != nil {
		return version{}, err
	}
	location := fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", metadata.Location(), number, uuid.New())
	return version{metadata, location}, localFiles{}.WriteFile(location, content)
}

// versionNumber reads the counter that metadata files begin with, by
// convention. It is 0 for other names.
func versionNumber(location string) int {
	digits, _, _ := strings.Cut(path.Base(location), "-")
	number, _ := strconv.Atoi(digits)
	return number
}

func checkEmbedded(config Config) []change.Finding {
	return []change.Finding{
		disk.Check("catalog", filepath.Dir(config.Catalog), "--catalog"),
		disk.Check("warehouse", config.Warehouse, "--warehouse"),
	}
}
