"""Every format: how it is recognised, read and written, and what it can hold.

Readers and writers are named, and imported only when they are used, since pandas, networkx and scipy take
longer to load than most solves.
"""

from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

MAX_FILE_BYTES = 8 << 30  # the most edges, listed both ways with weights of full precision
_IN_OBJECTS = 512 << 20  # for a format that is parsed into Python objects, which take many times the bytes
MAX_OBJECT_EDGES = 10_000_000  # for one that is written from them
LARGER = "an edge list, .npz, .mtx and .graph hold larger graphs"


class Format(NamedTuple):
    suffixes: str  # between spaces
    reader: str  # of a `Source`, returning `Contents`
    writer: str = ""  # of `Contents` and the format's name, or for a table its kind, returning bytes
    magic: bytes = b""  # a pattern for the bytes of a binary format
    opening: str = ""  # a pattern for the start of a text, tried in the order of the entries
    first_id: int | None = None  # for a format that numbers the vertices and has no labels
    holds: Literal["weights", "k", "everything"] = "weights"
    max_bytes: int = MAX_FILE_BYTES

    def read(self, source: Any) -> Any:
        return resolve_name(f"exactml.formats.{self.reader}")(source)

    def encode(self, contents: Any, form: str) -> bytes:
        return resolve_name(f"exactml.formats.{self.writer}")(contents, form)


_TABLE, _COUNTED, _GRAPH = "unmarked:read", "graphs.counted:encode", "graphs.attributes:as_graph"
FORMATS = {
    "json": Format(
        ".json",
        "native:read_any_json",
        "native:encode",
        opening=r'\s*+(\{\s*+"|\[\s*+[\[{])',
        holds="everything",
        max_bytes=2 << 30,
    ),
    "npz": Format(".npz", "native:read_npz", "native:encode", rb"PK\x03\x04", holds="everything"),
    "edges": Format("", _TABLE, "tables.edges:encode"),
    "matrix": Format("", _TABLE, "tables.matrices:encode"),
    "csv": Format(".csv", _TABLE),
    "tsv": Format(".tsv", _TABLE),
    "xlsx": Format(".xlsx", _TABLE),
    "npy": Format(".npy", "graphs.arrays:read_npy", "graphs.arrays:encode", rb"\x93NUMPY", first_id=0),
    "mtx": Format(
        ".mtx", "graphs.market:read", "graphs.market:encode", opening=r"\s*+%%MatrixMarket", first_id=1
    ),
    "gml": Format(
        ".gml",
        "graphs.gml:read",
        _GRAPH,
        opening=r"(\s*+(#|Creator|Version).*+)*+\s*+graph\s*+\[",
        max_bytes=_IN_OBJECTS,
    ),
    "graphml": Format(".graphml", "graphs.xml:read_graphml", _GRAPH, max_bytes=_IN_OBJECTS),
    "gexf": Format(".gexf", "graphs.xml:read_gexf", _GRAPH, max_bytes=_IN_OBJECTS),
    "pajek": Format(
        ".net .paj",
        "graphs.pajek:read",
        "graphs.pajek:encode",
        opening=r"(\s*+%.*+)*+\s*+\*(?i:network|vertices)\b",
        max_bytes=_IN_OBJECTS,
    ),
    "metis": Format(".graph .metis", "graphs.metis:read", "graphs.metis:encode", first_id=1),
    "dimacs": Format(
        ".clq .col .dimacs",
        "graphs.dimacs:read",
        "graphs.dimacs:encode",
        opening=r"(\s*+c.*+)*+\s*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d",
        first_id=1,
    ),
    "kcluster": Format("", _TABLE, _COUNTED, first_id=1, holds="k"),
    "mdplib": Format("", _TABLE, _COUNTED, first_id=0, holds="k"),
    "biqmac": Format("", _TABLE, _COUNTED, first_id=1),
    "networkx": Format(
        "",
        "graphs.networkx:read",
        opening=r"(\s*+#.*+)*+\s*+[^{\n]++(?<=[ \t,])\{('.*)?\}[ \t]*(\n|$)",
        max_bytes=_IN_OBJECTS,
    ),
    "matlab": Format(".mat", "graphs.matlab:read", magic=rb"MATLAB \d\.\d MAT-file"),
    "lgl": Format(".lgl", "graphs.lgl:read", max_bytes=_IN_OBJECTS),
    "parquet": Format(
        ".parquet", "unmarked:read_parquet", magic=rb"(?s)PAR1.*\x00PAR1\Z"
    ),  # PAR1 is a gene too
}
SUFFIXES = {suffix: name for name, entry in FORMATS.items() for suffix in entry.suffixes.split()}
WRITERS = {name: entry for name, entry in FORMATS.items() if entry.writer}
GRAPHS = [name for name, entry in FORMATS.items() if entry.writer == _GRAPH]  # their vertices have attributes
TABLES = ("csv", "tsv", "xlsx")  # what "edges" and "matrix" are saved as
