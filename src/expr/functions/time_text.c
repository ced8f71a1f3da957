/* Making times from text, numbers and parts, turning them back, and moving them between zones. */
#include "expr/exact.h"
#include "expr/function.h"
#include "expr/functions/cast.h"
#include "expr/functions/datetime_pattern.h"
#include "expr/functions/overloads.h"
#include "expr/interval.h"
#include "expr/sql_time.h"

/* The pattern is always the second argument. */
static bool datetime_pattern_of(Call *call, const Value *args, DateTimePattern *pattern)
{
	if (call->expr->prepared) {
		*pattern = *(const DateTimePattern *)call->expr->prepared;
		return true;
	}
	const char *complaint = datetime_pattern_compile(call->arena, value_bytes(args[1]), pattern);
	if (complaint)
		call_refuse(call, complaint);
	return !complaint;
}

static bool prepare_datetime_pattern(Scope *scope, Expr *call, Error *error)
{
	Text source;
	if (!constant_text(call, 1, &source))
		return true;
	DateTimePattern *pattern = ARENA_NEW(scope->arena, DateTimePattern);
	const char *complaint = datetime_pattern_compile(scope->arena, source, pattern);
	call->prepared = pattern;
	return !complaint || fail_at(error, call->args[1], "%s", complaint);
}

static Value date_format_by(Call *call, const Value *args)
{
	DateTimePattern pattern;
	if (!datetime_pattern_of(call, args, &pattern))
		return value_null();
	int64_t wall = zone_to_wall(call->zone, args[0].integer);
	if (wall >= call->memo.from && wall < call->memo.until)
		return call->memo.result;
	datetime_pattern_write(call->out, pattern, args[0].integer, call->zone);
	Value text = call_finish(call);
	if (call->expr->prepared && pattern.grain && !value_is_null(text)) {
		call->memo.from = floor_divide(wall, pattern.grain) * pattern.grain;
		call->memo.until = call->memo.from + pattern.grain;
		call->memo.result = text;
	}
	return text;
}

static Value to_timestamp(Call *call, const Value *args)
{
	if (call->count == 1 || args[0].type == VALUE_TIME || args[0].type == VALUE_DATE)
		return cast_to_time(call, AS_TIME, args[0]);
	DateTimePattern pattern;
	int64_t time;
	return datetime_pattern_of(call, args, &pattern) &&
	               datetime_pattern_read(call, pattern, call_to_text(call, args[0]), &time)
	           ? value_time(time)
	           : value_null();
}

static Value to_date(Call *call, const Value *args)
{
	return cast_to_time(call, AS_DATE, call->count == 1 ? args[0] : to_timestamp(call, args));
}

/* Without a pattern, Spark reads a string by yyyy-MM-dd HH:mm:ss alone; here, as a cast does. */
static Value unix_timestamp(Call *call, const Value *args)
{
	Value time = call->count ? to_timestamp(call, args) : value_time(call->evaluator->now);
	return value_is_null(time) ? time : value_integer(floor_divide(time.integer, SECOND));
}

/* For these two the variant is the unit, in microseconds. */
static Value to_epoch(Call *call, const Value *args)
{
	/* Dividing by a constant is only a multiplication. */
	int64_t unit = call->expr->function->variant, time = args[0].integer;
	return value_integer(unit == SECOND        ? floor_divide(time, SECOND)
	                     : unit == MILLISECOND ? floor_divide(time, MILLISECOND)
	                                           : time);
}

static Value from_epoch(Call *call, const Value *args)
{
	Value span;
	bool fits = interval_scale(value_interval(0, call->expr->function->variant), args[0], &span);
	return call_time(call, fits ? span.integer : TIME_MAX);
}

static Value from_unixtime(Call *call, const Value *args)
{
	Value time = from_epoch(call, args);
	if (value_is_null(time))
		return time;
	return call->count == 1 ? value_string(call_to_text(call, time))
	                        : date_format_by(call, (Value[]){time, args[1]});
}

static Value unix_date(Call *call, const Value *args)
{
	(void)call;
	return value_integer(args[0].integer);
}

static Value date_from_unix_date(Call *call, const Value *args)
{
	return call_date(call, args[0].integer);
}

static Value make_date(Call *call, const Value *args)
{
	Date date = {(int)args[0].integer, (int)args[1].integer, (int)args[2].integer};
	return date_is_valid(date) ? call_date(call, date_to_days(date)) : value_null();
}

static bool zone_of(Call *call, const Value *args, size_t index, const Zone **zone)
{
	if (call_zone(call, call_to_text(call, args[index]), zone))
		return true;
	call_reject(call, call->expr->args[index], args[index], "is not a time zone");
	return false;
}

static Value make_timestamp(Call *call, const Value *args)
{
	Value date = make_date(call, args), seconds;
	const Zone *zone = call->zone;
	int64_t hour = args[3].integer, minute = args[4].integer;
	if (value_is_null(date) || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
	    !interval_scale(value_interval(0, SECOND), args[5], &seconds) || seconds.integer < 0 ||
	    seconds.integer > MINUTE || (call->count > 6 && !zone_of(call, args, 6, &zone)))
		return value_null();
	int64_t wall = date.integer * DAY + hour * HOUR + minute * MINUTE + seconds.integer;
	return call_time(call, zone_from_wall(zone, wall));
}

/* The variant is the unit of the first argument. */
static Value make_interval(Call *call, const Value *args)
{
	static const Value units[] = {
		{.months = 12},    {.months = 1},       {.integer = 7 * DAY}, {.integer = DAY},
		{.integer = HOUR}, {.integer = MINUTE}, {.integer = SECOND},
	};
	Value sum = value_interval(0, 0), part;
	for (size_t i = 0; i < call->count; i++)
		if (!interval_scale(units[call->expr->function->variant + i], args[i], &part) ||
		    !interval_add(sum, part, &sum))
			return expr_is_call(call->expr, "try_make_interval")
			           ? value_null()
			           : call_refuse(call, "the interval is too long");
	return sum;
}

/* The variant is whether the time is from UTC. */
static Value shift_zone(Call *call, const Value *args)
{
	const Zone *zone;
	if (!zone_of(call, args, 1, &zone))
		return value_null();
	return call_time(call, (call->expr->function->variant ? zone_to_wall
	                                                      : zone_from_wall)(zone, args[0].integer));
}

/* convert_timezone([from, ]to, time), where the time is what a clock shows in `from`. */
static Value convert_timezone(Call *call, const Value *args)
{
	const Zone *zone = call->zone;
	size_t last = call->count - 1;
	Value time = call_read(call, last, AS_TIME, args[last]);
	if (value_is_null(time) || (last == 2 && !zone_of(call, args, 0, &zone)))
		return value_null();
	int64_t instant = zone_from_wall(zone, zone_to_wall(call->zone, time.integer));
	if (!zone_of(call, args, last - 1, &zone))
		return value_null();
	return call_time(call, zone_from_wall(call->zone, zone_to_wall(zone, instant)));
}

static bool prepare_zone(Scope *scope, Expr *call, Error *error)
{
	Text name;
	const Zone *zone;
	Error cause;
	return !constant_text(call, 1, &name) ||
	       zone_load(scope->arena, arena_string(scope->arena, name), &zone, &cause) ||
	       fail_at(error, call->args[1], "%s", cause.message);
}

static Value current_timezone(Call *call, const Value *args)
{
	(void)args;
	return value_string(text_of(zone_name(call->zone)));
}

/* An undeclared field could be anything, so it is the pattern that says what to_char formats. */
static const Function *to_char_overload(const Expr *call)
{
	Text pattern;
	if (!constant_text(call, 1, &pattern))
		return NULL;
	return is_number_pattern(pattern)  ? &number_to_char
	       : is_binary_format(pattern) ? &binary_to_char
	                                   : NULL;
}

const Function time_text_functions[] = {
	{"date_format", "time, text", TYPE_STRING, date_format_by, .prepare = prepare_datetime_pattern},
	{"to_char to_varchar", "time, text", TYPE_STRING, date_format_by,
     .prepare = prepare_datetime_pattern, .overload = to_char_overload},
	{"to_timestamp try_to_timestamp to_timestamp_ltz", "value[, text]", TYPE_TIMESTAMP,
     to_timestamp, .prepare = prepare_datetime_pattern, .uses = USES_CONVERSION},
	{"to_date try_to_date", "value[, text]", TYPE_DATE, to_date,
     .prepare = prepare_datetime_pattern, .uses = USES_CONVERSION},
	{"unix_timestamp to_unix_timestamp", "[value, text]", TYPE_BIGINT, unix_timestamp,
     .prepare = prepare_datetime_pattern, .uses = USES_CONVERSION, .varies = true,
     .uses_zone = true},
	{"from_unixtime", "bigint[, text]", TYPE_STRING, from_unixtime,
     .prepare = prepare_datetime_pattern, .variant = SECOND, .uses_zone = true},
	{"unix_seconds", "time", TYPE_BIGINT, to_epoch, .variant = SECOND},
	{"unix_millis", "time", TYPE_BIGINT, to_epoch, .variant = MILLISECOND},
	{"unix_micros", "time", TYPE_BIGINT, to_epoch, .variant = 1},
	{"timestamp_seconds", "number", TYPE_TIMESTAMP, from_epoch, .variant = SECOND},
	{"timestamp_millis", "number", TYPE_TIMESTAMP, from_epoch, .variant = MILLISECOND},
	{"timestamp_micros", "number", TYPE_TIMESTAMP, from_epoch, .variant = 1},
	{"unix_date", "date", TYPE_BIGINT, .apply = unix_date},
	{"date_from_unix_date", "int", TYPE_DATE, .apply = date_from_unix_date},
	{"make_date", "int, int, int", TYPE_DATE, .apply = make_date},
	{"make_timestamp try_make_timestamp make_timestamp_ltz try_make_timestamp_ltz",
     "int, int, int, int, int, number[, text]", TYPE_TIMESTAMP, .apply = make_timestamp},
	/* These three do not read the zone, but existing checkpoints record that they do. */
	{"make_interval try_make_interval", "[int, int, int, int, int, int, number]", TYPE_INTERVAL,
     .apply = make_interval, .uses_zone = true},
	{"make_ym_interval", "[int, int]", TYPE_INTERVAL, .apply = make_interval, .uses_zone = true},
	{"make_dt_interval", "[int, int, int, number]", TYPE_INTERVAL, make_interval, .variant = 3,
     .uses_zone = true},
	{"from_utc_timestamp", "time, text", TYPE_TIMESTAMP, shift_zone, .prepare = prepare_zone,
     .variant = true},
	{"to_utc_timestamp", "time, text", TYPE_TIMESTAMP, shift_zone, .prepare = prepare_zone,
     .variant = false},
	{"convert_timezone", "text, value[, value]", TYPE_TIMESTAMP, convert_timezone,
     .uses = USES_TIME},
	{"current_timezone", "", TYPE_STRING, .apply = current_timezone, .uses_zone = true},
	{0},
};
