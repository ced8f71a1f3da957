/*
 * A ledger is a sequence of records, in blocks whose checksums form a chain. It has two files,
 * and starts again by moving to the other, so what the manifest describes is never overwritten.
 */
#ifndef WEIR_CHECKPOINT_LEDGER_H
#define WEIR_CHECKPOINT_LEDGER_H

#include "checkpoint/checkpoint.h"

/* The part of a ledger that counts. */
typedef struct Extent {
	unsigned file; /* 0 or 1 */
	uint64_t size;
	uint64_t records;
	uint64_t checksum; /* of the last block */
} Extent;

typedef struct Ledger {
	char *paths[2];
	Extent committed;
	Extent written;
	int descriptor; /* of the written file, or -1 */
	bool rooted;    /* this run has synced the folder */
	Buffer block;
	bool failed;
	Error failure;
} Ledger;

void ledger_init(Ledger *ledger, const char *folder, const char *name);
void ledger_free(Ledger *ledger);

/* The size that the committed file has now. It is an error for one with records to be missing. */
bool ledger_measure(const Ledger *ledger, uint64_t *size, Error *error);

/* Gives the committed records. Without `visit` it only checks them. */
bool ledger_read(const Ledger *ledger, StateVisitor *visit, void *context, Error *error);

void ledger_restart(Ledger *ledger);
void ledger_put(Ledger *ledger, unsigned section, Text record);

/* Makes sure that the written file exists, even with no records. */
void ledger_touch(Ledger *ledger);

/* Makes what was put durable, or returns the first failure to write it. */
bool ledger_sync(Ledger *ledger, Error *error);

/* The manifest now describes what was written. */
void ledger_commit(Ledger *ledger);

/* Empties the committed file. */
bool ledger_clear(Ledger *ledger, Error *error);

/* Refuses a file of a checkpoint by name, with the remedy. It is always false. */
bool fail_damaged(Error *error, const char *path, const char *cause);

#endif
