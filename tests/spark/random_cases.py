"""Seeded expressions, queries and streams. They keep clear of weir-spark(7)'s known differences."""
import csv
import io
import json
import random
import re
from datetime import datetime, timedelta, timezone

from engines import ROOT, Case

START = datetime(2026, 3, 1, tzinfo=timezone.utc)
WORDS = ["", "a", "ab", "Ab c", "a,b,,c", "héllo wörld", " pad ", "12", "a%b_", "x.y.z", "ABCabc"]


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys(), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def json_lines(rows):
    return re.sub(r'"(\d+)"', r"\1", "".join(json.dumps(row) + "\n" for row in rows))


def spell_time(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


# Expressions

LEAVES = {
    "text": ["s", "s", "u", "'a'", "','", "'b c'", "i"],
    "int": ["small", "small", "1", "2", "-1"],
    "bigint": ["i", "j", "small", "7"],
    "number": ["i", "j", "d", "d", "3", "2.5"],
    "double": ["d", "i", "small", "0.5"],
    "boolean": ["flag", "i > j", "s = 'ab'", "d <= 1.5", "s < u", "i in (1, 2, 3)", "u is null"],
    "time": ["ts", "other"],
    "date": ["ts", "to_date(other)"],
    "array": ["split(s, ',')", "split(u, '')", "array(upper(s), lower(u))"],
    "map": ["object"],
    "collection": ["split(s, ',')"],
    "value": ["lower(s)", "upper(u)"],
}
CHOICES = {
    "unit": ["hour", "day", "minute", "month", "week", "year", "quarter", "second"],
    "regex": ["'(a)'", "'([a-c]+)'", r"'(\\w)\\s'", "'(,|l+)'"],
    "pattern": ["'yyyy-MM-dd'", "'HH:mm:ss.SSS'", "'d MMM yy, EEE'", "'h a XXX'"],
    "zone": ["'Asia/Kolkata'", "'America/New_York'"],
    "digits": ["0", "1", "2", "-1"],
    "positive": ["1", "2", "3"],
}
# For functions whose arguments must be more than their signatures say.
FORMS = {
    "number": ["({number} + {number})", "({number} - {number})", "({number} * {number})",
               "({number} % {number})", "round({number}, {digits})", "bround({number}, {digits})",
               "floor({number})", "ceil({number})", "abs({number})", "-({number})",
               "coalesce({number} + 0, 1)", "greatest({number} + 0, {number} + 0)",
               "least(i, j)", "try_add({number}, {number})", "pmod({number}, {number})"],
    "bigint": ["({number} div {number})", "({bigint} & {bigint})", "({bigint} | {bigint})",
               "({bigint} ^ {bigint})", "cast({number} as int)", "regexp_count({text}, {regex})",
               "regexp_instr({text}, {regex})", "timestampdiff({unit}, {time}, {time})",
               "extract(doy from {time})", "unix_timestamp({time})", "bit_get({bigint}, {positive})",
               "levenshtein({text}, {text}, {positive})",
               "json_array_length(object.list)", "array_position({array}, {text})",
               "aggregate({array}, 0, (n, x) -> n + length(x))", "size(object.list)"],
    "double": ["({number} / {number})", "cast({number} as double)", "parse_duration(took)"],
    "boolean": ["({boolean} and {boolean})", "({boolean} or {boolean})", "(not {boolean})",
                "({number} + 0 <=> {number} + 0)", "({text} like 'a%')", "({text} ilike '_B%')",
                "({text} rlike {regex})", "({number} between 0 and {number} + 0)",
                "({time} < {time} + interval 1 day)", "exists({array}, x -> x = {text})",
                "forall({array}, x -> length(x) > 0)", "cidr_match(ip, '10.1.0.0/16')"],
    "text": ["regexp_extract({text}, {regex})", "regexp_replace({text}, {regex}, '<$1>')",
             "regexp_substr({text}, {regex})", "date_format({time}, {pattern})",
             "from_unixtime({bigint}, {pattern})", "split_part({text}, ',', {positive})",
             "sha2({text}, 256)", "conv({text}, 16, 2)", "format_number({number}, {positive})",
             "format_string('%5s|%03d|%.1f', s, coalesce(i + 0, 0), coalesce(d + 0, 0))",
             "concat({text}, {text})", "concat_ws('-', {text}, {array})", "reverse({text})",
             "if({boolean}, upper({text}), 'no')", "nullif({text}, 'a')", "hex(upper({text}))",
             "case when {boolean} then s when {boolean} then u end", "element_at({array}, {positive})",
             "get_json_object(object, '$.name')", "object.name", "object.list[{positive}]",
             "unbase64(base64({text}))", "unhex(hex(upper({text})))", "url_decode(url_encode({text}))",
             "parse_url(concat('http://example.org/p?q=', i), 'QUERY', 'q')", "cast({time} as string)",
             "overlay({text}, {text}, {positive})", "mask({text})", "array_max(split({text}, ','))"],
    "time": ["({time} + interval 90 minutes)", "({time} - interval 1 month)",
             "date_trunc('{unit}', {time})", "timestampadd({unit}, {int}, {time})",
             "from_utc_timestamp({time}, {zone})", "to_utc_timestamp({time}, {zone})",
             "convert_timezone({zone}, {zone}, {time})",
             "make_timestamp(2026, {int}, 28, 1, 2, {int})",
             "to_timestamp(date_format({time}, 'd/M/yyyy H'), 'd/M/yyyy H')"],
    "date": ["trunc({date}, 'month')", "next_day({date}, 'tue')", "to_date({time})",
             "make_date(2024, {int}, 29)"],
    "array": ["regexp_extract_all({text}, {regex})", "split({text}, {regex}, {int})",
              "slice({array}, {positive}, {positive})", "transform({array}, x -> upper(x))",
              "filter({array}, (x, n) -> n != 1)", "array_insert({array}, {positive}, upper({text}))",
              "flatten(array({array}, {array}))", "sort_array(split({text}, ','))"],
    "other": ["({time} - date_trunc('day', {time}))", "sequence({int}, 3)", "parse_size(size)",
              "map_keys(object)", "zip_with({array}, {array}, (a, b) -> concat(a, b))",
              "cast({number} as decimal(10, 2))", "coalesce(d, 0)", "extract(second from {time})"],
}
RESULTS = {"STRING": "text", "BIGINT": "bigint", "NUMBER": "number", "DOUBLE": "double",
           "BOOLEAN": "boolean", "TIMESTAMP": "time", "DATE": "date", "ARRAY": "array"}
LEFT_OUT = set("""now current_timestamp current_date curdate typeof arrays_zip map_entries rlike regexp
regexp_like like ilike in and or not isnull isnotnull div date_part datepart printf sha2 getbit
to_unix_timestamp try_to_timestamp try_to_date to_json try_url_decode try_parse_url ceiling array
array_sort json_object_keys try_make_timestamp factorial to_char""".split())
# Their results, or their rounding, would be too large or too small to build on.
OUTERMOST = re.compile(r"^(a?(sin|cos|tan)h?|cot|sec|csc|exp|expm1|pow|power|crc32|shift\w+|unix_\w+|"
                       r"bit_count|timestamp_\w+|array_repeat|map_values)\(")


def function_forms():
    """Adds a form for every function in weir's tables that has none."""
    forms = {kind: list(own) for kind, own in FORMS.items()}
    covered = LEFT_OUT | set(re.findall(r"(?:^|\n)(\w+)\(", "\n".join(sum(FORMS.values(), []))))
    for path in sorted((ROOT / "src/expr").glob("*.c")):
        for names, signature, result in re.findall(r'\{"([\w ]+)",\s+"([^"]*)",\s+TYPE_(\w+)', path.read_text()):
            parameters = re.findall(r"\w+", signature)
            if path.name == "cast.c" or result not in RESULTS or not set(parameters) <= LEAVES.keys():
                continue
            for name in sorted(set(names.split()) - covered):
                for count in sorted({len(re.findall(r"\w+", signature.split("[")[0])), len(parameters)}):
                    form = f"{name}({', '.join('{' + p + '}' for p in parameters[:count])})"
                    forms["other" if OUTERMOST.match(form) else RESULTS[result]].append(form)
    return forms


ALL_FORMS = function_forms()
EVERY_FORM = sum(ALL_FORMS.values(), [])
FORMS_PER_CASE = 8


def fill(rng, form, depth):
    def argument(found):
        kind = found[1]
        if kind in CHOICES:
            return rng.choice(CHOICES[kind])
        if depth and kind in ALL_FORMS and kind != "double" and rng.random() < 0.4:
            return fill(rng, rng.choice(ALL_FORMS[kind]), depth - 1)
        return rng.choice(LEAVES[kind])
    return re.sub(r"\{(\w+)\}", argument, form)


def expression_row(rng):
    def maybe(value):
        return None if rng.random() < 0.1 else value
    return {
        "s": rng.choice(WORDS), "u": rng.choice(WORDS), "small": maybe(rng.randint(-2, 5)),
        "i": maybe(rng.randint(-20, 300)), "j": maybe(rng.randint(-3, 9)),
        "d": maybe(rng.randint(-999, 9999) / 100), "flag": maybe(rng.choice(["true", "false"])),
        "ts": spell_time(rng.randint(-4 * 10**7, 10**7) + rng.choice([0, 0.25])),
        "other": maybe(spell_time(rng.randint(0, 10**6))),
        "took": rng.choice(["250ms", "1h30m", "1.5s", "432µs", "3"]),
        "size": rng.choice(["512", "2KiB", "1.5MB", "3g"]),
        "ip": rng.choice(["10.1.2.3", "10.2.0.1", "::1", "host"]),
        "object": maybe(json.dumps({"name": rng.choice(WORDS[1:7]), "list": [1, "x", None][:rng.randint(0, 3)]})),
    }


def expressions(seed):
    """Consecutive seeds go through the forms in turn."""
    rng = random.Random(seed)
    items = [fill(rng, EVERY_FORM[(seed * FORMS_PER_CASE + i) % len(EVERY_FORM)], 1)
             for i in range(FORMS_PER_CASE)]
    selected = ", ".join(f"{item} as c{i}" for i, item in enumerate(items))
    return Case(f"expressions {seed}", ["in.csv", "-q", "-s", selected],
                [{"in.csv": table([expression_row(rng) for _ in range(12)])}])


# Queries and streams

AGGREGATES = [
    "count(*)", "count(v)", "sum(v)", "sum(price)", "avg(v)", "min(v)", "max(price)", "min(k)",
    "count(distinct g)", "count_if(v > 20)", "sum(v) filter (where g = 'x')", "stddev(v)", "var_pop(v)",
    "p90(v)", "median(price)", "percentile(v, 0.25)", "max_by(k, id)", "collect_set(g)",
    "bool_or(v > 40)", "bit_or(v)", "max(ts)", "round(sum(price) / count(*), 2)",
]
ORDERED_AGGREGATES = ["first(v)", "last(g)", "last(v, true)", "collect_list(v)"]
FILTERS = ["v > 10", "k != 'a'", "g is not null", "v % 3 != 0 or price < 5", "k in ('a', 'b', '7')"]
LOOKUP = table([{"k": "a", "zone": "north"}, {"k": "7", "zone": "south"}, {"k": "b", "zone": None}])


def events(rng, count, low, high):
    return [{
        "ts": spell_time(rng.randrange(low, high, 5) + rng.choice([0, 0, 0, 0.0005, 0.5])),
        "id": rng.getrandbits(40),
        "k": rng.choice(["a", "a", "b", "c", "7", "10", None]),
        "g": rng.choice(["x", "y", None]),
        "v": rng.choice([None, rng.randint(0, 50), rng.randint(-5, 50)]),
        "price": rng.randint(0, 999) // 10 + rng.choice([0.25, 0.07, 0.5]),
    } for _ in range(count)]


def some(rng, chance, *words):
    return list(words) if rng.random() < chance else []


def grouping(rng, aggregates):
    chosen = ", ".join(f"{item} as a{i}" for i, item in enumerate(rng.sample(aggregates, 3)))
    return ["-a", f"count(*) as n, {chosen}"]


def windows(rng):
    return rng.choice([["--window", "30s"], ["--window", "1m", "--slide", "20s"],
                       ["--window", "45s", "--slide", "30s", "--offset", "10s"]])


def joining(rng):
    bound = rng.choice(["r.ts between l.ts and l.ts + interval 20 seconds",
                        "r.ts > l.ts - interval 10 seconds and r.ts < l.ts + interval 15 seconds",
                        "r.ts >= l.ts - interval 30 seconds and r.ts <= l.ts"])
    how = rng.choice(["inner", "left", "right", "full", "semi"])
    return ["--join", "right/", "--how", how, "--on", f"l.k = r.k and {bound}"], how


def query(seed):
    rng = random.Random(seed)
    name, spell = rng.choice([("1.csv", table), ("1.csv", table), ("1.jsonl", json_lines)])
    words = ["in/", "-q", *some(rng, 0.4, "-w", rng.choice(FILTERS)), *some(rng, 0.2, "--dedup", "k, g")]
    words += some(rng, 0.2, "--with", "v * 2 + 1 as v") + some(rng, 0.4, "-o", rng.choice(["json", "tsv", "csv"]))
    shape, ordered = rng.choice(["window", "window", "session", "groups", "join", "rows"]), True
    if shape == "join":
        words, ordered = words + joining(rng)[0], False
    else:
        words += some(rng, 0.3, "--lookup", "zones.csv", "--on", "k", "--how",
                      rng.choice(["left", "inner", "semi", "anti"]))
    if shape == "rows":
        words += some(rng, 0.6, "--order-by", rng.choice(["v desc", "k, price", "g nulls last, ts desc"]))
        words += some(rng, 0.5, "--limit", "7")
    elif shape != "join":
        words += {"window": windows(rng), "session": ["--session", "15s"], "groups": []}[shape]
        # A window's rows meet by pane and a session's by part, not in the order of the file.
        words += grouping(rng, AGGREGATES + (ORDERED_AGGREGATES if shape == "groups" else []))
        words += some(rng, 0.8, "-g", rng.choice(["k", "k, g", "v % 2 as odd"])) + some(rng, 0.3, "--top", "2")
        words += some(rng, 0.2, "-w", "n > 1")
        if shape != "groups":
            words += some(rng, 0.3, "--then", "--window", "2m", "-a", "sum(n), count(*)")
    return Case(f"query {seed}", words, [{
        f"in/{name}": spell(events(rng, 40, 0, 240)),
        f"right/{name}": spell(events(rng, 20, 0, 240)),
        "zones.csv": LOOKUP,
    }], ordered)


STREAMS = ["window", "session", "join", "update", "dedup", "complete", "chain", "top", "folder", "join window"]


def stream(seed):
    """Each step is a run on the same checkpoint. Some rows of each are late."""
    rng = random.Random(seed)
    shape = STREAMS[seed % len(STREAMS)]
    words = ["in/", "-q", "-c", "state/", "--watermark", rng.choice(["0s", "10s", "25s"])]
    words += some(rng, 0.5, "-w", rng.choice(FILTERS))
    groups = ["-g", "k", *grouping(rng, AGGREGATES)]
    join, how = joining(rng)
    words += {
        "window": windows(rng) + groups,
        "session": ["--session", "15s", *groups],
        "join": join + ["-s", "l.id, l.ts" + (", r.id as other" if how != "semi" else "")],
        "update": ["-m", "update", *windows(rng), *groups],
        "dedup": ["--dedup", "k, g", "-s", "k, g"],
        "complete": ["-m", "complete", *groups, "--order-by", "n desc", "--limit", "4"],
        "chain": ["--window", "20s", *groups, "--then", "--window", "1m", "-a", "sum(n)"],
        "top": [*windows(rng), *groups, "--top", "2"],
        "folder": ["--lookup", "zones.csv", "--on", "k", "--window", "30s", "-g", "zone", "--to", "out/"],
        "join window": [*join[:3], "inner", *join[4:], "--window", "30s"],
    }[shape]
    steps = [{
        f"in/{step}.csv": table(events(rng, 15, 60 * step - 40, 60 * step + 60)),
        f"right/{step}.csv": table(events(rng, 10, 60 * step - 40, 60 * step + 60)),
        "zones.csv": LOOKUP,
    } for step in range(3)]
    return Case(f"stream {seed}", words, steps, ordered=shape not in ("join", "dedup"))
