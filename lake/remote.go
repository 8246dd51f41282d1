package lake

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
)

// failuresPerSession is how many failures a client gets before it is replaced.
// Catalogs disagree on how they refuse a lapsed token, so any failure counts.
const failuresPerSession = 2

// remote is a catalog service: REST, Glue or Hive.
type remote struct {
	config  Config
	dial    func(context.Context, Config) (*session, error)
	buckets buckets

	mu      sync.Mutex
	session *session
}

// session is a client, with its token and its connections.
type session struct {
	icecatalog.Catalog
	// properties are the configured ones, with what the catalog adds.
	properties iceberg.Properties
	release    func()
	failures   int
}

func openRemote(ctx context.Context, config Config) (*remote, error) {
	r := &remote{config: config, dial: map[catalogKind]func(context.Context, Config) (*session, error){
		restKind: dialREST, glueKind: dialGlue, hiveKind: dialHive,
	}[config.kind()]}
	return r, r.call(ctx, func(context.Context, *session) error { return nil })
}

func (r *remote) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropSession()
	return nil
}

func (r *remote) dropSession() {
	if r.session != nil && r.session.release != nil {
		r.session.release()
	}
	r.session = nil
}

func (r *remote) connect(ctx context.Context) (_ *session, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Hive's client is not safe to share, and costs nothing to make.
	if r.session == nil || r.config.kind() == hiveKind {
		r.session, err = r.dial(ctx, r.config)
	}
	return r.session, err
}

func (r *remote) call(ctx context.Context, do func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.config.patience())
	defer cancel()
	s, err := r.connect(ctx)
	if err == nil {
		err = do(ctx, s)
	}
	if s != nil && err != nil && !errors.Is(err, ErrNoTable) && !errors.Is(err, table.ErrCommitFailed) {
		r.blame(s)
	}
	return conceal(explainRefusal(err), r.config.Properties)
}

func (r *remote) blame(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.failures++; s.failures >= failuresPerSession && s == r.session {
		r.dropSession()
	}
}

func (r *remote) load(ctx context.Context, id table.Identifier) (version, *store, error) {
	current, keys, err := r.loadWithAccess(ctx, id)
	if err != nil {
		return version{}, nil, err
	}
	files := newStore(ctx, r.config, &r.buckets)
	if r.config.kind() == restKind {
		files.access, files.renewal = keys, keys.renewal()
		files.renew = func(ctx context.Context) (access, error) {
			_, keys, err := r.loadWithAccess(ctx, id)
			return keys, err
		}
	}
	return current, files, nil
}

func (r *remote) loadWithAccess(ctx context.Context, id table.Identifier) (current version, keys access, err error) {
	err = r.call(ctx, func(ctx context.Context, s *session) error {
		var told advice
		issued := time.Now()
		current, err = s.load(told.listen(ctx), id)
		keys = access{properties: overlay(s.properties, told.Config), vended: told.Credentials, issued: issued}
		return err
	})
	return current, keys, err
}

func (r *remote) current(ctx context.Context, id table.Identifier, _ version) (current version, err error) {
	err = r.call(ctx, func(ctx context.Context, s *session) error {
		current, err = s.load(ctx, id)
		return err
	})
	return current, err
}

func (s *session) load(ctx context.Context, id table.Identifier) (version, error) {
	loaded, err := s.LoadTable(ctx, id)
	switch {
	case err == nil:
		return version{loaded.Metadata(), loaded.MetadataLocation()}, nil
	case strings.Contains(strings.ToLower(err.Error()), "is not an iceberg table"):
		return version{}, fmt.Errorf("%w: %w; drop or rename it, or choose another --namespace", ErrForeign, err)
	}
	return version{}, err
}

func (r *remote) create(ctx context.Context, id table.Identifier, schema *iceberg.Schema, properties iceberg.Properties) error {
	return r.call(ctx, func(ctx context.Context, s *session) error {
		location, err := r.place(ctx, s, id)
		if err == nil {
			_, err = s.CreateTable(ctx, id, schema, icecatalog.WithProperties(properties), icecatalog.WithLocation(location))
		}
		return err
	})
}

// place makes a table's namespace, and chooses its location unless the catalog does.
func (r *remote) place(ctx context.Context, s *session, id table.Identifier) (string, error) {
	switch {
	case r.config.kind() == restKind:
		return "", ensureNamespace(ctx, s, id, nil)
	case r.config.Warehouse != "":
		parent := r.config.namespaceLocation(id)
		if parsed, err := url.Parse(parent); err != nil || parsed.String() != parent {
			// iceberg-go would encode it, and other engines would not decode it.
			return "", errors.New("with Glue and Hive, --warehouse must hold no character that a URL would encode")
		}
		return newTableLocation(parent, id), ensureNamespace(ctx, s, id, iceberg.Properties{"location": parent})
	}
	if err := ensureNamespace(ctx, s, id, nil); err != nil {
		return "", err
	}
	namespace, err := s.LoadNamespaceProperties(ctx, id[:1])
	if err == nil && namespace["location"] == "" {
		err = fmt.Errorf("the database %s has no location; give it one, or set --warehouse", id[0])
	}
	return newTableLocation(namespace["location"], id), err
}

// commit calls the catalog itself. A transaction of iceberg-go could rebase.
func (r *remote) commit(ctx context.Context, id table.Identifier, _ version, requirements []table.Requirement, updates []table.Update) (next version, err error) {
	err = r.call(ctx, func(ctx context.Context, s *session) error {
		next.Metadata, next.location, err = s.CommitTable(ctx, id, requirements, updates)
		return err
	})
	return next, err
}

func ensureNamespace(ctx context.Context, service icecatalog.Catalog, id table.Identifier, properties iceberg.Properties) error {
	namespace := icecatalog.NamespaceFromIdent(id)
	if exists, _ := service.CheckNamespaceExists(ctx, namespace); exists {
		return nil
	}
	if err := service.CreateNamespace(ctx, namespace, properties); !errors.Is(err, icecatalog.ErrNamespaceAlreadyExists) {
		return err
	}
	return nil
}
