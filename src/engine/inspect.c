/* --inspect: a checkpoint's document in words. Reading its state too proves that it is whole. */
#include "data/units.h"
#include "engine/run.h"

static long long count_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void add_string(Buffer *out, const json_t *string)
{
	if (json_is_string(string))
		buffer_add_printable(out, text_of(json_string_value(string)));
}

static void add_text_line(Buffer *out, const char *label, const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);
	if (!json_is_string(member) && json_array_size(member) == 0)
		return;
	buffer_printf(out, "%-14s", label);
	add_string(out, member);
	for (size_t i = 0; i < json_array_size(member); i++) {
		buffer_add_string(out, i ? ", " : "");
		add_string(out, json_array_get(member, i));
	}
	buffer_add_byte(out, '\n');
}

static void add_time_line(Buffer *out, const char *label, const json_t *object, const char *key)
{
	int64_t time = document_time(object, key, TIME_MIN);
	if (time < EARLIEST_TIME || time > LATEST_TIME)
		return;
	buffer_printf(out, "%-14s", label);
	value_spell(out, value_time(time), NULL);
	buffer_add_byte(out, '\n');
}

/* A source's position is its own affair, so this shows whatever names and numbers it holds. */
static void add_position(Buffer *out, const char *label, json_t *position)
{
	for (size_t i = 0; i < json_array_size(position); i++)
		add_position(out, label, json_array_get(position, i));
	size_t start = out->size, shown = 0;
	const json_t *name = json_object_get(position, "name");
	buffer_printf(out, "%-14s", "  position");
	buffer_add_printable(out, text_of(json_is_string(name) ? json_string_value(name) : label));
	const char *key;
	json_t *member;
	json_object_foreach (position, key, member) {
		bool is_time = strstr(key, "_at") || strstr(key, "_time");
		if ((!json_is_integer(member) && !json_is_true(member)) || is_time)
			continue;
		buffer_add_string(out, shown++ ? ", " : ": ");
		buffer_add_printable(out, text_of(key));
		if (json_is_integer(member))
			buffer_printf(out, " %lld", json_integer_value(member));
	}
	buffer_add_byte(out, '\n');
	if (!shown)
		out->size = start;
	json_object_foreach (position, key, member)
		if (json_is_object(member) || json_is_array(member))
			add_position(out, key, member);
}

static void add_input(Buffer *out, const json_t *input)
{
	add_text_line(out, "input", input, "name");
	add_text_line(out, "  format", input, "format");
	add_time_line(out, "  latest time", input, "latest");
	add_time_line(out, "  watermark", input, "watermark");
	add_position(out, "", json_object_get(input, "sources"));
}

static void add_stage(Buffer *out, const json_t *stage)
{
	add_text_line(out, "stage", stage, "identity");
	add_text_line(out, "  holds", stage, "parts");
	buffer_printf(out, "%-14s%lld rows, ", "  state", count_of(stage, "rows"));
	size_spell(out, (uint64_t)count_of(stage, "bytes"));
	buffer_add_string(out, " in memory\n");
}

static bool accept_record(void *context, unsigned section, Text record)
{
	(void)context, (void)section, (void)record;
	return true;
}

bool engine_inspect(const char *folder, Buffer *out, Error *error)
{
	Checkpoint *checkpoint = checkpoint_open(folder, CHECKPOINT_LOOK, error);
	if (!checkpoint)
		return false;
	const json_t *document = checkpoint_document(checkpoint);
	bool is_whole = checkpoint_read_state(checkpoint, accept_record, NULL, error);
	buffer_printf(out, "%-14s%s\n", "checkpoint", checkpoint_id(checkpoint));
	buffer_printf(out, "%-14s%lld\n", "batches", count_of(document, "next_batch"));
	buffer_printf(out, "%-14s%lld\n", "rows read", count_of(document, "rows"));
	add_time_line(out, "committed", document, "committed_at");
	add_time_line(out, "watermark", document, "watermark");
	if (checkpoint_has_staged(checkpoint))
		buffer_printf(out, "%-14sthe last batch is staged; the next run publishes it\n", "output");
	const json_t *inputs = json_object_get(document, "inputs");
	for (size_t i = 0; i < json_array_size(inputs); i++)
		add_input(out, json_array_get(inputs, i));
	const json_t *stages = json_object_get(document, "stages");
	for (size_t i = 0; i < json_array_size(stages); i++)
		add_stage(out, json_array_get(stages, i));
	checkpoint_close(checkpoint);
	return is_whole;
}
