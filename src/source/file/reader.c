#include "source/file/reader.h"

#include <errno.h>
#include <unistd.h>

#include "source/connector.h"
#include "util/file.h"
#include "util/hash.h"

enum {
	READ_SIZE = 32 << 10,
};

static bool fail_changed(FileReader *reader, Error *error)
{
	reader->changed = true;
	return fail(error, "%s was replaced or truncated while being read; -c or -f follows rotation",
	            reader->file->path);
}

/* The kernel's own files, as in /proc, have no true size and differ at every read. */
static bool is_sizeless(const FileReader *reader)
{
	return !reader->may_grow && !reader->file->has_blocks;
}

static bool read_raw(FileReader *reader, uint64_t offset, size_t size, Buffer *out, Error *error)
{
	const FileEntry *file = reader->file;
	if (!is_sizeless(reader))
		size = LESSER(size, file->size - LESSER(offset, file->size));
	size_t before = out->size;
	if (!read_range(reader->descriptor, offset, size, out))
		return fail_system(error, "cannot read %s", file->path);
	return out->size - before == size || is_sizeless(reader) || fail_changed(reader, error);
}

/* With errno 0, failure means that the file has shrunk. */
static bool hash_end(int descriptor, const FileEntry *file, uint64_t *end_hash)
{
	Buffer last = {0};
	size_t size = LESSER(file->size, TAIL_SIZE);
	errno = 0;
	bool ok = read_range(descriptor, file->size - size, size, &last) && last.size == size;
	*end_hash = hash_text(buffer_text(&last), 0);
	buffer_free(&last);
	return ok;
}

bool file_end_hash(const FileEntry *file, uint64_t *end_hash)
{
	int descriptor = file_entry_open(file);
	if (descriptor < 0)
		return false;
	bool ok = hash_end(descriptor, file, end_hash);
	close(descriptor);
	return ok;
}

static bool read_end_hash(FileReader *reader, uint64_t *end_hash, Error *error)
{
	*end_hash = 0;
	if (is_sizeless(reader) || hash_end(reader->descriptor, reader->file, end_hash))
		return true;
	return errno ? fail_system(error, "cannot read %s", reader->file->path)
	             : fail_changed(reader, error);
}

bool file_reader_verify(FileReader *reader, Error *error)
{
	uint64_t end_hash;
	return read_end_hash(reader, &end_hash, error) &&
	       (end_hash == reader->end_hash || fail_changed(reader, error));
}

static bool start(FileReader *reader, Error *error)
{
	reader->decompressor = decompressor_create(reader->codec, reader->encoding, reader->file->path,
	                                           reader->log, error);
	reader->read_to = reader->file->start;
	reader->window_at = 0;
	reader->exhausted = false;
	return reader->decompressor != NULL;
}

static bool restart(FileReader *reader, Error *error)
{
	file_reader_rest(reader, true);
	return start(reader, error);
}

static bool reach_end(FileReader *reader, Error *error)
{
	if (reader->may_grow)
		reader->cut_short = !decompressor_is_complete(reader->decompressor);
	else if (!decompressor_finish(reader->decompressor, &reader->window, error))
		return false;
	reader->exhausted = true;
	reader->end = reader->window_at + reader->window.size;
	return true;
}

/* Adds the next bytes of the file or member, before any codec; none at the end. */
static bool read_next(FileReader *reader, Buffer *out, Error *error)
{
	if (!reader->file->member)
		return read_raw(reader, reader->read_to, READ_SIZE, out, error);
	if (unzipper_read(&reader->unzipper, reader->file, reader->descriptor, out, error))
		return true;
	/* A member seems damaged if its archive is being written again. */
	file_reader_verify(reader, error);
	return false;
}

/* Sets *has_ended, and adds nothing, if the file has no more. */
static bool decode_step(FileReader *reader, Buffer *out, bool *has_ended, Error *error)
{
	*has_ended = false;
	if (decompressor_needs_input(reader->decompressor)) {
		Buffer *input = decompressor_input(reader->decompressor);
		if (!read_next(reader, input, error))
			return false;
		reader->read_to += input->size;
		*has_ended = !input->size;
	}
	return *has_ended || decompressor_run(reader->decompressor, out, error);
}

/* If a worker failed further on, this starts again, and so meets that failure itself. */
static bool decode_more(FileReader *reader, Error *error)
{
	if (block_queue_take(&reader->ahead, &reader->window))
		return true;
	if (reader->ahead.sequel == SEQUEL_FAILURE)
		return restart(reader, error);
	bool has_ended;
	return decode_step(reader, &reader->window, &has_ended, error) &&
	       (!has_ended || reach_end(reader, error));
}

/* A step stops where its input does, so a block takes several, for as long as they fit. */
Sequel file_reader_unpack_ahead(FileReader *reader, Buffer *block)
{
	Error ignored;
	bool was_awake = reader->descriptor >= 0, has_ended = false;
	bool ok =
		file_reader_wake(reader, &ignored) && (reader->decompressor || start(reader, &ignored));
	buffer_reserve(block, AHEAD_BLOCK_SIZE);
	while (ok && !has_ended && block->size + DECOMPRESSOR_STEP_SIZE <= AHEAD_BLOCK_SIZE)
		ok = decode_step(reader, block, &has_ended, &ignored);
	if (!was_awake)
		file_reader_pause(reader);
	return !ok ? SEQUEL_FAILURE : has_ended ? SEQUEL_END : SEQUEL_MORE;
}

/* Makes the window hold [from, to), as far as there is any. The last TAIL_SIZE bytes stay too. */
static bool slide_window(FileReader *reader, uint64_t from, uint64_t to, Error *error)
{
	if ((!reader->decompressor || from < reader->window_at) && !restart(reader, error))
		return false;
	Buffer *window = &reader->window;
	while (!reader->exhausted && reader->window_at + window->size < to) {
		size_t spare = window->size - LESSER(window->size, TAIL_SIZE);
		size_t dropped = LESSER(from - reader->window_at, spare);
		buffer_drop_front(window, dropped);
		reader->window_at += dropped;
		if (!decode_more(reader, error))
			return false;
	}
	return true;
}

bool file_reader_read(FileReader *reader, uint64_t offset, size_t size, Buffer *out, Error *error)
{
	uint64_t from = reader->origin + offset;
	if (from >= reader->end)
		return true;
	if (reader->is_direct)
		return read_raw(reader, from, size, out, error);
	if (!slide_window(reader, from, from + size, error))
		return false;
	Text window = buffer_text(&reader->window);
	Text rest = text_after(window, LESSER(from - reader->window_at, window.size));
	buffer_add(out, (Text){rest.bytes, LESSER(size, rest.size)});
	return true;
}

bool file_reader_measure(FileReader *reader, Error *error)
{
	return reader->end != SIZE_UNKNOWN || slide_window(reader, SIZE_UNKNOWN, SIZE_UNKNOWN, error);
}

/* After copytruncate, a writer without O_APPEND leaves a hole as long as the old log. */
static bool skip_nuls(FileReader *reader, Buffer *scratch, Error *error)
{
	for (size_t size = 1;; size = READ_SIZE) {
		scratch->size = 0;
		if (!file_reader_read(reader, 0, size, scratch, error))
			return false;
		size_t count = leading_nul_count(buffer_text(scratch));
		reader->origin += count;
		if (count < size)
			return true;
		if (reader->is_direct) {
			off_t data = lseek(reader->descriptor, (off_t)reader->origin, SEEK_DATA);
			if (data >= 0)
				reader->origin = LESSER((uint64_t)data, reader->end);
			else if (errno == ENXIO) /* the hole goes on to the end */
				reader->origin = reader->end;
		}
	}
}

static bool find_origin(FileReader *reader, Buffer *scratch, Error *error)
{
	const ZipMember *member = reader->file->member;
	if (member ? !read_next(reader, scratch, error)
	           : !read_raw(reader, reader->file->start, LONGEST_MAGIC, scratch, error))
		return false;
	/* A file too short to tell is plain. */
	codec_detect(buffer_text(scratch), &reader->codec);
	reader->is_direct = !member && !reader->codec && !reader->encoding && !is_sizeless(reader);
	if (reader->is_direct) {
		reader->origin = reader->file->start;
		reader->end = reader->file->size;
	}
	return skip_nuls(reader, scratch, error);
}

bool file_reader_open(FileReader *reader, const FileEntry *file, const char *encoding,
                      bool may_grow, Error *error)
{
	*reader = (FileReader){.file = file,
	                       .encoding = encoding,
	                       .may_grow = may_grow,
	                       .descriptor = -1,
	                       .end = SIZE_UNKNOWN};
	Buffer scratch = {0};
	bool ok = file_reader_wake(reader, error) && read_end_hash(reader, &reader->end_hash, error) &&
	          find_origin(reader, &scratch, error);
	buffer_free(&scratch);
	return ok;
}

bool file_reader_wake(FileReader *reader, Error *error)
{
	if (reader->descriptor < 0)
		reader->descriptor = file_entry_open(reader->file);
	if (reader->descriptor >= 0)
		return true;
	return errno == ENOENT ? fail_changed(reader, error)
	                       : fail_system(error, "cannot open %s", reader->file->path);
}

void file_reader_pause(FileReader *reader)
{
	if (reader->descriptor >= 0)
		close(reader->descriptor);
	reader->descriptor = -1;
}

void file_reader_rest(FileReader *reader, bool keep_descriptor)
{
	block_queue_clear(&reader->ahead);
	decompressor_destroy(reader->decompressor);
	reader->decompressor = NULL;
	unzipper_reset(&reader->unzipper);
	buffer_free(&reader->window);
	if (!keep_descriptor)
		file_reader_pause(reader);
}

void file_reader_close(FileReader *reader)
{
	if (reader->file)
		file_reader_rest(reader, false);
	reader->file = NULL;
}
