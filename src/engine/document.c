/* What the engine keeps in a checkpoint's manifest. weir-checkpoint(5) describes each member. */
#include "engine/run.h"

int64_t document_time(const json_t *object, const char *key, int64_t otherwise)
{
	const json_t *member = json_object_get(object, key);
	int64_t time = json_is_integer(member) ? json_integer_value(member) : otherwise;
	return LESSER(GREATER(time, TIME_MIN), TIME_MAX);
}

static uint64_t read_count(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

uint64_t document_state_rows(const json_t *document)
{
	const json_t *stages = json_object_get(document, "stages");
	uint64_t rows = 0;
	for (size_t i = 0; i < json_array_size(stages); i++)
		rows += read_count(json_array_get(stages, i), "rows");
	return rows;
}

/* Lookup files have no entry, so one can be added to a query. */
const json_t *document_input(const Run *run, const Input *input)
{
	size_t index = 0;
	for (const Input *before = run->inputs; before < input; before++)
		index += !before->is_table;
	return input->is_table ? NULL : json_array_get(json_object_get(run->document, "inputs"), index);
}

static const char *read_string(Arena *arena, const json_t *string)
{
	return json_is_string(string) ? arena_string(arena, text_of(json_string_value(string))) : NULL;
}

static void restore_fields(Input *input, const json_t *saved)
{
	Fields *fields = &input->fields;
	const json_t *names = json_object_get(saved, "fields");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = read_string(&input->arena, json_array_get(names, i));
		if (name)
			*ARENA_PUSH(&input->arena, fields->names.items, fields->names.count) = name;
	}
	fields->known = fields->names.count > 0;
	fields->open = json_is_true(json_object_get(saved, "open"));
	fields->time_field = read_string(&input->arena, json_object_get(saved, "time_field"));
	const char *format = json_string_value(json_object_get(saved, "format"));
	for (InputFormat each = INPUT_CSV; format && each <= INPUT_REGEX; each++)
		if (strcmp(format, input_format_name(each)) == 0)
			fields->format = each;
}

void document_restore(Run *run)
{
	run->batch = read_count(run->document, "next_batch");
	run->good_rows = read_count(run->document, "rows");
	run->watermark = document_time(run->document, "watermark", TIME_MIN);
	for (Input *input = run->inputs; input < run->inputs + run->input_count; input++) {
		const json_t *saved = document_input(run, input);
		restore_fields(input, saved);
		input->times = (InputTimes){
			.latest = document_time(saved, "latest", TIME_MIN),
			.watermark = document_time(saved, "watermark", TIME_MIN),
			.last_row_at = document_time(saved, "last_row_at", clock_now()),
			.last_yearless = document_time(saved, "last_yearless", 0),
		};
	}
}

static void set_time(json_t *object, const char *key, int64_t time)
{
	if (time > TIME_MIN && time < TIME_MAX)
		json_object_set_new(object, key, json_integer(time));
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_string(json_t *object, const char *key, const char *string)
{
	if (string)
		json_object_set_new(object, key, json_string_nocheck(string));
}

static void set_strings(json_t *object, const char *key, Strings strings)
{
	json_t *array = json_array();
	for (size_t i = 0; i < strings.count; i++)
		json_array_append_new(array, json_string_nocheck(strings.items[i]));
	json_object_set_new(object, key, array);
}

/* A source that this run lacks keeps its position, for a later run that has it again. */
static void set_positions(json_t *object, const Run *run, const Input *input)
{
	json_t *before = json_object_get(document_input(run, input), "sources");
	json_t *positions = json_is_object(before) ? json_copy(before) : json_object();
	for (size_t i = 0; i < input->sources.count; i++) {
		Source *source = input->sources.items[i];
		if (source->methods->save)
			json_object_set_new_nocheck(positions, source->name, source->methods->save(source));
	}
	json_object_set_new(object, "sources", positions);
}

static json_t *describe_input(const Run *run, const Input *input)
{
	json_t *object = json_object();
	set_string(object, "name", input_name(input));
	if (input->fields.known)
		set_string(object, "format", input_format_name(input->fields.format));
	set_strings(object, "fields", input->fields.names);
	json_object_set_new(object, "open", json_boolean(input->fields.open));
	set_string(object, "time_field", input->fields.time_field);
	set_time(object, "latest", input->times.latest);
	set_time(object, "watermark", input->times.watermark);
	set_time(object, "last_row_at", input->times.last_row_at);
	if (input->times.last_yearless)
		set_time(object, "last_yearless", input->times.last_yearless);
	set_positions(object, run, input);
	return object;
}

static json_t *describe_stage(const Operator *op)
{
	json_t *object = json_object();
	StateSize size = op->methods->measure ? op->methods->measure(op) : (StateSize){0};
	set_string(object, "identity", op->stage->identity);
	set_strings(object, "parts", op->stage->parts);
	set_time(object, "watermark", op->watermark);
	set_time(object, "wake_at", op->wake_at);
	set_count(object, "rows", size.rows);
	set_count(object, "bytes", size.bytes);
	return object;
}

json_t *document_make(Run *run, json_t *output)
{
	json_t *document = json_object(), *inputs = json_array(), *stages = json_array();
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table)
			json_array_append_new(inputs, describe_input(run, &run->inputs[i]));
	for (size_t i = 0; i < run->stateful_count; i++)
		json_array_append_new(stages, describe_stage(run->stateful[i]));
	set_count(document, "next_batch", run->batch);
	set_count(document, "rows", run->good_rows);
	set_time(document, "committed_at", clock_now());
	set_time(document, "watermark", run->watermark);
	json_object_set_new(document, "inputs", inputs);
	json_object_set_new(document, "stages", stages);
	json_object_set_new(document, "output", output);
	return document;
}
