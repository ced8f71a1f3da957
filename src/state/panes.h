/* Groups of aggregate state, kept in panes of time so that each pane can be freed whole. */
#ifndef WEIR_STATE_PANES_H
#define WEIR_STATE_PANES_H

#include "expr/aggregates/aggregate.h"
#include "state/hash_table.h"
#include "util/hash.h"

/* A pane can list the groups that have changed since each of these points. */
typedef enum Change {
	CHANGE_IN_BATCH,   /* the start of the micro-batch */
	CHANGE_UNSAVED,    /* the last save */
	CHANGE_UNMEASURED, /* the last call of panes_measure */
	CHANGES,
} Change;

typedef struct Pane Pane;

typedef struct PaneList {
	Pane **items;
	size_t count, capacity;
} PaneList;

typedef struct GroupList {
	void **items;
	size_t count, capacity;
} GroupList;

struct Pane {
	HashTable groups; /* first, so that the table leads back to its pane */
	int64_t start;
	int64_t bytes;
	GroupList changed[CHANGES];
};

enum {
	RECENT_PANES = 8
};

typedef struct Panes {
	KeyShape shape;
	const AggregateSet *aggregates;
	unsigned wanted_flags; /* those that a group gets when it is updated */
	int64_t width;         /* of a pane, in time */
	HashTable by_start;
	Pane *recent[RECENT_PANES]; /* a cache in front of `by_start` */
	PaneList all;               /* in use from index `first`, and in order up to index `sorted` */
	size_t first, sorted;
	int64_t earliest; /* the least start, or INT64_MAX */
	PaneList changed[CHANGES];
	int64_t groups, bytes;
	size_t unmeasured_groups, unmeasured_rows;
} Panes;

void panes_init(Panes *panes, KeyShape shape, const AggregateSet *aggregates, int64_t width,
                bool track_batch, bool track_unsaved);
void panes_free(Panes *panes);

Pane *panes_find_or_add(Panes *panes, int64_t start) NEVER_NULL;

static inline Pane **panes_recent(Panes *panes, int64_t start)
{
	return &panes->recent[(uint64_t)start * GOLDEN_RATIO >> 61];
}

static inline Pane *panes_at(Panes *panes, int64_t start)
{
	Pane *pane = *panes_recent(panes, start);
	return pane && pane->start == start ? pane : panes_find_or_add(panes, start);
}

enum {
	PANE_UPDATE_ROWS = 256
};

/* Adds each of up to PANE_UPDATE_ROWS rows[i] to its key's group in tables[i], a pane's table. */
void panes_update(Panes *panes, HashTable *const *tables, const Key *keys, const uint32_t *rows,
                  size_t count, const AggregateInput *input);

/* Finds or makes a group, and notes that it changes. */
char *panes_touch(Panes *panes, int64_t start, Key key);

/*
 * Brings `bytes` up to date with what the changed groups hold on the heap. Updates do that by
 * themselves, but only when it costs little beside the rows that they have added.
 */
void panes_measure(Panes *panes);

/* Replaces a group's state with a saved one. */
void panes_load(Panes *panes, int64_t start, Key key, PartMap parts, Unpacker *in);
void panes_load_amendment(Panes *panes, int64_t start, Key key, PartMap parts, Unpacker *in);

/* Panes by start: a view that lasts until one is added or dropped. */
typedef struct PaneRange {
	Pane *const *items;
	size_t count;
} PaneRange;

PaneRange panes_in_order(Panes *panes);
PaneRange panes_changed_in_order(Panes *panes, Change change);

/* Those that start in [from, until). */
PaneRange pane_range_within(PaneRange range, int64_t from, int64_t until);

/* Whether a pane before `start` got a row in this micro-batch. It needs `track_batch`. */
bool panes_changed_before(const Panes *panes, int64_t start);

void panes_forget_changes(Panes *panes, Change change);
void panes_drop_before(Panes *panes, int64_t start);

#endif
