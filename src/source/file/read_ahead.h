/*
 * A compressed file can be unpacked by only one thread at a time, and that is slower than reading
 * its rows. So one worker does nothing but unpack the file whose turn it is, which also keeps the
 * decompressor in one core's cache. The others read what it makes, and when that runs short they
 * unpack the start of later files. What is read from each file, and when, stays just the same.
 */
#ifndef WEIR_SOURCE_FILE_READ_AHEAD_H
#define WEIR_SOURCE_FILE_READ_AHEAD_H

#include "source/file/tracked_file.h"

typedef struct ReadAhead {
	BlockPool blocks;
	bool has_files; /* some file in the queue may be unpacked ahead */
	size_t first;   /* all the files before this one have been taken; under the pool's lock */
} ReadAhead;

void read_ahead_init(ReadAhead *self, unsigned threads);

/* Call it once the readers of the queue have been closed. */
void read_ahead_clear(ReadAhead *self);

/* For a file that has just been queued. */
void read_ahead_offer(ReadAhead *self, TrackedFile *tracked, const SourceOptions *options);

/*
 * Unpacks for as long as that helps more than taking a chunk would, or until *is_over. Workers may
 * call it at once, and beside `take`.
 */
void read_ahead_work(ReadAhead *self, const TrackedFileList *queue, const atomic_bool *is_over);

#endif
