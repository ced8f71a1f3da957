/*
 * What the window operator's files share: window.c keeps the panes, window_results.c writes from
 * them, and window_records.c saves them.
 */
#ifndef WEIR_EXEC_WINDOW_H
#define WEIR_EXEC_WINDOW_H

#include "exec/operator.h"
#include "exec/window_assigner.h"
#include "state/known_keys.h"
#include "state/sweep.h"

enum {
	AGGREGATE_LOCKS = 16, /* any further aggregates share the last */
};

typedef struct WindowPartition {
	OrderedLock lock;
	Panes panes;
	Sweep *sweep; /* or NULL; only in append mode does it last between micro-batches */
	KnownKeys known;

	/* The rest is used only while windows are written. */
	PaneRange all;
	PaneRange wanted; /* those with groups to write: all, or the changed ones */
	Arena results;    /* the merged states and copied keys of a round */
	GroupList merged; /* states made of several panes, to be released */
} WindowPartition;

typedef struct WindowOperator {
	Operator op;
	const AggregateNode *spec;
	WindowAssigner assigner;
	KeyShape shape;
	Key no_key; /* the one key of an aggregation without --group-by */

	/*
	 * Whether a window is merged from panes. Otherwise it is a pane itself: it tumbles, or it
	 * slides but has an aggregate such as first(), which must see its rows as they arrive.
	 */
	bool merges;

	/*
	 * How many windows were written since a row last came to a pane that a sweep had passed. Sweeps
	 * are used from SWEEP_WINDOWS on, and a round that used one counts as that many.
	 */
	uint64_t undisturbed;

	/* --fill gives an empty window one row, or with keys one for each key that is known. */
	bool fills_windows, fills_keys;
	int64_t next_fill;   /* for the first: the first window that it has yet to write, or UNSET */
	int64_t fill_span;   /* for the second: from a key's last window with rows to its last of all */
	int64_t known_until; /* and the last window that any known key is given, or UNSET */

	int64_t whole_until; /* while it advances: a window that ends later is partial */
	bool cleared;        /* all groups were dropped since the last save */
	OrderedLock aggregate_locks[AGGREGATE_LOCKS];
	WindowPartition partitions[STATE_PARTITIONS];
	Sorter sorters[STATE_PARTITIONS];
} WindowOperator;

/* window.c */

/* The start of the first open window. Rows before it are late, and panes before it can go. */
int64_t window_first_open(const WindowOperator *self, int64_t watermark);

/* If windows close, a complete result starts a fixed number of them before the first open one. */
int64_t window_first_kept(const WindowOperator *self, int64_t watermark);

/* Every key is filled up to the last window of any, which a portion could not tell by its own. */
void window_note_pane(WindowOperator *self, int64_t pane);

/* window_records.c: methods of the operator. */

bool window_save(Operator *op, RecordSink sink, bool everything, Error *error);
bool window_load(Operator *op, PartMap parts, Text record);
bool window_place_record(const Operator *op, PartMap parts, Text record, Arena *arena,
                         KeyPlace *place);

/* window_results.c */

/* Whether windows have so many panes that a sweep may write them. */
bool window_is_wide(const WindowOperator *self);

void window_end_sweeps(WindowOperator *self);

/* Writes the windows that start in [from, until): all their groups, or those that got a row. */
void window_write_results(WindowOperator *self, WorkerPool *pool, int64_t from, int64_t until,
                          bool only_changed);

#endif
