#!/usr/bin/env python3
"""Runs the examples of a manual page or Markdown file, and compares what they print.

An example is a literal block, or a console block, whose commands start with "$ " and go on after a
trailing backslash or pipe. Each block runs in a fresh copy of tests/samples, with $WEIR as weir.
"""
import argparse
import difflib
import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import tty
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
SCREEN = (24, 71)  # the room that an indented example has in a manual
ROFF_ESCAPES = {"e": "\\", "&": "", "-": "-", "(aq": "'", "(dq": '"', "(ga": "`", "(ha": "^",
                "(ti": "~", "(rs": "\\"}


class Markdown:
    block = re.compile(r"^```console\n(\$ .*?)^```$", re.M | re.S)
    decode = encode = staticmethod(str)


class Mdoc:
    block = re.compile(r"^\.Bd -literal[^\n]*\n(\$ .*?)^\.Ed$", re.M | re.S)

    @staticmethod
    def decode(text):
        return re.sub(r"\\(\[u(\w+)\]|\(..|.)",
                      lambda found: chr(int(found[2], 16)) if found[2] else ROFF_ESCAPES[found[1]], text)

    @staticmethod
    def encode(text):
        return re.sub(r"^(?=[.'])", r"\\&", text.replace("\\", r"\e"), flags=re.M)


def commands(block):
    return re.findall(r"^\$ ((?:.*[\\|]\n)*.*\n)", block, re.M)


def read_terminal(master):
    output = b""
    try:
        while piece := os.read(master, 65536):
            output += piece
    except OSError:  # a terminal ends with EIO
        pass
    return output


def run(command, folder, on_terminal):
    """Returns standard output and error together, as a user would see them."""
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    if on_terminal:
        tty.setraw(writer)
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", *SCREEN, 0, 0))
    environment = {**os.environ, "NO_COLOR": "1", "TERM": "dumb",
                   "PATH": f"{folder}/.bin:{os.environ['PATH']}"}
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, stdout=writer, stderr=writer) as process:
        os.close(writer)
        output = read_terminal(reader).decode()
    os.close(reader)
    # A manual cannot show spaces at the end of a line.
    output = re.sub(r" +$", "", output, flags=re.M)
    return output + (f"[exit {process.returncode}]\n" if process.returncode else "")


def transcript(block, on_terminal):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
        Path(folder, ".bin").mkdir()
        Path(folder, ".bin/weir").symlink_to(os.path.abspath(os.environ["WEIR"]))
        return "".join(f"$ {command}{run(command, folder, on_terminal)}" for command in commands(block))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terminal", action="store_true", help="the page shows what a terminal gets")
    parser.add_argument("--update", action="store_true", help="write what differs into the page")
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    markup = Markdown if options.page.suffix == ".md" else Mdoc
    text = options.page.read_text("utf-8")
    examples = list(markup.block.finditer(text))
    wrong = 0
    for example in reversed(examples):
        shown = markup.decode(example[1])
        got = transcript(shown, options.terminal)
        if got != shown:
            wrong += 1
            sys.stdout.writelines(difflib.unified_diff(
                shown.splitlines(True), got.splitlines(True), str(options.page), "weir"))
            text = text[:example.start(1)] + markup.encode(got) + text[example.end(1):]
    if options.update:
        options.page.write_text(text, "utf-8")
    print(f"{len(examples)} examples, {wrong} wrong")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
