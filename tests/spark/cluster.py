#!/usr/bin/env python3
"""Runs jobs on a standalone master with two workers, all on loopback, and writes TAP."""
import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pyspark

from engines import WEIR, Case, Session, add_files, compare, report, weir
from random_cases import events, table

SMALL_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
SETTINGS = {
    "spark.cores.max": "2",
    "spark.driver.extraJavaOptions": SMALL_JVM,
    "spark.driver.host": "127.0.0.1",
    "spark.executor.extraJavaOptions": SMALL_JVM,
    "spark.executor.memory": "512m",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.enabled": "false",
}


def eventually(condition):
    """The limit only ends a failing test."""
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextlib.contextmanager
def running(words, **options):
    """The process and all that it starts are gone afterwards."""
    process = subprocess.Popen(words, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def cluster(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, home, log = f"spark://127.0.0.1:{port}", Path(pyspark.__file__).parent, Path(folder, "log")
    environment = {**os.environ, "SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1",
                   "SPARK_DAEMON_JAVA_OPTS": f"{SMALL_JVM} -Dspark.master.rest.enabled=false"}
    with contextlib.ExitStack() as daemons, log.open("a") as output:
        def start(name, *words):
            daemons.enter_context(running(
                [home / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1",
                 "--webui-port", "0", *words], env=environment, stdout=output, stderr=output))

        start("master.Master", "--port", str(port))
        eventually(lambda: "ALIVE" in log.read_text())
        for name in "ab":
            start("worker.Worker", "--cores", "1", "--memory", "512m", "--work-dir", f"{folder}/{name}", url)
        eventually(lambda: log.read_text().count("Successfully registered") == 2)
        yield url


def comparisons():
    rng = random.Random(1)
    steps = [{f"{side}/{step}.csv": table(events(rng, 60, 100 * step - 30, 100 * step + 100))
              for side in ("in", "right")} for step in range(2)]
    words = ["in/", "-q", "-c", "state/", "--watermark", "10s"]
    groups = ["-g", "k", "-a", "count(*), sum(price), max(v)"]
    yield Case("a sliding window on two workers", [*words, "--window", "1m", "--slide", "20s", *groups], steps)
    yield Case("a session on two workers", [*words, "--session", "15s", *groups], steps)
    yield Case("a stream join on two workers",
               [*words, "--join", "right/", "--how", "left", "--on",
                "l.k = r.k and r.ts between l.ts and l.ts + interval 10 seconds"], steps, ordered=False)


def committed_lines(folder):
    """A killed job may leave parts that Spark's log does not list."""
    entries = (line for log in Path(folder, "_spark_metadata").glob("[0-9]*")
               for line in log.read_text().splitlines()[1:])
    parts = {json.loads(entry)["path"].removeprefix("file:") for entry in entries}
    return sorted(line for part in parts for line in Path(part).read_text().splitlines()[1:])


def on_spark(master):
    settings = (word for item in SETTINGS.items() for word in ("--spark-conf", "=".join(item)))
    return ["--engine", "spark", "--master", master, *settings]


def kill_and_go_on(url, folder):
    rng = random.Random(2)
    files = [{f"in/{n}.csv": table(events(rng, 30, 60 * n, 60 * n + 60))} for n in range(4)]
    words = ["in/", "--window", "1m", "--slide", "30s", "--watermark", "5s", "-g", "k", "-a", "count(*), sum(v)"]
    command = [*words, "-c", "state/", "--to", "out/", *on_spark(url)]

    add_files(folder, files[0] | files[1])
    environment = {**os.environ, "TMPDIR": folder}
    with running([WEIR, *command, "-f"], cwd=folder, env=environment, stderr=subprocess.DEVNULL) as job:
        eventually(lambda: job.poll() is not None or Path(folder, "state/commits/1").exists())
        add_files(folder, {"next.csv": files[2]["in/2.csv"]})
        Path(folder, "next.csv").rename(Path(folder, "in/2.csv"))
        eventually(lambda: job.poll() is not None or Path(folder, "state/offsets/2").exists())
        job.kill()
        if job.wait() != -signal.SIGKILL:
            return f"the first run ended by itself, with status {job.returncode}"
    before = committed_lines(f"{folder}/out")
    add_files(folder, files[3])
    second = weir(command, folder)
    if second.returncode:
        return second.stderr.decode()
    expected = sorted(weir([*words, "-c", "native/"], folder).stdout.decode().splitlines()[1:])
    found = committed_lines(f"{folder}/out")
    return "" if found == expected and 0 < len(before) < len(found) else f"weir: {expected}\nSpark: {found}"


def count_words(folder):
    """Spark's first example, through spark-submit, until a signal stops it."""
    expected = b"word,count\nbe,2\nnot,1\nor,1\nto,2\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        words = [f"tcp://127.0.0.1:{server.getsockname()[1]}", "-i", "text", "-m", "complete",
                 "--explode", "split(line, ' ') as word", "-g", "word", *on_spark("local[1]")]
        server.settimeout(600)
        with running([WEIR, *words], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
            with server.accept()[0] as client:
                client.sendall(b"to be or not to be\n")
                tables = b""
                while not tables.endswith(expected) and (line := job.stdout.readline()):
                    tables += line
                job.terminate()
                errors = job.communicate()[1].decode()
    # Spark may print a trace of its own when the signal finds it in a batch; weir must not.
    noise = [line for line in errors.splitlines() if line.startswith("weir:")]
    is_right = tables.endswith(expected) and job.returncode == 128 + signal.SIGTERM and not noise
    return "" if is_right else f"status {job.returncode}: {tables}\n{errors}"


def main():
    with tempfile.TemporaryDirectory() as folder, cluster(folder) as url:
        with contextlib.closing(Session(folder, url, SETTINGS)) as session:
            results = [report(case.name, compare(session, case)) for case in comparisons()]
        results.append(report("both workers ran an executor", "" if all(
            any(Path(folder, name).glob("app-*/*/stderr")) for name in "ab") else "one did not"))
        os.mkdir(f"{folder}/job")
        results.append(report("a job goes on after kill -9", kill_and_go_on(url, f"{folder}/job")))
    with tempfile.TemporaryDirectory() as folder:
        results.append(report("words from a socket are counted until a signal", count_words(folder)))
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
