/* Whole reads and writes, and the steps that make them survive a power cut. */
#ifndef WEIR_UTIL_FILE_H
#define WEIR_UTIL_FILE_H

#include <sys/types.h>

#include "util/buffer.h"

/* These retry after signals and short transfers, and leave the cause of a failure in errno. */
bool write_all(int descriptor, Text bytes);

/* For a file that will be synced: the disk starts on each few megabytes, while weir goes on. */
bool write_behind(int descriptor, Text bytes);

/* Adds `size` bytes to the buffer, or fewer where the file ends. */
bool read_range(int descriptor, uint64_t offset, size_t size, Buffer *out);

/* Each result is the caller's to free. */
char *path_join(const char *folder, const char *name);
char *path_parent(const char *path);
char *path_resolve(const char *path); /* absolute and free of links, as far as it exists */

/* Makes the folder's list of names durable. */
bool folder_sync(const char *folder, Error *error);
bool folder_sync_parent(const char *path, Error *error);
/* Syncs every folder above the path, as is needed if a run that made them may have been killed. */
bool folder_sync_ancestors(const char *path, Error *error);

/* As mkdir -p. The mode is for the last folder only. */
bool folder_make(const char *folder, mode_t mode, bool durable, Error *error);

/* Removes a folder that holds only files. It leaves what cannot be removed, and says nothing. */
void folder_remove(const char *folder);

/* A file that is written under a hidden name, and then takes the place of `path` in one step. */
typedef struct AtomicFile {
	char *path; /* NULL when no file is being written */
	char *hidden;
	int descriptor; /* -1 after atomic_file_suspend */
} AtomicFile;

bool atomic_file_start(AtomicFile *file, const char *path, mode_t mode, Error *error);
bool atomic_file_write(AtomicFile *file, Text bytes, Error *error);

/* Closes the descriptor, so that many files can be in progress. The next write reopens it. */
bool atomic_file_suspend(AtomicFile *file, Error *error);

/* Renames the file into place. Whether or not that works, the hidden file is gone afterwards. */
bool atomic_file_publish(AtomicFile *file, bool durable, Error *error);
void atomic_file_discard(AtomicFile *file);

#endif
