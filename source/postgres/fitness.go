package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const excludeRemedy = "leave it out with --exclude-tables"

// The values of pg_class.relreplident.
const (
	identityDefault = "d"
	identityIndex   = "i"
	identityFull    = "f"
)

// key is the index that identifies the table's rows. It has no columns if
// there is none.
func (e examined) key() uniqueIndex {
	if identity, ok := e.identity(e.root); ok {
		return identity
	}
	// The primary key comes first. Whether the log carries it is checked by leaf.
	if indexes := e.indexes[e.root.OID]; len(indexes) > 0 {
		return indexes[0]
	}
	return uniqueIndex{}
}

// identity is the index whose columns the log gives for an old row.
func (e examined) identity(table class) (uniqueIndex, bool) {
	for _, index := range e.indexes[table.OID] {
		if table.Identity == identityDefault && index.Primary || table.Identity == identityIndex && index.Identity {
			return index, true
		}
	}
	return uniqueIndex{}, false
}

// unfit says why the table's changes cannot be captured, and what to do.
func (e examined) unfit(key uniqueIndex, published bool) string {
	if len(key.Columns) == 0 {
		return fmt.Sprintf("it has no primary key, or only a deferrable one; ALTER TABLE %s ADD PRIMARY KEY (…), or %s",
			quoteName(e.root.name()), excludeRemedy)
	}
	for _, member := range e.family {
		if cause := e.unfitMember(member, key); cause != "" {
			return cause
		}
	}
	if len(e.plan.Faults) > 0 {
		return e.plan.Faults[0]
	}
	return cmp.Or(e.unfitColumn(), e.unfitPublication(published))
}

func (e examined) unfitMember(member class, key uniqueIndex) string {
	name := quoteName(member.name())
	switch {
	case member.Kind == "p":
		return ""
	case member.Kind == "f":
		return fmt.Sprintf("partition %s is a foreign table, whose changes are not logged; %s", name, excludeRemedy)
	case member.Persistence == "u":
		return fmt.Sprintf("%s is unlogged; ALTER TABLE %s SET LOGGED, or %s", name, name, excludeRemedy)
	case member.Identity == identityFull:
		return ""
	}
	identity, _ := e.identity(member)
	if !slices.ContainsFunc(key.Columns, func(column string) bool { return !slices.Contains(identity.Columns, column) }) {
		return ""
	}
	remedy := "FULL"
	if key.Primary {
		remedy = "DEFAULT"
	} else if member.OID == e.root.OID {
		remedy = "USING INDEX " + quote(key.Name)
	}
	return fmt.Sprintf("the replica identity of %s does not cover its key (%s); ALTER TABLE %s REPLICA IDENTITY %s",
		name, strings.Join(key.Columns, ", "), name, remedy)
}

func (e examined) unfitColumn() string {
	sendsGenerated := e.version >= generatedVersion && (e.publication == nil || e.publication.Generated)
	for _, a := range e.attributes[e.root.OID] {
		switch {
		case a.Generated == "" || a.Generated == "s" && sendsGenerated:
		case !e.reads(a) && (e.version < generatedVersion || !e.identifies(a)):
		case !e.reads(a):
			return fmt.Sprintf("its replica identity has generated column %q, which the log leaves out, so publishing it would make updates fail; set REPLICA IDENTITY DEFAULT, or %s",
				a.Name, excludeRemedy)
		case a.Generated == "s" && e.version >= generatedVersion:
			return fmt.Sprintf("the publication leaves out generated column %q; ALTER PUBLICATION %s SET (publish_generated_columns = stored)",
				a.Name, quote(e.source.publication))
		default:
			return fmt.Sprintf("the log leaves out generated column %q (only stored ones are sent, from PostgreSQL 18); put it in exclude-columns, or %s", a.Name, excludeRemedy)
		}
	}
	return ""
}

// identifies reports whether a column is in the replica identity of any leaf.
func (e examined) identifies(a attribute) bool {
	return slices.ContainsFunc(e.family, func(member class) bool {
		identity, _ := e.identity(member)
		return member.Identity == identityFull || slices.Contains(identity.Columns, a.Name)
	})
}

func (e examined) unfitPublication(published bool) string {
	name, publication := quoteName(e.root.name()), quote(e.source.publication)
	filtered := slices.ContainsFunc(e.family, func(member class) bool {
		return slices.ContainsFunc(e.listings[member.OID], func(l listing) bool { return l.Filtered })
	})
	switch {
	case !published && !e.source.ownsPublication():
		return fmt.Sprintf("it is not in the publication; ALTER PUBLICATION %s ADD TABLE %s, or %s", publication, name, excludeRemedy)
	case !published && !e.root.Owned:
		return fmt.Sprintf("only its owner can publish it; grant the owner's role to %s, or have a DBA make a publication and pass --publication", quote(e.user))
	case !published:
		return ""
	case !e.publication.AllOperations:
		return "the publication leaves out some kinds of change; " + e.source.publishAllFix()
	case filtered:
		return fmt.Sprintf("the publication has a row filter or a column list for it; add %s to %s without one", name, publication)
	case e.publication.ThroughRoot && e.root.Kind == "p":
		return fmt.Sprintf("the publication would hide the truncation of a partition; ALTER PUBLICATION %s SET (publish_via_partition_root = false)", publication)
	}
	return ""
}

// unreadable says why the table cannot be copied, and what to do.
func (e examined) unreadable() string {
	user := quote(e.user)
	var denied []string
	for _, a := range e.attributes[e.root.OID] {
		if !a.Readable && e.reads(a) {
			denied = append(denied, quote(a.Name))
		}
	}
	switch {
	case !e.root.Usable:
		return fmt.Sprintf("the role may not use its schema; GRANT USAGE ON SCHEMA %s TO %s", quote(e.root.Schema), user)
	case len(denied) > 0 && len(e.plan.Protected) > 0:
		return fmt.Sprintf("the role may not read it; GRANT SELECT (%s) ON %s TO %s", strings.Join(denied, ", "), quoteName(e.root.name()), user)
	case len(denied) > 0:
		return fmt.Sprintf("the role may not read it; GRANT SELECT ON %s TO %s", quoteName(e.root.name()), user)
	case e.root.RowSecurity:
		return fmt.Sprintf("row-level security would hide rows from the copy; ALTER ROLE %s BYPASSRLS, or %s", user, excludeRemedy)
	}
	return ""
}
