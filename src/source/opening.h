/* The first look at a file: where its records start, and whether its last one is whole. */
#ifndef WEIR_SOURCE_OPENING_H
#define WEIR_SOURCE_OPENING_H

#include "source/cursor.h"

/*
 * Opens a file as the content of a new cursor, and meets it. If it `may_grow` and its first line
 * is unfinished, the cursor is left waiting.
 */
bool cursor_meet(Cursor *cursor, const Found *file, const SourceOptions *options, bool may_grow,
                 Error *error);

bool file_has_settled(const Found *file, const SourceOptions *options);

/* Whether its end ends a record, even with no line end. */
bool content_is_final(const Content *content, const SourceOptions *options);

#endif
