"""Changing a file at random, mostly within its structure, so that it gets past a reader's first checks."""

import copy
import csv
import datetime as dt
import gzip
import hashlib
import io
import json
import re
import sqlite3
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from random import Random
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np
import openpyxl
import pandas as pd
import safetensors.numpy
import tomlkit

from harness.files import OFFICE, as_workbook, as_zip
from ktmodels.data import form
from ktmodels.training.run_file import DESCRIPTION, MANIFEST, WEIGHTS

Table = list[list[Any]]

_NUMBERS = (
    "0 1 -1 2 -0 0.5 1,5 1,234 1.234,5 007 1e3 1e308 -1e308 1e999 1e-320 nan inf -inf 100% -5% 3/4 1/0 0/0 5/4 ½ ² ٣ "
    "１ ① 2147483648 9223372036854775808 1773478800 1773478800000 45000.5 1_000 0x10 +1 1. .5 (1) 1-2 1:30 99:99:99"
)
_TIMES = (
    "2026-03-01|2026-02-30|01/02/2026|13/13/2026|0001-01-01|9999-12-31 23:59:59-12:00|1677-09-21|2262-04-12|1970-01-01|"
    "2026-03-29 02:30|2026-03-01T10:00:00+99:99|2026-03-01T24:00:60Z|2026-03-01 10:00:00.123456789123|1 March 2026|"
    "2026/03/01 1:00:00 PM GMT+25|0000-00-00|3/1/26 0:00|PT1M|P99999999999Y|9 mins 4 secs|2026年3月1日"
)
_WORDS = (
    "NA;null;None;-;?;x;✓;A;B;AB;a,b;true;false;abs;EX;Total;Average;Max;Key;Name;Class;Date;Q1;Q1 (0);Q1 /0;"
    "Q. 1 /1e999;"
    "Q²;Points Possible;-- / 0;1.00 / 0;a|b;|;||;a~~b;1_2;=A1;#DIV/0!;(;[;*;\\;{;};%s;{0};';\";<b>;&;İ;ß;e\u0301;😀;"
    "\u202e;\u200b;\ufeff;\xa0;\u2028;\x1c;\x85;\0;\t;\n;\r; ;index;level_0;count;line;key;name;__class__;../x"
)
_TEXTS = [
    *_NUMBERS.split(),
    *_TIMES.split("|"),
    *_WORDS.split(";"),
    *(
        *form.ANSWER_COLUMNS,
        *form.QUESTION_COLUMNS,
        *form.EDGE_COLUMNS,
        *form.EDGE_STATUSES,
        *form.EDGE_KINDS,
    ),
    *("signal_x", "9" * 5000, "a " * 3000, " " * 5000 + "x", "(" * 3000, "1." * 2000),
    *[""] * 15,
]
_VALUES: list[Any] = [
    None,
    True,
    False,
    0,
    1,
    -1,
    2,
    0.5,
    1e308,
    float("nan"),
    2**31,
    2**63,
    10**400,
    [],
    {},
    [[]],
    "\ud800",
]
_CELLS = [
    True,
    0.5,
    1e308,
    -1,
    2**53,
    dt.datetime(2026, 3, 1),
    dt.date(9999, 12, 31),
    dt.time(9),
    dt.timedelta(2),
]
_ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "cp1251", "shift_jis", "gb18030")
_TYPES = ("float32", "int64", "uint8", "bool", "category", "datetime64[ns]", "timedelta64[s]", "bytes")


class Mutator:
    """`others` are files from which to borrow rows and cells."""

    def __init__(self, chance: Random, others: list[bytes]) -> None:
        self._chance, self._others = chance, others
        self._one_of = chance.choice

    def mutated(self, content: bytes) -> bytes:
        """`content` with one change. What can't be parsed, or written again, has its bytes changed."""
        if self._chance.random() < 0.9:
            with suppress(Exception):
                return self._by_structure(content)
        return self._bytes(content)

    def repacked(self, name: str, content: bytes) -> tuple[str, bytes]:
        """The same file in another container, encoding or dialect, if it can be."""
        stem = name.rpartition(".")[0]
        ways: list[Callable[[], tuple[str, bytes]]] = [
            lambda: (f"{name}.gz", gzip.compress(content, mtime=0)),
            lambda: (f"{stem}.zip", as_zip({name: content})),
            lambda: (name, content.decode().encode(self._one_of(_ENCODINGS), "replace")),
            lambda: (name, content.decode().encode(self._one_of(_ENCODINGS), "replace")),
            lambda: (name, _as_csv(_table(content)[0], self._one_of(";\t|"), self._one_of(["\r", "\r\n"]))),
            lambda: (
                f"{stem}.xlsx",
                as_workbook(Sheet=[list(map(_typed, row)) for row in _table(content)[0]]),
            ),
            lambda: (f"{stem}.ods", _as_ods(_table(content)[0])),
            lambda: (f"{stem}.parquet", self._frame(pd.read_csv(io.BytesIO(content)))),
            lambda: (self._text()[:100] + self._one_of(["", ".csv", ".gift", ".json"]), content),
        ]
        with suppress(Exception):
            return self._one_of(ways)()
        return name, content

    def _by_structure(self, content: bytes) -> bytes:
        opening = content.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
        if content.startswith(b"PK\x03\x04"):
            return self._archive(content)
        if content.startswith(b"\x1f\x8b"):
            return gzip.compress(self.mutated(gzip.decompress(content)), mtime=0)
        if content.startswith(b"SQLite format"):
            return self._database(content)
        if content.startswith(b"PAR1"):
            return self._frame(pd.read_parquet(io.BytesIO(content)))
        if content[7:9] == b"\0{":
            return self._weights(content)
        if self._chance.random() < 0.85:
            if opening == b"<":
                return self._xml(content)
            with suppress(ValueError):
                return json.dumps(self._tree(json.loads(content))).encode()
            with suppress(ValueError):
                lines = [json.loads(line) for line in content.splitlines()]
                return "\n".join(map(json.dumps, self._tree(lines))).encode()
            with suppress(ValueError):
                return tomlkit.dumps(self._tree(tomllib.loads(content.decode()))).encode()
            rows, separator = _table(content)
            if sum(len(row) > 1 for row in rows) > 0.6 * len(rows):
                return _as_csv(self._rows(rows), separator)
        return self._words(content.decode()).encode()

    def _text(self) -> str:
        if self._chance.random() < 0.2:
            with suppress(Exception):
                return self._one_of(self._one_of(_table(self._one_of(self._others))[0][:3]))
        return self._one_of(_TEXTS)

    def _words(self, text: str) -> str:
        parts = self._one_of([text.splitlines(keepends=True), *[re.findall(r"\w+|\W", text)] * 3])
        if parts and self._chance.random() < 0.6:
            numbers = [place for place, part in enumerate(parts) if part.isdigit()]
            place = self._one_of(self._one_of([numbers or [0], range(len(parts))]))
            parts[place] = self._text() + self._one_of(["", "", parts[place]])
        else:
            self._reorder(parts)
        return "".join(parts)

    def _reorder(self, items: list[Any]) -> None:
        if not items:
            return
        one, other = (self._chance.randrange(len(items)) for _ in range(2))
        match self._chance.randrange(8):
            case 0 | 1:
                del items[one]
            case 2 | 3:
                items.insert(other, copy.deepcopy(items[one]))
            case 4:
                items[one], items[other] = items[other], items[one]
            case 5:
                del items[self._one_of([one, 1, 2]) :]
            case 6:
                del items[min(one, other) : max(one, other)]
            case 7:
                items[one:one] = [copy.deepcopy(items[one]) for _ in range(self._one_of([3, 3, 50]))]

    def _rows(self, rows: Table, odd: Callable[[], Any] | None = None) -> Table:
        width, odd = max(map(len, rows)), odd or self._text
        rows = [[*row, *[""] * (width - len(row))] for row in rows] if self._chance.random() < 0.8 else rows
        line = self._chance.randrange(len(rows))
        row, place = rows[line], self._chance.randrange(width)
        match self._chance.randrange(14):
            case 0 | 1:
                row[place] = odd()
            case 2:
                row[place] = self._words(str(row[place]))
            case 3:
                row[place] = self._one_of(self._one_of(rows))
            case 4:
                rows[0][place] = self._one_of(
                    [odd(), self._one_of(rows[0]), self._words(str(rows[0][place]))]
                )
            case 5 | 6:
                values = self._one_of([[""], [odd()], [odd(), odd()], [row[place]]])
                for each in rows[self._one_of([1, 1, 2]) :]:
                    each[place] = self._one_of(values)
            case 7:
                row[place:] = [self._one_of(["", odd()])] * (width - place)
            case 8:
                self._reorder(rows)
            case 9 | 10:
                self._reorder(columns := [list(column) for column in zip(*rows, strict=False)])
                return [list(each) for each in zip(*columns, strict=False)]
            case 11:
                values = [odd(), self._one_of(row), "1"]
                heading = self._one_of([odd(), self._one_of(form.ANSWER_COLUMNS)])
                for each in rows:
                    each.insert(place, heading if each is rows[0] else self._one_of(values))
            case 12:
                rows[line:line] = self._one_of([[[]], [[odd()]], _table(self._one_of(self._others))[0][:3]])
            case 13:
                return [list(column) for column in zip(*rows, strict=False)]
        return rows

    def _tree(self, root: Any) -> Any:
        places = list(_places(root))
        # Else long lists of numbers would take nearly every change.
        named = [place for place in places if isinstance(place[0], dict)]
        holder, key = self._one_of(self._one_of([places, named or places]))
        value, (other_holder, other_key) = holder[key], self._one_of(places)
        match self._chance.randrange(8):
            case 0:
                del holder[key]
            case 1 | 2:
                holder[key] = copy.deepcopy(self._one_of([*_VALUES, [value], {"id": value}]))
            case 3:
                holder[key] = copy.deepcopy(other_holder[other_key])
            case 4 if isinstance(holder, dict):
                holder[self._one_of([str(other_key), self._text()])] = holder.pop(key)
            case _ if isinstance(value, list):
                self._reorder(value)
            case _ if isinstance(value, int | float):
                holder[key] = self._one_of([value + 1, value - 1, -value, value * 1000, 0, 10**9])
            case _:
                holder[key] = self._one_of([self._text(), self._words(str(value))])
        return root

    def _xml(self, content: bytes) -> bytes:
        root = ElementTree.fromstring(content)
        for prefix, uri in re.findall(r'xmlns:?(\w*)="([^"]+)"', content.decode(errors="ignore")):
            with suppress(ValueError):
                ElementTree.register_namespace(prefix, uri)
        node, other = (self._one_of(list(root.iter())) for _ in range(2))
        match self._chance.randrange(7):
            case 0 | 1 if node.attrib:
                name = self._one_of(list(node.attrib))
                node.set(
                    name, self._one_of([self._text(), self._words(node.attrib[name]), other.get(name, "")])
                )
            case 2 if node.attrib:
                del node.attrib[self._one_of(list(node.attrib))]
            case 3:
                node.append(copy.deepcopy(other))
            case 4:
                node.tag = other.tag
            case _ if len(node):
                self._reorder(children := list(node))
                node[:] = children
            case _:
                node.text = self._one_of([self._text(), self._words(node.text or "")])
        return ElementTree.tostring(root)

    def _archive(self, content: bytes) -> bytes:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        if "xl/workbook.xml" in members and self._chance.random() < 0.5:
            return self._workbook(content)
        # Where a workbook or a backup has its substance.
        weighty = [name for name in members if re.search("sheets/|^cont|sqlite", name)]
        name = self._one_of([*members, *max(5, len(members)) * weighty])
        match self._chance.randrange(20):
            case 0:
                del members[name]
            case 1:
                members[self._words(name)] = self._one_of([members.pop(name), self._one_of(self._others)])
            case 2:
                members[name] = self._one_of([b"", *members.values()])
            case _:
                members[name] = self.mutated(members[name])
        if {MANIFEST, DESCRIPTION, WEIGHTS} <= members.keys() and name != MANIFEST:
            sums = {part: hashlib.sha256(members[part]).hexdigest() for part in (DESCRIPTION, WEIGHTS)}
            members[MANIFEST] = json.dumps(json.loads(members[MANIFEST]) | {"sha256": sums}).encode()
        return as_zip(members)

    def _workbook(self, content: bytes) -> bytes:
        book = openpyxl.load_workbook(io.BytesIO(content))
        sheets = {sheet.title: [list(row) for row in sheet.values] for sheet in book}
        title = self._one_of(list(sheets))
        changed = self._rows(sheets[title], lambda: self._one_of([self._text(), self._one_of(_CELLS)]))
        return as_workbook(**sheets | {self._one_of([*[title] * 5, "Another"]): changed})

    def _frame(self, table: pd.DataFrame) -> bytes:
        column = self._one_of(list(table))
        changes: list[Callable[[pd.Series], Any]] = [
            lambda values: values,
            lambda values: values.astype(self._one_of(_TYPES)),
            lambda values: values.mask(values.index % 2 == 0),
            lambda values: values.map(lambda value: [value]),
            lambda values: values.map(lambda value: {"a": value}),
            lambda _: self._one_of([None, *_CELLS]),
        ]
        table[column] = self._one_of(changes)(table[column])
        shapes = [table, table, table, table.set_index(column), table[:0], table.drop(columns=column)]
        return self._one_of(shapes).to_parquet()

    def _weights(self, content: bytes) -> bytes:
        arrays = safetensors.numpy.load(content)
        array = arrays.pop(name := self._one_of(sorted(arrays))).copy()
        if (way := self._chance.randrange(8)) < 3:
            odd = [-1, 0, 10**6, *([np.nan, np.inf, 1e38] if array.dtype.kind == "f" else [])]
            place = self._chance.randrange(array.size)
            array.flat[self._one_of([slice(place, place + 1), slice(None)])] = self._one_of(odd)
        elif way < 6:
            array = self._one_of(
                [array[:-1], array[:0], array[..., :1], array[None], array.T, array.repeat(2, 0)]
            )
        else:
            array = array.astype(self._one_of(["float16", "float64", "int8", "int64", "bool"]))
        return safetensors.numpy.save(arrays | {name: np.ascontiguousarray(array)} if way < 7 else arrays)

    def _database(self, content: bytes) -> bytes:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            # SQLite opens no image in memory that says it has a log.
            db.deserialize(content[:18] + b"\x01\x01" + content[20:])
            tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            tables += 3 * ["studies", "study_results", "results"]
            table = self._one_of([name for name in tables if db.execute(f"SELECT 1 FROM {name}").fetchall()])
            column = self._one_of([row[1] for row in db.execute(f"PRAGMA table_info({table})")])
            if "results" in table and self._chance.random() < 0.7:
                column = "content"
            row, old = self._one_of(db.execute(f"SELECT rowid, {column} FROM {table}").fetchall())
            new = self._one_of(
                [None, -1, 2**62, b"\xff", self._text(), self.mutated(str(old).encode()).decode()]
            )
            if isinstance(old, bytes) and self._chance.random() < 0.8:
                new = self.mutated(old)
            statements = [
                *[f"UPDATE {table} SET {column} = :new WHERE rowid = {row}"] * 6,
                *[f"DELETE FROM {table} WHERE rowid = {row}"] * 2,
                f"DROP TABLE {table}",
                f"ALTER TABLE {table} ADD COLUMN more",
                f"ALTER TABLE {table} RENAME COLUMN {column} TO other",
            ]
            db.execute(self._one_of(statements), {"new": new})
            return db.serialize()

    def _bytes(self, content: bytes) -> bytes:
        place = self._chance.randrange(len(content) + 1)
        size = self._one_of([1, 1, 2, 4, 64])
        before, after = content[:place], content[place + size :]
        return self._one_of(
            [
                before,
                before + after,
                before + self._chance.randbytes(size) + after,
                before + self._one_of([b"\0", b"\xff", b'"', b"\n", b","]) * size + after,
                before + self._text().encode() + content[place:],
                content + self._one_of([content, self._one_of(self._others)]),
            ]
        )


def _table(content: bytes) -> tuple[Table, str]:
    text = content.decode("utf-8-sig")
    separator = max(",;\t", key=text.count)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator)), separator


def _as_csv(rows: Table, separator: str, line_end: str = "\n") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode()


def _typed(cell: str) -> object:
    for parse in (float, dt.datetime.fromisoformat):
        with suppress(ValueError):
            return value.replace(tzinfo=None) if isinstance(value := parse(cell), dt.datetime) else value
    return cell


def _as_ods(rows: Table) -> bytes:
    cell = '<table:table-cell office:value-type="string" office:string-value={}/>'.format
    lines = (
        f"<table:table-row>{''.join(cell(quoteattr(text)) for text in row)}</table:table-row>" for row in rows
    )
    content = (
        f'<office:document-content xmlns:office="{OFFICE}:office:1.0" xmlns:table="{OFFICE}:table:1.0">'
        f'<office:body><office:spreadsheet><table:table table:name="Sheet">{"".join(lines)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return as_zip({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def _places(node: Any) -> Iterator[tuple[Any, Any]]:
    """Each value of a JSON tree, as its holder and its key."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
