/*
 * Sources give bytes and remember positions; they know nothing of records. A source has streams (a
 * file, a connection, or all the messages of a Kafka address), and hands each out in consecutive
 * chunks. Its caller, the text scan, says how much of a stream became rows, and that is the
 * position which a checkpoint keeps.
 */
#ifndef WEIR_SOURCE_SOURCE_H
#define WEIR_SOURCE_SOURCE_H

#include <jansson.h>
#include <stdatomic.h>

#include "source/split.h"
#include "types/time/local_order.h"
#include "util/arena.h"
#include "util/buffer.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/pack.h"

enum {
	CHUNK_SIZE = 256 << 10, /* a chunk and its columns stay in a core's own cache */
	HEAD_SIZE = 64 << 10,
	TAIL_SIZE = 1 << 10,
};

/* A record that more lines could join is taken to be whole once its stream is quiet this long. */
#define QUIET_TIME SECOND

typedef struct Stream {
	const char *name;
	int64_t modified;    /* a file's last change; 0 for what has none */
	bool is_syslog;      /* framed as syslog.h says, so a NUL in it stands for a newline */
	const void *dialect; /* how to read it; set by `detect_format`, and owned by the scan */
	uint64_t consumed;   /* bytes after the preamble that have become rows, or been reported */
	uint64_t lines;      /* line ends before that point, the preamble's included */
	Buffer tail;         /* the last TAIL_SIZE bytes consumed */
	uint32_t number;     /* a file's, from 1, in the order in which they would be read whole */

	/* Optional: adds whole lines from all through the stream, in order. Any thread may call it. */
	void (*sample)(const struct Stream *stream, Buffer *lines);

	/* Set if `lines` leaves out a start that was skipped. Any thread may call it; once, it is slow.
	 */
	uint64_t (*count_skipped_lines)(struct Stream *stream);

	/* Kept by the scan. A source that reads again from `consumed` calls stream_rewind. */
	Buffer pending;      /* bytes taken that are not consumed yet... */
	size_t pending_from; /* ...from this index on */
	bool ended;          /* nothing will follow them */
	bool skipping;       /* inside a line that is too long; a saved position keeps this */
	int64_t flush_at;    /* the steady time at which they are decoded as they are; 0 for never */
	bool awaits_quiet;   /* they are whole lines, which a chunk that `is_quiet` would end */
	Buffer directives; /* the header lines in force, if they have changed; a position keeps them */
	int64_t last_time; /* of the latest row whose year or date was inferred; 0 if none */
	LocalOrder local_order; /* a position keeps both */
	SplitTimes times;       /* under a watermark; a position keeps them */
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
	uint32_t headers_size; /* they follow the key */
	bool has_key;
	bool is_tombstone; /* its value is null */
	int32_t partition;
	int64_t offset;
	int64_t timestamp; /* TIME_MIN if it has none */
	const char *topic;
	SplitTimes *times; /* of its partition */
} Message;

/* The bytes of a null value are NULL. */
static inline void message_pack_header(Buffer *out, Text name, Text value)
{
	pack_text(out, name);
	pack_unsigned(out, value.bytes != NULL);
	if (value.bytes)
		pack_text(out, value);
}

static inline void message_unpack_header(Unpacker *in, Text *name, Text *value)
{
	*name = unpack_text(in);
	*value = unpack_unsigned(in) ? unpack_text(in) : (Text){0};
}

/* A worker owns a Chunk, and reuses its memory. chunk_clear comes before each `take`. */
typedef struct Chunk {
	Stream *stream;
	uint64_t offset;   /* of its first byte, counted as Stream.consumed is */
	Buffer bytes;      /* cut after a line end, unless that is far off */
	size_t unfilled;   /* how many bytes `take` has left for `fill` to read */
	bool ends_file;    /* the last of this file until the next poll; it may be empty */
	bool ends_stream;  /* a last record with no line end is whole; it may be empty */
	bool is_quiet;     /* it ends a file that may grow, but that is not being written just now */
	bool withdrawn;    /* the file changed under `fill`: this and its later chunks are dropped */
	Message *messages; /* if any: each is decoded alone, and all count as consumed */
	size_t message_count, message_capacity;
} Chunk;

void chunk_clear(Chunk *chunk);
void chunk_free(Chunk *chunk);

/* The message that holds this byte of the chunk. */
const Message *chunk_message_at(const Chunk *chunk, const char *raw);

typedef enum HeadStatus {
	HEAD_DETECTED,
	HEAD_NEEDS_MORE, /* never when the head is whole */
	HEAD_FAILED,
} HeadStatus;

/* The part of a file that is to be read. It is counted as Stream.consumed is. */
typedef struct FilePart {
	uint64_t from, to;
} FilePart;

#define WHOLE_FILE ((FilePart){0, UINT64_MAX})

/* A file that is about to be read from its start. */
typedef struct FileView {
	Stream *stream;
	/* Adds `size` bytes, or fewer at the end. */
	bool (*peek)(Stream *stream, uint64_t offset, size_t size, Buffer *out);
	uint64_t size;   /* 0 if it is compressed or the like, so that only its head is quick to read */
	bool may_grow;   /* a later poll or run reads on, so its end cannot be skipped */
	bool is_alone;   /* the input has no other file */
	bool is_rotated; /* it has the name of a log's generation */
} FileView;

typedef struct SourceOptions {
	bool follow;
	bool durable; /* a checkpoint keeps the positions, so a later run may read on */
	bool drain;
	bool identity_by_name; /* --identity name: a file with a new name is a new file */
	int64_t settle;
	const char *encoding; /* for iconv; NULL leaves the bytes alone */
	bool is_syslog;       /* -i says so */
	bool kafka_from_latest;
	bool kafka_headers;               /* the query uses them; known only once it is planned */
	const char *const *kafka_options; /* KEY=VALUE, or the name of a properties file */
	size_t kafka_option_count;
	const char *const *own_paths; /* the checkpoint, output, rejects and progress: never input */
	size_t own_path_count;
	const Log *log;
	unsigned threads;

	bool has_zone; /* so a new file may have to go on from the local time of the one before */
	bool has_watermark;
	int64_t delay;             /* of that watermark */
	int64_t longest_silence;   /* after which a split no longer holds it back */
	bool only_logs_are_splits; /* --batch-files: other files are deliveries, as they are to Spark */

	/*
	 * Shows the scan the start of a stream, before its first chunk and also when it resumes: up to
	 * HEAD_SIZE bytes (more if the answer asks), decompressed, decoded, less leading NULs. It sets
	 * the dialect, the lines, and *preamble to the size of the BOM, title and header, which the
	 * source then leaves out. `whole` says that no more will come. Not called for two streams at
	 * once.
	 */
	HeadStatus (*detect_format)(void *context, Stream *stream, Text head, bool whole,
	                            size_t *preamble, Error *error);

	/* Optional: asked in `take`. Each end is the start of a record, and lines end in LF. */
	FilePart (*choose_part)(void *context, const FileView *file);

	/*
	 * If `has_watermark`, asked in `list_splits`: the earliest event time in the next bytes of a
	 * file, or TIME_MIN if they show none. `is_all` says that no more follow.
	 */
	int64_t (*first_time)(void *context, Stream *stream, Text head, bool is_all);
	void *context;
} SourceOptions;

typedef enum Take {
	TAKE_CHUNK,
	TAKE_WAIT,      /* nothing just now, but more may come: wait on the descriptor */
	TAKE_CAUGHT_UP, /* all that the last poll found is taken */
	TAKE_ENDED,     /* a pipe or socket has closed for good */
	TAKE_FAILED,
} Take;

typedef struct Source Source;

/*
 * What a kind of source can do, and the methods that do it. No method waits for input to arrive.
 * Only `fill` and `work_ahead` are called by several threads at once.
 */
typedef struct SourceKind {
	bool is_live;     /* a pipe or socket: it cannot be read again, and has no present end */
	bool can_resume;  /* it has positions, from which a later run can go on */
	bool counts_rows; /* it gives messages, so it can apply a row limit before they are decoded */

	/*
	 * Looks for new input, and detects the format of new streams. A source that is not live notes
	 * its present end. No stream has a whole record pending, and only this method frees streams.
	 */
	bool (*poll)(Source *source, Error *error);

	/*
	 * If `counts_rows`: what follows, until TAKE_CAUGHT_UP, is at most `rows`, shared fairly among
	 * the partitions. Returns whether that leaves some of what the last poll found for later.
	 */
	bool (*limit_rows)(Source *source, uint64_t rows);

	/* `patience` is how long it may wait for the rest of a chunk that has begun to arrive. */
	Take (*take)(Source *source, Chunk *chunk, int64_t patience, Error *error);

	/*
	 * Optional: adds the splits that have more to give, or may have later. Under a watermark it is
	 * called after each poll, before any `take`, and never while a worker is running.
	 */
	void (*list_splits)(Source *source, SplitList *splits);

	/*
	 * If a split has a handle: as `take`, but about `size` bytes of that split alone. It clears
	 * `has_backlog` when the split has no more. TAKE_CAUGHT_UP says that it has none for this pass.
	 */
	Take (*take_split)(Source *source, Split *split, size_t size, Chunk *chunk, Error *error);

	/* If `take` may leave bytes `unfilled`: reads them. */
	bool (*fill)(Source *source, Chunk *chunk, Error *error);

	/* Optional, beside `take`: does the slow part of later takes, at most until *is_over. */
	void (*work_ahead)(Source *source, const atomic_bool *is_over);

	/* Optional, before a commit: fails if some of what has been taken turns out to be damaged. */
	bool (*verify)(Source *source, Error *error);

	/* If `is_live`: the run is stopping. `take` then gives what has arrived, and TAKE_ENDED. */
	void (*stop)(Source *source);

	/* If `can_resume`: a new reference to the positions, for `saved` in a later run. */
	json_t *(*save)(Source *source);

	/* Also warns of what still waits, such as a last line with no line end. */
	void (*close)(Source *source);
} SourceKind;

struct Source {
	const SourceKind *kind;
	const char *name;        /* its key in the manifest; it holds no secret, and no list of files */
	int descriptor;          /* readable when `poll` or `take` may find something; -1 if none */
	int64_t poll_at;         /* the steady time to poll even if it is not; TIME_MAX for never */
	uint64_t bytes_expected; /* about how many the last poll found; 0 if unknown */
	bool single_log;         /* the last poll found one file, or generations of one */
	bool disturbed;          /* files changed as they were read, so poll again to find all */
	bool moved;              /* a position changed with no chunk taken; `save` clears it */
	bool ended;              /* closed for good, so it will never have another stream */
};

typedef struct SourceTraits {
	bool is_file;      /* a file, folder or glob, or standard input redirected from a file */
	bool is_live;      /* a pipe or socket, where timing cuts the micro-batches */
	bool is_endless;   /* it never ends, even without --follow */
	bool is_remote;    /* files that only Spark can read */
	bool has_messages; /* its rows have _topic, _offset and so on */
} SourceTraits;

/* Whether it is a pipe that one of the others is too, by whatever name. */
bool source_shares_pipe(const char *address, const char *const *others, size_t count);

/* Whether it names one of Hadoop's file systems, such as hdfs:// or s3a://. */
bool source_is_remote(const char *address);
bool source_refuse_remote(const char *address, Error *error);

bool source_is_standard_input(const char *address);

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
