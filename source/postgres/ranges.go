package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berglift/berglift/change"
)

// selection builds the SQL that reads one table. Key values are parameters in
// the server's own text, so only the server ever compares them.
type selection struct {
	table      change.Table
	definition definition
	parameters [][]byte
}

func newSelection(table change.Table) *selection {
	return &selection{table: table, definition: definitionOf(table)}
}

func (q *selection) from() string {
	if q.definition.partitioned() {
		return " FROM " + quoteName(q.table.Name)
	}
	// Tables that inherit from it are replicated as themselves.
	return " FROM ONLY " + quoteName(q.table.Name)
}

// keyList gives an expression for each key column, cast where it needs it.
func (q *selection) keyList(expression func(place, column int) string, suffix string) string {
	terms := make([]string, len(q.table.Schema.Key))
	for place, column := range q.table.Schema.Key {
		terms[place] = expression(place, column)
		if cast := q.definition.Columns[column].Cast; cast != "" {
			terms[place] += "::" + cast
		}
		terms[place] += suffix
	}
	return strings.Join(terms, ", ")
}

func (q *selection) key(suffix string) string {
	return q.keyList(func(_, column int) string { return quote(q.table.Schema.Columns[column].SourceName()) }, suffix)
}

// bind adds a key as parameters.
func (q *selection) bind(edge change.Edge) string {
	return "(" + q.keyList(func(place, _ int) string {
		q.parameters = append(q.parameters, []byte(edge[place]))
		return "$" + strconv.Itoa(len(q.parameters))
	}, "") + ")"
}

// within compares the whole key as a row, which an index scans as one range.
func (q *selection) within(r change.Range) string {
	where := fmt.Sprintf(" WHERE (%s) <= %s", q.key(""), q.bind(r.Through))
	if r.After != nil {
		where += fmt.Sprintf(" AND (%s) > %s", q.key(""), q.bind(r.After))
	}
	return where
}

// query runs one statement in a transaction of its own, and gives each row to
// visit. formats is nil for text.
func (s *Source) query(ctx context.Context, q *selection, sql string, formats []int16, visit func(values [][]byte) error) error {
	ctx, done := s.severable(ctx)
	defer done()
	pooled, err := s.readers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer pooled.Release() // which drops a connection that is left in mid-query
	conn := pooled.Conn().PgConn()
	path := []string{"pg_catalog"}
	for _, schema := range q.definition.OperatorSchemas {
		path = append(path, quote(schema))
	}
	// A sequential scan would read the whole table for each range.
	begin := "BEGIN READ ONLY; SET LOCAL enable_seqscan = off; SET LOCAL search_path = " + strings.Join(path, ", ")
	results, err := conn.Exec(ctx, begin+"; "+q.pin()).ReadAll()
	if err != nil {
		return err
	}
	if len(results[len(results)-1].Rows) == 0 {
		return errors.New("the table or one of its columns was renamed, dropped or replaced")
	}
	if err := eachRow(conn.ExecParams(ctx, sql, q.parameters, nil, nil, formats), visit); err != nil {
		return err
	}
	return conn.Exec(ctx, "COMMIT").Close()
}

func eachRow(result *pgconn.ResultReader, visit func(values [][]byte) error) error {
	for result.NextRow() {
		if err := visit(result.Values()); err != nil {
			return err
		}
	}
	_, err := result.Close()
	return err
}

// queryEdge returns the one row of a query as text, or nil.
func (s *Source) queryEdge(ctx context.Context, q *selection, sql string) (edge change.Edge, err error) {
	err = s.query(ctx, q, sql, nil, func(values [][]byte) error {
		for _, text := range values {
			edge = append(edge, string(text))
		}
		return nil
	})
	return edge, err
}

// LastKey implements snapshot.Source.
func (s *Source) LastKey(ctx context.Context, table change.Table) (change.Edge, error) {
	q := newSelection(table)
	return s.queryEdge(ctx, q, "SELECT "+q.key("")+q.from()+" ORDER BY "+q.key(" DESC")+" LIMIT 1")
}

// Split implements snapshot.Source.
func (s *Source) Split(ctx context.Context, table change.Table, within change.Range, count int64) (change.Edge, int64, error) {
	q := newSelection(table)
	rows := q.from() + q.within(within)
	edge, err := s.queryEdge(ctx, q, fmt.Sprintf("SELECT %s%s ORDER BY %[1]s OFFSET %[3]d LIMIT 1", q.key(""), rows, count-1))
	if edge != nil || err != nil {
		return edge, count, err
	}
	left, err := s.queryEdge(ctx, q, "SELECT count(*)"+rows)
	if err != nil {
		return nil, 0, err
	}
	count, err = strconv.ParseInt(left[0], 10, 64)
	return within.Through, count, err
}

// guessedRowBytes stands in for statistics that the server does not have yet.
const guessedRowBytes = 200

// Estimate implements snapshot.Source.
func (s *Source) Estimate(ctx context.Context, table change.Table) (rows, bytes int64, err error) {
	ctx, done := s.severable(ctx)
	defer done()
	err = s.readers.QueryRow(ctx, `
		SELECT coalesce(sum(greatest(reltuples, pg_stat_get_live_tuples(oid))), 0)::bigint, coalesce(sum(pg_table_size(oid)), 0)::bigint
		FROM pg_class WHERE oid = ANY ($1) AND relkind = 'r'`, definitionOf(table).family()).Scan(&rows, &bytes)
	if rows == 0 {
		rows = bytes / guessedRowBytes
	}
	return rows, bytes, err
}
