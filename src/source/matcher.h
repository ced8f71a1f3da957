/* Compares a file's content with the cursors, by the rules at the top of identity.c. */
#ifndef WEIR_SOURCE_MATCHER_H
#define WEIR_SOURCE_MATCHER_H

#include "source/identity.h"
#include "source/index.h"

typedef struct Matcher {
	Cursors *cursors;
	const SourceOptions *options;
	Census *census;
	CursorIndex index;
	Cursors candidates;
	Cursors lost; /* those whose files have no name any more */
	Buffer scratch;
	size_t descriptors_left;
	Error *error;
} Matcher;

/*
 * The visitor is a new cursor for a file that has just been met. Finds its reach, and the cursor
 * that it matches, and the one of which it is only a copy. Each is left NULL if there is none.
 */
bool matcher_compare(Matcher *matcher, Cursor *visitor, Cursor **match, Cursor **original);

#endif
