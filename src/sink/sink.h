/*
 * A sink takes deliveries of encoded rows. Without a checkpoint a delivery is a batch; with one it
 * is what a commit staged, and after a crash the last one comes again.
 */
#ifndef WEIR_SINK_SINK_H
#define WEIR_SINK_SINK_H

#include <jansson.h>

#include "base/buffer.h"

typedef struct Sink Sink;

/* Checkpoints hold these numbers. */
typedef enum Effect {
	EFFECT_APPEND,
	EFFECT_UPSERT,  /* each row takes the place of the one with its key */
	EFFECT_REPLACE, /* the rows are a whole table */
} Effect;

/* It stays as it is from `begin` to `end`. */
typedef struct Delivery {
	uint64_t batch;
	Effect effect;
	const char *format; /* the writer's name */
	const char *extension;
	Text header;  /* what a file of these rows starts with; it may be empty */
	bool keyed;   /* each row is two packed texts: a partition or message key, and its bytes */
	bool clears;  /* --overwrite: other runs' rows go first */
	bool again;   /* an earlier run may have delivered some or all of it */
	json_t *mark; /* what `prepare` noted, or NULL */
} Delivery;

/*
 * A database takes packed values. The header is the number of columns that every row has, the
 * number of all, and for each its name, its Storage and whether it is a key. A row is the values of
 * the former, then a count of further pairs of name and value.
 */
typedef enum Storage {
	STORAGE_ANY,
	STORAGE_INTEGER,
	STORAGE_REAL,
	STORAGE_TEXT,
	STORAGES,
} Storage;

typedef struct SinkMethods {
	const char *name;
	size_t size;       /* of the struct that starts with Sink; it starts zeroed */
	bool exactly_once; /* it keeps rows, and knows which of a delivery it has */
	bool immediate;    /* under a continuous trigger, its rows do not wait for a commit */

	/* Optional. Fails if it plainly cannot be written, and tells if it has other runs' rows. */
	bool (*inspect)(Sink *sink, bool *occupied, Error *error);

	/* Optional. Comes before the commit: refuses rows that would not fit, and sets their mark. */
	bool (*prepare)(Sink *sink, Delivery *delivery, Error *error);

	/* `begin` is optional. Each `write` has one whole row or more. */
	bool (*begin)(Sink *sink, Error *error);
	bool (*write)(Sink *sink, Text rows, Error *error);
	bool (*end)(Sink *sink, Error *error);

	/* Abandons a delivery that has not ended. */
	void (*close)(Sink *sink);
} SinkMethods;

typedef struct SinkOptions {
	const char *checkpoint_id; /* NULL without a checkpoint, and then nothing is synced */
	const char *const *kafka_options;
	size_t kafka_option_count;
} SinkOptions;

struct Sink {
	const SinkMethods *methods;
	const char *address; /* as it was typed; the command of --exec */
	SinkOptions options;
	const Delivery *delivery; /* set by whoever calls `begin` */
};

extern const SinkMethods stream_sink, file_sink, directory_sink, sqlite_sink, kafka_sink, exec_sink;

/* Small writes are gathered up to this size. */
enum {
	SINK_BUFFER_SIZE = 64 << 10
};

/* The kind of sink that --to names. NULL and "-" are standard output. */
const SinkMethods *sink_choose(const char *address);

/* It touches nothing yet. The address must outlive the sink. */
Sink *sink_create(const SinkMethods *methods, const char *address, SinkOptions options);
void sink_destroy(Sink *sink);

/* Splits sqlite:FILE:TABLE. Both are the caller's to free. */
bool sqlite_address_parse(const char *address, char **file, char **table, Error *error);

#endif
