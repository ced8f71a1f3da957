/* Reading times. */
#ifndef WEIR_DATA_TIMESTAMP_H
#define WEIR_DATA_TIMESTAMP_H

#include "data/calendar.h"
#include "data/value.h"

typedef enum TimeReading {
	TIME_ABSOLUTE, /* it named its zone, or was an epoch number */
	TIME_LOCAL,    /* it was taken to be in the parser's zone */
	TIME_YEARLESS, /* the result is only good for time_in_year and its kin */
	TIME_ABSENT,   /* as READ_ABSENT */
	TIME_BAD,
} TimeReading;

typedef struct TimeParser {
	/* strptime with %f, or epoch-s, -ms, -us, -ns or excel. NULL takes the default forms. */
	const char *format;
	const Zone *zone;
} TimeParser;

bool time_check_format(const char *format, Error *error);

/*
 * Text is parsed: ISO 8601, access-log, syslog and RFC 2822 forms, and epoch numbers by their
 * size. A number is an epoch, a date its local midnight, and a time itself.
 */
TimeReading time_read(const TimeParser *parser, Value value, int64_t *time);

/*
 * The same for a column, and faster. `times` gets a time, or null where the reading is absent or
 * bad; `readings` gets each TimeReading. Returns them all as a set of 1 << reading.
 */
unsigned time_read_column(const TimeParser *parser, const Value *values, size_t count, Value *times,
                          uint8_t *readings);

/* What to tell the user about text that is no time, naming the cause and the flag to add. */
const char *time_complaint(const TimeParser *parser, Text text);

/* Each gives a yearless time its year. False if there is no such day, as 29 February 2023. */
bool time_in_year(const Zone *zone, int64_t yearless, int year, int64_t *time);
bool time_latest_before(const Zone *zone, int64_t yearless, int64_t limit, int64_t *time);
/* A log runs forward: this puts it at most three months before `previous`, or nine after. */
bool time_following(const Zone *zone, int64_t yearless, int64_t previous, int64_t *time);

#endif
