package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berglift/berglift/change"
)

// probePrefix marks our logical messages.
const probePrefix = "berglift"

// Maintain implements capture.Source.
func (s *Source) Maintain(ctx context.Context) error {
	current, err := s.refresh(ctx)
	if err != nil || !s.ownsPublication() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	if s.maintainPublication(ctx, current) {
		_, err = s.refresh(ctx)
	}
	return err
}

// Probe implements capture.Source. Our publication is kept in step with the
// catalog here rather than in the log's goroutine, which can stall.
func (s *Source) Probe(ctx context.Context, token string) error {
	err := s.Maintain(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	var retained int64
	err = s.control.QueryRow(ctx, `
		SELECT coalesce((SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots WHERE slot_name = $3), 0)::bigint
		FROM pg_logical_emit_message(true, $1, $2::text)`, probePrefix, token, s.slot).Scan(&retained)
	if err == nil {
		s.retained.Store(retained)
	}
	return err
}

func (s *Source) createPublication(ctx context.Context, version int) (*publication, error) {
	if !s.ownsPublication() {
		return nil, errors.New("the publication that --publication names is gone")
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	// Partitions are published as themselves: through their root, truncating
	// one would send nothing.
	sql := "CREATE PUBLICATION " + quote(s.publication) + " WITH (publish_via_partition_root = false"
	if version >= generatedVersion {
		sql += ", publish_generated_columns = stored"
	}
	if _, err := s.control.Exec(ctx, sql+")"); err != nil {
		return nil, err
	}
	return s.readPublication(ctx, s.control)
}

// generatedVersion is the first that can send stored generated columns.
const generatedVersion = 180000

const (
	// lockPatience is how long one table's lock is waited for; it is tried
	// again at the next probe.
	lockPatience = 100 * time.Millisecond
	// maintenanceTime bounds how long tables that stay locked delay a probe.
	maintenanceTime = 500 * time.Millisecond
)

// maintainPublication removes the tables that must not be in our publication,
// since one without an identity would refuse the application's updates, and
// adds those that should. It reports whether it changed anything.
func (s *Source) maintainPublication(ctx context.Context, current *survey) (changed bool) {
	alter, waited := "ALTER PUBLICATION "+quote(s.publication), time.Duration(0)
	attempt := func(name change.Name, sql string) {
		if waited >= maintenanceTime {
			return
		}
		// One simple query is one transaction.
		_, err := s.control.Exec(ctx, "SET LOCAL lock_timeout = "+strconv.FormatInt(lockPatience.Milliseconds(), 10)+"; "+sql)
		switch {
		case err == nil:
			changed = true
		case isLockTimeout(err):
			waited += lockPatience
			s.evictAutovacuum(name)
			s.config.Logger.Info("waiting for a lock to change the publication", "table", name.String())
		case ctx.Err() == nil:
			s.config.Logger.Warn("cannot change the publication", "table", name.String(), "error", err)
		}
	}
	for _, name := range current.surplus {
		attempt(name, alter+" DROP TABLE ONLY "+quoteName(name))
	}
	// In any order, so that tables which stay locked starve no others.
	for _, i := range rand.Perm(len(current.tables)) {
		table := current.tables[i]
		if !table.Pending || table.Unfit != "" || table.Unreadable != "" || table.Suspect != "" {
			continue
		}
		sql := alter + " ADD TABLE ONLY " + quoteName(table.Name)
		if missesJoiningWrites(current.version) {
			sql = fmt.Sprintf("LOCK TABLE %s IN SHARE MODE; %s", quoteName(table.Name), sql)
		}
		attempt(table.Name, sql)
	}
	return changed
}

// evictAutovacuum waits for a table's lock in the background, for long enough
// that an autovacuum gives way. Waiting for that lock holds up no reader or writer.
func (s *Source) evictAutovacuum(name change.Name) {
	if !s.evicting.CompareAndSwap(false, true) {
		return
	}
	ctx, done := s.severable(context.Background())
	go func() {
		defer s.evicting.Store(false)
		defer done()
		_, _ = s.control.Exec(ctx, "SET LOCAL lock_timeout = '3s'; LOCK TABLE ONLY "+quoteName(name)+" IN SHARE UPDATE EXCLUSIVE MODE")
	}()
}

func isLockTimeout(err error) bool {
	const lockNotAvailable = "55P03"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == lockNotAvailable
}
