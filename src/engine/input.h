/* One input of a query at run time: its sources, what is known of its fields, and its watermark. */
#ifndef WEIR_ENGINE_INPUT_H
#define WEIR_ENGINE_INPUT_H

#include <pthread.h>

#include "data/timestamp.h"
#include "op/operator.h"

typedef struct Run Run;

/* How far a batch has got with an input, or with one of its sources. */
typedef enum Flow {
	FLOW_OPEN,
	FLOW_WAITING,   /* more may come at any moment */
	FLOW_CUT,       /* a limit leaves the rest to the next batch */
	FLOW_CAUGHT_UP, /* until the next look */
	FLOW_ENDED,
} Flow;

/* A source, and how far it has been read. */
typedef struct Tap {
	Source *source;
	Flow flow;
	bool has_more; /* its ration left some of the last look for later */
} Tap;

/* What one worker has of an input. */
typedef struct Hand {
	Chunk chunk;
	Reader *reader;
	int64_t latest; /* event time, in this batch */
	char apart[64]; /* keeps two workers off one cache line */
} Hand;

/* What a batch may still take. */
typedef struct Quota {
	_Atomic uint64_t rows;
	uint64_t files, bytes;
	int64_t deadline; /* steady; for live sources */
	int64_t patience;
} Quota;

/* What a checkpoint keeps of an input, besides its fields and positions. */
typedef struct InputTimes {
	int64_t latest, watermark; /* TIME_MIN before any row */
	int64_t last_row_at;       /* by the clock */
	int64_t last_yearless;     /* under --year, the latest row's time; 0 before any */
} InputTimes;

typedef struct StreamList {
	Stream **items;
	size_t count, capacity;
} StreamList;

typedef struct Input {
	Run *run;
	const InputQuery *query;
	bool is_table;
	Arena arena;
	Dialects *dialects;
	Fields fields;
	bool has_spoken; /* a pipe or socket has been met, even if it showed no fields */
	const Dialect *first_dialect;
	SourceOptions options;
	SourceList sources;
	Tap *taps;
	InputTimes times;
	uint64_t table_version;

	/* Set once the query is planned. */
	const InputPlan *plan;
	Operator *target;
	TimeParser parser;
	Hand *hands;
	bool *warned; /* per field */
	bool warned_of_text;

	Flow flow;
	Quota quota;
	pthread_mutex_t lock; /* over the taps, the quota's files and bytes, and `taken` */
	Ticket taken;         /* the next chunk's */
	Gate framing, dating;
	StreamList backlog; /* those whose pending records a limit held back */
	StreamList stalled; /* those with a time to be flushed at */
	const Dialect *last_dialect;
	uint64_t rows; /* in this batch */
} Input;

/* input.c */
bool input_open(Input *input, SourceTraits traits, Error *error);
bool input_open_sources(Input *input, const json_t *positions, Error *error);
void input_close_sources(Input *input);
void input_attach(Input *input, const InputPlan *plan, Operator *target);
void input_close(Input *input);
void input_check_header(Input *input, const Stream *stream);
void input_warn_unseen(Input *input);
const char *input_name(const Input *input);

/* Asks the sources for news, unless some of the last look is still to be read. */
bool input_look(Input *input, Error *error);

/* From now on it gives only what was already read from pipes and sockets. */
void input_stop(Input *input);

/* Whether a pipe or socket is among its sources, and still open. */
bool input_is_live(const Input *input);

/* pump.c: carries chunks through the operators until input->flow says why not. */
bool input_pump(Input *input, Error *error);

/*
 * frame.c: decodes the worker's chunk, which follows its stream's pending bytes, into its reader's
 * rows. A chunk with no bytes gives what a limit held back.
 */
void frame_chunk(Input *input, Task *task);

/* columns.c: makes those rows a batch, with their declared types and event time. */
Batch *columns_make(Input *input, Task *task);

/* The message that a row of the chunk came from. */
const Message *chunk_message_at(const Chunk *chunk, const char *raw);

/* lookup_file.c: reads a lookup file, unless it is as it was. */
bool lookup_file_refresh(Input *input, Error *error);
uint64_t lookup_file_version(const Input *input);

#endif
