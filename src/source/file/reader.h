/*
 * A file's content: its bytes up to the size it had when it was listed, decompressed and decoded,
 * less leading NULs and the preamble. Any part of it can be read. In a plain file that is a pread;
 * in any other, going back means starting again.
 */
#ifndef WEIR_SOURCE_FILE_READER_H
#define WEIR_SOURCE_FILE_READER_H

#include <stdatomic.h>

#include "source/file/block_queue.h"
#include "source/file/zip.h"

#define SIZE_UNKNOWN UINT64_MAX

enum {
	AHEAD_BLOCK_SIZE = 256 << 10
};

typedef struct FileReader {
	const FileEntry *file; /* NULL when closed */
	const char *encoding;
	const Log *log;     /* for bytes that cannot be decoded; NULL while only identifying */
	bool may_grow;      /* so being cut short is no error */
	int descriptor;     /* -1 after file_reader_rest */
	const Codec *codec; /* NULL unless it is compressed */
	bool is_direct;     /* the content is a range of the file's own bytes */
	uint64_t end_hash;  /* of the file's last bytes */
	uint64_t origin;    /* where the content starts, among the decoded bytes */
	uint64_t end;       /* of the decoded bytes, or SIZE_UNKNOWN until they have been read */
	bool cut_short;
	atomic_bool changed; /* why a call failed: the file was replaced, truncated or rewritten */

	Unzipper unzipper; /* of a zip member, which may be compressed again in its turn */
	Decompressor *decompressor;
	uint64_t read_to; /* in the file */
	bool exhausted;
	Buffer window; /* decoded bytes from `window_at` on */
	uint64_t window_at;
	BlockQueue ahead; /* the decoded bytes that follow the window */
} FileReader;

/* Even after a failure it must be closed. */
bool file_reader_open(FileReader *reader, const FileEntry *file, const char *encoding,
                      bool may_grow, Error *error);
void file_reader_close(FileReader *reader);

/* Gives up the memory and perhaps the descriptor, until file_reader_wake. */
void file_reader_rest(FileReader *reader, bool keep_descriptor);
/* Gives up only the descriptor, so that a compressed file goes on from where it is. */
void file_reader_pause(FileReader *reader);
bool file_reader_wake(FileReader *reader, Error *error);

/* Adds `size` bytes to `out`, or fewer at the end. Threads may share a direct content. */
bool file_reader_read(FileReader *reader, uint64_t offset, size_t size, Buffer *out, Error *error);

/*
 * Fills a block of `ahead` with the next bytes of a compressed file. A failure is left for the
 * reading to find, as it may never get that far.
 */
Sequel file_reader_unpack_ahead(FileReader *reader, Buffer *block);

/* Reads to the end if it must, which also checks a compressed file's checksums. */
bool file_reader_measure(FileReader *reader, Error *error);

/* Fails unless the file still holds what it did when it was opened. */
bool file_reader_verify(FileReader *reader, Error *error);

/* The `end_hash` that file_reader_open would give. */
bool file_end_hash(const FileEntry *file, uint64_t *end_hash);

/* Makes the content end early. */
static inline void file_reader_cut(FileReader *reader, uint64_t size)
{
	reader->end = reader->origin + size;
}

static inline bool file_reader_is_packed(const FileReader *reader)
{
	return reader->codec || reader->file->member;
}

static inline uint64_t file_reader_size(const FileReader *reader)
{
	return reader->end == SIZE_UNKNOWN ? SIZE_UNKNOWN : reader->end - reader->origin;
}

#endif
