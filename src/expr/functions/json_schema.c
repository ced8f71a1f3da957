/*
 * JSON and its schema: from_json, which reads by one, and schema_of_json, which finds one.
 *
 * As in Spark, a value of the wrong type makes the nearest field of a struct null, with any arrays
 * and maps that lie between the two. The struct's other fields are kept.
 */
#include <math.h>

#include "expr/functions/cast.h"
#include "expr/functions/encoding.h"
#include "expr/functions/nested.h"
#include "expr/functions/overloads.h"
#include "expr/functions/text_options.h"
#include "types/field_name.h"
#include "types/json/json.h"
#include "types/scan.h"
#include "types/time/calendar.h"

typedef struct SchemaReader {
	Call *call;
	bool all_fit;
} SchemaReader;

/* Text after the first value is ignored, as in Spark. */
static bool parse_first(Call *call, Text text, Value *value)
{
	size_t size;
	if (json_scan(text, &size) != JSON_WHOLE)
		return false;
	*value = json_to_value(text_trim((Text){text.bytes, size}), call->arena);
	return true;
}

static Value read_special_double(Text word)
{
	if (text_is(word, "NaN"))
		return value_double(NAN);
	if (text_is(word, "Infinity") || text_is(word, "+Infinity") || text_is(word, "+INF"))
		return value_double(INFINITY);
	return text_is(word, "-Infinity") || text_is(word, "-INF") ? value_double(-INFINITY)
	                                                           : value_null();
}

static Value without_commas(Call *call, Value text)
{
	for (size_t i = 0; i < text.size; i++)
		if (text.bytes[i] != ',')
			buffer_add_byte(call->out, text.bytes[i]);
	return call_finish(call);
}

static Value read_string(Call *call, Value string, const DataType *type)
{
	switch (type->parameter) {
	case AS_TEXT:
		return strcmp(type->name, "binary") == 0 ? base64_decode_strictly(call, string) : string;
	case AS_DOUBLE:
		return read_special_double(value_bytes(string));
	case AS_NUMBER:
		return cast_value(call, without_commas(call, string), type, CAST_TRY);
	case AS_TIME:
	case AS_DATE:
		return text_options_read_time(call, call->expr->prepared, type->parameter,
		                              value_bytes(string));
	case AS_INTERVAL:
		return cast_value(call, string, type, CAST_TRY);
	default:
		return value_null();
	}
}

/* A whole number is a time in seconds. */
static Value read_numeral(Call *call, Value numeral, const DataType *type)
{
	Value number;
	if (number_read(numeral, &number) != READ_OK)
		return value_null();
	bool is_whole = number.type == VALUE_INTEGER;
	if (type->parameter == AS_TIME && is_whole && number.integer >= EARLIEST_TIME / SECOND &&
	    number.integer <= LATEST_TIME / SECOND)
		return value_time(number.integer * SECOND);
	bool fits = type->parameter == AS_BIGINT ? is_whole : type_is_number(type->type);
	return fits ? cast_value(call, number, type, CAST_TRY) : value_null();
}

/* Null if it has the wrong type. Any value can be a string, which is then its JSON. */
static Value read_scalar(Call *call, Value json, const DataType *type)
{
	if (json.type == VALUE_STRING)
		return read_string(call, json, type);
	if (strcmp(type->name, "string") == 0) {
		value_to_json(call->out, json, call->zone);
		return call_finish(call);
	}
	if (json.type == VALUE_NUMERAL)
		return read_numeral(call, json, type);
	return json.type == VALUE_BOOLEAN && type->type == TYPE_BOOLEAN ? json : value_null();
}

static bool read_value(SchemaReader *self, Value json, const DataType *type, Value *value);

static Value read_struct(SchemaReader *self, Value record, const DataType *type)
{
	Value *items = arena_zeroed(self->call->arena, 2 * type->field_count * sizeof *items);
	for (size_t i = 0; i < type->field_count; i++)
		items[2 * i] = value_string(type->fields[i].name);
	for (size_t i = 0; i < record.size; i++) {
		const DataField *field = data_type_field(type, value_bytes(record.items[2 * i]));
		if (field)
			read_value(self, record.items[2 * i + 1], field->type,
			           &items[2 * (field - type->fields) + 1]);
	}
	return value_of_items(VALUE_RECORD, items, type->field_count);
}

/* An array or a map. */
static Value read_collection(SchemaReader *self, Value opened, const DataType *type)
{
	bool is_map = type->kind == DATA_MAP;
	size_t count = value_item_count(opened);
	Value *items = ARENA_ARRAY(self->call->arena, Value, count);
	for (size_t i = 0; i < count; i++) {
		items[i] = opened.items[i];
		if ((!is_map || i % 2) && !read_value(self, items[i], type->fields[is_map].type, &items[i]))
			return value_null();
	}
	return is_map ? record_make(self->call, items, opened.size)
	              : value_of_items(VALUE_ARRAY, items, count);
}

/* False, with a null, if it has the wrong type. */
static bool read_value(SchemaReader *self, Value json, const DataType *type, Value *value)
{
	*value = json;
	if (value_is_null(json) || type->kind == DATA_VARIANT)
		return true;
	if (type->kind == DATA_SCALAR) {
		*value = read_scalar(self->call, json, type);
	} else {
		Value opened = json_open(json, self->call->arena);
		if (opened.type != (type->kind == DATA_ARRAY ? VALUE_ARRAY : VALUE_RECORD))
			*value = value_null();
		else
			*value =
				(type->kind == DATA_STRUCT ? read_struct : read_collection)(self, opened, type);
	}
	self->all_fit &= !value_is_null(*value);
	return !value_is_null(*value);
}

/* One object may stand for an array of structs. What is no object gives a struct of nulls. */
static Value from_json(Call *call, const Value *args)
{
	const DataType *type = call->expr->data_type;
	Text text = text_trim(value_bytes(args[0]));
	if (!text.size)
		return value_null();
	Value json = value_null(), result;
	SchemaReader reader = {call, parse_first(call, text, &json)};
	Value alone = json;
	if (type->kind == DATA_ARRAY && type->fields->type->kind == DATA_STRUCT && *text.bytes == '{' &&
	    reader.all_fit)
		json = value_of_items(VALUE_ARRAY, &alone, 1);
	read_value(&reader, json, type, &result);
	if (value_is_null(result) && type->kind == DATA_STRUCT)
		result = read_struct(&reader, value_of_items(VALUE_RECORD, NULL, 0), type);
	if (result.type == VALUE_ARRAY || result.type == VALUE_RECORD)
		result = call_nest(call, result.type, result.items, result.size);
	return text_options_finish(call, args[0], reader.all_fit, result);
}

static bool prepare_from_json(Scope *scope, Expr *call, Error *error)
{
	call->data_type = data_type_of_argument(scope->arena, call, 1, error);
	if (!call->data_type)
		return false;
	if (call->data_type->kind == DATA_SCALAR)
		return fail_at(error, call->args[1],
		               "a schema is a list of fields, such as 'id int', or an array or a map");
	call->type = call->data_type->type;
	return text_options_prepare(scope, call, 2, "dateFormat timestampFormat mode", error);
}

const Function *from_json_overload(const Expr *call)
{
	static const Function with_schema = {
		"from_json",      "text, text, map", TYPE_ANY, from_json, .prepare = prepare_from_json,
		.uses_zone = true};
	return call->arg_count > 2 ? &with_schema : NULL;
}

/* schema_of_json gives the one type that all of some values fit: those at one path. */

static void add_schema(Call *call, Elements values);

static int compare_names(const void *a, const void *b)
{
	return text_compare(value_bytes(*(const Value *)a), value_bytes(*(const Value *)b));
}

/* Fields are in order of name. A struct without any writes nothing, and is itself left out. */
static void add_struct_schema(Call *call, Elements pairs)
{
	Buffer *out = call->out;
	size_t start = out->size, written = 0;
	if (pairs.count)
		qsort(pairs.items, pairs.count / 2, 2 * sizeof *pairs.items, compare_names);
	buffer_add_string(out, "STRUCT<");
	for (size_t at = 0; at < pairs.count;) {
		const Value *name = &pairs.items[at];
		Elements values = {0};
		for (; at < pairs.count && compare_names(name, &pairs.items[at]) == 0; at += 2)
			*ARENA_PUSH(call->arena, values.items, values.count) = pairs.items[at + 1];
		size_t before = out->size;
		buffer_add_string(out, written ? ", " : "");
		field_name_add(out, value_bytes(*name));
		buffer_add_string(out, ": ");
		size_t named = out->size;
		add_schema(call, values);
		if (out->size == named)
			out->size = before;
		else
			written++;
	}
	buffer_add_byte(out, '>');
	if (!written)
		out->size = start;
}

static void add_array_schema(Call *call, Elements elements)
{
	size_t start = call->out->size;
	buffer_add_string(call->out, "ARRAY<");
	add_schema(call, elements);
	if (call->out->size == start + strlen("ARRAY<"))
		call->out->size = start;
	else
		buffer_add_byte(call->out, '>');
}

static void add_number_schema(Call *call, Elements numerals)
{
	size_t most_digits = 0;
	bool has_fraction = false;
	for (size_t i = 0; i < numerals.count; i++) {
		Value number, numeral = numerals.items[i];
		if (value_is_null(numeral) ||
		    (number_read(numeral, &number) == READ_OK && number.type == VALUE_INTEGER))
			continue;
		Text rest = value_bytes(numeral);
		take_byte(&rest, '-');
		size_t digits = take_while(&rest, is_digit).size;
		most_digits = GREATER(most_digits, digits);
		has_fraction |= rest.size > 0;
	}
	if (has_fraction || most_digits > 38)
		buffer_add_string(call->out, "DOUBLE");
	else if (most_digits)
		buffer_printf(call->out, "DECIMAL(%zu,0)", most_digits);
	else
		buffer_add_string(call->out, "BIGINT");
}

static void add_schema(Call *call, Elements values)
{
	ValueType common = VALUE_NULL;
	Elements inside = {0};
	for (size_t i = 0; i < values.count; i++) {
		Value value = json_open(values.items[i], call->arena);
		if (!value_is_null(value))
			common = common == VALUE_NULL || common == value.type ? value.type : VALUE_STRING;
		for (size_t item = 0; item < value_item_count(value); item++)
			*ARENA_PUSH(call->arena, inside.items, inside.count) = value.items[item];
	}
	if (common == VALUE_RECORD)
		add_struct_schema(call, inside);
	else if (common == VALUE_ARRAY)
		add_array_schema(call, inside);
	else if (common == VALUE_NUMERAL)
		add_number_schema(call, values);
	else
		buffer_add_string(call->out, common == VALUE_BOOLEAN ? "BOOLEAN" : "STRING");
}

static Value schema_of_json(Call *call, const Value *args)
{
	Value json;
	if (!parse_first(call, text_trim(value_bytes(args[0])), &json))
		return call_reject(call, call->expr->args[0], args[0], "is not JSON");
	add_schema(call, (Elements){&json, 1});
	if (!call->out->size)
		buffer_add_string(call->out, *args[0].bytes == '[' ? "ARRAY<STRUCT<>>" : "STRUCT<>");
	return call_finish(call);
}

const Function json_schema_functions[] = {
	{"schema_of_json", "text", TYPE_STRING, .apply = schema_of_json},
	{0},
};
