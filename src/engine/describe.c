/* --describe: reads a sample as a query would, into an operator that only takes notes. */
#include "data/json.h"
#include "data/number.h"
#include "data/units.h"
#include "engine/run.h"

enum {
	SAMPLE_ROWS = 100000,
	SHOWN_VALUES = 3,
	FEW_VALUES = 50,
	LONGEST_SHOWN = 32,
	WIDEST_NAME = 24
};

typedef struct FieldNotes {
	const char *name;
	uint64_t filled, numbers, booleans, nested, times;
	int64_t earliest, latest;    /* of those times */
	Text values[FEW_VALUES + 1]; /* the first that differ */
	size_t value_count;
} FieldNotes;

typedef struct Sampler {
	Operator op;
	Arena arena;
	Buffer spelling;
	FieldNotes *fields;
	size_t field_count;
	uint64_t rows, timed, behind;
	int64_t earliest, latest, worst;
} Sampler;

static void note_kind(const Sampler *self, FieldNotes *field, Value value)
{
	Value number;
	int64_t time;
	if (value.type == VALUE_BOOLEAN) {
		field->booleans++;
	} else if (value.type == VALUE_JSON) {
		field->nested++;
	} else if (number_read(value, &number) == READ_OK) {
		field->numbers++;
	} else if (time_read(&(TimeParser){NULL, self->op.plan->zone}, value, &time) < TIME_ABSENT) {
		field->earliest = field->times ? LESSER(field->earliest, time) : time;
		field->latest = field->times ? GREATER(field->latest, time) : time;
		field->times++;
	}
}

static void note_value(Sampler *self, FieldNotes *field, Value value)
{
	if (value_is_null(value))
		return;
	field->filled++;
	note_kind(self, field, value);
	if (field->value_count > FEW_VALUES)
		return;
	self->spelling.size = 0;
	value_spell(&self->spelling, value, self->op.plan->zone);
	for (size_t i = 0; i < field->value_count; i++)
		if (text_equal(field->values[i], buffer_text(&self->spelling)))
			return;
	field->values[field->value_count++] = arena_copy(&self->arena, buffer_text(&self->spelling));
}

static void note_time(Sampler *self, int64_t time)
{
	self->timed++;
	self->behind += time < self->latest;
	self->worst = GREATER(self->worst, self->latest - time);
	self->earliest = LESSER(self->earliest, time);
	self->latest = GREATER(self->latest, time);
}

static void take_notes(Operator *op, Task *task, Batch *batch)
{
	Sampler *self = (Sampler *)op;
	Slot time = op->plan->inputs[0].time_slot;
	for (size_t row = 0; row < batch->count; row++, self->rows++) {
		Value record = batch->columns[op->plan->output.record][row];
		for (size_t i = 0; i < self->field_count; i++) {
			Text name = text_of(self->fields[i].name);
			bool in_place = i < record.size && text_equal(value_bytes(record.items[2 * i]), name);
			note_value(self, &self->fields[i],
			           in_place ? record.items[2 * i + 1]
			                    : value_member(record, name, &task->arena));
		}
		if (time != NO_SLOT && !value_is_null(batch->columns[time][row]))
			note_time(self, batch->columns[time][row].integer);
	}
}

static const OperatorMethods sampler_methods = {.push = take_notes};

static const char *kind_name(const FieldNotes *field)
{
	return !field->filled                     ? "empty"
	       : field->numbers == field->filled  ? "number"
	       : field->booleans == field->filled ? "boolean"
	       : field->nested == field->filled   ? "json"
	       : field->times == field->filled    ? "time"
	                                          : "text";
}

/* A field that would do as the event time, or NULL. */
static const FieldNotes *suggest_time(const Sampler *self)
{
	for (size_t i = 0; self->rows && i < self->field_count; i++)
		if (self->fields[i].times == self->rows)
			return &self->fields[i];
	return NULL;
}

static const char *as_expression(Arena *arena, const char *name)
{
	return arena_printf(arena, is_plain_name(name) ? "%s" : "`%s`", name);
}

static void add_field(Buffer *out, const FieldNotes *field)
{
	buffer_add_string(out, "  ");
	size_t start = out->size;
	buffer_add_printable(out, text_of(field->name));
	buffer_printf(out, "%*s  %-7s ", (int)(WIDEST_NAME - LESSER(out->size - start, WIDEST_NAME)),
	              "", kind_name(field));
	for (size_t i = 0, used = 0;
	     i < LESSER(field->value_count, SHOWN_VALUES) && used < LONGEST_SHOWN; i++) {
		Text shown = text_excerpt(field->values[i]);
		buffer_add_string(out, i ? ", " : "");
		buffer_add_printable(out, shown);
		buffer_add_string(out, shown.size < field->values[i].size ? "..." : "");
		used += shown.size;
	}
	buffer_add_byte(out, '\n');
}

static void add_times(Buffer *out, const Sampler *self, const char *time)
{
	const Zone *zone = self->op.plan->zone;
	buffer_add_string(out, "event time  ");
	if (!time) {
		buffer_add_string(out,
		                  "none; name a field with -t FIELD, or use the clock with -t 'now()'\n");
		return;
	}
	buffer_add_printable(out, text_of(time));
	if (self->timed == 0) {
		buffer_add_string(out, ", but none could be read; give its form with --time-format\n");
		return;
	}
	buffer_add_string(out, ", from ");
	value_spell(out, value_time(self->earliest), zone);
	buffer_add_string(out, " to ");
	value_spell(out, value_time(self->latest), zone);
	if (self->behind == 0) {
		buffer_add_string(out, "\norder       in order\n");
		return;
	}
	buffer_printf(out, "\norder       %llu %s out of order, by up to ",
	              (unsigned long long)self->behind, self->behind == 1 ? "row is" : "rows are");
	duration_spell(out, self->worst);
	buffer_add_string(out, "; a --watermark of that much keeps them\n");
}

static void add_shell_word(Buffer *out, const char *word)
{
	bool is_plain =
		*word &&
		strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@,") ==
			strlen(word);
	buffer_add_string(out, is_plain ? " " : " '");
	for (const char *rest = word; *rest;) {
		size_t size = strcspn(rest, "'");
		buffer_add_printable(out, (Text){rest, size});
		rest += size;
		if (*rest && rest++)
			buffer_add_string(out, "'\\''");
	}
	buffer_add_string(out, is_plain ? "" : "'");
}

static void add_option(Buffer *out, const char *option, const char *value)
{
	if (!value)
		return;
	add_shell_word(out, option);
	add_shell_word(out, value);
}

/* A width that cuts the sample into a screenful of windows. */
static const char *suggest_window(int64_t span)
{
	static const struct {
		const char *name;
		int64_t size;
	} widths[] = {
		{"1s", SECOND}, {"10s", 10 * SECOND}, {"1m", MINUTE}, {"10m", 10 * MINUTE}, {"1h", HOUR}};
	for (size_t i = 0; i < COUNT_OF(widths); i++)
		if (span / widths[i].size < 40)
			return widths[i].name;
	return "1d";
}

static const char *suggest_key(const Sampler *self, const char *time)
{
	const FieldNotes *best = NULL;
	for (const FieldNotes *field = self->fields; field < self->fields + self->field_count;
	     field++) {
		if (field->value_count < 2 || field->value_count > FEW_VALUES ||
		    field->filled * 2 < self->rows || !is_plain_name(field->name) ||
		    (time && strcmp(time, field->name) == 0))
			continue;
		if (strcasecmp(field->name, "status") == 0 || strcasecmp(field->name, "level") == 0)
			return field->name;
		if (!best || field->value_count < best->value_count)
			best = field;
	}
	return best ? best->name : NULL;
}

static void add_command(Buffer *out, Sampler *self, const InputQuery *input, const char *time)
{
	const ReadOptions *read = &input->read;
	Arena *arena = &self->arena;
	buffer_add_string(out, "try         weir");
	for (size_t i = 0; i < input->sources.count; i++)
		if (strcmp(input->sources.items[i], "-") != 0)
			add_shell_word(out, input->sources.items[i]);
	bool names_format = read->format != INPUT_DETECT && read->format != INPUT_REGEX;
	add_option(out, "-i", names_format ? input_format_name(read->format) : NULL);
	add_option(out, "--regex", read->regex);
	add_option(out, "--multiline", read->multiline);
	add_option(out, "--header", read->header);
	add_option(out, "--separator",
	           read->separator ? arena_printf(arena, "%c", read->separator) : NULL);
	add_option(out, "--skip", read->skip ? arena_printf(arena, "%zu", read->skip) : NULL);
	if (read->decimal_comma)
		add_shell_word(out, "--decimal-comma");
	add_option(out, "--encoding", input->encoding);
	const FieldNotes *timely = time ? NULL : suggest_time(self);
	add_option(out, "-t", timely ? as_expression(arena, timely->name) : input->time);
	add_option(out, "--time-format", input->time_format);
	add_option(out, "--year", input->year ? arena_printf(arena, "%d", input->year) : NULL);
	const char *window = timely        ? suggest_window(timely->latest - timely->earliest)
	                     : self->timed ? suggest_window(self->latest - self->earliest)
	                                   : NULL;
	add_option(out, "--window", window);
	const char *key = suggest_key(self, timely ? timely->name : time);
	add_option(out, "-g", key);
	add_option(out, "--limit", window || key ? NULL : "10");
	buffer_add_byte(out, '\n');
}

static bool sample(Run *run, Query *query, const Plan *outline, Sampler *self, Error *error)
{
	if (!run_open_inputs(run, outline, false, error) || !run_meet_inputs(run, error))
		return false;
	const Fields *fields = &run->inputs->fields;
	const char *time = fields_default_time(fields);
	if (!query->input.time && time)
		query->input.time = as_expression(&self->arena, time);
	if (!(run->plan = run_plan(run, error)))
		return false;
	self->op = (Operator){.methods = &sampler_methods, .plan = run->plan};
	for (size_t i = 0; i < fields->names.count; i++)
		ARENA_PUSH(&self->arena, self->fields, self->field_count)->name = fields->names.items[i];
	run_attach(run, &self->op);
	return batch_read(run, 0, error);
}

bool engine_describe(const Query *asked, const Log *log, Buffer *out, Error *error)
{
	Query query = *asked;
	query.step_count = 0;
	query.input.watermark = UNSET;
	query.output = (OutputQuery){0};
	query.checkpoint = query.rejects = query.progress = NULL;
	query.mode = MODE_APPEND;
	query.trigger = TRIGGER_DEFAULT;
	query.follow = query.strict = false;
	query.batch_rows = SAMPLE_ROWS;
	query.threads = 1;
	Plan *outline = plan_create(&query, NULL, error);
	if (!outline)
		return false;

	Run run;
	run_init(&run, &query, log, outline);
	Sampler self = {.earliest = TIME_MAX, .latest = TIME_MIN};
	bool sampled = sample(&run, &query, outline, &self, error);
	if (sampled && !run.inputs->fields.known) {
		buffer_add_string(out, "the input is empty\n");
	} else if (sampled) {
		buffer_printf(out, "format      %s\nrows        %llu%s",
		              input_format_name(run.inputs->fields.format), (unsigned long long)self.rows,
		              run.inputs->flow == FLOW_ENDED ? "" : " sampled");
		if (run.total.problems[PROBLEM_MALFORMED])
			buffer_printf(out, ", and %llu malformed",
			              (unsigned long long)run.total.problems[PROBLEM_MALFORMED]);
		buffer_add_string(out, "\nfields\n");
		for (size_t i = 0; i < self.field_count; i++)
			add_field(out, &self.fields[i]);
		add_times(out, &self, query.input.time);
		add_command(out, &self, &asked->input, query.input.time);
	}
	run_close(&run);
	plan_destroy(outline);
	buffer_free(&self.spelling);
	arena_free(&self.arena);
	return sampled;
}
