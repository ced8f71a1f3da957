/* Whole reads and writes, and the steps that make them survive a power cut. */
#ifndef WEIR_BASE_FILE_H
#define WEIR_BASE_FILE_H

#include <sys/types.h>

#include "base/buffer.h"

/* These two go on after signals and short transfers, and leave the cause of failure in errno. */
bool write_all(int descriptor, Text bytes);

/* Adds `size` bytes to the buffer, or fewer where the file ends. */
bool read_range(int descriptor, uint64_t offset, size_t size, Buffer *out);

/* Each result is the caller's to free. */
char *path_join(const char *folder, const char *name);
char *path_parent(const char *path);
char *path_resolve(const char *path); /* absolute and free of links, as far as it exists */

/* Makes the folder's list of names durable. */
bool folder_sync(const char *folder, Error *error);
bool folder_sync_parent(const char *path, Error *error);

/* As mkdir -p. The mode is for the last folder only. */
bool folder_make(const char *folder, mode_t mode, bool durable, Error *error);

/* A file that is written under a hidden name, and then takes the place of `path` in one step. */
typedef struct Draft {
	char *path; /* NULL when there is no draft */
	char *hidden;
	int descriptor; /* -1 while it rests */
} Draft;

bool draft_start(Draft *draft, const char *path, mode_t mode, Error *error);
bool draft_write(Draft *draft, Text bytes, Error *error);

/* Gives back the descriptor until it is next needed. */
bool draft_rest(Draft *draft, Error *error);

/* Whether it works or not, the draft is gone afterwards. */
bool draft_publish(Draft *draft, bool durable, Error *error);
void draft_discard(Draft *draft);

#endif
