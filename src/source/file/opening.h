/* Opening a file: finding where its records start, and whether its last one is whole. */
#ifndef WEIR_SOURCE_FILE_OPENING_H
#define WEIR_SOURCE_FILE_OPENING_H

#include "source/file/tracked_file.h"

/*
 * Opens a file as the content of a new tracked file, and detects its format. If it `may_grow` and
 * its first line is unfinished, it is left waiting.
 */
bool tracked_file_open(TrackedFile *tracked, const FileEntry *file, const SourceOptions *options,
                       bool may_grow, Error *error);

bool file_has_settled(const FileEntry *file, const SourceOptions *options);

/* Whether its end ends a record, even with no line end. */
bool file_reader_is_final(const FileReader *reader, const SourceOptions *options);

/* Sets `is_final` by that, and warns if a final archive is cut short. */
void tracked_file_judge_end(TrackedFile *tracked, const SourceOptions *options);

#endif
