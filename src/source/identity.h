/* Gives each file of a listing its cursor. */
#ifndef WEIR_SOURCE_IDENTITY_H
#define WEIR_SOURCE_IDENTITY_H

#include "source/cursor.h"

typedef struct Census {
	bool opened; /* some file had to be read */
	bool raced;  /* one changed meanwhile, so the listing is out of date */
	bool moved;  /* the cursors have news for a checkpoint */
} Census;

/* Leaves the content of each cursor that has something to read open, and met. */
bool identify_files(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census, Error *error);

/* Notes which cursors have no file, and forgets those that have had none for long. */
void forget_missing(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census);

#endif
