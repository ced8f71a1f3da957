/* The files that some names, folders and globs stand for at one moment, in reading order. */
#ifndef WEIR_SOURCE_LISTING_H
#define WEIR_SOURCE_LISTING_H

#include <sys/stat.h>

#include "source/source.h"

typedef struct Found {
	const char *path;
	dev_t device;
	ino_t inode;
	uint64_t start, size; /* only standard input starts anywhere but at 0 */
	struct timespec modified;
	int64_t status_changed;
	bool has_blocks;
	bool is_named;   /* by itself, not through a folder or glob */
	int descriptor;  /* lent to it, if it may have no path any more; else -1 */
	size_t log_size; /* of its path, less any suffix that rotation added */
	int generation;  /* greater is older */
} Found;

typedef struct Listing {
	Found *files;
	size_t count, capacity;
	Arena paths;
} Listing;

typedef struct Search {
	const char *const *patterns;
	size_t pattern_count;
	const SourceOptions *options;
	bool may_be_missing;
	int notifier; /* an inotify descriptor to add the folders to, or -1 */
} Search;

/* Adds each file once, in no useful order. */
bool listing_search(Listing *listing, const Search *search, Error *error);
Found *listing_add(Listing *listing, const char *path, const struct stat *status);

/* Whether two searches found the same files under the same names. */
bool listings_agree(const Listing *a, const Listing *b);

/* Oldest first; then rotated generations before their log; then by name. */
void listing_sort(Listing *listing);
void listing_free(Listing *listing);

/* A new descriptor, or -1. ENOENT also means that the path now leads to another file. */
int found_open(const Found *file);

/* A hash of the device, inode, size and time of change. Never 0. */
uint64_t found_stamp(const Found *file);

/* Whether it is only kept open, and its path is out of date. */
static inline bool found_is_lost(const Found *file)
{
	return file->descriptor >= 0;
}

static inline Text found_log(const Found *file)
{
	return (Text){file->path, file->log_size};
}

/* How many descriptors one use may keep open, of a process's limit. */
size_t descriptor_allowance(void);

#endif
