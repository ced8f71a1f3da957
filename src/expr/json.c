/* JSON held in strings. Text that is not JSON gives null, without a report. */
#include <math.h>

#include "data/calendar.h"
#include "data/json.h"
#include "data/scan.h"
#include "expr/function.h"
#include "expr/nested.h"

static Value parse(Call *call, Value value)
{
	if (value.type >= VALUE_JSON)
		return value;
	Text text = text_trim(call_spell(call, value));
	size_t size;
	return json_scan(text, &size) == JSON_WHOLE
	           ? json_to_value((Text){text.bytes, size}, call->arena)
	           : value_null();
}

static Value parse_json(Call *call, const Value *args)
{
	return parse(call, args[0]);
}

/* .name, ['name'], [3] or [*] */
typedef struct Step {
	Text name; /* without bytes for the last two */
	int index; /* -1 for every element */
} Step;

static bool take_step(Text *path, Step *step)
{
	*step = (Step){.index = -1};
	bool dotted = take_byte(path, '.');
	if (!dotted && !take_byte(path, '['))
		return false;
	if (!dotted && !take_byte(path, '\''))
		return (take_byte(path, '*') || take_digits(path, 1, 9, &step->index)) &&
		       take_byte(path, ']');
	step->name.bytes = path->bytes;
	while (path->size && !strchr(dotted ? ".[" : "'", *path->bytes))
		*path = text_after(*path, 1);
	step->name = text_between(step->name.bytes, path->bytes);
	return step->name.size && (dotted || (take_byte(path, '\'') && take_byte(path, ']')));
}

static Value exact_member(Value record, Text name)
{
	for (size_t i = 0; i < record.size; i++)
		if (text_equal(value_bytes(record.items[2 * i]), name))
			return record.items[2 * i + 1];
	return value_null();
}

/* *spread tells that the result is an array of what a [*] led to. */
static Value follow(Call *call, Value value, Text path, bool *spread)
{
	for (Step step; path.size;) {
		value = json_open(value, call->arena);
		if (!take_step(&path, &step) ||
		    value.type != (step.name.bytes ? VALUE_RECORD : VALUE_ARRAY))
			return value_null();
		if (step.name.bytes) {
			value = exact_member(value, step.name);
		} else if (step.index >= 0) {
			value = (size_t)step.index < value.size ? value.items[step.index] : value_null();
		} else {
			Elements found = {0};
			for (size_t i = 0; i < value.size; i++) {
				Value item = follow(call, value.items[i], path, spread);
				if (!value_is_null(item) || path.size == 0)
					elements_add(call, &found, item);
			}
			*spread = true;
			return found.count ? elements_finish(call, found) : value_null();
		}
	}
	return value;
}

static Value get_json_object(Call *call, const Value *args)
{
	Text path = value_bytes(args[1]);
	bool spread = false;
	Value found =
		take_byte(&path, '$') ? follow(call, parse(call, args[0]), path, &spread) : value_null();
	if (value_is_null(found) || found.type == VALUE_STRING)
		return found;
	value_spell_json(call->out, spread && found.size == 1 ? found.items[0] : found, call->zone);
	return call_finish(call);
}

/* Spark leaves null fields out of a struct, and writes a time with three decimals. */
static void add_json(Call *call, Value value)
{
	Buffer *out = call->out;
	if (value.type == VALUE_TIME) {
		char text[TIME_TEXT_SIZE];
		int64_t whole = floor_divide(value.integer, SECOND) * SECOND;
		Text time = text_between(text, time_format(text, whole, call->zone));
		size_t clock = strlen("2026-01-01T00:00:00");
		buffer_printf(out, "\"%.*s.%03d%.*s\"", (int)clock, text,
		              (int)((value.integer - whole) / MILLISECOND),
		              TEXT_ARGS(text_after(time, clock)));
	} else if (value.type == VALUE_DOUBLE && isfinite(value.real)) {
		buffer_add(out, call_spell(call, value));
	} else if (value.type == VALUE_ARRAY || value.type == VALUE_RECORD) {
		bool named = value.type == VALUE_RECORD;
		buffer_add_byte(out, named ? '{' : '[');
		for (size_t i = 0, written = 0; i < value.size; i++) {
			Value item = value.items[named ? 2 * i + 1 : i];
			if (named && value_is_null(item))
				continue;
			buffer_add_string(out, written++ ? "," : "");
			if (named) {
				json_add_string(out, value_bytes(value.items[2 * i]));
				buffer_add_byte(out, ':');
			}
			add_json(call, item);
		}
		buffer_add_byte(out, named ? '}' : ']');
	} else {
		value_spell_json(out, value, call->zone);
	}
}

static Value to_json(Call *call, const Value *args)
{
	add_json(call, args[0]);
	return call_finish(call);
}

static Value json_array_length(Call *call, const Value *args)
{
	Value array = json_open(parse(call, args[0]), call->arena);
	return array.type == VALUE_ARRAY ? value_integer(array.size) : value_null();
}

static Value json_object_keys(Call *call, const Value *args)
{
	Value record = json_open(parse(call, args[0]), call->arena);
	if (record.type != VALUE_RECORD)
		return value_null();
	Elements keys = {0};
	for (size_t i = 0; i < record.size; i++)
		elements_add(call, &keys, record.items[2 * i]);
	return elements_finish(call, keys);
}

const Function json_functions[] = {
	{"get_json_object", "value, text", TYPE_STRING, .apply = get_json_object},
	{"parse_json try_parse_json", "value", TYPE_ANY, .apply = parse_json},
	{"from_json", "value[, text]", TYPE_ANY, .apply = parse_json},
	{"to_json", "value", TYPE_STRING, .apply = to_json},
	{"json_array_length", "value", TYPE_BIGINT, .apply = json_array_length},
	{"json_object_keys", "value", TYPE_ARRAY, .apply = json_object_keys},
	{0},
};
