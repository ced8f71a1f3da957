"""What compare, nexmark/run and measure share: the peers, a timed run, and a fingerprint of its rows."""
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

PEERS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "weir-peers")


def peer(path):
    return shlex.quote(str(PEERS / path)) if (PEERS / path).exists() else sys.exit("run tests/bench/peers/install first")


def duckdb(sql, before=""):
    """COPY is DuckDB's fast way to write rows; its shell prints them much more slowly."""
    script = f"set preserve_insertion_order=false; {before} copy ({sql}\n) to 'peer.out' (format csv, header)"
    return f"{peer('duckdb2/bin/duckdb')} -c {shlex.quote(script)}"


def clickhouse(sql, parallel_parsing):
    script = (f"{sql} into outfile 'peer.out' truncate format CSVWithNames settings max_threads={os.cpu_count()},"
              "cast_string_to_date_time_mode='basic',storage_file_read_method='pread',join_algorithm='parallel_hash',"
              f"min_chunk_bytes_for_parallel_parsing=1000000,input_format_parallel_parsing={parallel_parsing}")
    return f"{peer('chdb/bin/chdb')} {shlex.quote(script)}"


def run(command, folder):
    """Returns the wall seconds and peak MB of a shell command, or None if it failed."""
    (folder / ("weir.out" if command.endswith("weir.out") else "peer.out")).unlink(missing_ok=True)
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", "sh", "-c", command], cwd=folder)
    wall = time.perf_counter() - start
    return None if done.returncode else (wall, int((folder / "peak").read_text()) / 1024)


def fingerprint(path):
    """Counts and hashes the rows in any order, with quotes and the spellings of a time made one."""
    text = path.read_bytes().partition(b"\n")[2].translate(bytes.maketrans(b"T", b" "), b'Z"')
    rows = re.sub(rb"(:\d\d)(?:\.0+|(\.\d*[1-9])0*)\b", rb"\1\2", text).splitlines()
    return len(rows), sum(map(hash, rows))


def race(name, ours, peers, folder, runs):
    """Runs weir and each peer in turn, and prints a line. Returns the ratio to the fastest, or None if rows differ."""
    results = []
    for label, theirs in peers:
        pairs = [(run(f"{ours} >weir.out", folder), run(theirs, folder)) for _ in range(runs)]
        if not all(a and b for a, b in pairs) or fingerprint(folder / "weir.out") != fingerprint(folder / "peer.out"):
            print(f"{name:9} FAILED, or rows differ from {label}'s", flush=True)
            return None
        middle = [sorted(side)[len(side) // 2] for side in zip(*pairs)]
        results.append((statistics.median(b[0] / a[0] for a, b in pairs), label, *middle))
    ratio, label, a, b = min(results)
    print(f"{name:9} weir {a[0]:6.2f} s {a[1]:5.0f} MB   {label:10} {b[0]:6.2f} s {b[1]:5.0f} MB   {ratio:5.2f}x", flush=True)
    return ratio


def verdict(ratios, each, mean):
    """Prints the summary, and returns the exit status."""
    good = {name: ratio for name, ratio in ratios.items() if ratio}
    if len(good) < len(ratios):
        print(f"{len(good)} of {len(ratios)} give the same rows")
        return 1
    worst, average = min(good, key=good.get), statistics.geometric_mean(good.values())
    print(f"same rows; geometric mean {average:.2f}x, worst {worst} {good[worst]:.2f}x")
    return int(good[worst] < each or average < mean)
