/* A stream that arrives through a descriptor, once: a pipe or a connection. */
#ifndef WEIR_SOURCE_FEED_H
#define WEIR_SOURCE_FEED_H

#include <sys/types.h>

#include "source/connector.h"
#include "source/decoder.h"

/* As read(2), but it adds to a buffer, and may add more than `size`. */
typedef ssize_t FeedReader(int descriptor, Buffer *out, size_t size);

typedef struct Feed {
	Stream stream;
	const SourceOptions *options;
	int descriptor;
	FeedReader *read;
	Compression compression; /* set it to COMPRESSION_NONE to take the bytes as they are */
	Decoder *decoder;
	Buffer held;       /* read, and not yet taken */
	uint64_t offset;   /* of the first of those */
	uint64_t consumed; /* the stream's at the last refresh, since workers move it meanwhile */
	int64_t meet_at;   /* when a silent head is shown as it is; TIME_MAX if it was, or is empty */
	int64_t began_at;  /* when the first byte came */
	size_t head_size;  /* how much to gather before the next meeting */
	bool is_met;
	bool is_inside_line;
	bool is_stopping;
	size_t last_bytes; /* when stopping, how many had arrived and are yet to be read */
	size_t grace;      /* and how many more may be read to finish a line */
	bool is_closed;    /* nothing more will be read */
	bool is_finished;  /* and all of it has been taken */
	int read_errno;    /* why it closed, if not at its end */
} Feed;

/* It owns the descriptor, and a copy of the name. */
Feed *feed_create(int descriptor, const char *name, const SourceOptions *options);
void feed_destroy(Feed *feed);

/* For a refresh: notes how much the engine has done with. */
void feed_catch_up(Feed *feed);

/* Gathers what has arrived of the head, and meets the stream when that is enough. */
bool feed_meet(Feed *feed, Error *error);

/* TAKE_CHUNK, TAKE_WAIT or TAKE_FAILED; then, once all is taken, TAKE_ENDED. */
Take feed_take(Feed *feed, Chunk *chunk, int64_t patience, Error *error);

/* It ends after what has already arrived. */
void feed_stop(Feed *feed);

/* The steady time at which it has work even if its descriptor is not readable. */
int64_t feed_due(const Feed *feed);

/* Whether the engine has done with it, so that a refresh may destroy it. */
bool feed_is_spent(const Feed *feed);

/* Tells a source of this feed alone what to wait for. Fails if reading did. */
bool feed_report(const Feed *feed, Source *source, Error *error);

#endif
