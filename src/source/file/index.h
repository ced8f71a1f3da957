/* Finds, among many tracked files, the few that a file could match. */
#ifndef WEIR_SOURCE_FILE_INDEX_H
#define WEIR_SOURCE_FILE_INDEX_H

#include "source/file/tracked_file.h"

typedef struct IndexEntry IndexEntry;

typedef struct TrackedFileIndex {
	IndexEntry **buckets;
	size_t mask;
	Arena arena;
	bool head_sizes[FINGERPRINT_HEAD_SIZE + 1]; /* which some indexed head has */
} TrackedFileIndex;

void index_start(TrackedFileIndex *index, size_t expected);
void index_free(TrackedFileIndex *index);

/* An entry stays when its tracked file changes, so callers check what they find. */
void index_add_stamp(TrackedFileIndex *index, TrackedFile *tracked);
void index_add_file(TrackedFileIndex *index, TrackedFile *tracked); /* its name and file id */
void index_add_fingerprint(TrackedFileIndex *index, TrackedFile *tracked);
void index_add_heads(TrackedFileIndex *index, TrackedFile *tracked);

/* The first to be added of those whose head is whole, and has this hash; or NULL. */
TrackedFile *index_find_head(const TrackedFileIndex *index, uint64_t head);

/* Each of these adds to `found`, which does not own them. */
void index_find_stamp(const TrackedFileIndex *index, uint64_t stamp, TrackedFileList *found);

/* The tracked files with the file's id, or with its name, packed or not. */
void index_find_file(const TrackedFileIndex *index, const FileEntry *file, TrackedFileList *found);

/*
 * The tracked files from which rotation could have made this one, in its folder, or else in the one
 * above, or else in any.
 */
void index_find_originals(const TrackedFileIndex *index, const char *path, TrackedFileList *found);

/*
 * Fingerprints are found in two steps, so that files which begin alike do not make a search long. A
 * start key stands for a head and the samples after it. It leads to one tracked file for each size
 * of fingerprint, and so to the places where a file's bytes must be read to make a fingerprint key.
 */
uint64_t start_key(uint64_t head, Text samples);
uint64_t fingerprint_key(uint64_t start, uint64_t size, uint64_t tail);
uint64_t tracked_file_fingerprint_key(const TrackedFile *tracked);
uint64_t named_fingerprint_key(uint64_t key, const char *path); /* only those of its base name */
void index_find_start(const TrackedFileIndex *index, uint64_t key, TrackedFileList *found);

/* Up to `limit` of the tracked files with this fingerprint that have no holder. */
void index_find_fingerprint(TrackedFileIndex *index, uint64_t key, size_t limit,
                            TrackedFileList *found);

#endif
