/*
 * A checkpoint folder: a lock, a manifest, a log of state records, and staged output. It never
 * knows what it stores. Nothing written counts until checkpoint_commit renames the manifest.
 */
#ifndef WEIR_CHECKPOINT_CHECKPOINT_H
#define WEIR_CHECKPOINT_CHECKPOINT_H

#include <jansson.h>

#include "base/pack.h"

typedef struct Checkpoint Checkpoint;

typedef enum CheckpointAccess {
	CHECKPOINT_OWN,  /* creates and locks it; STATUS_BUSY if another run has it */
	CHECKPOINT_WAIT, /* the same, but waits for the lock */
	CHECKPOINT_LOOK, /* changes nothing, and takes no lock */
} CheckpointAccess;

/* Refuses, by name, a folder that is damaged, from a newer format, or no checkpoint at all. */
Checkpoint *checkpoint_open(const char *folder, CheckpointAccess access, Error *error);
void checkpoint_close(Checkpoint *checkpoint);

/* Random, and the same for the life of the folder. */
const char *checkpoint_id(const Checkpoint *checkpoint);

/*
 * What the last commit was given; NULL before the first. It lasts until the next. Its strings and
 * keys may hold any bytes, if they were made with jansson's _nocheck functions.
 */
const json_t *checkpoint_document(const Checkpoint *checkpoint);

/* Gives the committed records in the order they were put. False from `visit` means damage. */
typedef bool StateVisitor(void *context, unsigned section, Text record);
bool checkpoint_read_state(Checkpoint *checkpoint, StateVisitor *visit, void *context,
                           Error *error);

/* Whether the log has outgrown a state of so many records, and should start again. */
bool checkpoint_wants_snapshot(const Checkpoint *checkpoint, uint64_t live_records);

/* From the next commit on, only the records put after this count. */
void checkpoint_start_snapshot(Checkpoint *checkpoint);

/* A failure to write is kept for checkpoint_commit to return. */
void checkpoint_put_state(Checkpoint *checkpoint, unsigned section, Text record);

/* Adds to the output that the next commit stages. The last commit's must have been published. */
bool checkpoint_stage(Checkpoint *checkpoint, unsigned section, Text record, Error *error);

/* Whether the last commit staged output that is not known to be published. */
bool checkpoint_has_staged(const Checkpoint *checkpoint);
bool checkpoint_read_staged(Checkpoint *checkpoint, StateVisitor *visit, void *context,
                            Error *error);
bool checkpoint_mark_published(Checkpoint *checkpoint, Error *error);

/* The bytes that the committed state takes. */
uint64_t checkpoint_state_size(const Checkpoint *checkpoint);

/* Makes state, staged output and the document durable in one step. It takes the reference. */
bool checkpoint_commit(Checkpoint *checkpoint, json_t *document, Error *error);

#endif
