/* The helpers in Python: log formats, reports, and lines of output. */
#include "spark/helper.h"

/* clang-format off */
static const char *const python_helpers[HELPERS] = {
	[PYTHON_GROUP] =
		"def group(pattern, number):\n"
		"    \"\"\"A group of the line's match, or null if it is empty.\"\"\"\n"
		"    return F.nullif(F.regexp_extract(\"value\", pattern, number), F.lit(\"\"))\n",
	[PYTHON_ACCESS_LOG] =
		"ACCESS_LOG = (\n"
		"    r'^(?:\\S+ )?\?((?:\\S+, )*\\S+) (\\S+) (\\S+) \\[([^\\]]+)\\] '\n"
		"    r'\"(?:([^ \"]*+) )?((?:[^\"\\\\]|\\\\.)*?)(?: (HTTP/[^ \"]*))?\" (\\d{1,3}|-) (\\d+|-)'\n"
		"    r'(?: \"((?:[^\"\\\\]++|\\\\.)*+)\"?(?: \"((?:[^\"\\\\]++|\\\\.)*+))?)?'\n"
		")\n"
		"ACCESS_FIELDS = \"ip ident user time method path protocol status bytes referer agent\".split()\n"
		"\n"
		"\n"
		"def access_field(name):\n"
		"    text = group(ACCESS_LOG, 1 + ACCESS_FIELDS.index(name))\n"
		"    return F.nullif(F.regexp_replace(text, r'\\\\([\"\\\\])', \"$1\"), F.lit(\"-\"))\n",
	[PYTHON_SYSLOG] =
		"SYSLOG = (\n"
		"    r\"^(?:<(\\d{1,3})>)?(?:(?<=>)1 (?:-|(\\S+)) (?:-|(\\S+)) (?:-|(\\S+)) (?:-|(\\S+)) \\S+ \"\n"
		"    r'(?:-|(?:\\[(?:[^\\]\"]++|\"(?:[^\"\\\\]++|\\\\.)*+\")*+\\])+)(?: |$)'\n"
		"    r\"|(\\w{3} +\\d\\d? \\d\\d:\\d\\d:\\d\\d\\S*|\\d{4}-\\d\\d-\\d\\dT\\S+)(?: |$)(?:(\\S*[^:\\]\\s])(?: |$))?\"\n"
		"    r\"(?:(\\S+?)(?:\\[([^\\]\\s]*)\\]:?|(?<!:):)(?: |$))?)(.*)\"\n"
		")\n"
		"SYSLOG_GROUPS = dict(time=(2, 6), host=(3, 7), app=(4, 8), pid=(5, 9), message=(10,))\n"
		"\n"
		"\n"
		"def syslog_field(name):\n"
		"    if name in SYSLOG_GROUPS:\n"
		"        return F.coalesce(*(group(SYSLOG, number) for number in SYSLOG_GROUPS[name]))\n"
		"    priority = group(SYSLOG, 1).cast(\"int\")\n"
		"    return (F.floor(priority / 8) if name == \"facility\" else priority % 8).cast(\"string\")\n",
	[PYTHON_HEADER_OF] =
		"def header_of(path, separator):\n"
		"    \"\"\"A schema of strings, named by the header of the files that are there now.\"\"\"\n"
		"    options = dict(header=True, sep=separator, escape='\"', ignoreLeadingWhiteSpace=True)\n"
		"    return spark.read.csv(path, **options).schema.add(\"_malformed\", \"string\")\n",
	[PYTHON_KAFKA_OPTIONS] =
		"def kafka_options(brokers):\n"
		"    \"\"\"With the settings spark.weir.kafka.*, which keep secrets out of this file.\"\"\"\n"
		"    options = {\"kafka.bootstrap.servers\": brokers}\n"
		"    for key, value in spark.sparkContext.getConf().getAll():\n"
		"        if key.startswith(\"spark.weir.kafka.\"):\n"
		"            options[key.removeprefix(\"spark.weir.\")] = value\n"
		"    return options\n",
	[PYTHON_WATCH_BATCH] =
		"complaints = []\n"
		"\n"
		"\n"
		"def watch(rows, complaint, culprit):\n"
		"    \"\"\"Notes one of the rows, if there are any, for which `culprit` is not null.\"\"\"\n"
		"    observation = Observation()\n"
		"    complaints.append((complaint, observation))\n"
		"    return rows.observe(observation, F.max(culprit).alias(\"example\"))\n"
		"\n"
		"\n"
		"def complain():\n"
		"    for complaint, observation in complaints:\n"
		"        try:\n"
		"            example = observation.get[\"example\"]\n"
		"        except Exception:  # Spark had no need to read that input\n"
		"            continue\n"
		"        if example is not None:\n"
		"            print(f\"weir: {complaint}, such as {example[:200]!r}\", file=sys.stderr)\n",
	[PYTHON_WATCH_STREAM] =
		"def watch(rows, complaint, culprit):\n"
		"    \"\"\"Notes one of each batch's rows, if there are any, for which `culprit` is not null.\"\"\"\n"
		"    return rows.observe(complaint, F.max(culprit).alias(\"example\"))\n",
	[PYTHON_WAIT] =
		"def wait(query):\n"
		"    \"\"\"Runs until the query ends, and tells of the bad and the late rows of each batch.\"\"\"\n"
		"    told, ended = -1, False\n"
		"    while not ended:\n"
		"        ended = query.awaitTermination(1)\n"
		"        for batch in query.recentProgress:\n"
		"            if batch.batchId <= told or not batch.numInputRows:\n"
		"                continue\n"
		"            told = batch.batchId\n"
		"            for complaint, seen in batch.observedMetrics.items():\n"
		"                if example := seen.asDict().get(\"example\"):\n"
		"                    print(f\"weir: {complaint}, such as {example[:200]!r}\", file=sys.stderr)\n"
		"            if any(state.numRowsDroppedByWatermark for state in batch.stateOperators):\n"
		"                print(f\"weir: batch {told} had late rows, which are dropped\", file=sys.stderr)\n",
	[PYTHON_DELIMITED] =
		"def delimited(separator, cells):\n"
		"    texts = (F.coalesce(F.expr(cell), F.lit(\"\")) for cell in cells)\n"
		"    return F.concat_ws(separator, *texts).alias(\"value\")\n",
	[PYTHON_JSON_LINE] =
		"def json_line(members):\n"
		"    pairs = (\n"
		"        F.concat(\n"
		"            F.lit(json.dumps(name, ensure_ascii=False) + \":\"),\n"
		"            F.coalesce(F.expr(value), F.lit(\"null\")),\n"
		"        )\n"
		"        for name, value in members.items()\n"
		"    )\n"
		"    return F.concat(F.lit(\"{\"), F.concat_ws(\",\", *pairs), F.lit(\"}\")).alias(\"value\")\n",
};
/* clang-format on */

bool helpers_define_python(Buffer *out, const bool uses[static HELPERS])
{
	size_t before = out->size;
	for (Helper helper = 0; helper < HELPERS; helper++)
		if (uses[helper] && python_helpers[helper])
			buffer_printf(out, "\n\n%s", python_helpers[helper]);
	return out->size > before;
}
