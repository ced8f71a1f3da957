#!/usr/bin/env python3
"""layers.py SRC: each folder of SRC includes only itself and the layers beneath it."""
import re
import sys
from pathlib import Path

# From the bottom up. Folders that share a layer do not include each other.
LAYERS = ["base", "data", "source sink", "checkpoint", "format", "expr", "state", "plan", "op",
          "engine", "spark", "cli"]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}


def offences(path):
    folder = path.parent.name
    if folder not in HEIGHT:
        yield f"{path}: {folder}/ is in no layer"
        return
    for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
        other = header.split("/")[0]
        if not header.endswith(".h"):
            yield f"{path}: includes {header}, which is no header"
        elif other != folder and HEIGHT.get(other, len(LAYERS)) >= HEIGHT[folder]:
            yield f"{path}: includes {header}, which is not beneath {folder}/"


def main():
    found = [line for path in sorted(Path(sys.argv[1]).rglob("*.[ch]")) for line in offences(path)]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
