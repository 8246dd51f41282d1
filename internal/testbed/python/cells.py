"""Spells values as reader.go's Table describes."""

import json
import math
import struct
from collections.abc import Callable
from decimal import Decimal
from itertools import islice
from typing import TypeVar

import pyarrow as pa
from pyiceberg import types

Value = TypeVar("Value")


def texts(kind: types.IcebergType, array: pa.Array) -> list[str | None]:
    match kind:
        case types.BooleanType():
            return _each(array, json.dumps)
        case types.IntegerType() | types.LongType() | types.StringType() | types.UUIDType():
            return _each(array, str)
        case types.FloatType():
            return _each(array, _float_bits)
        case types.DoubleType():
            return _each(array, _double_bits)
        case types.DecimalType():
            return _each(array, _plain_digits)
        # Python's own dates end at the years 1 and 9999.
        case types.DateType():
            return _each(array.cast(pa.int32()), str)
        case types.TimeType() | types.TimestampType() | types.TimestamptzType():
            return _each(array.cast(pa.int64()), str)
        case types.BinaryType():
            return _each(array, bytes.hex)
        case types.ListType():
            return _lists(kind.element_type, array)
        case _:
            raise ValueError(f"no canonical text for type {kind}")


def _each(array: pa.Array, spell: Callable[[Value], str]) -> list[str | None]:
    return [None if value is None else spell(value) for value in array.to_pylist()]


def _lists(element_type: types.IcebergType, array: pa.Array) -> list[str | None]:
    elements = iter(texts(element_type, array.flatten()))

    def take(length: int) -> str:
        return json.dumps(list(islice(elements, length)))

    return _each(array.value_lengths(), take)


def _float_bits(value: float) -> str:
    return "7fc00000" if math.isnan(value) else struct.pack(">f", value).hex()


def _double_bits(value: float) -> str:
    return "7ff8000000000000" if math.isnan(value) else struct.pack(">d", value).hex()


def _plain_digits(value: Decimal) -> str:
    return f"{value:f}"
