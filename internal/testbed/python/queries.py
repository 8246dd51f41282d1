"""What can be asked of one table at one snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import TypeAlias, TypedDict

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.expressions import BooleanExpression, EqualTo, Reference
from pyiceberg.expressions.literals import literal
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot, ancestors_of
from pyiceberg.types import DecimalType, IntegerType, LongType, NestedField, StringType

from cells import texts

Json: TypeAlias = "bool | int | str | Sequence[Json] | Mapping[str, Json] | None"

# Arrow's widest decimal. Narrower sums wrap around silently.
SUM_PRECISION = 76


class Equal(TypedDict):
    column: str
    value: str


@dataclass
class Queries:
    table: Table
    snapshot_id: int | None  # None is the head of main.

    def rows(self, filters: list[Equal]) -> Json:
        scan = self.table.scan(snapshot_id=self.snapshot_id)
        for equal in filters:
            scan = scan.filter(self._expression(equal))
        fields = self._schema().fields
        rows: list[Json] = []
        for batch in scan.to_arrow().to_batches():
            columns = (texts(f.field_type, batch.column(f.name)) for f in fields)
            rows.extend(zip(*columns, strict=True))
        return {"columns": [_column(f) for f in fields], "rows": rows}

    def totals(self, columns: list[str]) -> Json:
        scales = {name: self._scale(name) for name in columns}
        sums = dict.fromkeys(columns, Decimal(0))
        selected = tuple(scales) or (self._schema().fields[0].name,)
        scan = self.table.scan(snapshot_id=self.snapshot_id, selected_fields=selected)
        count = 0
        with localcontext(prec=SUM_PRECISION):
            for batch in scan.to_arrow_batch_reader():
                count += batch.num_rows
                for name, scale in scales.items():
                    wide = batch.column(name).cast(pa.decimal256(SUM_PRECISION, scale))
                    sums[name] += pc.sum(wide, min_count=0).as_py()
        return {"count": count, "sums": [f"{sums[name]:.{scales[name]}f}" for name in columns]}

    def snapshots(self) -> Json:
        head = self.table.scan(snapshot_id=self.snapshot_id).snapshot()
        if head is None and self.snapshot_id is not None:
            raise ValueError(f"no snapshot {self.snapshot_id}")
        return [_commit(s) for s in ancestors_of(head, self.table.metadata)][::-1]

    def info(self) -> Json:
        return {
            "formatVersion": self.table.format_version,
            "identifierFields": sorted(self.table.schema().identifier_field_names()),
            "refs": {
                name: {"type": ref.snapshot_ref_type.value, "snapshot": ref.snapshot_id}
                for name, ref in self.table.refs().items()
            },
            "properties": self.table.properties,
        }

    def _schema(self) -> Schema:
        return self.table.scan(snapshot_id=self.snapshot_id).projection()

    def _expression(self, equal: Equal) -> BooleanExpression:
        column, value = equal["column"], equal["value"]
        match self._schema().find_type(column):
            case StringType():
                return EqualTo(term=Reference(column), value=literal(value))
            case IntegerType() | LongType():
                return EqualTo(term=Reference(column), value=literal(int(value)))
            case _:
                raise ValueError(f"cannot filter on column {column}")

    def _scale(self, column: str) -> int:
        match self._schema().find_type(column):
            case IntegerType() | LongType():
                return 0
            case DecimalType() as decimal:
                return decimal.scale
            case _:
                raise ValueError(f"cannot sum column {column}")


def _column(field: NestedField) -> Json:
    spelt = str(field.field_type).replace(" ", "")
    return {"name": field.name, "type": spelt, "required": field.required, "id": field.field_id}


def _commit(snapshot: Snapshot) -> Json:
    summary = snapshot.summary
    return {
        "id": snapshot.snapshot_id,
        "parent": snapshot.parent_snapshot_id,
        "operation": None if summary is None else summary.operation.value,
        "summary": None if summary is None else summary.additional_properties,
    }
