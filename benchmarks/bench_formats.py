"""Loading and saving the pathfinder network, beside pgmpy and pyAgrum."""

import gzip
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pgmpy import readwrite

import bnkit
from benchmarks.timing import HEADER, reference, row, seconds
from bnkit.network.pgmpy_models import to_pgmpy

FORMATS = {"bif": "BIF", "bifxml": "XMLBIF", "xdsl": "XDSL", "net": "NET"}


def main() -> None:
    packed = reference("data/files/networks/pathfinder.bif.gz")
    network = bnkit.load(packed)
    with tempfile.TemporaryDirectory() as folder:
        paths = {s: f"{folder}/pathfinder.{s}" for s in ("yaml", *FORMATS)}
        for path in paths.values():
            network.save(path)
        Path(paths["bif"]).write_bytes(gzip.decompress(packed.read_bytes()))
        ours = {suffix: seconds(partial(bnkit.load, path)) for suffix, path in paths.items()}
        theirs = seconds(lambda: readwrite.BIFReader(paths["bif"]).get_model(), warm=False)
        row("Load pathfinder from BIF", ours["bif"], "pgmpy", theirs)
        row("Load pathfinder from YAML", ours["yaml"], "pgmpy, from BIF", theirs)
        for suffix, name in FORMATS.items():
            row(f"Load pathfinder from {name}", ours[suffix], "pyAgrum", pyagrum(paths[suffix]))
        model = to_pgmpy(network)
        row(
            "Save pathfinder as BIF",
            seconds(lambda: network.save(paths["bif"], force=True)),
            "pgmpy",
            seconds(lambda: readwrite.BIFWriter(model).write(paths["bif"]), warm=False),
        )


def pyagrum(path: str) -> float | None:
    if not find_spec("pyagrum"):
        return None
    from pyagrum import loadBN

    return seconds(lambda: loadBN(path))


if __name__ == "__main__":
    print(HEADER)
    main()
