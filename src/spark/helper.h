/* The functions that a program may define. It gets only those that it uses. */
#ifndef WEIR_SPARK_HELPER_H
#define WEIR_SPARK_HELPER_H

#include "base/buffer.h"

typedef enum Helper {
	/* In SQL. None calls another, so that each can be written out in a lambda. */
	SQL_AS_NUMBER,
	SQL_AS_DOUBLE,
	SQL_AS_TIME,
	SQL_YEARLESS_TIME,
	SQL_PRESENT,
	SQL_RANKED,
	SQL_SAME_TEXT,
	SQL_JSON_MEMBERS,
	SQL_JSON_ELEMENTS,
	SQL_JSON_TEXT,
	SQL_LOGFMT_FIELDS,
	SQL_TSV_FIELD,
	SQL_IPV4,
	SQL_PARSE_DURATION,
	SQL_PARSE_SIZE,
	SQL_TIME_TEXT,
	SQL_PLACES,
	SQL_FIXED_TEXT,
	SQL_NUMBER_TEXT,
	SQL_DOUBLE_TEXT,
	SQL_INTERVAL_TEXT,
	SQL_JSON_STRING,
	SQL_JSON_VALUE,
	SQL_CSV_CELL,
	SQL_TSV_CELL,
	SQL_LOGFMT_CELL,

	PYTHON_GROUP,
	PYTHON_ACCESS_LOG,
	PYTHON_SYSLOG,
	PYTHON_HEADER_OF,
	PYTHON_KAFKA_OPTIONS,
	PYTHON_WATCH_BATCH,
	PYTHON_WATCH_STREAM,
	PYTHON_WAIT,
	PYTHON_DELIMITED,
	PYTHON_JSON_LINE,
	HELPERS,
} Helper;

/* Of a helper in SQL. */
const char *helper_name(Helper helper);

/* Its body, with these in place of its parameters. */
void helper_expand(Buffer *out, Helper helper, const char *first, const char *second);

void helpers_define_sql(Buffer *out, const bool uses[static HELPERS]);

/* Returns whether there were any. */
bool helpers_define_python(Buffer *out, const bool uses[static HELPERS]);

#endif
