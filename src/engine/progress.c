/* --progress: a line of JSON for each batch. */
#include "data/json.h"
#include "engine/run.h"

bool progress_open(Run *run, Error *error)
{
	const char *path = run->query->progress;
	if (path && !(run->progress = fopen(path, "ae")))
		return fail_system(error, "--progress: cannot open %s", path);
	return true;
}

static void add_count(Buffer *line, const char *name, uint64_t count)
{
	buffer_printf(line, ",\"%s\":%llu", name, (unsigned long long)count);
}

static void add_duration(Buffer *line, const char *name, int64_t micros)
{
	buffer_printf(line, ",\"%s_ms\":%.3f", name, (double)micros / MILLISECOND);
}

static void add_value(Buffer *line, const char *name, Value value, const Zone *zone)
{
	buffer_printf(line, ",\"%s\":", name);
	value_spell_json(line, value, zone);
}

bool progress_write(Run *run, Error *error)
{
	if (!run->progress)
		return true;
	const Tally *now = &run->total, *before = &run->before_batch;
	const Timing *timing = &run->timing;
	const Zone *zone = run->plan->zone;
	uint64_t problems[PROBLEM_KINDS];
	for (ProblemKind kind = 0; kind < PROBLEM_KINDS; kind++)
		problems[kind] = now->problems[kind] - before->problems[kind];
	bool is_held = run->slowest && run->query->input.watermark != UNSET;
	StateSize state = run_state_size(run);

	Buffer line = {0};
	buffer_printf(&line, "{\"batch\":%llu", (unsigned long long)run->batch - 1);
	add_value(&line, "time", value_time(run->now), zone);
	add_count(&line, "rows_in", now->rows_in - before->rows_in);
	add_count(&line, "rows_out", now->rows_out - before->rows_out);
	add_count(&line, "late", problems[PROBLEM_LATE]);
	add_count(&line, "bad", problems[PROBLEM_MALFORMED] + problems[PROBLEM_VALUE]);
	add_value(&line, "watermark",
	          run->watermark > TIME_MIN ? value_time(run->watermark) : value_null(), zone);
	add_value(&line, "held_by",
	          is_held ? value_string(text_of(input_name(run->slowest))) : value_null(), zone);
	add_count(&line, "state_rows", state.rows);
	add_count(&line, "state_bytes", state.bytes);
	add_duration(&line, "read", timing->read - timing->started);
	add_duration(&line, "write", timing->closed - timing->read);
	add_duration(&line, "commit", timing->committed - timing->closed);
	add_duration(&line, "duration", timing->committed - timing->started);
	bool written =
		fprintf(run->progress, "%s}\n", buffer_string(&line)) > 0 && fflush(run->progress) == 0;
	buffer_free(&line);
	return written || fail_system(error, "--progress: cannot write to %s", run->query->progress);
}
