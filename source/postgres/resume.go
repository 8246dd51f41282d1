package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berglift/berglift/capture"
	"github.com/berglift/berglift/change"
)

const positionFormat = 1

// position is the content of a change.Position.
type position struct {
	Format   int    `json:"format"`
	Identity string `json:"identity"`
	Timeline int32  `json:"timeline"`
	Slot     string `json:"slot"`
	// Publication is an OID, since one made anew under the name has missed rows.
	Publication uint32 `json:"publication"`
	// LSN is how far the log is buffered. 0 claims the
	// slot and the publication, and starts wherever the log then ends.
	LSN pglogrepl.LSN `json:"lsn"`
	// Witness is the last transaction that the log sent.
	Witness witness `json:"witness,omitzero"`
}

func (p position) encode() change.Position {
	p.Format = positionFormat
	encoded, _ := json.Marshal(p) // numbers and strings always encode
	return change.Position(encoded)
}

func decodePosition(encoded change.Position) (p position, err error) {
	if encoded == "" {
		return p, nil
	}
	if err := json.Unmarshal([]byte(encoded), &p); err != nil || p.Format != positionFormat {
		return p, fmt.Errorf("%w: the buffer's position was written by another kind of source or a newer berglift", capture.ErrUnusable)
	}
	return p, nil
}

// Identity names the database that answers now.
func (s *Source) Identity(ctx context.Context) (string, error) {
	found, err := s.inspect(ctx)
	return s.identity(found), err
}

func (s *Source) identity(found server) string {
	return "database " + s.connection.Database + " of system " + found.system
}

// Resume implements capture.Source.
func (s *Source) Resume(ctx context.Context, from change.Position) (capture.Resumption, error) {
	last, err := decodePosition(from)
	if err != nil {
		return capture.Resumption{}, err
	}
	found, err := s.inspect(ctx)
	if err == nil {
		err = s.admit(ctx, found, last)
	}
	if err != nil {
		return capture.Resumption{}, err
	}
	now, err := s.identifySystem(ctx)
	if err != nil {
		return capture.Resumption{}, err
	}
	s.system.Store(&found.system)
	resumption := capture.Resumption{Identity: s.identity(found), Gap: s.gap(found, now, last)}
	if resumption.Gap != "" || last.LSN == 0 {
		last = position{Identity: resumption.Identity}
	} else if last.Witness.End != 0 {
		// Nothing was sent after the witness, but a restored server may have
		// written something else there.
		last.LSN = max(last.Witness.End, found.slot.Confirmed)
	}
	last.Slot = s.slot
	resumption.Position = last.encode()
	return resumption, nil
}

// admit refuses a server, a slot or a publication that is not ours to use.
func (s *Source) admit(ctx context.Context, found server, last position) error {
	if identity := s.identity(found); last.Identity != "" && last.Identity != identity {
		return fmt.Errorf("%w: it was %s, and %s is %s; correct --source, or give the new database a pipeline of its own with --name and --namespace",
			capture.ErrWrongSource, last.Identity, s.Address(), identity)
	}
	unmet := s.unmet(found)
	if last.Identity == "" && !s.ownsSlot() {
		unmet = append(unmet, s.checkGivenSlot(found)...)
	}
	if len(unmet) > 0 {
		return fmt.Errorf("%w: %s; fix: %s", capture.ErrUnusable, unmet[0].Message, unmet[0].Fix)
	}
	if taken := s.taken(found, last); taken != "" {
		return fmt.Errorf("%w: %s exists, and this pipeline's buffer does not know it; "+
			"give this pipeline another --name, or remove a pipeline that is gone with `berglift teardown`", capture.ErrUnusable, taken)
	}
	if found.slot == nil || found.slot.ActivePID == 0 {
		return nil
	}
	if found.slot.ActivePID == s.walsender.Load() {
		// Our own last connection, which the server has yet to give up on.
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, _ = s.control.Exec(ctx, `SELECT pg_terminate_backend($1)`, found.slot.ActivePID)
	}
	return fmt.Errorf("slot %s is in use by process %d", s.slot, found.slot.ActivePID)
}

// taken names what exists under our name although we never claimed it.
func (s *Source) taken(found server, last position) string {
	switch {
	case s.ownsSlot() && found.slot != nil && last.Slot != s.slot:
		return "slot " + s.slot
	case s.ownsPublication() && found.publication != nil && last.Identity == "":
		return "publication " + s.publication
	}
	return ""
}

// gap says why the log no longer has all that followed last, or returns "".
func (s *Source) gap(found server, now pglogrepl.IdentifySystemResult, last position) string {
	switch {
	case last.LSN == 0:
		return ""
	case found.slot == nil:
		return fmt.Sprintf("replication slot %s is gone, and the changes since %s with it", s.slot, last.LSN)
	case found.slot.Lost:
		return fmt.Sprintf("the server invalidated replication slot %s (see max_slot_wal_keep_size), and the changes since %s are lost", s.slot, last.LSN)
	case found.slot.Confirmed > last.LSN:
		return fmt.Sprintf("replication slot %s was made anew or read by another client: it is at %s, and changes were buffered only through %s",
			s.slot, found.slot.Confirmed, last.LSN)
	case now.Timeline != last.Timeline:
		return fmt.Sprintf("the server went from timeline %d to %d, by a failover or a restore", last.Timeline, now.Timeline)
	case now.XLogPos < last.LSN:
		return fmt.Sprintf("the server was restored: its log ends at %s, and changes were buffered through %s", now.XLogPos, last.LSN)
	case found.publication == nil || found.publication.OID != last.Publication:
		return fmt.Sprintf("publication %s was dropped or replaced, and changes since then were not sent", s.publication)
	}
	return ""
}

// replicationConfig is the source's, for the replication protocol.
func (s *Source) replicationConfig() *pgconn.Config {
	config := s.connection.Copy()
	config.RuntimeParams["replication"] = "database"
	// Making a slot waits for the transactions that are open.
	config.RuntimeParams["lock_timeout"] = "0"
	if _, given := config.RuntimeParams["wal_sender_timeout"]; !given {
		config.RuntimeParams["wal_sender_timeout"] = "20s"
	}
	return config
}

func (s *Source) identifySystem(ctx context.Context) (pglogrepl.IdentifySystemResult, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, s.replicationConfig())
	if err != nil {
		return pglogrepl.IdentifySystemResult{}, classify(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	return pglogrepl.IdentifySystem(ctx, conn)
}
