"""Answers each line of JSON on stdin with one on stdout. reader.go defines both."""

import json
import sys
import traceback
from pathlib import Path
from typing import NotRequired, TypedDict

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.manifest import clear_manifest_cache
from pyiceberg.table import Table
from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from queries import Equal, Json, Queries


class TableRef(TypedDict):
    catalog: str
    properties: NotRequired[dict[str, str]]
    namespace: str
    name: str
    snapshot: int


class Request(TypedDict):
    op: str
    table: TableRef
    filter: NotRequired[list[Equal]]
    columns: NotRequired[list[str]]


def database_url(catalog: str) -> str:
    if "://" in catalog:
        return "postgresql+psycopg2://" + catalog.partition("://")[2]
    # Read-only, so that looking never checkpoints or migrates the catalog.
    query = {"uri": "true", "mode": "ro", "timeout": "30"}
    url = URL.create("sqlite", database=Path(catalog).absolute().as_uri(), query=query)
    return url.render_as_string()


def load_table(ref: TableRef) -> Table:
    name, properties = (ref["namespace"], ref["name"]), ref.get("properties", {})
    if ref["catalog"].startswith("http"):
        service: Catalog = RestCatalog("berglift", uri=ref["catalog"], **properties)
        return service.load_table(name)
    uri = database_url(ref["catalog"])
    catalog = SqlCatalog("berglift", uri=uri, init_catalog_tables="false", **properties)
    try:
        return catalog.load_table(name)
    except OperationalError as error:
        # The writer may have made the file, but not yet the catalog's tables.
        if "no such table: iceberg_tables" in str(error):
            raise NoSuchTableError from error
        raise
    finally:
        catalog.engine.dispose()


def answer(request: Request) -> Json:
    clear_manifest_cache()
    queries = Queries(load_table(request["table"]), request["table"]["snapshot"] or None)
    match request["op"]:
        case "rows":
            return queries.rows(request.get("filter", []))
        case "totals":
            return queries.totals(request.get("columns", []))
        case "snapshots":
            return queries.snapshots()
        case "info":
            return queries.info()
        case op:
            raise ValueError(f"only the Java reader answers {op}")


def respond(request: Request) -> Json:
    try:
        return {"result": answer(request)}
    except NoSuchTableError:
        return {"noTable": True}
    except Exception:
        return {"error": traceback.format_exc()}


def main() -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    print("{}", file=out, flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(respond(json.loads(line))), file=out, flush=True)


if __name__ == "__main__":
    main()
