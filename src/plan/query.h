/* What the user asked for: the command line, with its words checked but no expression parsed. */
#ifndef WEIR_PLAN_QUERY_H
#define WEIR_PLAN_QUERY_H

#include "base/clock.h"
#include "format/reader.h"

/* A duration that was not given. */
#define UNSET INT64_MIN

typedef struct Strings {
	const char **items;
	size_t count;
} Strings;

typedef struct InputQuery {
	Strings sources; /* never empty: standard input is "-" */
	ReadOptions read;
	const char *encoding;
	const char *schema;
	const char *time;
	const char *time_format;
	int year;          /* 0 if not given */
	int64_t watermark; /* a join's is already inherited */
	const char *where; /* --join-where */
	const char *alias; /* --join-as */
} InputQuery;

typedef enum StepKind {
	STEP_WHERE,
	STEP_SELECT,
	STEP_WITH,
	STEP_EXPLODE,
	STEP_DEDUP,
	STEP_AGGREGATE,
	STEP_LOOKUP,
	STEP_JOIN,
	STEP_STATE,
	STEP_ORDER_BY,
	STEP_LIMIT,
} StepKind;

typedef enum JoinKind {
	JOIN_INNER,
	JOIN_LEFT,
	JOIN_RIGHT,
	JOIN_FULL,
	JOIN_SEMI,
	JOIN_ANTI,
	JOIN_ASOF,
} JoinKind;

/* One stage, as the user typed it. */
typedef struct Step {
	StepKind kind;
	const char *text; /* the expression or list of the flag that starts it; the keys of --key */
	uint64_t limit;
	int64_t within;

	int64_t window, slide, offset, session, rolling;
	Strings group_by, aggregates; /* a flag that is repeated adds to its list */
	uint64_t top;                 /* 0 if not given */
	const char *top_by;
	bool fill;

	InputQuery input;
	const char *on;
	JoinKind how;

	Strings states;
	const char *forget;
	int64_t timeout;
} Step;

typedef enum OutputMode {
	MODE_APPEND,
	MODE_UPDATE,
	MODE_COMPLETE,
} OutputMode;

typedef enum Trigger {
	TRIGGER_DEFAULT,
	TRIGGER_INTERVAL,
	TRIGGER_ONCE,
	TRIGGER_AVAILABLE_NOW,
	TRIGGER_CONTINUOUS,
} Trigger;

typedef struct OutputQuery {
	const char *format; /* NULL if not given */
	const char *to;
	const char *exec;
	const char *partition_by;
	const char *message_key;
	const char *batch_column;
	bool append, overwrite;
	bool to_terminal; /* standard output is the sink, and is a terminal */
} OutputQuery;

typedef struct Query {
	InputQuery input;
	Step *steps;
	size_t step_count;
	OutputQuery output;
	OutputMode mode;
	bool mode_given;
	const char *zone;

	Trigger trigger;
	int64_t interval;
	bool follow;                      /* also when the trigger implies it */
	uint64_t batch_files, batch_rows; /* 0 for no limit */
	int64_t idle, max_ahead, settle;  /* settle has its default; the others may be UNSET */

	const char *checkpoint;
	bool drain, wait;

	bool kafka_from_latest;
	Strings kafka_options;

	const char *rejects;
	const char *progress;
	bool strict, quiet;
	uint64_t max_memory; /* 0 for the default */
	unsigned threads;    /* 0 for every core */
} Query;

/* Whether the trigger takes all the input there is, however slowly it comes, and then exits. */
static inline bool query_ignores_timing(const Query *query)
{
	return query->trigger == TRIGGER_ONCE || query->trigger == TRIGGER_AVAILABLE_NOW;
}

#endif
