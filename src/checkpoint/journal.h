/*
 * A journal is a sequence of records, in blocks whose checksums form a chain. It has two files,
 * and starts again by moving to the other, so what the manifest describes is never overwritten.
 */
#ifndef WEIR_CHECKPOINT_JOURNAL_H
#define WEIR_CHECKPOINT_JOURNAL_H

#include "checkpoint/checkpoint.h"

/* The part of a journal that counts. */
typedef struct Extent {
	unsigned file; /* 0 or 1 */
	uint64_t size;
	uint64_t records;
	uint64_t checksum; /* of the last block */
} Extent;

typedef struct Journal {
	char *paths[2];
	Extent committed;
	Extent written;
	int descriptor; /* of the written file, or -1 */
	bool rooted;    /* this run has synced the folder */
	Buffer block;
	bool failed;
	Error failure;
} Journal;

void journal_init(Journal *journal, const char *folder, const char *name);
void journal_free(Journal *journal);

/* The size that the committed file has now. It is an error for one with records to be missing. */
bool journal_measure(const Journal *journal, uint64_t *size, Error *error);

/* Gives the committed records. Without `visit` it only checks them. */
bool journal_read(const Journal *journal, StateVisitor *visit, void *context, Error *error);

void journal_restart(Journal *journal);
void journal_put(Journal *journal, unsigned section, Text record);

/* Makes sure that the written file exists, even with no records. */
void journal_touch(Journal *journal);

/* Makes what was put durable, or returns the first failure to write it. */
bool journal_sync(Journal *journal, Error *error);

/* The manifest now describes what was written. */
void journal_commit(Journal *journal);

/* Empties the committed file. */
bool journal_clear(Journal *journal, Error *error);

/* Refuses a file of a checkpoint by name, with the remedy. It is always false. */
bool fail_damaged(Error *error, const char *path, const char *cause);

#endif
