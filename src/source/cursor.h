/* A cursor is how far some content has been read, whichever file holds that content now. */
#ifndef WEIR_SOURCE_CURSOR_H
#define WEIR_SOURCE_CURSOR_H

#include "source/content.h"

enum {
	MARK_HEAD_SIZE = 4 << 10
};

/* Enough to recognise the first `size` bytes of some content. */
typedef struct Mark {
	uint64_t size;
	uint64_t head; /* hashes the first MARK_HEAD_SIZE of them */
	uint64_t tail; /* hashes the last TAIL_SIZE */
} Mark;

typedef struct Cursor {
	Stream stream; /* first, so that a chunk leads back to its cursor */
	char *name;    /* of the last file that held it */
	Mark mark;     /* what has been consumed */
	Mark reach;    /* all that its file holds, where that is known; otherwise the mark */
	Buffer head;   /* the first MARK_HEAD_SIZE bytes, while there is a use for them */
	size_t preamble;
	uint64_t stamp, fingerprint; /* of its file when last opened; a stamp of 0 matches none */
	int64_t missed_at;           /* when it was first found without a file; else 0 */
	bool is_copy;    /* it only says that a file of just this content needs no reading */
	bool is_waiting; /* what is left of its file is an unfinished record */
	bool is_new;     /* it has yet to give a chunk, if only an empty one */
	bool has_warned;

	/* Since the last refresh: */
	const Found *holder;
	bool has_namesake; /* some file has its name */
	Content content;   /* open if there is something to read */
	bool is_final;     /* the end of the content ends a record */
	atomic_uint users; /* of the content: `take`, and each chunk that is yet to be filled */
} Cursor;

typedef struct Cursors {
	Cursor **items;
	size_t count, capacity;
	int64_t looked_at; /* when the stamps were last checked */
} Cursors;

Cursor *cursor_create(const char *name);
void cursor_destroy(Cursor *cursor);
void cursor_rename(Cursor *cursor, const char *name);

/* Moves the mark to what the engine has consumed. */
void cursor_catch_up(Cursor *cursor);

/* Whether the engine holds all that is left of the file, and has made no row of it. */
bool cursor_is_stuck(const Cursor *cursor);

void cursors_add(Cursors *cursors, Cursor *cursor);
void cursors_free(Cursors *cursors);

/* Frees the memory of the cursors that have nothing to read. */
void cursors_trim(Cursors *cursors);

json_t *cursors_save(Cursors *cursors);
bool cursors_load(Cursors *cursors, const json_t *saved, Error *error);

/* FNV-1a, because it gives the hash of every prefix on its way. */
#define EMPTY_HEAD_HASH UINT64_C(0xcbf29ce484222325)

static inline uint64_t head_hash_add(uint64_t hash, char byte)
{
	return (hash ^ (uint8_t)byte) * UINT64_C(0x100000001b3);
}

/* `head` starts the content, and `tail` ends at `size`. */
Mark mark_of(uint64_t size, Text head, Text tail);

#endif
