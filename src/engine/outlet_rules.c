#include "engine/outlet_rules.h"

#include <strings.h>

#include "base/file.h"
#include "base/kafka.h"
#include "engine/outlet.h"

const SinkMethods *output_sink(const OutputQuery *output)
{
	return output->exec ? &exec_sink : sink_choose(output->to);
}

const WriterMethods *output_format(const Plan *plan, Error *error)
{
	const OutputQuery *output = &plan->query->output;
	const SinkMethods *sink = output_sink(output);
	if (sink == &sqlite_sink)
		return &packed_writer;
	if (output->format)
		return writer_named(output->format, error);
	if (output->to && sink != &kafka_sink && writer_for_path(output->to))
		return writer_for_path(output->to);
	if (output->to_terminal)
		return &table_writer;
	switch (plan->output.input_format) {
	case INPUT_TSV:
		return &tsv_writer;
	case INPUT_JSON:
		return &json_writer;
	case INPUT_LOGFMT:
		return &logfmt_writer;
	default:
		return &csv_writer;
	}
}

/* The aggregation whose groups are written again when they change, or NULL. */
static const AggregateStage *updating_stage(const Plan *plan)
{
	for (size_t i = plan->stage_count; i-- > 0;)
		if (plan->stages[i].kind == STAGE_WINDOW && plan->stages[i].mode == MODE_UPDATE)
			return &plan->stages[i].aggregate;
	return NULL;
}

Effect output_effect(const Plan *plan)
{
	if (plan->mode == MODE_COMPLETE)
		return EFFECT_REPLACE;
	return updating_stage(plan) ? EFFECT_UPSERT : EFFECT_APPEND;
}

static bool has_aggregation(const Plan *plan)
{
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].kind == STAGE_WINDOW || plan->stages[i].kind == STAGE_SESSION)
			return true;
	return false;
}

void output_chart_columns(const Plan *plan, Layout *layout)
{
	const OutputPlan *output = &plan->output;
	layout->window_columns = output->window_columns;
	layout->key_columns = output->key_columns;
	/* Columns that the user chose are a label and a number, unless they are all aggregates. */
	if (output->window_columns + output->key_columns == 0 && output->column_count > 1)
		layout->key_columns = !has_aggregation(plan) || output->columns[0].type == TYPE_STRING;
}

static bool check_chart(const Plan *plan, Error *error)
{
	Layout layout = {0};
	output_chart_columns(plan, &layout);
	return (plan->output.record == NO_SLOT &&
	        plan->output.column_count > layout.window_columns + layout.key_columns) ||
	       fail_usage(error, "-o chart needs a number to draw; aggregate with -g or --window, or "
	                         "choose a label and a number with --select");
}

static bool is_written(const Plan *plan, Slot slot)
{
	for (size_t i = 0; i < plan->output.column_count; i++)
		if (plan->output.columns[i].slot == slot && plan->output.columns[i].is_key)
			return true;
	return false;
}

static bool explodes_groups(const Plan *plan)
{
	for (size_t i = 0; i < plan->stage_count; i++)
		if (plan->stages[i].kind == STAGE_EXPLODE && plan->stages[i].mode == MODE_UPDATE)
			return true;
	return false;
}

static bool check_sqlite(const Plan *plan, Error *error)
{
	const OutputQuery *output = &plan->query->output;
	char *file, *table;
	if (!sqlite_address_parse(output->to, &file, &table, error))
		return false;
	free(file);
	free(table);
	if (output->format)
		return fail_usage(error, "-o does not apply to an SQLite table; leave it out");
	if (explodes_groups(plan))
		return fail_usage(error, "update mode keeps one SQLite row for each group, and --explode "
		                         "makes several; use -m complete");
	const AggregateStage *stage = updating_stage(plan);
	bool keyed =
		!stage || !stage->size || is_written(plan, stage->start) || is_written(plan, stage->end);
	for (size_t i = 0; stage && i < stage->keys.count; i++)
		keyed &= is_written(plan, stage->keys.items[i].slot);
	return keyed ||
	       fail_usage(error, "update mode finds an SQLite row by its window and keys; keep "
	                         "them all in --select, unchanged");
}

static bool check_kafka(const char *to, Error *error)
{
	Arena arena = {0};
	KafkaAddress address;
	bool ok = kafka_address_parse(to, &arena, &address, error) &&
	          (address.topic_count == 1 || fail_usage(error, "--to takes one Kafka topic"));
	arena_free(&arena);
	return ok;
}

/* A name that promises what weir does not write would give a file that nothing can open. */
static bool check_file_name(const char *to, Error *error)
{
	static const char *const databases[] = {".db", ".sqlite", ".sqlite3"};
	static const char *const others[] = {".gz", ".zst", ".xz", ".bz2", ".zip", ".parquet"};
	if (!*to || strstr(to, "://"))
		return fail_usage(error,
		                  "--to takes FILE, DIR/, sqlite:FILE:TABLE or kafka://BROKERS/TOPIC");
	const char *extension = strrchr(to, '.');
	for (size_t i = 0; extension && i < COUNT_OF(databases); i++)
		if (strcasecmp(extension, databases[i]) == 0)
			return fail_usage(error, "for a database, type --to sqlite:%s:TABLE", to);
	for (size_t i = 0; extension && i < COUNT_OF(others); i++)
		if (strcasecmp(extension, others[i]) == 0)
			return fail_usage(error,
			                  "weir writes no %s files; pipe its output to a program that does",
			                  extension);
	return !extension || strcasecmp(extension, ".xlsx") != 0 ||
	       fail_usage(error,
	                  "weir writes no .xlsx files; use -o excel with a name that ends in .csv");
}

static bool same_path(const char *a, const char *b)
{
	char *first = path_resolve(a), *second = path_resolve(b);
	bool same = strcmp(first, second) == 0;
	free(first);
	free(second);
	return same;
}

static bool check_rejects(const Query *query, Error *error)
{
	const SinkMethods *sink = sink_choose(query->rejects);
	if (sink != &file_sink && sink != &stream_sink)
		return fail_usage(error, "--rejects takes the name of a file");
	return sink != &file_sink || !query->output.to ||
	       !same_path(query->rejects, query->output.to) ||
	       fail_usage(error, "--rejects and --to name the same file; give each its own");
}

static bool check_progress(const Query *query, Error *error)
{
	const char *others[] = {query->output.to, query->rejects};
	for (size_t i = 0; query->progress && i < COUNT_OF(others); i++)
		if (others[i] && sink_choose(others[i]) == &file_sink &&
		    same_path(others[i], query->progress))
			return fail_usage(error, "--progress and %s name the same file; give each its own",
			                  i ? "--rejects" : "--to");
	return true;
}

static bool check_flags(const Plan *plan, const SinkMethods *sink, Error *error)
{
	const OutputQuery *output = &plan->query->output;
	if (output->to && output->exec)
		return fail_usage(error, "--to and --exec both say where rows go; choose one");
	if (output->append && output->overwrite)
		return fail_usage(error, "--append and --overwrite contradict each other; choose one");
	if ((output->append || output->overwrite) && !output->to)
		return fail_usage(error, "%s needs --to", output->append ? "--append" : "--overwrite");
	if (output->partition_by && sink != &directory_sink)
		return fail_usage(error, "--partition-by needs a folder; type --to DIR/, with the slash");
	if (output->message_key && sink != &kafka_sink)
		return fail_usage(error, "--message-key needs --to kafka://BROKERS/TOPIC");
	if (output->append && plan->mode == MODE_COMPLETE &&
	    (sink == &file_sink || sink == &sqlite_sink))
		return fail_usage(error, "complete mode replaces all of %s; use --overwrite, not --append",
		                  output->to);
	return !plan->query->rejects || check_rejects(plan->query, error);
}

bool outlet_check(const Plan *plan, Error *error)
{
	const OutputQuery *output = &plan->query->output;
	const SinkMethods *sink = output_sink(output);
	const WriterMethods *format = output_format(plan, error);
	if (!format || !check_flags(plan, sink, error) || !check_progress(plan->query, error))
		return false;
	if (format->draw && (sink == &kafka_sink || sink == &directory_sink))
		return fail_usage(error,
		                  "-o %s is for reading, and cannot be cut into %s; use -o csv or -o json",
		                  format->name, sink == &kafka_sink ? "messages" : "parts");
	if (format == &chart_writer && !check_chart(plan, error))
		return false;
	if (sink == &sqlite_sink)
		return check_sqlite(plan, error);
	if (sink == &kafka_sink)
		return check_kafka(output->to, error);
	return sink != &file_sink || check_file_name(output->to, error);
}

static void list_database(const char *address, Arena *arena, Strings *paths)
{
	static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
	char *file, *table;
	if (!sqlite_address_parse(address, &file, &table, &(Error){0}))
		return;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		*ARENA_PUSH(arena, paths->items, paths->count) =
			arena_printf(arena, "%s%s", file, suffixes[i]);
	free(file);
	free(table);
}

void outlet_list_paths(const Query *query, Arena *arena, Strings *paths)
{
	const SinkMethods *sink = output_sink(&query->output);
	if (sink == &sqlite_sink)
		list_database(query->output.to, arena, paths);
	if (sink == &file_sink || sink == &directory_sink)
		*ARENA_PUSH(arena, paths->items, paths->count) = query->output.to;
	if (query->rejects && sink_choose(query->rejects) == &file_sink)
		*ARENA_PUSH(arena, paths->items, paths->count) = query->rejects;
}
