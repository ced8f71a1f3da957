/*
 * A tracked file records how far some content has been read. It follows the content, not the name:
 * rotation may rename, copy or compress the file, and `holder` is whichever file has it now.
 */
#ifndef WEIR_SOURCE_FILE_TRACKED_FILE_H
#define WEIR_SOURCE_FILE_TRACKED_FILE_H

#include "source/file/reader.h"

enum {
	FINGERPRINT_HEAD_SIZE = 4 << 10,
	SAMPLE_SIZE = 2, /* bytes of hash */
	MOST_SAMPLES = 192,
};

/* Enough to recognise the first `size` bytes of some content. */
typedef struct Fingerprint {
	uint64_t size;
	uint64_t head; /* hashes the first FINGERPRINT_HEAD_SIZE of them */
	uint64_t tail; /* hashes the last TAIL_SIZE */
} Fingerprint;

/* Whether more will be written to a file; logs.c has the rules. Checkpoints hold these numbers. */
typedef enum Growth {
	GROWTH_NONE,
	GROWTH_POSSIBLE,
	GROWTH_EXPECTED,
} Growth;

/* How much has been taken of what the last poll found in a file. */
typedef enum Turn {
	TURN_UNBEGUN,
	TURN_BEGUN,
	TURN_TAKEN,
} Turn;

typedef struct TrackedFile {
	Stream stream;           /* first, so that a chunk's stream can be cast to this */
	char *name;              /* of the last file that held it */
	Fingerprint fingerprint; /* what has been consumed */
	Fingerprint reach;       /* all that its file holds, if known; else as `fingerprint` */
	Buffer head;       /* the first FINGERPRINT_HEAD_SIZE bytes, while there is a use for them */
	Buffer samples;    /* a hash of the TAIL_SIZE bytes before each sample_offset that it reaches */
	uint64_t surveyed; /* while the size of its reach is SIZE_UNKNOWN, as survey.h explains... */
	Buffer survey_tail; /* ...and the last TAIL_SIZE of those bytes */
	size_t preamble;
	uint64_t file_id;         /* file_entry_id of that file; 0 if the checkpoint did not say */
	uint64_t former_file_id;  /* of the file that held it before, during this run */
	uint64_t stamp, end_hash; /* of its file when last opened; a stamp of 0 matches none */
	int64_t missed_at;        /* when it was first found without a file; else 0 */
	bool is_copy;             /* it only says that a file of just this content needs no reading */
	bool is_waiting;          /* what is left of its file is an unfinished record */
	bool is_new;              /* it has yet to give a chunk, if only an empty one */
	bool has_grown;           /* after some of it was read; logs.c has yet to take note */
	Growth growth;
	bool has_warned;
	bool keeps_head;                /* also in the checkpoint */
	size_t place;                   /* among the saved positions, from 1; 0 if it has none */
	uint64_t taken_when_saved;      /* bytes consumed or pending */
	uint64_t skipped;               /* bytes at its start that the scan had no need of */
	_Atomic uint64_t skipped_lines; /* 0 until they are counted */

	/* Since the last poll: */
	const FileEntry *holder;
	const FileEntry *claimant; /* a file that would resume it, but whose verdict has been put off */
	bool has_namesake;         /* some file has its name */
	bool was_rewritten;        /* that file is the one it had, and has changed */
	FileReader reader;         /* open if there is something to read */
	bool is_final;             /* the end of the content ends a record */
	bool has_unjudged_end;     /* that is a guess, until an archive shows whether it is cut short */
	atomic_uint users;         /* of the content: `take`, and each chunk that is yet to be filled */
	size_t queued_at;          /* this and the rest are set only if there is something to read */
	_Atomic Turn turn;
	const struct TrackedFile *older; /* under a watermark, the generation that is read before it */
	uint64_t next;                   /* where its next chunk starts */
	bool keeps_descriptor;           /* from one chunk to the next */
} TrackedFile;

/* It does not own its items. */
typedef struct TrackedFileList {
	TrackedFile **items;
	size_t count, capacity;
} TrackedFileList;

typedef struct TrackedFiles {
	TrackedFile **items;
	size_t count, capacity;
	int64_t polled_at; /* when the stamps were last checked */
	bool by_name;      /* --identity name */
} TrackedFiles;

TrackedFile *tracked_file_create(const char *name);
void tracked_file_destroy(TrackedFile *tracked);
void tracked_file_rename(TrackedFile *tracked, const char *name);

/* Extends the fingerprint to what the scan has consumed. */
void tracked_file_catch_up(TrackedFile *tracked);

/* Whether the scan holds all that is left of the file, and has made no row of it. */
bool tracked_file_is_stuck(const TrackedFile *tracked);

/*
 * Samples tell apart files that begin alike, even when one is gone and the other is shorter. They
 * lie at 5, 6, 7, 8, 10, 12, 14, 16, 20 KiB and so on: four for each doubling of the size.
 */
static inline uint64_t sample_offset(size_t index)
{
	return (uint64_t)(4 + (index + 1) % 4) << (10 + (index + 1) / 4);
}

/* Adds the next sample, of the bytes before its offset. */
void tracked_file_add_sample(TrackedFile *tracked, Text tail);

/* The samples that it has of its first `size` bytes. */
Text tracked_file_samples(const TrackedFile *tracked, uint64_t size);

void tracked_file_list_add(TrackedFileList *list, TrackedFile *tracked);

static inline void tracked_file_list_sort(TrackedFileList *list,
                                          int (*compare)(const void *, const void *))
{
	if (list->count > 1)
		qsort(list->items, list->count, sizeof *list->items, compare);
}

void tracked_files_add(TrackedFiles *tracked_files, TrackedFile *tracked);
void tracked_files_free(TrackedFiles *tracked_files);

/* Frees the memory of the tracked files that have nothing to read. */
void tracked_files_trim(TrackedFiles *tracked_files);

/* FNV-1a, because it gives the hash of every prefix on its way. */
#define EMPTY_HEAD_HASH UINT64_C(0xcbf29ce484222325)

static inline uint64_t head_hash_add(uint64_t hash, char byte)
{
	return (hash ^ (uint8_t)byte) * UINT64_C(0x100000001b3);
}

/* `head` starts the content, and `tail` ends at `size`. */
Fingerprint fingerprint_of(uint64_t size, Text head, Text tail);

#endif
