/* What Spark cannot do as weir does. weir-spark(7) lists the same, word for word. */
#ifndef WEIR_SPARK_REFUSAL_H
#define WEIR_SPARK_REFUSAL_H

#include "plan/plan.h"

typedef enum Refusal {
	REFUSE_PIPE,
	REFUSE_SOURCE,
	REFUSE_MIXED_SOURCES,
	REFUSE_HIDDEN_FILE,
	REFUSE_GROWING_FILE,
	REFUSE_PASSWORD,
	REFUSE_UNSEEN_FORMAT,
	REFUSE_UNSEEN_HEADER,
	REFUSE_UNSEEN_TIME,
	REFUSE_UNSEEN_FIELDS,
	REFUSE_LAYOUT,
	REFUSE_READING,
	REFUSE_TIME_FORMAT,
	REFUSE_PATTERN,
	REFUSE_PROVENANCE,
	REFUSE_BYTES,
	REFUSE_FUNCTION,
	REFUSE_STAGE,
	REFUSE_BACKWARD_ORDER,
	REFUSE_LOCAL_DAYS,
	REFUSE_STREAM_SESSION,
	REFUSE_STREAM_JOIN_MODE,
	REFUSE_STREAM_JOIN_BOUND,
	REFUSE_STREAM_DISTINCT,
	REFUSE_STREAM_LIMIT,
	REFUSE_STREAM_RANKING,
	REFUSE_BATCHES,
	REFUSE_TRIGGER,
	REFUSE_CLOCK,
	REFUSE_NATIVE_CHECKPOINT,
	REFUSE_CHECKPOINT_OPTION,
	REFUSE_SINK,
	REFUSE_FOLDER_MODE,
	REFUSE_NO_CHECKPOINT,
	REFUSE_OTHER_STREAM,
	REFUSE_OVERWRITE,
	REFUSE_OUTPUT,
	REFUSE_RAW,
	REFUSE_MONTHS,
	REFUSE_REPORTS,
	REFUSE_RESOURCES,
	REFUSE_KAFKA_OPTION,
} Refusal;

/* Fills in a usage error, and is false. `culprit` is what the user typed, or NULL. */
bool refuse(Error *error, Refusal refusal, const char *culprit);

/* What the command line alone shows, before any file is opened. */
bool check_query(const Query *query, Error *error);

/* The rest, but for expressions and formats, which are refused as they are translated. */
bool check_plan(const Plan *plan, const Fields *fields, bool streams, Error *error);

#endif
