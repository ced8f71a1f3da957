/*
 * A compressed file can be unpacked by only one thread at a time, and files are read in order. So a
 * worker that would wait for that thread unpacks the start of a later file meanwhile. What is read
 * from that file, and when, stays just the same.
 */
#ifndef WEIR_SOURCE_FILE_READ_AHEAD_H
#define WEIR_SOURCE_FILE_READ_AHEAD_H

#include "source/file/tracked_file.h"

typedef struct ReadAhead {
	BlockPool blocks;
	_Atomic size_t first; /* no file before this one in the queue is worth looking at */
} ReadAhead;

void read_ahead_init(ReadAhead *self, unsigned threads);

/* Call it once the readers of the queue have rested or been closed. */
void read_ahead_clear(ReadAhead *self);

/* For a file that has just been queued. */
void read_ahead_offer(TrackedFile *tracked, const SourceOptions *options);

/* Unpacks a block of some file, if it can. Threads may call it at once, and beside `take`. */
bool read_ahead_step(ReadAhead *self, const TrackedFileList *queue);

/* Makes a file's reader the caller's own. It may wait for one step to end. */
void read_ahead_withdraw(TrackedFile *tracked);

#endif
