/* Finds, among many cursors, the few that a file could match. A zeroed CursorIndex is empty. */
#ifndef WEIR_SOURCE_INDEX_H
#define WEIR_SOURCE_INDEX_H

#include "source/cursor.h"

typedef struct IndexEntry IndexEntry;

typedef struct CursorIndex {
	IndexEntry **buckets;
	size_t mask;
	Arena arena;
	bool head_sizes[MARK_HEAD_SIZE + 1]; /* which some indexed head has */
} CursorIndex;

void index_start(CursorIndex *index, size_t expected);
void index_free(CursorIndex *index);

/* An entry stays when its cursor changes, so callers check what they find. */
void index_add_stamp(CursorIndex *index, Cursor *cursor);
void index_add_name(CursorIndex *index, Cursor *cursor);
void index_add_head(CursorIndex *index, Cursor *cursor);

/* Each adds to `found`, which does not own its cursors. */
void index_find_stamp(const CursorIndex *index, uint64_t stamp, Cursors *found);
void index_find_name(const CursorIndex *index, const char *name, Cursors *found);
void index_find_related(const CursorIndex *index, const char *name, Cursors *found);

/* The cursors without a file whose head is the start of this one. */
void index_find_head(CursorIndex *index, Text head, Cursors *found);

/* Whether the names are equal, or one is the other plus a suffix: x, x.1 and x.1.gz. */
bool names_are_related(const char *a, const char *b);

#endif
