#!/usr/bin/env python3
"""Random lives of a log, read by weir with a checkpoint: every line must come out exactly once.

A history appends lines and half lines, rotates the log in every way that logrotate can, stops a
rotation half way, runs weir in between, and kills some of the runs. In some, weir also follows
the log while all that goes on. A failure prints its seed and its steps.
"""
import argparse
import collections
import gzip
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


class Failure(Exception):
    pass


class History:
    def __init__(self, weir, seed, folder):
        self.weir, self.folder = weir, folder
        self.random = random.Random(seed)
        self.log = folder / "app.log"
        self.header = self.random.choice([b"", b"id,text\n", b"\xef\xbb\xbfid,text\r\n"])
        self.dated = self.random.random() < 0.3
        self.follows = self.random.random() < 0.3
        self.width = self.random.choice([0, 30, 300, 3000])
        self.follower = None
        self.written = 0
        self.unwritten = b""  # the rest of a half line
        self.rotations = 0
        self.steps = []
        self.log.write_bytes(self.header)

    def command(self):
        words = [self.weir, "app.log*", "-c", "state", "--to", "out.csv", "-s", "id", "-q"]
        if not self.header:
            words += ["-i", "json"]
        if self.random.random() < 0.3:
            words += ["--batch-rows", str(self.random.choice([30, 200]))]
        return words

    def line(self):
        self.written += 1
        text = b"x" * self.random.randint(0, self.width)
        if self.header:
            return b"%d,a%s\n" % (self.written, text)
        return b'{"id":%d,"text":"%s"}\n' % (self.written, text)

    def write(self, data, path=None):
        with open(path or self.log, "ab") as file:
            file.write(self.unwritten + data)
        self.unwritten = b""

    def append(self, path=None):
        count = self.random.choice([1, 1, 3, 20, 200])
        self.write(b"".join(self.line() for _ in range(count)), path)

    def half_line(self):
        line = self.line()
        cut = self.random.randrange(1, len(line))
        self.write(line[:cut])
        self.unwritten = line[cut:]

    def maybe_run(self):
        if self.random.random() < 0.3:
            self.run()

    def make_room(self):
        """Returns the name for the newest old log."""
        self.write(b"")
        self.rotations += 1
        if self.dated:
            return self.folder / f"app.log-2026{self.rotations:04}"
        for number in range(self.rotations - 1, 0, -1):
            for suffix in ("", ".gz", ".zst"):
                old = self.folder / f"app.log.{number}{suffix}"
                if old.exists():
                    old.rename(self.folder / f"app.log.{number + 1}{suffix}")
        return self.folder / "app.log.1"

    def write_slowly(self, path, data):
        cut = self.random.randint(0, len(data))
        with open(path, "wb", buffering=0) as file:
            file.write(data[:cut])
            self.maybe_run()
            file.write(data[cut:])
        self.maybe_run()

    def rename(self):
        old = self.make_room()
        self.log.rename(old)
        self.maybe_run()
        self.log.write_bytes(self.header)
        if self.random.random() < 0.5:  # the writer has not yet opened the new log
            self.maybe_run()
            self.append(old)

    def copytruncate(self):
        self.write_slowly(self.make_room(), self.log.read_bytes())
        size = self.log.stat().st_size
        os.truncate(self.log, 0)
        self.maybe_run()
        if self.random.random() < 0.3:  # a writer without O_APPEND leaves a hole
            os.truncate(self.log, size)
        self.write(self.header)

    def compress(self):
        plain = [p for p in sorted(self.folder.glob("app.log?*")) if p.suffix not in (".gz", ".zst")]
        if not plain:
            return
        old = self.random.choice(plain)
        if self.random.random() < 0.7:
            packed, data = Path(f"{old}.gz"), gzip.compress(old.read_bytes())
        else:
            packed, data = Path(f"{old}.zst"), subprocess.check_output(["zstd", "-qc", old])
        self.write_slowly(packed, data)
        shutil.copystat(old, packed)
        old.unlink()

    def start(self, *more):
        return subprocess.Popen(self.command() + list(more), cwd=self.folder, stderr=subprocess.PIPE)

    def finish(self, process, *statuses):
        message = process.communicate()[1].decode()
        if process.returncode not in statuses or message:
            raise Failure(f"status {process.returncode}: {message}")

    def stop_following(self):
        if self.follower:
            follower, self.follower = self.follower, None
            follower.kill()
            self.finish(follower, -9)

    def run(self):
        self.steps.append("(run)")
        if self.follows:
            self.follower = self.follower or self.start("--follow")
            time.sleep(self.random.random() * 0.01)  # varies the race; nothing depends on it
        elif any(self.folder.glob("app.log*")):
            self.finish(self.start(), 0)

    def kill(self):
        self.follower = self.follower or self.start("--follow")
        time.sleep(self.random.random() * 0.015)
        self.stop_following()

    def check(self):
        """Also shows that no line needs a later run, or the next rotation, to come out."""
        self.stop_following()
        self.write(b"")
        self.finish(self.start(), 0)
        out = self.folder / "out.csv"
        got = collections.Counter(out.read_text().split()[1:] if out.exists() else [])
        expected = collections.Counter(str(n + 1) for n in range(self.written))
        if got != expected:
            lost, repeated = list(expected - got), list(got - expected)
            raise Failure(f"lost {len(lost)} {lost[:5]}, repeated {len(repeated)} {repeated[:5]}")

    def live(self):
        weights = {self.append: 8, self.half_line: 3, self.run: 5, self.kill: 2, self.rename: 2,
                   self.copytruncate: 2, self.compress: 3, self.check: 1}
        steps = self.random.choices(list(weights), weights.values(), k=self.random.randint(10, 40))
        try:
            for step in [self.append, *steps, self.check]:
                self.steps.append(step.__name__)
                step()
        finally:
            self.stop_following()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=os.path.abspath)
    parser.add_argument("--seed", type=int, default=1, help="of the first history")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.count):
        folder = Path(tempfile.mkdtemp(prefix="weir-history-"))
        history = History(options.weir, seed, folder)
        try:
            history.live()
        except Failure as failure:
            sys.exit(f"seed {seed}, in {folder}: {failure}\n{' '.join(history.steps)}")
        shutil.rmtree(folder)
    print(f"{options.count} histories, nothing lost or repeated")


if __name__ == "__main__":
    main()
