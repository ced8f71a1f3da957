/* From a query to a whole program. */
#include "engine/engine.h"
#include "engine/outlet.h"
#include "engine/outlet_rules.h"
#include "spark/address.h"
#include "spark/job.h"
#include "spark/spark.h"

static void add_setting(Job *job, Buffer *out, const char *key, const char *value, const char *why)
{
	buffer_printf(out, "    .config(\"spark.sql.%s\", %s)%s%s\n", key, python_string(job, value),
	              why ? "  # " : "", why ? why : "");
}

static bool reads(const Job *job, InputFormat format)
{
	for (size_t i = 0; i < job->plan->input_count; i++)
		if (job->fields[i].format == format)
			return true;
	return false;
}

static void add_session(Job *job, const Cluster *cluster, Buffer *out)
{
	const char *zone = job->plan->query->zone;
	buffer_add_string(out, "\nspark = (\n    SparkSession.builder.appName(\"weir\")\n");
	if (cluster->master && !address_has_password(cluster->master))
		buffer_printf(out, "    .master(%s)\n", python_string(job, cluster->master));
	add_setting(job, out, "session.timeZone", zone ? zone : "UTC", NULL);
	add_setting(job, out, "ansi.enabled", "false", "a bad value is null");
	add_setting(job, out, "variable.substitute", "false", "${x} in a string is only text");
	add_setting(job, out, "legacy.timeParserPolicy", "CORRECTED", NULL);
	if (job->uses[SQL_AS_NUMBER])
		add_setting(job, out, "decimalOperations.allowPrecisionLoss", "false", NULL);
	if (reads(job, INPUT_JSON) || reads(job, INPUT_LOGFMT))
		add_setting(job, out, "mapKeyDedupPolicy", "LAST_WIN", NULL);
	if (reads(job, INPUT_CSV) || reads(job, INPUT_TSV))
		add_setting(job, out, "csv.parser.columnPruning.enabled", "false", "see short rows");
	buffer_add_string(out, "    .getOrCreate()\n)\n");
}

static void add_opening(Job *job, const Cluster *cluster, Buffer *out)
{
	buffer_add_string(out, "\"\"\"A weir query, for spark-submit of Spark 4 or later.\"\"\"\n");
	/* The values may be secrets. */
	for (size_t i = 0; i < cluster->settings.count; i++) {
		const char *setting = cluster->settings.items[i];
		buffer_printf(out, "# Submit it with a --conf for %s.\n",
		              python_string(job, FORMAT(job, "%.*s", (int)strcspn(setting, "="), setting)));
	}
	bool uses_sys = job->streams || job->uses[PYTHON_WATCH_BATCH],
		 uses_json = job->uses[PYTHON_JSON_LINE];
	buffer_printf(out, "\n%s%s%s", uses_json ? "import json\n" : "", uses_sys ? "import sys\n" : "",
	              uses_json || uses_sys ? "\n" : "");
	buffer_printf(out, "from pyspark.sql import %sSparkSession%s\n",
	              job->uses[PYTHON_WATCH_BATCH] ? "Observation, " : "",
	              job->uses_window ? ", Window" : "");
	buffer_add_string(out, "from pyspark.sql import functions as F\n");
}

static void add_start(Job *job, Strings sink, Buffer *out)
{
	static const char *const modes[] = {"append", "update", "complete"};
	const Query *query = job->plan->query;
	job->code = out;
	job->indent = CHAIN_INDENT;
	buffer_printf(out, "query = (\n    rows.writeStream.outputMode(\"%s\")\n", modes[query->mode]);
	if (query->checkpoint)
		add_simple_call(job, "option", "\"checkpointLocation\", %s",
		                python_string(job, address_uri(&job->arena, query->checkpoint)));
	else if (sink.count)
		job_refuse(job, REFUSE_NO_CHECKPOINT, query->output.to);
	if (query->trigger == TRIGGER_INTERVAL)
		add_simple_call(job, "trigger", "processingTime=%s", python_duration(job, query->interval));
	else if (!query->follow)
		add_simple_call(job, "trigger", "availableNow=True");
	if (!sink.count)
		add_simple_call(job, "foreachBatch", "write_batch");
	add_call(job, "start", sink);
	buffer_printf(out, ")\n%s\n", query->quiet ? "query.awaitTermination()" : "wait(query)");
	job->uses[PYTHON_WAIT] = !query->quiet;
}

static void add_body(Job *job, Buffer *out)
{
	Buffer ending = {0};
	add_input(job, 0);
	add_stages(job);
	Strings sink = add_output(job, &ending);
	buffer_printf(out, "%s\nrows = (\n%s)\n", buffer_string(&job->inputs),
	              buffer_string(&job->chain));
	if (job->each.size)
		buffer_printf(
			out,
			"\n\ndef write_batch(batch, number):\n%s    rows = (\n        batch\n%s    )\n%s\n",
			job->sink == &stream_sink ? "    global has_printed\n" : "", buffer_string(&job->each),
			buffer_string(&ending));
	buffer_add_byte(out, '\n');
	if (job->streams)
		add_start(job, sink, out);
	else
		buffer_printf(out, "%s%s", buffer_string(&ending),
		              job->uses[PYTHON_WATCH_BATCH] ? "complain()\n" : "");
	buffer_free(&ending);
}

static bool write_program(Job *job, const Cluster *cluster, Buffer *out)
{
	size_t slots = job->plan->slot_count;
	job->terms = arena_zeroed(&job->arena, slots * sizeof(Term));
	job->records = arena_zeroed(&job->arena, slots * sizeof(Record));
	job->code = &job->chain;
	job->indent = CHAIN_INDENT;
	Buffer body = {0};
	add_body(job, &body);

	add_opening(job, cluster, out);
	add_session(job, cluster, out);
	helpers_define_sql(out, job->uses);
	if (job->constants.size)
		buffer_printf(out, "\n%s", buffer_string(&job->constants));
	if (helpers_define_python(out, job->uses))
		buffer_add_byte(out, '\n');
	buffer_add(out, buffer_text(&body));
	buffer_free(&body);
	return !job->refused;
}

static bool any_source_is(const Query *query, AddressKind kind)
{
	bool found = address_kind(query->input.sources.items[0]) == kind;
	for (size_t i = 0; i < query->step_count; i++)
		found |= query->steps[i].kind == STEP_JOIN &&
		         address_kind(query->steps[i].input.sources.items[0]) == kind;
	return found;
}

static InputFormat format_by_name(const char *path)
{
	const WriterMethods *writer = writer_for_path(path);
	InputFormat format;
	Error ignored;
	return writer && input_format_parse(writer->name, &format, &ignored) ? format : INPUT_DETECT;
}

/* Of an input that has no file here to look at, says what the command line does. */
static void assume_fields(Arena *arena, const InputQuery *input, Fields *fields)
{
	static const char *rate_names[] = {"timestamp", "value"};
	static const char *syslog_names[] = {"time",    "host",     "app",     "pid",
	                                     "message", "facility", "severity"};
	const char *source = input->sources.items[0];
	if (fields->format == INPUT_DETECT && address_kind(source) == ADDRESS_FILES)
		fields->format = format_by_name(source);
	if (fields->format == INPUT_DETECT && input->read.header)
		fields->format = INPUT_CSV;
	fields->separator = input->read.separator;
	if (address_kind(source) == ADDRESS_RATE)
		*fields = (Fields){.format = INPUT_CSV, .names = {rate_names, COUNT_OF(rate_names)}};
	if (fields->format == INPUT_SYSLOG)
		*fields = (Fields){.format = INPUT_SYSLOG,
		                   .names = {syslog_names, COUNT_OF(syslog_names)},
		                   .time_field = "time"};
	for (const char *name = input->read.header; name && *name;) {
		size_t size = strcspn(name, ",");
		*ARENA_PUSH(arena, fields->names.items, fields->names.count) =
			arena_string(arena, text_trim((Text){name, size}));
		name += size + (name[size] == ',');
	}
	fields->known = fields->names.count > 0;
}

static Plan *plan_for_spark(Job *job, Query *query, const Log *log)
{
	Fields *fields = engine_fields(query, log, &job->arena, job->error);
	if (!fields)
		return NULL;
	for (size_t i = 0, input = 0; i <= query->step_count; i++) {
		const InputQuery *asked = i ? &query->steps[i - 1].input : &query->input;
		if (asked->sources.count && !fields[input].known)
			assume_fields(&job->arena, asked, &fields[input]);
		input += asked->sources.count > 0;
	}
	job->fields = fields;

	/* Spark does not notice that a socket has closed. */
	bool stops = query->trigger == TRIGGER_ONCE || query->trigger == TRIGGER_AVAILABLE_NOW;
	bool has_socket = any_source_is(query, ADDRESS_SOCKET),
		 has_rate = any_source_is(query, ADDRESS_RATE);
	if (stops && (has_socket || has_rate)) {
		refuse(job->error, REFUSE_TRIGGER, NULL);
		return NULL;
	}
	query->follow |= has_socket || has_rate;
	job->streams = query->follow || query->checkpoint;
	return plan_create(query, fields, job->error);
}

static bool choose_output(Job *job)
{
	if (!outlet_check(job->plan, job->error))
		return false;
	job->sink = output_sink(&job->plan->query->output);
	job->format = output_format(job->plan, job->error);
	return (!job->format->draw && job->format != &excel_writer) ||
	       refuse(job->error, REFUSE_OUTPUT, NULL);
}

bool spark_emit(const Query *query, const Cluster *cluster, const Log *log, Buffer *program,
                Error *error)
{
	Query own = *query;
	own.output.to_terminal = false;
	Job job = {.error = error};
	Plan *plan = check_query(&own, error) ? plan_for_spark(&job, &own, log) : NULL;
	job.plan = plan;
	bool done = plan && check_plan(plan, job.fields, job.streams, error) && choose_output(&job) &&
	            write_program(&job, cluster, program);
	for (size_t i = 0; done && i < plan->warnings.count; i++)
		log_warning(log, "%s", plan->warnings.items[i]);
	plan_destroy(plan);
	arena_free(&job.arena);
	Buffer *buffers[] = {&job.constants, &job.inputs, &job.chain, &job.each};
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_free(buffers[i]);
	return done;
}
