/*
 * The way to one sink. Bytes go straight there, or are staged in the checkpoint and published after
 * the commit. A channel remembers the places that its checkpoint has written, so it can tell its
 * own rows from another run's.
 */
#ifndef WEIR_ENGINE_OUTLET_CHANNEL_H
#define WEIR_ENGINE_OUTLET_CHANNEL_H

#include "checkpoint/checkpoint.h"
#include "sink/sink.h"

typedef struct Channel {
	/* Set by its owner. The delivery may change until a write begins it. */
	Sink *sink;
	const char *option; /* that names the sink */
	Checkpoint *checkpoint;
	unsigned section; /* of its staged records */
	bool staged;
	bool append, overwrite;
	Delivery delivery;

	json_t *places;               /* the latest first */
	bool claimed;                 /* the sink is among them */
	bool begun;                   /* a delivery has begun, and not yet ended or been committed */
	uint64_t records, superseded; /* staged so far; how many of those a later table replaced */
	json_t *unpublished;
} Channel;

/* `saved` is what channel_stage last gave, or NULL. */
bool channel_open(Channel *channel, const json_t *saved, Error *error);
void channel_close(Channel *channel);

/* Begins a delivery if there is none. A new table takes the place of one that is staged. */
bool channel_begin(Channel *channel, bool new_table, Error *error);
bool channel_write(Channel *channel, Text bytes, Error *error);
bool channel_end_batch(Channel *channel, Error *error);

/* Returns a new reference. */
json_t *channel_stage(Channel *channel, Error *error);

/* Delivers what the last commit staged. */
bool channel_publish(Channel *channel, bool again, Error *error);

#endif
