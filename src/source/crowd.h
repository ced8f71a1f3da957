/*
 * Connections that make one source. Each is a stream of its own, so their lines never mix, and
 * they are read in rounds of one chunk each, so none can starve another.
 */
#ifndef WEIR_SOURCE_CROWD_H
#define WEIR_SOURCE_CROWD_H

#include "source/feed.h"

typedef struct Crowd {
	const SourceOptions *options;
	int poller;       /* epoll */
	bool is_lenient;  /* a connection that cannot be read is dropped, and the run goes on */
	bool is_knocking; /* the last round found one of the owner's own descriptors ready */
	bool is_stopping;
	Feed **feeds;
	size_t count, capacity;
	size_t open_count;
	Feed **round;
	size_t round_count, round_capacity, turn;
} Crowd;

bool crowd_start(Crowd *crowd, const SourceOptions *options, Error *error);
void crowd_free(Crowd *crowd);

/* Takes the descriptor, even if it fails. */
bool crowd_add(Crowd *crowd, int descriptor, const char *name, Error *error);

/* Adds one of the owner's descriptors; with no events, removes it. */
bool crowd_watch(Crowd *crowd, int descriptor, uint32_t events, Error *error);

/* Frees the connections that the engine has done with. Only for a refresh. */
void crowd_sweep(Crowd *crowd);

/* Starts a round with the connections that have work, unless one is under way. */
void crowd_poll(Crowd *crowd);

/* Meets the new connections of the round. */
bool crowd_meet(Crowd *crowd, Error *error);

/* TAKE_WAIT means that the round is over. */
Take crowd_take(Crowd *crowd, Chunk *chunk, int64_t patience, Error *error);

/* Closes a connection with a warning, and forgets its unfinished line. Only for a refresh. */
void crowd_expel(Crowd *crowd, Feed *feed, const char *reason);

void crowd_stop(Crowd *crowd);
int64_t crowd_due(const Crowd *crowd);

#endif
