package lake

import (
	"cmp"
	"context"
	"net"
	"net/url"

	"github.com/apache/iceberg-go/catalog/hive"
	"github.com/apache/thrift/lib/go/thrift"
	metastore "github.com/beltran/gohive/hive_metastore"
)

func dialHive(_ context.Context, config Config) (*session, error) {
	address, err := url.Parse(config.Catalog)
	if err != nil {
		return nil, err
	}
	calls := thriftCalls(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "9083")))
	properties := withDefaults(config.Properties)
	service := hive.NewCatalogWithClient(hiveClient{metastore.NewThriftHiveMetastoreClient(calls)}, properties)
	return &session{Catalog: service, properties: properties}, nil
}

// thriftCalls makes each call on a new connection to this address. The one
// that iceberg-go would share serves one caller, never times out and never reconnects.
type thriftCalls string

func (address thriftCalls) Call(ctx context.Context, method string, args, result thrift.TStruct) (thrift.ResponseMeta, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", string(address))
	if err != nil {
		return thrift.ResponseMeta{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil)
	meta, err := thrift.NewTStandardClient(protocol, protocol).Call(ctx, method, args, result)
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return meta, err
}

// hiveClient is hive.HiveClient.
type hiveClient struct {
	*metastore.ThriftHiveMetastoreClient
}

func (hiveClient) Close() error { return nil }

func (c hiveClient) CheckLock(ctx context.Context, id int64) (*metastore.LockResponse, error) {
	return c.ThriftHiveMetastoreClient.CheckLock(ctx, &metastore.CheckLockRequest{Lockid: id})
}

func (c hiveClient) Unlock(ctx context.Context, id int64) error {
	return c.ThriftHiveMetastoreClient.Unlock(ctx, &metastore.UnlockRequest{Lockid: id})
}
