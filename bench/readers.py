"""Time each reader on a small and a large file, against the library call that only parses the same file.

    python bench/readers.py [NAME ...]

Times are CPU seconds, the best of a few runs. Ours include checking the data and building the matrix.
Memory is the peak that Python and numpy allocate while reading the large file.
"""

import json
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from exactml.formats import Contents, load, write

SMALL = 50


def weights(n: int, kind: str) -> np.ndarray:
    rng = np.random.default_rng(n)
    values = {
        "real": lambda: rng.normal(size=(n, n)),
        "whole": lambda: rng.integers(1, 100, (n, n)).astype(float),
        "sparse": lambda: (rng.random((n, n)) < 20 / n).astype(float),
    }[kind]()
    return np.triu(values, 1) + np.triu(values, 1).T


def edge_frame(data: np.ndarray) -> pd.DataFrame:
    tails, heads = np.nonzero(np.triu(data))
    frame = pd.DataFrame({"source": tails, "target": heads, "weight": data[tails, heads]})
    return frame.astype(int) if np.array_equal(data, np.rint(data)) else frame


def save_edges(data: np.ndarray, path: Path) -> None:
    edge_frame(data).to_csv(path, index=False)


def save_named_edges(data: np.ndarray, path: Path) -> None:
    frame, names = edge_frame(data), np.array([f"gene {index}" for index in range(len(data))], dtype=object)
    frame.assign(source=names[frame.source], target=names[frame.target]).to_csv(path, index=False)


def save_snap(data: np.ndarray, path: Path) -> None:
    pairs = edge_frame(data).to_csv(sep="\t", columns=["source", "target"], index=False, header=False)
    path.write_text("# Undirected graph\n# FromNodeId\tToNodeId\n" + pairs)


def save_matrix(data: np.ndarray, path: Path) -> None:
    names = [f"v{index}" for index in range(len(data))]
    rows = (f"{name},{','.join(map(repr, row))}\n" for name, row in zip(names, data.tolist(), strict=True))
    path.write_text("," + ",".join(names) + "\n" + "".join(rows))


def save_sparse(data: np.ndarray, path: Path) -> None:
    scipy.sparse.save_npz(path, scipy.sparse.csr_array(data))


def save_ours(data: np.ndarray, path: Path, form: str | None = None) -> None:
    write(Contents.of_matrix(data, tuple(range(len(data))), kind="subset", shape={"k": 5}), path, format=form)


class Case(NamedTuple):
    name: str
    suffix: str
    kind: str
    n: int
    library: str
    parse: Callable[[Path], Any]
    save: Callable[[np.ndarray, Path], None] = save_ours


def spaced(path: Path) -> Any:
    return pd.read_csv(path, sep=" ", skiprows=1, header=None)


def split_lines(path: Path) -> Any:
    return [list(map(int, line.split())) for line in path.read_text().splitlines()]


commented = partial(pd.read_csv, sep="\t", comment="#", header=None)
CASES = [
    Case("matrix CSV", ".csv", "real", 2000, "pandas", partial(pd.read_csv, index_col=0), save_matrix),
    Case("edge CSV, real weights", ".csv", "real", 2001, "pandas", pd.read_csv, save_edges),
    Case("edge CSV, whole weights", ".csv", "whole", 2001, "pandas", pd.read_csv, save_edges),
    Case("edge CSV, names", ".csv", "whole", 2001, "pandas", pd.read_csv, save_named_edges),
    Case("SNAP", ".txt", "whole", 2001, "pandas", commented, save_snap),
    Case("edge CSV, gzipped", ".csv.gz", "whole", 700, "pandas", pd.read_csv, save_edges),
    Case("xlsx", ".xlsx", "whole", 150, "pandas", pd.read_excel),
    Case("JSON instance", ".json", "real", 1000, "json", lambda path: json.loads(path.read_bytes())),
    Case("npz instance", ".npz", "real", 2000, "numpy", lambda path: dict(np.load(path))),
    Case("npy", ".npy", "real", 2000, "numpy", np.load),
    Case("sparse npz", ".npz", "sparse", 2000, "scipy", scipy.sparse.load_npz, save_sparse),
    Case("Matrix Market", ".mtx", "real", 1000, "scipy", scipy.io.mmread),
    Case("GML", ".gml", "sparse", 1000, "networkx", nx.read_gml),
    Case("GraphML", ".graphml", "sparse", 1000, "networkx", nx.read_graphml),
    Case("Pajek", ".net", "sparse", 1000, "networkx", nx.read_pajek),
    Case("METIS", ".graph", "whole", 700, "str.split", split_lines),
    Case("DIMACS", ".clq", "sparse", 2000, "pandas", spaced),
    Case("k-cluster", ".dat", "whole", 700, "pandas", spaced),
    Case("MDPLIB", ".txt", "real", 700, "pandas", spaced, partial(save_ours, form="mdplib")),
    Case("Biq Mac", ".txt", "whole", 700, "pandas", spaced, partial(save_ours, form="biqmac")),
]


def seconds(read: Callable[[Path], Any], path: Path) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(path: Path) -> int:
    tracemalloc.start()
    load(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def measure(case: Case, folder: Path) -> list[str]:
    path, ours = folder / f"graph{case.suffix}", []
    for n in (SMALL, case.n):
        case.save(data := weights(n, case.kind), path)
        if np.count_nonzero(load(path).data) != np.count_nonzero(data):
            raise SystemExit(f"{case.name} was misread at n = {n}")
        ours.append(seconds(load, path))
    theirs = seconds(case.parse, path)
    return [
        case.name,
        f"{ours[0] * 1000:.1f}",
        f"{case.n:,}",
        f"{np.count_nonzero(data) // 2:,}",
        f"{path.stat().st_size / 1e6:.1f}",
        f"{ours[1]:.3f}",
        f"{theirs:.3f} ({case.library})",
        f"{ours[1] / theirs:.1f}",
        f"{peak_bytes(path) / 1e6:.0f}",
    ]


def main(wanted: list[str]) -> None:
    columns = ["file", f"ms at n = {SMALL}", "n", "edges", "MB", "s", "library's s", "ratio", "peak MB"]
    print("| " + " | ".join(columns) + " |\n|---" + "|---:" * (len(columns) - 1) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if not wanted or any(name in case.name for name in wanted):
                print("| " + " | ".join(measure(case, Path(folder))) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
