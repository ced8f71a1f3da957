/*
 * Groups the rows of one batch. Most batches hold a few groups, many times over. Finding those
 * first, in a table that stays in the cache, leaves only a few keys to be made, hashed and looked
 * up.
 */
#ifndef WEIR_STATE_LOCAL_GROUPS_H
#define WEIR_STATE_LOCAL_GROUPS_H

#include "state/key.h"

enum {
	MOST_LOCAL_GROUPS = 255
};

/* Rows of one local group have the same key. Two groups may too: 7 as text and as a number. */
typedef struct LocalGroups {
	size_t most; /* the caller sets this, to MOST_LOCAL_GROUPS or less */
	size_t count;
	uint32_t firsts[MOST_LOCAL_GROUPS]; /* each group's first row, in rising order */
	int64_t *group_of;                  /* by row */
} LocalGroups;

/* Groups the listed rows by pane and by their values. False if there are too many groups. */
bool local_groups_find(LocalGroups *local, const RecordBatch *batch, const int64_t *panes,
                       const Value *const *columns, size_t column_count, Selection rows,
                       Arena *arena);

/* Given each group's key, joins those that have the same one in the same pane. Keys move with them.
 */
void local_groups_join_equals(LocalGroups *local, Key *keys, const int64_t *panes, Selection rows);

#endif
