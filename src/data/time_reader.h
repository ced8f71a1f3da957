/* What reading one time and reading a column of them share. */
#ifndef WEIR_DATA_TIME_READER_H
#define WEIR_DATA_TIME_READER_H

#include "data/time_fields.h"
#include "data/timestamp.h"

typedef struct EpochUnit EpochUnit;

/* A parser whose format has been looked up. With neither unit nor pattern, it is the default. */
typedef struct TimeReader {
	const Zone *zone;
	const EpochUnit *unit;
	const char *pattern;
	bool spreadsheet;
} TimeReader;

typedef struct TimeOutcome {
	TimeReading reading;
	int64_t time;
	bool has_fields;       /* it was read from them, and not as a number */
	const char *complaint; /* of a bad one */
} TimeOutcome;

TimeReader time_reader_for(const TimeParser *parser);
bool time_fields_day(const TimeFields *fields, int64_t *days);
bool time_fields_clock(const TimeFields *fields, int64_t *clock);
TimeOutcome time_reader_read(const TimeReader *reader, Value value, TimeFields *fields);

#endif
