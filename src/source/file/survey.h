/*
 * A file is surveyed, for its samples and its reach, before it is identified. For an archive that
 * means unpacking all of it. But one that begins as no other does is plainly new. So its survey is
 * left open, with a reach of SIZE_UNKNOWN, and is made from its chunks as they are read.
 */
#ifndef WEIR_SOURCE_FILE_SURVEY_H
#define WEIR_SOURCE_FILE_SURVEY_H

#include "source/file/tracked_file.h"

static inline bool survey_is_open(const TrackedFile *tracked)
{
	return tracked->reach.size == SIZE_UNKNOWN;
}

/* Gets the content in order, though some may come again. The last part closes the survey. */
void survey_add(TrackedFile *tracked, uint64_t offset, Text part, bool is_last);

/*
 * Closes the survey now, by unpacking the holder once more, which also checks its checksums.
 * *changed is set if that failed because the file was replaced.
 */
bool survey_finish(TrackedFile *tracked, bool *changed, Error *error);

#endif
