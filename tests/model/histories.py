#!/usr/bin/env python3
"""Random lives of files, read by weir with a checkpoint: every line must come out exactly once.

A log's history appends lines and half lines, rotates the log in every way that logrotate can,
stops a rotation half way, runs weir in between, and kills some of the runs. Each generation may
begin with the same banner, and other files may repeat the log's lines. Old generations are removed,
so that inodes are reused, and the folder is restored from a copy. In a spool's history, files whose
rows repeat arrive and are removed. In some histories, weir follows the files while all that goes
on. A failure prints its seed and its steps.
"""
import argparse
import collections
import gzip
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUFFIXES = ["", ".gz", ".zst"]
HARMLESS = re.compile("the last line is unfinished")


class Failure(Exception):
    pass


class History:
    """Runs weir, and compares its output with the ids that were written."""

    def __init__(self, weir, seed, folder):
        self.weir, self.folder = weir, folder
        self.random = random.Random(seed)
        self.files = folder / "in"
        self.files.mkdir()
        self.follows = self.random.random() < 0.3
        self.follower = None
        self.expected = collections.Counter()
        self.steps = []

    def command(self):
        words = [self.weir, *self.source, "-c", "state", "--to", "out.csv", "-s", "id"]
        if self.random.random() < 0.3:
            words += ["--batch-rows", str(self.random.choice([200, 1000]))]
        return words

    def tick(self):
        """Waits until the file system's clock, which lags, is past now, as between real rotations."""
        now = time.time_ns()
        while self.birth() <= now:
            pass

    def birth(self):
        with tempfile.TemporaryFile(dir=self.folder) as file:
            return os.fstat(file.fileno()).st_mtime_ns

    def start(self, *more):
        return subprocess.Popen(self.command() + list(more), cwd=self.folder, stderr=subprocess.PIPE)

    def finish(self, process, *statuses):
        messages = process.communicate()[1].decode()
        unexpected = [line for line in messages.splitlines() if not HARMLESS.search(line)]
        if process.returncode not in statuses or unexpected:
            raise Failure(f"status {process.returncode}: {messages}")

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
        elif any(self.files.glob("app*")):
            self.finish(self.start(), 0)

    def maybe_run(self):
        if self.random.random() < 0.3:
            self.run()

    def kill(self):
        self.follower = self.follower or self.start("--follow")
        time.sleep(self.random.random() * 0.015)
        self.stop_following()

    def check(self):
        """Also shows that no line needs a later run, or the next rotation, to come out."""
        self.stop_following()
        self.finish(self.start(), 0)
        out = self.folder / "out.csv"
        got = collections.Counter(map(int, out.read_text().split()[1:] if out.exists() else []))
        if got != self.expected:
            lost, repeated = list(self.expected - got), list(got - self.expected)
            raise Failure(f"lost {len(lost)} {lost[:5]}, repeated {len(repeated)} {repeated[:5]}")

    def restore(self):
        """Gives every file a new inode and time of birth, and perhaps a new time of change."""
        self.check()
        self.tick()
        backup = self.files.rename(self.folder / "backup")
        shutil.copytree(backup, self.files, copy_function=self.random.choice(self.copiers))
        shutil.rmtree(backup)

    def live(self):
        weights = self.weights()
        steps = self.random.choices(list(weights), weights.values(), k=self.random.randint(10, 40))
        try:
            for step in [self.append, *steps, self.check]:
                self.steps.append(step.__name__)
                step()
        finally:
            self.stop_following()


class LogHistory(History):
    copiers = [shutil.copy2]

    def __init__(self, weir, seed, folder):
        super().__init__(weir, seed, folder)
        self.log = self.files / "app.log"
        self.header = self.random.choice([b"", b"id,text\n", b"\xef\xbb\xbfid,text\r\n"])
        self.naming = self.random.choice(["app.log.{}", "app.log.{}", "app.{}.log",
                                          "app.log-2026{:04}", "app-2026-{:04}.log"])
        self.old = self.files / self.random.choice([".", ".", "old"])
        self.old.mkdir(exist_ok=True)
        self.source = ["in/app*"] + ([] if self.header else ["-i", "json"])
        if self.old != self.files:
            self.source.append("in/old")
        self.width = self.random.choice([0, 30, 300, 3000])
        self.banner_lines = self.random.choice([0, 0, 2, 40, 400])
        self.written = 0
        self.unwritten = b""  # the rest of a half line
        self.rotations = self.neighbours = 0
        self.has_bare_generation = False  # one that holds only the banner
        self.begin_log()

    def weights(self):
        return {self.append: 8, self.half_line: 3, self.run: 5, self.kill: 2, self.rename: 2,
                self.copytruncate: 2, self.compress: 3, self.check: 1, self.expire: 1,
                self.neighbour: 0.5, self.link: 0.5, self.restore: 0.5}

    def spell(self, number, width):
        self.expected[number] += 1
        self.in_log.append(number)
        if self.header:
            return b"%d,a%s\n" % (number, b"x" * width)
        return b'{"id":%d,"text":"%s"}\n' % (number, b"x" * width)

    def line(self):
        self.written += 1
        return self.spell(self.written, self.random.randint(0, self.width))

    def begin_log(self):
        self.in_log = []
        self.write(self.header + b"".join(self.spell(-n, 150) for n in range(self.banner_lines)))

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

    def generation(self, number, suffix=""):
        return self.old / (self.naming.format(number) + suffix)

    def generations(self, suffixes):
        paths = (self.generation(n + 1, end) for n in range(self.rotations) for end in suffixes)
        return [path for path in paths if path.exists()]

    def make_room(self):
        """Returns the name for the newest old log."""
        self.write(b"")
        self.tick()
        self.rotations += 1
        if "2026" in self.naming:
            return self.generation(self.rotations)
        for number in range(self.rotations - 1, 0, -1):
            for suffix in SUFFIXES:
                if self.generation(number, suffix).exists():
                    self.generation(number, suffix).rename(self.generation(number + 1, suffix))
        return self.generation(1)

    def write_slowly(self, path, data):
        cut = self.random.randint(0, len(data))
        with open(path, "wb", buffering=0) as file:
            file.write(data[:cut])
            self.maybe_run()
            file.write(data[cut:])
        self.maybe_run()

    def rename(self):
        if self.follows and self.banner_lines:  # a banner alone, gone in mid-look, is ambiguous
            self.append()
        old = self.make_room()
        self.has_bare_generation |= 0 < len(self.in_log) == self.banner_lines
        self.log.rename(old)
        self.maybe_run()
        self.begin_log()
        if self.random.random() < 0.5:  # the writer has not yet opened the new log
            self.maybe_run()
            in_log = self.in_log.copy()
            self.append(old)
            self.in_log = in_log

    def copytruncate(self):
        if self.banner_lines:  # a copy of a banner alone would be a true copy of the next log too
            self.append()
        self.write_slowly(self.make_room(), self.log.read_bytes())
        size = self.log.stat().st_size
        os.truncate(self.log, 0)
        self.maybe_run()
        if self.random.random() < 0.3:  # a writer without O_APPEND leaves a hole
            os.truncate(self.log, size)
        self.begin_log()

    def compress(self):
        plain = self.generations([""])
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

    def expire(self):
        if self.has_bare_generation:  # its like could later pass for it, restored from a backup
            return
        self.check()
        for path in self.generations(SUFFIXES):
            if self.random.random() < 0.7:
                path.unlink()
        self.check()
        self.tick()

    def neighbour(self):
        """Another log has the same lines, under a name that rotation does not give."""
        self.check()
        self.tick()
        self.neighbours += 1
        shutil.copy(self.log, self.files / f"app.log-eu{self.neighbours}")
        self.expected.update(self.in_log)
        self.check()

    def link(self):
        link = self.files / "app.log_link"
        link.hardlink_to(self.log)
        self.maybe_run()
        self.stop_following()
        link.unlink()

    def check(self):
        self.write(b"")
        super().check()


class SpoolHistory(History):
    """Every file is new, however much it repeats. With a series of names, that needs no flag."""

    copiers = [shutil.copy, shutil.copy2]

    def __init__(self, weir, seed, folder):
        super().__init__(weir, seed, folder)
        self.by_name = self.random.random() < 0.6
        self.source = ["in", "-i", "csv"] + (["--identity", "name"] if self.by_name else [])
        self.arrivals = 0

    def weights(self):
        return {self.append: 8, self.burst: 1, self.grow: 2, self.run: 4, self.kill: 2,
                self.expire: 3, self.restore: 0.5, self.check: 1}

    def rows(self, count):
        self.expected.update(range(count))
        return b"".join(b"%d\n" % number for number in range(count))

    def append(self, counts=(1, 1, 2, 3, 1500, 2000)):
        self.arrivals += 1
        namings = ["app-{}.csv", "app.csv.{}", "app{}"] if self.by_name else ["app-{}.csv"]
        draft = self.folder / "draft"
        draft.write_bytes(b"id\n" + self.rows(self.random.choice(counts)))
        draft.rename(self.files / self.random.choice(namings).format(self.arrivals))

    def burst(self):
        """More files than a manifest lists."""
        for _ in range(70):
            self.append([1, 2, 3])

    def grow(self):
        for path in sorted(self.files.iterdir())[:1]:
            with open(path, "ab") as file:
                file.write(self.rows(2))

    def expire(self):
        self.check()
        for path in sorted(self.files.iterdir()):
            if self.random.random() < 0.8:
                path.unlink()
        self.tick()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=os.path.abspath)
    parser.add_argument("--seed", type=int, default=1, help="of the first history")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.count):
        folder = Path(tempfile.mkdtemp(prefix="weir-history-"))
        history = (LogHistory if seed % 5 else SpoolHistory)(options.weir, seed, folder)
        try:
            history.live()
        except Failure as failure:
            sys.exit(f"seed {seed}, in {folder}: {failure}\n{' '.join(history.steps)}")
        shutil.rmtree(folder)
    print(f"{options.count} histories, nothing lost or repeated")


if __name__ == "__main__":
    main()
