/* Intervals: some months and some microseconds, which stay within TIME_MAX either way. */
#ifndef WEIR_EXPR_INTERVAL_H
#define WEIR_EXPR_INTERVAL_H

#include "data/calendar.h"
#include "data/value.h"

/* One of the two is 0. */
typedef struct TimeUnit {
	const char *name;
	int months;
	int64_t micros;
} TimeUnit;

/* By its name, in any letter case, singular or plural. */
const TimeUnit *time_unit_find(Text name);

static inline Value value_interval(int32_t months, int64_t micros)
{
	return (Value){.integer = micros, .months = months, .type = VALUE_INTERVAL};
}

/* 5m, `1 year -2 days`, `1 02:03:04 day to second`, `1-6 year to month`. */
bool interval_parse(Text text, Value *interval);

/* Each is false if the result is too long. */
bool interval_add(Value a, Value b, Value *sum);
bool interval_scale(Value interval, Value number, Value *product);

static inline Value interval_negate(Value interval)
{
	return value_interval(-interval.months, -interval.integer);
}

/* For comparing. A month counts as 30 days. */
double interval_length(Value interval);

/* Keeps the day of the month where it can. Past the calendar's ends, so is the result. */
int64_t date_add_months(int64_t days, int64_t months);

/* Months and whole days go by the zone's calendar. The result may be past the calendar's ends. */
int64_t time_add_interval(const Zone *zone, int64_t time, Value interval);

#endif
