/*
 * Casts, by Spark's rules with ANSI mode off, and the conversions of --schema. A declared string
 * that cannot be converted becomes null silently, as in Spark. An undeclared field that cannot be
 * converted is also reported.
 */
#include "expr/functions/cast.h"

#include <math.h>

#include "expr/exact.h"
#include "expr/function.h"
#include "expr/functions/nested.h"
#include "expr/interval.h"
#include "expr/sql_time.h"
#include "types/float.h"
#include "types/json/json.h"

const char *cast_type_name(Text word)
{
	const DataType *type = data_type_named(word);
	return type && type->kind == DATA_SCALAR ? type->name : NULL;
}

Type cast_result_type(const char *name)
{
	Text word = {name, strcspn(name, "(<")};
	const DataType *type = data_type_named(word);
	return type ? type->type : TYPE_ANY;
}

static bool is_undeclared(const Call *call)
{
	return call->expr->args[0]->type == TYPE_ANY;
}

/* Java also reads NaN, Infinity, and a d or an f after the digits. */
static Value parse_double(Text text)
{
	text = text_trim(text);
	Text word = text_after(text, text.size && (*text.bytes == '-' || *text.bytes == '+'));
	if (text_equal_ignoring_case(word, text_of("nan")))
		return value_double(NAN);
	if (text_equal_ignoring_case(word, text_of("inf")) ||
	    text_equal_ignoring_case(word, text_of("infinity")))
		return value_double(*text.bytes == '-' ? -INFINITY : INFINITY);
	Value number;
	char suffix = text.size ? (char)(text.bytes[--text.size] | ' ') : ' ';
	return (suffix == 'd' || suffix == 'f') && number_parse(text, &number) == READ_OK
	           ? number
	           : value_null();
}

/* A time or an interval is converted to its seconds. */
static Value to_number(Call *call, Value value)
{
	Value number;
	if (value.type == VALUE_INTERVAL && value.months)
		return value_integer(value.months);
	if (value.type == VALUE_TIME || value.type == VALUE_INTERVAL)
		return number_of_digits(value.integer, 6);
	if (call_convert(call, AS_NUMBER, value, &number) == READ_BAD && value_is_text(value) &&
	    is_undeclared(call) && call_convert(call, AS_TIME, value, &number) == READ_OK)
		return number_of_digits(number.integer, 6);
	return number;
}

static bool has_any(Value text, const char *bytes)
{
	for (; *bytes; bytes++)
		if (memchr(text.bytes, *bytes, text.size))
			return true;
	return false;
}

/* Out of range, an exact number wraps around, a double saturates, and text gives null. */
static Value to_integer(Call *call, Value value, int bits, bool strict)
{
	Value number = to_number(call, value);
	if (value_is_null(number))
		return number;
	if (value_is_text(value) && (number.type != VALUE_INTEGER || value.type == VALUE_STRING) &&
	    has_any(value, strict ? "eE." : "eE"))
		return value_null();
	if (value.type == VALUE_TIME)
		number = number_round(number, 0, ROUND_FLOOR);
	bool checked = strict || value_is_text(value);
	if (checked && number.type == VALUE_DOUBLE && !(fabs(number.real) < 0x1p63))
		return value_null();
	bool saturates = number.type == VALUE_DOUBLE && bits < 64 && !checked;
	call_convert(call, saturates ? AS_INT : AS_BIGINT, number, &number);
	int64_t wrapped = (int64_t)((uint64_t)number.integer << (64 - bits)) >> (64 - bits);
	return checked && wrapped != number.integer ? value_null() : value_integer(wrapped);
}

static Value to_double(Call *call, Value value, int bits)
{
	Value number = to_number(call, value);
	if (value_is_null(number) && value_is_text(value))
		number = parse_double(value_bytes(value));
	if (value_is_null(number))
		return number;
	double real = number_to_double(number);
	return value_double(bits == 64 ? real : float_widen((float)real));
}

static Value to_decimal(Call *call, Value value, const DataType *target)
{
	Value number = to_number(call, value);
	if (value_is_null(number))
		return number;
	number = number_round(number, target->scale, ROUND_HALF_UP);
	double limit = (double)power_of_ten(target->precision - target->scale);
	if (!(fabs(number_to_double(number)) < limit))
		return value_null();
	if (number.type == VALUE_DOUBLE) {
		char text[NUMBER_TEXT_SIZE];
		number_parse(text_between(text, number_format(text, number)), &number);
	}
	if (number.type == VALUE_DOUBLE)
		return number;
	int scale = GREATER(LESSER(target->scale, LARGEST_SCALE), scale_of(number));
	Value padded = number_of_digits(number.integer * power_of_ten(scale - scale_of(number)), scale);
	return padded.type == VALUE_DOUBLE ? number : padded;
}

Value cast_to_time(Call *call, Parameter parameter, Value value)
{
	Value result;
	if (value_is_number(value) && !is_undeclared(call)) {
		if (!interval_scale(value_interval(0, SECOND), number_round(value, 6, ROUND_DOWN),
		                    &result) ||
		    result.integer < EARLIEST_TIME || result.integer > LATEST_TIME)
			return value_null();
		value = value_time(result.integer);
	}
	if (value.type == VALUE_STRING && !is_undeclared(call)) {
		result = (Value){.type = parameter == AS_DATE ? VALUE_DATE : VALUE_TIME};
		bool valid = parameter == AS_DATE
		                 ? sql_date_parse(value_bytes(value), &result.integer)
		                 : sql_time_parse(call, value_bytes(value), &result.integer);
		return valid ? result : value_null();
	}
	call_convert(call, parameter, value, &result);
	return result;
}

/* Spark writes an array as [a, b]. */
static void add_text(Call *call, Value value)
{
	Value opened = json_open(value, call->arena);
	if (opened.type != VALUE_ARRAY) {
		call_add(call, value_is_null(value) ? text_of("null") : call_to_text(call, value));
		return;
	}
	call_add(call, text_of("["));
	for (size_t i = 0; i < opened.size; i++) {
		call_add(call, text_of(i ? ", " : ""));
		add_text(call, opened.items[i]);
	}
	call_add(call, text_of("]"));
}

static Value convert(Call *call, Value value, const DataType *target, bool strict)
{
	switch (target->parameter) {
	case AS_BIGINT:
		return to_integer(call, value, target->precision, strict);
	case AS_DOUBLE:
		return to_double(call, value, target->precision);
	case AS_NUMBER:
		return to_decimal(call, value, target);
	case AS_TIME:
	case AS_DATE:
		return cast_to_time(call, target->parameter, value);
	default:
		if (target->parameter == AS_TEXT && value.type >= VALUE_JSON) {
			add_text(call, value);
			return call_finish(call);
		}
		call_convert(call, target->parameter, value, &value);
		return value;
	}
}

static Value report_bad_value(Call *call, const Expr *argument, Value value, const DataType *target)
{
	Value ignored;
	switch (call_convert(call, target->parameter, value, &ignored)) {
	case READ_BAD:
		return call_reject_type(call, argument, target->parameter, value);
	case READ_OK:
		return call_reject(call, argument, value,
		                   arena_printf(call->arena, "does not fit the type %.*s",
		                                (int)strcspn(target->name, "(<"), target->name));
	default:
		return value_null();
	}
}

/*
 * The value for each of a struct's fields. They go by position, as in Spark, unless they come from
 * JSON, whose order means nothing.
 */
static Value field_value(Call *call, Value given, Value opened, const DataType *type, size_t index)
{
	if (given.type == VALUE_RECORD)
		return opened.items[2 * index + 1];
	return value_member(opened, type->fields[index].name, call->arena);
}

static Value to_nested(Call *call, Value value, const DataType *type, CastMode mode)
{
	Value opened;
	if (call_convert(call, type->parameter, value, &opened) != READ_OK)
		return value_null();
	bool is_struct = type->kind == DATA_STRUCT;
	if (is_struct && value.type == VALUE_RECORD && value.size != type->field_count)
		return value_null();
	size_t count = is_struct ? 2 * type->field_count : value_item_count(opened);
	Value *items = ARENA_ARRAY(call->arena, Value, count);
	for (size_t i = 0; i < count; i++) {
		const DataField *field = &type->fields[is_struct ? i / 2 : i % type->field_count];
		if (is_struct && i % 2 == 0)
			items[i] = value_string(field->name);
		else
			items[i] = cast_value(
				call, is_struct ? field_value(call, value, opened, type, i / 2) : opened.items[i],
				field->type, mode);
	}
	return type->kind == DATA_ARRAY ? call_nest(call, VALUE_ARRAY, items, count)
	                                : record_make(call, items, count / 2);
}

Value cast_value(Call *call, Value value, const DataType *type, CastMode mode)
{
	if (value_is_null(value) || type->kind == DATA_VARIANT)
		return value;
	Value result = type->kind == DATA_SCALAR ? convert(call, value, type, mode == CAST_TRY)
	                                         : to_nested(call, value, type, mode);
	if (value_is_null(result) && mode == CAST_REPORTING && type->parameter != AS_TEXT)
		report_bad_value(call, call->expr->args[0], value, type);
	return result;
}

/* Spark refuses a cast to a nested type from the wrong kind of value, so that is always reported.
 */
static Value cast(Call *call, const Value *args)
{
	const DataType *type = call->expr->data_type;
	if (call->expr->function->variant)
		return cast_value(call, args[0], type, CAST_TRY);
	if (is_undeclared(call))
		return cast_value(call, args[0], type, CAST_REPORTING);
	Value result = cast_value(call, args[0], type, CAST_QUIET);
	if (value_is_null(result) && type->kind != DATA_SCALAR)
		report_bad_value(call, call->expr->args[0], args[0], type);
	return result;
}

static bool prepare_cast(Scope *scope, Expr *call, Error *error)
{
	call->data_type = data_type_of_argument(scope->arena, call, 1, error);
	if (call->data_type)
		call->type = call->data_type->type;
	return call->data_type;
}

static Value time_literal(Call *call, const Value *args)
{
	(void)call;
	return args[0];
}

static bool prepare_time_literal(Scope *scope, Expr *call, Error *error)
{
	if (call->args[0]->type == call->type)
		return true;
	(void)scope;
	return fail_at(error, call, "this is not a %s; write one like %s", type_name(call->type),
	               call->type == TYPE_DATE ? "date '2026-01-31'"
	                                       : "timestamp '2026-01-31 23:59:00'");
}

static Value type_of(Call *call, const Value *args)
{
	Type type = call->expr->args[0]->type;
	Value value = json_open(args[0], call->arena);
	if (value.type == VALUE_NUMERAL)
		number_read(value, &value);
	if (type == TYPE_ANY || type == TYPE_NUMBER)
		type = value.type == VALUE_TEXT ? TYPE_STRING : type_of_value(value);
	if (type == TYPE_ANY)
		return value_string(text_of(value_is_null(value) ? "void" : "struct"));
	return value_string(text_of(type == TYPE_NUMBER ? "decimal" : type_name(type)));
}

const Function cast_functions[] = {
	{"cast", "value, text", TYPE_ANY, cast, .prepare = prepare_cast, .uses = USES_CAST},
	{"try_cast", "value, text", TYPE_ANY, cast, .prepare = prepare_cast, .variant = true,
     .uses = USES_CAST},
	{"timestamp''", "time", TYPE_TIMESTAMP, time_literal, .prepare = prepare_time_literal},
	{"date''", "date", TYPE_DATE, time_literal, .prepare = prepare_time_literal},
	{"typeof", "value", TYPE_STRING, type_of, .takes_nulls = true},
	{0},
};

/* Unlike a cast, a declaration never cuts a fraction off. */
static Value declare(Call *call, Value value, const DataType *target)
{
	Value result;
	if (target->parameter != AS_BIGINT) {
		if (call_convert(call, target->parameter, value, &result) == READ_BAD &&
		    target->parameter == AS_DOUBLE && value_is_text(value))
			call_convert(call, AS_DOUBLE, parse_double(value_bytes(value)), &result);
		return result;
	}
	if (number_read(value, &value) != READ_OK)
		return value_null();
	result = value;
	if (value.type != VALUE_INTEGER) {
		call_convert(call, AS_BIGINT, value, &result);
		if (number_compare(value, result) != 0)
			return value_null();
	}
	return target->precision == 64 || result.integer == (int32_t)result.integer ? result
	                                                                            : value_null();
}

static bool are_all_strings(const Value *column, size_t count)
{
	bool all = true;
	for (size_t row = 0; row < count; row++)
		all &= column[row].type == VALUE_STRING || value_is_null(column[row]);
	return all;
}

const Value *column_declare(const char *name, const Value *column, Type type, Evaluator *evaluator,
                            const RecordBatch *batch)
{
	if (type == TYPE_ANY || (type == TYPE_STRING && are_all_strings(column, batch->count)))
		return column;
	const DataType *target =
		data_type_named(text_of(type == TYPE_NUMBER ? "decimal" : type_name(type)));
	Expr field = {.kind = EXPR_COLUMN, .name = name};
	Call call = call_start(&field, evaluator, batch);
	Value *results = call_column(&call);
	bool is_integer = target->parameter == AS_BIGINT, is_long = target->precision == 64;
	if (is_integer)
		number_read_column(column, batch->count, results);
	for (size_t row = 0, count = batch->count; row < count; row++) {
		if (is_integer && results[row].type == VALUE_INTEGER &&
		    (is_long || results[row].integer == (int32_t)results[row].integer))
			continue;
		if (type == TYPE_STRING && value_has_bytes(column[row])) {
			results[row] = value_string(value_bytes(column[row]));
			continue;
		}
		call.row = row;
		results[row] = declare(&call, column[row], target);
		if (value_is_null(results[row]))
			report_bad_value(&call, &field, column[row], target);
	}
	return results;
}
