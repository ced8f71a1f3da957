/* Tells the user about bad and late rows, in input order. */
#include "data/json.h"
#include "data/units.h"
#include "engine/run.h"

enum {
	SHOWN_PER_KIND = 5,
	SHOWN_NOTES = 20,
	REPEATS_SOUGHT = 32
};

static const char *const kind_names[PROBLEM_KINDS] = {"malformed", "value", "late", "note"};

void run_fail(Run *run, const Error *error)
{
	if (!atomic_exchange(&run->failed, true))
		run->failure = *error;
}

/* Where a problem lies: a line of a file, or a message. */
typedef struct Place {
	const char *name; /* NULL for a row that was made from state */
	uint64_t line;
	const Message *message;
} Place;

static Place place_of(const Run *run, const Task *task, const Problem *problem)
{
	if (!problem->origin.raw || !task->stream_name)
		return (Place){0};
	const Chunk *chunk = &run->reading->hands[task->worker].chunk;
	const Message *message =
		chunk->message_count ? chunk_message_at(chunk, problem->origin.raw) : NULL;
	return (Place){task->stream_name, task->first_line + problem->origin.line, message};
}

static void describe(Buffer *out, Place place, const Problem *problem)
{
	if (place.message)
		buffer_printf(out, "%s[%d]@%lld: ", place.message->topic, place.message->partition,
		              (long long)place.message->offset);
	else if (place.name)
		buffer_printf(out, "%s:%llu: ", place.name, (unsigned long long)place.line);
	buffer_add_string(out, problem->cause);
}

static void add_member(Buffer *out, const char *name, Text text)
{
	buffer_printf(out, "%s\"%s\":", out->size > 1 ? "," : "", name);
	json_add_string(out, text);
}

static void write_reject(Run *run, Buffer *out, Place place, const Problem *problem)
{
	buffer_add_byte(out, '{');
	if (place.message) {
		add_member(out, "topic", text_of(place.message->topic));
		buffer_printf(out, ",\"partition\":%d,\"offset\":%lld", place.message->partition,
		              (long long)place.message->offset);
	} else if (place.name) {
		add_member(out, "file", text_of(place.name));
		buffer_printf(out, ",\"line\":%llu", (unsigned long long)place.line);
	}
	add_member(out, "kind", text_of(kind_names[problem->kind]));
	add_member(out, "reason", text_of(problem->cause));
	if (problem->origin.raw)
		add_member(out, "raw", (Text){problem->origin.raw, problem->origin.size});
	buffer_add_byte(out, '}');
	outlet_reject(run->outlet, buffer_text(out));
}

/* Stages report in turn, but a user reads by line. */
static int compare_places(const void *a, const void *b)
{
	const Problem *first = *(const Problem *const *)a, *second = *(const Problem *const *)b;
	if (first->origin.line != second->origin.line)
		return first->origin.line < second->origin.line ? -1 : 1;
	return (first > second) - (first < second);
}

/* Each use of a bad value reports it, but it is one problem. */
static bool repeats_earlier(const Problem *const *sorted, size_t index)
{
	const Problem *problem = sorted[index];
	if (problem->kind != PROBLEM_VALUE || !problem->origin.raw)
		return false;
	for (size_t i = index; i-- > 0 && index - i <= REPEATS_SOUGHT;)
		if (sorted[i]->origin.raw == problem->origin.raw &&
		    strcmp(sorted[i]->cause, problem->cause) == 0)
			return true;
	return false;
}

static void report_problems(Run *run, Task *task)
{
	Problems *problems = &task->problems;
	const Problem **sorted = ARENA_ARRAY(&task->arena, const Problem *, problems->count);
	for (size_t i = 0; i < problems->count; i++)
		sorted[i] = &problems->items[i];
	qsort(sorted, problems->count, sizeof *sorted, compare_places);

	Tally shown = run->total;
	Buffer line = {0};
	for (size_t i = 0; i < problems->count && !run->failed; i++) {
		const Problem *problem = sorted[i];
		if (repeats_earlier(sorted, i)) {
			problems->totals[problem->kind]--;
			continue;
		}
		bool is_note = problem->kind == PROBLEM_NOTE, is_fatal = run->query->strict && !is_note;
		Place place = place_of(run, task, problem);
		line.size = 0;
		if (shown.problems[problem->kind]++ < (is_note ? SHOWN_NOTES : SHOWN_PER_KIND)) {
			describe(&line, place, problem);
			Error error;
			error_set(&error, STATUS_FAILED, "%s", buffer_string(&line));
			if (!is_note && !run->first_bad_row.message[0])
				run->first_bad_row = error;
			if (is_fatal)
				run_fail(run, &error);
			else
				log_warning(&run->log, "%s", error.message);
		}
		line.size = 0;
		if (run->query->rejects && run->outlet && !is_note)
			write_reject(run, &line, place, problem);
	}
	buffer_free(&line);
}

void report_task(void *context, Task *task)
{
	Run *run = context;
	const Problems *problems = &task->problems;
	gate_enter(&run->reporting, task->ticket);
	if (problems->count)
		report_problems(run, task);
	for (ProblemKind kind = 0; kind < PROBLEM_KINDS; kind++)
		run->total.problems[kind] += problems->totals[kind];
	run->most_overdue = GREATER(run->most_overdue, problems->most_overdue);

	Error error;
	if (run->outlet && outlet_failed(run->outlet))
		run->halted = true;
	if (task->stream_name && !memory_check(run, &error))
		run_fail(run, &error);
	if (task->stream_name && !run->reading->is_table) {
		run->total.rows_in += reader_rows(run->reading->hands[task->worker].reader)->count;
		if (run->observer && run->observer->chunk_read) {
			Status status = run_status(run);
			run->observer->chunk_read(run->observer->context, &status);
		}
	}
	gate_leave(&run->reporting, task->ticket);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void report_totals(const Run *run)
{
	const Query *query = run->query;
	unsigned long long malformed = run->total.problems[PROBLEM_MALFORMED];
	unsigned long long values = run->total.problems[PROBLEM_VALUE];
	unsigned long long late = run->total.problems[PROBLEM_LATE];
	const char *kept = query->rejects ? "" : " (--rejects FILE keeps them)";
	if (malformed)
		log_warning(&run->log, "%llu malformed row%s skipped%s", malformed, plural(malformed),
		            malformed > SHOWN_PER_KIND ? kept : "");
	if (values)
		log_warning(&run->log, "%llu bad value%s in rows that went on%s", values, plural(values),
		            values > SHOWN_PER_KIND ? kept : "");
	if (!late)
		return;
	if (run->late_after_drain) {
		log_warning(&run->log,
		            "%llu late row%s dropped, as an earlier --drain closed all that was open; "
		            "give --drain only to the last run",
		            late, plural(late));
		return;
	}
	Buffer needed = {0};
	int64_t delay = query->input.watermark == UNSET ? 0 : query->input.watermark;
	duration_spell(&needed, delay + run->most_overdue);
	log_warning(&run->log, "%llu late row%s dropped; --watermark %s would have kept %s", late,
	            plural(late), buffer_string(&needed), late == 1 ? "it" : "them");
	buffer_free(&needed);
}
