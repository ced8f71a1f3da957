#!/usr/bin/env python3
"""refusals.py code|manual: prints the refusals that one of them lists, a line each."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def in_code():
    source = re.sub(r'"\s+"', "", (ROOT / "src/spark/refusal.c").read_text())
    return [f"{subject}; {remedy}" for subject, remedy in
            re.findall(r'\[REFUSE_\w+\] =\s+\{"(.*)",\s+"(.*)"\}', source)]


def in_manual():
    rows = re.findall(r"^\.It refused Ta\n((?:[^.].*\n)+)", (ROOT / "man/weir-spark.7").read_text(), re.M)
    return [" ".join(row.split()).replace("\\-", "-").replace("\\(aq", "'") for row in rows]


print(*{"code": in_code, "manual": in_manual}[sys.argv[1]](), sep="\n")
