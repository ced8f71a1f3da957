/* The one file of a checkpoint that is replaced, and so decides what the others hold. */
#ifndef WEIR_CHECKPOINT_MANIFEST_H
#define WEIR_CHECKPOINT_MANIFEST_H

#include "checkpoint/ledger.h"

#define MANIFEST_NAME "manifest.json"

enum {
	CHECKPOINT_FORMAT = 1
};

typedef struct Manifest {
	char id[17];
	Extent state, staged;
	uint64_t snapshot_size; /* how much of the state is its first commit */
	json_t *document;       /* owned; NULL before the first commit */
} Manifest;

/* The path is for messages. */
bool manifest_parse(Manifest *manifest, Text text, const char *path, Error *error);
bool manifest_spell(const Manifest *manifest, Buffer *out, Error *error);

#endif
