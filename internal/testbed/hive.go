package testbed

import (
	"context"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"
	metastore "github.com/beltran/gohive/hive_metastore"
)

// Hive serves as much of a Hive metastore as an Iceberg writer needs. It grants
// every lock.
type Hive struct {
	socket *thrift.TServerSocket
	server *thrift.TSimpleServer
}

// StartHive listens on loopback.
func StartHive() (*Hive, error) {
	socket, err := thrift.NewTServerSocket(loopbackAddr(0))
	if err != nil {
		return nil, err
	}
	processor := metastore.NewThriftHiveMetastoreProcessor(&hiveMock{})
	server := thrift.NewTSimpleServer4(processor, socket, thrift.NewTBufferedTransportFactory(4096), thrift.NewTBinaryProtocolFactoryConf(nil))
	if err := server.Listen(); err != nil {
		return nil, err
	}
	go func() { _ = server.AcceptLoop() }()
	return &Hive{socket, server}, nil
}

// URL is what --catalog takes.
func (h *Hive) URL() string { return "thrift://" + h.socket.Addr().String() }

// Close stops the server.
func (h *Hive) Close() error { return h.server.Stop() }

type hiveMock struct {
	metastore.ThriftHiveMetastore
	databases, tables sync.Map
}

func (*hiveMock) GetAllDatabases(context.Context) ([]string, error) { return []string{"default"}, nil }

func (h *hiveMock) GetDatabase(_ context.Context, name string) (*metastore.Database, error) {
	if database, found := h.databases.Load(name); found {
		return database.(*metastore.Database), nil
	}
	return nil, &metastore.NoSuchObjectException{Message: name}
}

func (h *hiveMock) CreateDatabase(_ context.Context, database *metastore.Database) error {
	h.databases.Store(database.Name, database)
	return nil
}

func (h *hiveMock) GetTable(_ context.Context, database, name string) (*metastore.Table, error) {
	if table, found := h.tables.Load(database + "." + name); found {
		return table.(*metastore.Table), nil
	}
	return nil, &metastore.NoSuchObjectException{Message: name}
}

func (h *hiveMock) CreateTable(ctx context.Context, table *metastore.Table) error {
	if !foldedName.MatchString(table.DbName + table.TableName) {
		return &metastore.InvalidObjectException{Message: table.TableName}
	}
	return h.AlterTable(ctx, table.DbName, table.TableName, table)
}

func (h *hiveMock) AlterTable(_ context.Context, database, name string, table *metastore.Table) error {
	h.tables.Store(database+"."+name, table)
	return nil
}

func (*hiveMock) Lock(context.Context, *metastore.LockRequest) (*metastore.LockResponse, error) {
	return &metastore.LockResponse{Lockid: 1, State: metastore.LockState_ACQUIRED}, nil
}

func (*hiveMock) Unlock(context.Context, *metastore.UnlockRequest) error { return nil }
