/* From a reader's rows to the batch that the first stage gets. */
#include "data/number.h"
#include "data/units.h"
#include "engine/run.h"

enum {
	YEAR_SLACK_DAYS = 2
};

/* A chunk's rows on their way. */
typedef struct Intake {
	Input *input;
	Task *task;
	const Chunk *chunk;
	Batch *batch;
	bool is_dating; /* it has entered the gate behind which years are inferred */
} Intake;

static Value provenance_of(const Intake *self, Provenance kind, const Origin *origin)
{
	const Chunk *chunk = self->chunk;
	if (kind == PROVENANCE_FILE)
		return value_string(text_of(chunk->stream->name));
	if (kind == PROVENANCE_RAW)
		return value_string((Text){origin->raw, origin->size});
	if (chunk->message_count == 0)
		return kind == PROVENANCE_LINE ? value_integer(self->task->first_line + origin->line)
		                               : value_null();
	const Message *message = chunk_message_at(chunk, origin->raw);
	Text key = {chunk->bytes.bytes + message->key_at, message->key_size};
	switch (kind) {
	case PROVENANCE_TOPIC:
		return value_string(text_of(message->topic));
	case PROVENANCE_PARTITION:
		return value_integer(message->partition);
	case PROVENANCE_OFFSET:
		return value_integer(message->offset);
	case PROVENANCE_KEY:
		return message->has_key ? value_of_bytes(VALUE_TEXT, key) : value_null();
	case PROVENANCE_TIMESTAMP:
		return message->timestamp > TIME_MIN ? value_time(message->timestamp) : value_null();
	default:
		return value_null();
	}
}

static void add_provenance(Intake *self)
{
	Batch *batch = self->batch;
	for (Provenance kind = 0; kind < PROVENANCES; kind++) {
		Slot slot = self->input->plan->provenance[kind];
		if (slot == NO_SLOT)
			continue;
		Value *column = batch_add_column(batch, &self->task->arena, slot);
		for (size_t row = 0; row < batch->count; row++)
			column[row] = provenance_of(self, kind, &batch->origins[row]);
	}
}

/* A year follows from the row before, so this takes the chunks in turn. */
static bool infer_year(Intake *self, int64_t *time)
{
	Input *input = self->input;
	Stream *stream = self->chunk->stream;
	const Zone *zone = input->parser.zone;
	if (!self->is_dating)
		gate_enter(&input->dating, self->task->ticket);
	self->is_dating = true;

	int64_t *last = input->query->year ? &input->times.last_yearless : &stream->last_time;
	int64_t changed = stream->modified ? stream->modified : input->run->now;
	bool exists;
	if (*last)
		exists = time_following(zone, *time, *last, time);
	else if (input->query->year)
		exists = time_in_year(zone, *time, input->query->year, time);
	else
		exists = time_latest_before(zone, *time, changed + YEAR_SLACK_DAYS * DAY, time);
	if (exists)
		*last = *time;
	return exists;
}

static void report_bad_time(Intake *self, const char *name, size_t row, Value value,
                            const char *why)
{
	Buffer spelling = {0};
	value_spell(&spelling, value, NULL);
	Text text = buffer_text(&spelling);
	problem_add(&self->task->problems, PROBLEM_VALUE, &self->batch->origins[row], "%s: '%.*s' %s",
	            name, TEXT_ARGS(text_excerpt(text)),
	            why ? why : time_complaint(&self->input->parser, text));
	buffer_free(&spelling);
}

/* Returns the times, and how each was read. Of a declared field, a default form is also taken. */
static Value *read_times(Intake *self, const char *name, const Value *values, bool is_event_time,
                         uint8_t **readings_out)
{
	const TimeParser *parser = &self->input->parser;
	size_t count = self->batch->count;
	Value *times = ARENA_ARRAY(&self->task->arena, Value, count);
	uint8_t *readings = *readings_out = ARENA_ARRAY(&self->task->arena, uint8_t, count);
	unsigned seen = time_read_column(parser, values, count, times, readings);
	if (!(seen & (1U << TIME_YEARLESS | 1U << TIME_BAD)))
		return times;
	for (size_t row = 0; row < count; row++) {
		int64_t time = times[row].integer;
		const char *why = NULL;
		if (readings[row] == TIME_BAD && parser->format && !is_event_time)
			readings[row] = time_read(&(TimeParser){NULL, parser->zone}, values[row], &time);
		if (readings[row] == TIME_YEARLESS && !infer_year(self, &time)) {
			readings[row] = TIME_BAD;
			why =
				"is no day of the year that it was taken to be in; give the right one with --year";
		}
		if (readings[row] == TIME_BAD)
			report_bad_time(self, name, row, values[row], why);
		times[row] = readings[row] < TIME_ABSENT ? value_time(time) : value_null();
	}
	return times;
}

static bool is_event_field(const InputPlan *plan, const InputField *field)
{
	return plan->time && plan->time->kind == EXPR_COLUMN && plan->time->slot == field->slot;
}

static void declare_fields(Intake *self)
{
	const InputPlan *plan = self->input->plan;
	for (size_t i = 0; i < plan->field_count; i++) {
		const InputField *field = &plan->fields[i];
		const Value **column = &self->batch->columns[field->slot];
		uint8_t *readings;
		if (field->type == TYPE_TIMESTAMP && !is_event_field(plan, field))
			*column = read_times(self, field->name, *column, false, &readings);
		else if (field->type != TYPE_TIMESTAMP && field->type != TYPE_ANY)
			*column = column_declare(field->name, *column, field->type, &self->task->evaluator,
			                         self->batch);
	}
}

static void add_instants(Intake *self)
{
	const InputPlan *plan = self->input->plan;
	const Value *values = self->batch->columns[plan->instant_field];
	Value *instants = batch_add_column(self->batch, &self->task->arena, plan->instant_slot);
	uint8_t *readings = ARENA_ARRAY(&self->task->arena, uint8_t, self->batch->count);
	time_read_column(&self->input->parser, values, self->batch->count, instants, readings);
	for (size_t row = 0; row < self->batch->count; row++) {
		Value number;
		if (readings[row] != TIME_ABSOLUTE || number_read(values[row], &number) == READ_OK)
			instants[row] = values[row];
	}
}

static void report_far_ahead(Intake *self, size_t row, int64_t time, int64_t allowed)
{
	char spelt[TIME_TEXT_SIZE];
	Buffer limit = {0};
	duration_spell(&limit, allowed);
	problem_add(
		&self->task->problems, PROBLEM_MALFORMED, &self->batch->origins[row],
		"%.*s is more than %s ahead of the clock; if it is right, set --tz or raise --max-ahead",
		TEXT_ARGS(text_between(spelt, time_format(spelt, time, self->input->parser.zone))),
		buffer_string(&limit));
	buffer_free(&limit);
}

/* Notes the latest time, and selects the rows that are not absurdly far ahead of the clock. */
static Selection watch_times(Intake *self, const Value *times, const uint8_t *readings)
{
	const Run *run = self->input->run;
	int64_t given = run->query->max_ahead;
	int64_t zoned = given == UNSET ? HOUR : given, local = given == UNSET ? DAY : given;
	int64_t latest = self->input->hands[self->task->worker].latest;
	uint32_t *rows = ARENA_ARRAY(&self->task->arena, uint32_t, self->batch->count);
	size_t count = 0;
	/* A batch on a pipe may have been open for hours. */
	int64_t now = GREATER(run->now, clock_now());
	for (size_t row = 0; row < self->batch->count; row++) {
		int64_t time = value_is_null(times[row]) ? TIME_MIN : times[row].integer;
		int64_t allowed = readings[row] == TIME_ABSOLUTE ? zoned : local;
		if (time > now + allowed) {
			report_far_ahead(self, row, time, allowed);
			continue;
		}
		latest = GREATER(latest, time);
		rows[count++] = (uint32_t)row;
	}
	self->input->hands[self->task->worker].latest = latest;
	return (Selection){rows, count};
}

/* Returns the rows to keep, and counts in *unusable those whose time could not be read. */
static Selection add_event_time(Intake *self, size_t *unusable)
{
	const InputPlan *plan = self->input->plan;
	Batch *batch = self->batch;
	const char *name = plan->query->time ? plan->query->time : plan->time->name;
	const Value *values =
		expr_evaluate(plan->time, &self->task->evaluator, batch, select_all(batch));
	uint8_t *readings;
	const Value *times = read_times(self, name, values, true, &readings);
	batch->columns[plan->time_slot] = times;
	if (plan->time->kind == EXPR_COLUMN && plan->time->type == TYPE_TIMESTAMP)
		batch->columns[plan->time->slot] = times;

	if (plan->time_is_needed)
		*unusable = text_count((Text){(const char *)readings, batch->count}, TIME_BAD);
	bool any_absent = plan->time_is_needed && memchr(readings, TIME_ABSENT, batch->count);
	for (size_t row = 0; any_absent && row < batch->count; row++)
		if (readings[row] == TIME_ABSENT)
			problem_add(&self->task->problems, PROBLEM_VALUE, &batch->origins[row],
			            "%s: the row has no event time", name);
	bool has_watermark = plan->query->watermark != UNSET && !plan->is_table;
	return has_watermark ? watch_times(self, times, readings) : select_all(batch);
}

static bool has_times(const InputPlan *plan)
{
	bool has = plan->time;
	for (size_t i = 0; i < plan->field_count; i++)
		has |= plan->fields[i].type == TYPE_TIMESTAMP;
	return has;
}

Batch *columns_make(Input *input, Task *task)
{
	const InputPlan *plan = input->plan;
	const Hand *hand = &input->hands[task->worker];
	const Rows *rows = reader_rows(hand->reader);
	Batch *batch = batch_create(&task->arena, input->run->plan->slot_count, rows->count);
	Intake self = {input, task, &hand->chunk, batch, false};
	batch->origins = rows->origins;
	for (size_t i = 0; i < plan->field_count; i++)
		batch->columns[plan->fields[i].slot] = rows->columns[i];
	add_provenance(&self);
	declare_fields(&self);
	if (plan->instant_slot != NO_SLOT)
		add_instants(&self);

	size_t unusable = 0;
	Selection kept = plan->time ? add_event_time(&self, &unusable) : select_all(batch);
	if (has_times(plan)) {
		gate_enter(&input->dating, task->ticket);
		gate_leave(&input->dating, task->ticket);
	}
	if (!plan->is_table) {
		input->run->good_rows += kept.count - unusable;
		input->run->unusable_rows += unusable;
	}
	if (plan->where)
		kept = expr_select(plan->where, &task->evaluator, batch, kept);
	if (kept.count == batch->count)
		return batch;
	return batch_gather(batch, &task->arena, plan->carried, kept.rows, kept.count);
}
