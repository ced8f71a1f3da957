/*
 * A file's content: its bytes up to the size it had when it was listed, decompressed and decoded,
 * less leading NULs and the preamble. Any part of it can be read. In a plain file that is a pread;
 * in any other, going back means starting again.
 */
#ifndef WEIR_SOURCE_CONTENT_H
#define WEIR_SOURCE_CONTENT_H

#include <stdatomic.h>

#include "source/decoder.h"
#include "source/listing.h"

#define SIZE_UNKNOWN UINT64_MAX

typedef struct Content {
	const Found *file; /* NULL when closed */
	const char *encoding;
	const Log *log; /* for bytes that cannot be decoded; NULL while only looking */
	bool may_grow;  /* so being cut short is no error */
	int descriptor; /* -1 while it rests */
	Compression compression;
	bool is_direct;       /* the content is a range of the file's own bytes */
	uint64_t fingerprint; /* of the file's last bytes */
	uint64_t origin;      /* where the content starts, among the decoded bytes */
	uint64_t end;         /* of the decoded bytes, or SIZE_UNKNOWN until they have been read */
	bool cut_short;
	atomic_bool changed; /* why a call failed: the file was replaced, truncated or rewritten */

	Decoder *decoder;
	uint64_t read_to; /* in the file */
	bool exhausted;
	Buffer window; /* decoded bytes from `window_at` on */
	uint64_t window_at;
} Content;

/* Even after a failure it must be closed. */
bool content_open(Content *content, const Found *file, const char *encoding, bool may_grow,
                  Error *error);
void content_close(Content *content);

/* Gives up the memory and perhaps the descriptor, until content_wake. */
void content_rest(Content *content, bool keep_descriptor);
bool content_wake(Content *content, Error *error);

/* Adds `size` bytes to `out`, or fewer at the end. Threads may share a direct content. */
bool content_read(Content *content, uint64_t offset, size_t size, Buffer *out, Error *error);

/* Reads to the end if it must, which also checks a compressed file's checksums. */
bool content_measure(Content *content, Error *error);

/* Fails unless the file still holds what it did when it was opened. */
bool content_verify(Content *content, Error *error);

/* The fingerprint that content_open would give. */
bool file_fingerprint(const Found *file, uint64_t *fingerprint);

static inline uint64_t content_size(const Content *content)
{
	return content->end == SIZE_UNKNOWN ? SIZE_UNKNOWN : content->end - content->origin;
}

#endif
