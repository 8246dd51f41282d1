package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pglogrepl"

	"github.com/berglift/berglift/change"
)

// handleRow turns an Insert, Update or Delete into rows of its table's feed. A
// row that cannot be read blocks that table alone.
func (l *log) handleRow(ctx context.Context, kind pglogrepl.MessageType, body []byte) error {
	if len(body) < 4 {
		return errMalformed
	}
	leaf := binary.BigEndian.Uint32(body)
	owners := l.owners[leaf]
	if len(owners) == 0 || l.open.buffered {
		return nil
	}
	if err := l.row.parse(body[4:]); err != nil {
		return err
	}
	for _, name := range owners {
		if t := l.followed[name]; t != nil {
			if err := l.appendRow(ctx, t, leaf, kind, len(body)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *log) appendRow(ctx context.Context, t *target, leaf uint32, kind pglogrepl.MessageType, size int) error {
	layout, err := l.layout(t, leaf)
	if err == nil {
		t.labels.beginRow()
		err = loggedRow{&l.row, t.rows, layout, l.open.commit}.appendAs(kind, size)
	}
	if err != nil {
		l.sink.Block(t.feed.Table.Name, err.Error())
		return nil
	}
	if t.labels.stranger(t.labels) >= 0 {
		return l.checkNewLabel(ctx, t)
	}
	return l.sink.Appended(ctx, t.feed)
}

// checkNewLabel looks for a label in the catalog, since adding one sends no
// Relation message.
func (l *log) checkNewLabel(ctx context.Context, before *target) error {
	if err := l.reviewTransaction(ctx); err != nil {
		return err
	}
	t := l.followed[before.feed.Table.Name]
	if t == nil {
		return nil
	}
	if column := before.labels.stranger(t.labels); column >= 0 {
		l.sink.Block(t.feed.Table.Name, fmt.Sprintf("its schema changed: an enum label of column %q was renamed", t.feed.Table.Schema.Columns[column].SourceName()))
		return nil
	}
	return l.sink.Appended(ctx, t.feed)
}

// loggedRow is a row message with all that it takes to decode it.
type loggedRow struct {
	*rowMessage
	rows   *rowDecoder
	layout *layout
	commit change.Commit
}

func (r loggedRow) appendAs(kind pglogrepl.MessageType, size int) error {
	hasOld, hasNew := len(r.old) == r.layout.width, len(r.new) == r.layout.width
	switch {
	case kind == pglogrepl.MessageTypeDelete && hasOld:
		return r.appendOldKey(change.Delete)
	case kind == pglogrepl.MessageTypeInsert && hasNew:
		return r.appendNew(change.Insert, size)
	case kind != pglogrepl.MessageTypeUpdate || !hasNew || !hasOld && len(r.old) > 0:
		return errMalformed
	}
	if hasOld {
		r.completeFromOld()
		if r.keyChanged() {
			if err := r.appendOldKey(change.Depart); err != nil {
				return err
			}
		}
	}
	return r.appendNew(change.Update, size)
}

// completeFromOld takes unchanged values from the old tuple. That has them all
// under REPLICA IDENTITY FULL; otherwise only its key is real, and the rest
// looks like NULL.
func (r loggedRow) completeFromOld() {
	for place, v := range r.new {
		if v.form == unchangedValue && r.old[place].present() {
			r.new[place] = r.old[place]
		}
	}
}

func (r loggedRow) keyChanged() bool {
	for _, column := range r.rows.schema.Key {
		if place := r.layout.places[column]; !bytes.Equal(r.old[place].data, r.new[place].data) {
			return true
		}
	}
	return false
}

func (r loggedRow) appendNew(op change.Op, size int) error {
	for column, place := range r.layout.places {
		if place == unread {
			r.rows.builder.Column(column).AppendNull()
		} else if err := r.rows.append(column, r.new[place]); err != nil {
			return err
		}
	}
	r.rows.builder.EndRow(op, r.commit, size)
	return nil
}

func (r loggedRow) appendOldKey(op change.Op) error {
	size := 0
	for column, place := range r.layout.places {
		if !r.rows.isKey[column] {
			r.rows.builder.Column(column).AppendNull()
		} else if err := r.rows.append(column, r.old[place]); err != nil {
			return err
		} else {
			size += len(r.old[place].data)
		}
	}
	r.rows.builder.EndRow(op, r.commit, size)
	return nil
}

// handleTruncate empties the tables whose leaves are all named. The log does
// not say which rows a single partition held, so that takes a new copy.
func (l *log) handleTruncate(ctx context.Context, leaves []uint32) error {
	truncated := map[*target]int{}
	for _, leaf := range leaves {
		for _, name := range l.owners[leaf] {
			truncated[l.followed[name]]++
		}
	}
	for t, count := range truncated {
		if l.open.buffered || l.followed[t.feed.Table.Name] == nil {
			continue
		}
		if count < t.leaves {
			l.sink.Reload(t.feed.Table.Name, "a partition was truncated")
			continue
		}
		t.feed.Rows.AppendTruncate(l.open.commit)
		if err := l.sink.Appended(ctx, t.feed); err != nil {
			return err
		}
	}
	return nil
}
