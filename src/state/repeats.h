/*
 * Most batches hold a few groups, many times over. Finding the repeats first, in a table that stays
 * in the cache, leaves only a few keys to be made, hashed and looked up.
 */
#ifndef WEIR_STATE_REPEATS_H
#define WEIR_STATE_REPEATS_H

#include "data/batch.h"

enum {
	MOST_KINDS = 255
};

/* Rows of one kind are surely of one group, though two kinds may be too: 7 as text and as a number.
 */
typedef struct Repeats {
	size_t count;                /* of kinds */
	uint32_t firsts[MOST_KINDS]; /* each kind's first row, in rising order */
	const int64_t *kinds;        /* by row */
} Repeats;

/* Sorts the listed rows into kinds by their pane and their values. False if there are too many. */
bool repeats_find(Repeats *repeats, const Batch *batch, const int64_t *panes,
                  const Value *const *columns, size_t column_count, Selection rows, Arena *arena);

#endif
