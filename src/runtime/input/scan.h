/*
 * A scan turns an input into record batches. Each kind of scan is a table of methods; text, in
 * runtime/text_scan/, is one. The scan knows its splits (files, partitions, connections), their
 * positions and how to decode them. Everything else is the same for every kind, and is in this
 * folder: sharing the work among workers, declared types, event time, and waiting.
 *
 * A scan hands out its input in chunks. A worker first claims one with `take`, which is quick and
 * is called under a lock, and then turns it into rows with `read`, beside the other workers. A
 * worker holds one chunk at a time, so the methods name a chunk by its worker or its task.
 */
#ifndef WEIR_RUNTIME_INPUT_SCAN_H
#define WEIR_RUNTIME_INPUT_SCAN_H

#include <jansson.h>

#include "exec/worker_pool.h"
#include "plan/plan.h"
#include "source/split.h"
#include "types/time/local_order.h"

typedef struct Input Input;

/* How far a micro-batch has got with an input. Of several, the lowest stands for them all. */
typedef enum InputStatus {
	INPUT_OPEN,      /* there may be more to take now */
	INPUT_WAITING,   /* there is nothing now, but more may arrive at any moment */
	INPUT_CUT,       /* a limit leaves the rest to the next micro-batch */
	INPUT_CAUGHT_UP, /* all that the last poll found has been read */
	INPUT_ENDED,
} InputStatus;

/* What the micro-batch may still take of an input. The scan counts the first three down. */
typedef struct BatchLimits {
	_Atomic uint64_t rows;
	uint64_t files, bytes;
	int64_t deadline; /* the steady time after which a live split gives no more chunks */
	int64_t patience; /* how long to wait for the rest of a chunk that has begun to arrive */
	bool only_live;   /* `take` passes over the splits that are being read in step */
} BatchLimits;

static inline bool batch_limits_are_spent(const BatchLimits *limits)
{
	return limits->rows == 0 || limits->files == 0 || limits->bytes == 0;
}

/* A live split is a pipe or socket: it cannot be read again, and timing cuts its micro-batches. */
typedef struct ScanState {
	InputStatus status;
	bool is_live;         /* some live split is still open */
	bool owes_rows;       /* it waits for rows that a poll found, which timing must not cut off */
	bool may_show_fields; /* a later poll in this run may yet fill in the input's fields */
	bool has_moved;       /* a position has changed since it was saved, even with no row read */
} ScanState;

typedef enum PollReason {
	POLL_FOR_FIELDS, /* before the query is planned; nothing is taken between these polls */
	POLL_FOR_TABLE,  /* a lookup table is being read whole */
	POLL_FOR_BATCH,  /* a micro-batch is about to read, within the input's limits */
	POLL_LIVE,       /* in the middle of a micro-batch, for the live splits only */
} PollReason;

/* What a scan that has nothing to give is waiting for. */
typedef struct Watch {
	int *descriptors; /* any of these to become readable... */
	size_t count, capacity;
	int64_t poll_at; /* ...or this steady time */
} Watch;

static inline void watch_add(Watch *watch, int descriptor, int64_t poll_at)
{
	RESERVE(watch->descriptors, watch->capacity, watch->count + 1);
	watch->descriptors[watch->count++] = descriptor;
	watch->poll_at = LESSER(watch->poll_at, poll_at);
}

typedef enum ScanTake {
	SCAN_TOOK_CHUNK,
	SCAN_TOOK_NOTHING, /* `state` says why */
	SCAN_FAILED,
} ScanTake;

/* Consecutive rows of a batch that come from one split. */
typedef struct SplitSpan {
	SplitTimes *times;
	size_t end; /* the row after its last */
} SplitSpan;

typedef struct ScanBatch {
	RecordBatch *batch;      /* with origins, and the plan's fields and provenance columns */
	int64_t modified;        /* when the chunk's split last changed; 0 unless it is a file */
	int64_t *last_yearless;  /* a place in the split, 0 at first, for years.c to keep a time */
	LocalOrder *local_order; /* another; NULL if the chunk's rows come in no order of their own */
	const char *log_time;    /* the field that is its time, if it is a log of text lines */
	SplitSpan *spans;        /* under a watermark, they cover the batch */
	size_t span_count;
	bool is_only_timed; /* its event times count, but the query would drop all its rows */

	/* Set if the chunk's split has its default event time in another field than the plan names. */
	const char *time_field;
	const Value *times; /* that field, as it was read */
} ScanBatch;

/*
 * None waits for input to arrive. Every method is required unless it says otherwise, but a scan
 * that has just one watermark may leave out `list_splits` and `take_split`, and give no spans.
 */
typedef struct ScanMethods {
	/*
	 * Returns what the other methods get as `scan`, or NULL. It touches no split. `input->fields`
	 * holds what a checkpoint knew, and the scan adds to that as it learns more.
	 */
	void *(*create)(Input *input, const Plan *outline, Error *error);
	void (*destroy)(void *scan);

	/* `positions` is what `save` gave in an earlier run, or NULL. A lookup table may reopen. */
	bool (*open)(void *scan, const json_t *positions, Error *error);
	void (*close)(void *scan);

	/* The query has been planned, and `input->plan` says which fields to read. */
	void (*attach)(void *scan);

	/* These are called while no worker is running. */

	/* Lists the splits, and notes what is new in them. */
	bool (*poll)(void *scan, PollReason reason, Error *error);
	/* The run is stopping. From now on, give only what has already arrived on live splits. */
	void (*stop)(void *scan);
	ScanState (*state)(const void *scan);
	/* Adds what would bring new input; if `only_waiting`, just for the splits that are waiting. */
	void (*watch)(const void *scan, bool only_waiting, Watch *watch);
	/* Optional, before a commit: fails if rows have been made of input that is damaged. */
	bool (*verify)(void *scan, Error *error);
	/* Sets members of `positions` to how far each split has become rows. */
	void (*save)(void *scan, json_t *positions);
	/* Only under a watermark, and before each pass: adds the splits that may have more to give. */
	void (*list_splits)(void *scan, SplitList *splits);
	/* Whether any record so far has had this one of the plan's fields. */
	bool (*has_seen_field)(const void *scan, size_t field);
	/*
	 * Gives worker 0 a chunk of what was taken earlier and has not become rows, such as what a row
	 * limit held back. Returns false if there is none. Until it is read, it is given again.
	 */
	bool (*take_pending)(void *scan);

	/* These are called by the workers. */

	/*
	 * Claims the next chunk, and sets its size in bytes. Calls come one at a time, and only while
	 * the limits are not spent. `is_first` starts a pass over the splits.
	 */
	ScanTake (*take)(void *scan, unsigned worker, bool is_first, uint64_t *size, Error *error);
	/*
	 * As `take`, but about `wanted` bytes of one split that has a handle. It clears `has_backlog`
	 * when the split has no more.
	 */
	ScanTake (*take_split)(void *scan, unsigned worker, Split *split, size_t wanted, uint64_t *size,
	                       Error *error);
	/* Optional, beside `take`: does the slow part of later takes, at most until *is_over. */
	void (*work_ahead)(void *scan, const atomic_bool *is_over);
	/*
	 * Decodes the chunk of the task's worker. It takes the rows off the row limit, unless `take`
	 * knew their number and did. A failure goes to worker_pool_fail and gives an empty batch,
	 * because later tasks wait for this one's turn.
	 */
	ScanBatch (*read)(void *scan, Task *task);
	RowLocation (*locate)(const void *scan, const Task *task, const Origin *origin);
	/*
	 * Returns values of a field from all through the chunk's split, in order and in the task's
	 * arena. NULL says to go by the chunk's own values.
	 */
	const Value *(*sample)(const void *scan, Task *task, const char *field, size_t *count);
	/* The worker's task has ended, so nothing points into its chunk any more. */
	void (*release)(void *scan, unsigned worker);
	/* About how many bytes the last poll found; 0 if that is unknown. */
	uint64_t (*bytes_expected)(const void *scan);
} ScanMethods;

#endif
