/* The first step of reading a time: finding its fields in the text. */
#ifndef WEIR_DATA_TIME_FIELDS_H
#define WEIR_DATA_TIME_FIELDS_H

#include "data/calendar.h"

enum {
	NO_YEAR = -1,
	LEAP_YEAR = 2000,
	ISO_DATE_SIZE = 10
};

typedef enum Meridiem {
	HOURS_24,
	HOURS_AM,
	HOURS_PM
} Meridiem;

/* As they were written: 31 February is refused later. */
typedef struct TimeFields {
	Date date;
	int day_of_year; /* 0 if not given */
	int hour, minute, second, micros;
	Meridiem meridiem;
	bool has_offset;
	int64_t offset;
	Text abbreviation; /* of a zone other than UTC, where there is no offset */
	bool is_mail;      /* in RFC 2822's form, in which CST is American */
	bool has_epoch;
	int64_t epoch_seconds;
	Text clock; /* "10:05" or "10:05:03.25", if any such could stand in its place */
} TimeFields;

static inline TimeFields no_time_fields(void)
{
	return (TimeFields){.date = {NO_YEAR, 1, 1}};
}

/* Matches a strptime pattern at the front. If it fails, the fields and the text are spoilt. */
bool take_time_pattern(Text *rest, const char *pattern, TimeFields *fields);
bool time_check_pattern(const char *pattern, Error *error);

/* Each leaves the text alone if it fails. */
bool take_iso_date(Text *rest, Date *date);
bool take_weekday(Text *rest);
bool take_meridiem(Text *rest, TimeFields *fields);
bool take_fraction(Text *rest, TimeFields *fields);
bool take_zone(Text *rest, TimeFields *fields);

/* Matches all of a trimmed text with one of the forms that need no --time-format. */
bool match_time_forms(Text text, TimeFields *fields);

/* Advice for a text that starts like 03/04/2024, or NULL. */
const char *day_month_complaint(Text text);

/* A TIME_YEARLESS result, from a wall time in LEAP_YEAR. */
int64_t time_without_year(int64_t wall, bool has_offset, int64_t offset);

#endif
