/*
 * Sources give bytes and remember positions; they know nothing of records. A source has streams
 * (files, connections), and hands each out in consecutive chunks. The engine says how much of a
 * stream became rows, and that is the position which a checkpoint keeps.
 */
#ifndef WEIR_SOURCE_SOURCE_H
#define WEIR_SOURCE_SOURCE_H

#include <jansson.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/log.h"

enum {
	CHUNK_SIZE = 256 << 10, /* a chunk and its columns stay in a core's own cache */
	HEAD_SIZE = 64 << 10,
	TAIL_SIZE = 1 << 10,
};

typedef struct Stream {
	const char *name;
	int64_t modified;    /* a file's last change; 0 for what has none */
	const void *dialect; /* how to read it; set by `meet`, and owned by the engine */
	uint64_t consumed;   /* bytes after the preamble that have become rows, or been reported */
	uint64_t lines;      /* line ends before that point, the preamble's included */
	Buffer tail;         /* the last TAIL_SIZE bytes consumed */

	/* Kept by the engine. A source that reads again from `consumed` calls stream_rewind. */
	Buffer pending;      /* bytes taken that are not consumed yet... */
	size_t pending_from; /* ...from this index on */
	bool ended;          /* nothing will follow them */
	bool skipping;       /* inside a line that is too long; a saved position keeps this */
	int64_t flush_at;    /* the steady time at which they are decoded as they are; 0 for never */
	int64_t last_time;   /* of the latest row whose year was inferred; 0 if none */
} Stream;

void stream_consume(Stream *stream, Text bytes, uint64_t lines);
void stream_rewind(Stream *stream);

static inline Text stream_pending(const Stream *stream)
{
	return text_after(buffer_text(&stream->pending), stream->pending_from);
}

/* A record that arrived on its own, as Kafka's do. Its texts are ranges of the chunk's bytes. */
typedef struct Message {
	uint32_t value_at, value_size;
	uint32_t key_at, key_size;
	bool has_key;
	int32_t partition;
	int64_t offset;
	int64_t timestamp; /* TIME_MIN if it has none */
	const char *topic;
} Message;

/* A worker owns a Chunk, and reuses its memory. chunk_clear comes before each `take`. */
typedef struct Chunk {
	Stream *stream;
	uint64_t offset;   /* of its first byte, counted as Stream.consumed is */
	Buffer bytes;      /* best cut after a line end; where that is far off, anywhere */
	size_t unfilled;   /* how many bytes `take` has left for `fill` to read */
	bool ends_file;    /* the last of this file until the next refresh; it may be empty */
	bool ends_stream;  /* a last record with no line end is whole; it may be empty */
	bool withdrawn;    /* the file changed under `fill`: this and its later chunks are dropped */
	Message *messages; /* if any: each is decoded alone, and all count as consumed */
	size_t message_count, message_capacity;
} Chunk;

void chunk_clear(Chunk *chunk);
void chunk_free(Chunk *chunk);

typedef enum Meeting {
	MEETING_DONE,
	MEETING_NEEDS_MORE, /* never when the head is whole */
	MEETING_FAILED,
} Meeting;

typedef struct SourceOptions {
	bool follow;
	bool durable; /* a checkpoint keeps the positions, so a later run may read on */
	bool drain;
	int64_t settle;
	const char *encoding; /* for iconv; NULL leaves the bytes alone */
	bool kafka_from_latest;
	const char *const *kafka_options; /* KEY=VALUE, or the name of a properties file */
	size_t kafka_option_count;
	const char *const *own_paths; /* the checkpoint, output, rejects and progress: never input */
	size_t own_path_count;
	const Log *log;

	/*
	 * Shows the engine the start of a stream, before its first chunk and also when it resumes:
	 * up to HEAD_SIZE bytes (more if the answer asks), decompressed, decoded, less leading NULs.
	 * It sets the dialect, and *preamble to the size of the BOM, title and header, which the source
	 * then leaves out. `whole` says that no more will come. Not called for two streams at once.
	 */
	Meeting (*meet)(void *context, Stream *stream, Text head, bool whole, size_t *preamble,
	                Error *error);
	void *context;
} SourceOptions;

typedef enum Take {
	TAKE_CHUNK,
	TAKE_WAIT,      /* nothing just now, but this batch may get more: poll the descriptor */
	TAKE_CAUGHT_UP, /* all that the last refresh found is taken */
	TAKE_ENDED,     /* a pipe or socket has closed for good */
	TAKE_FAILED,
} Take;

typedef struct Source Source;

/* No method waits for input to arrive. Only `fill` is called by several threads at once. */
typedef struct SourceMethods {
	/*
	 * Looks for new input, and meets its streams; a replayable source notes its present end. It
	 * comes between batches, when no stream has a whole record pending, and it alone frees streams.
	 */
	bool (*refresh)(Source *source, Error *error);

	/* Optional, for sources of messages: what follows, until TAKE_CAUGHT_UP, is at most `rows`,
	 * shared fairly. Returns whether that leaves some of the last refresh for later. */
	bool (*ration)(Source *source, uint64_t rows);

	/* `patience` is how long it may wait for the rest of a chunk that has begun to arrive. */
	Take (*take)(Source *source, Chunk *chunk, int64_t patience, Error *error);

	/* Optional: reads the `unfilled` bytes. */
	bool (*fill)(Source *source, Chunk *chunk, Error *error);

	/* Only for live sources: the run is stopping. `take` gives what has arrived, then TAKE_ENDED.
	 */
	void (*stop)(Source *source);

	/* Optional: a new reference to the positions, for `saved` in a later run. */
	json_t *(*save)(Source *source);

	/* Also warns of what still waits, such as a last line with no line end. */
	void (*close)(Source *source);
} SourceMethods;

struct Source {
	const SourceMethods *methods;
	const char *name;        /* its key in the manifest; it holds no secret, and no list of files */
	int descriptor;          /* readable when `refresh` or `take` may find something; -1 if none */
	int64_t look_at;         /* the steady time to look even if it is not; TIME_MAX for never */
	uint64_t bytes_expected; /* about how many the last refresh found; 0 if unknown */
	bool single_log;         /* the last refresh found one file, or generations of one */
	bool disturbed; /* files changed as they were read, so it takes another refresh to find all */
	bool moved;     /* `save` has news even if no chunk was taken; `save` clears it */
	bool ended;     /* closed for good, so it will never meet another stream */
};

typedef struct SourceTraits {
	bool is_file;      /* a file, folder or glob, or standard input redirected from a file */
	bool is_live;      /* a pipe or socket, where timing cuts the batches */
	bool is_endless;   /* it never ends, even without --follow */
	bool is_remote;    /* files that only Spark can read */
	bool has_messages; /* its rows answer to _topic and its kin */
} SourceTraits;

/* Whether it names one of Hadoop's file systems, such as hdfs:// or s3a://. */
bool source_is_remote(const char *address);

/* Checks the spelling of an address, without opening it. */
bool source_classify(const char *address, SourceTraits *traits, Error *error);

typedef struct SourceList {
	Source **items;
	size_t count;
} SourceList;

/*
 * Opens the sources of one input; all its files, folders and globs make one. `saved` is NULL, or
 * an object of what `save` gave, by source name. The options must outlive the sources.
 */
bool sources_open(SourceList *sources, const char *const *addresses, size_t count,
                  const SourceOptions *options, const json_t *saved, Error *error);
void sources_close(SourceList *sources);

#endif
