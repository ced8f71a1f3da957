#include "source/content.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "source/connector.h"

enum {
	READ_SIZE = 32 << 10,
	MAGIC_SIZE = 4,
};

static bool fail_changed(Content *content, Error *error)
{
	content->changed = true;
	return fail(error, "%s was replaced or truncated while being read; -c or -f follows rotation",
	            content->file->path);
}

/* The kernel's own files, as in /proc, have no true size and differ at every read. */
static bool is_sizeless(const Content *content)
{
	return !content->may_grow && !content->file->has_blocks;
}

static bool read_raw(Content *content, uint64_t offset, size_t size, Buffer *out, Error *error)
{
	const Found *file = content->file;
	if (!is_sizeless(content))
		size = LESSER(size, file->size - LESSER(offset, file->size));
	size_t before = out->size;
	if (!read_range(content->descriptor, offset, size, out))
		return fail_system(error, "cannot read %s", file->path);
	return out->size - before == size || is_sizeless(content) || fail_changed(content, error);
}

/* With errno 0, failure means that the file has shrunk. */
static bool take_fingerprint(int descriptor, const Found *file, uint64_t *fingerprint)
{
	Buffer last = {0};
	size_t size = LESSER(file->size, TAIL_SIZE);
	errno = 0;
	bool ok = read_range(descriptor, file->size - size, size, &last) && last.size == size;
	*fingerprint = hash_text(buffer_text(&last), 0);
	buffer_free(&last);
	return ok;
}

bool file_fingerprint(const Found *file, uint64_t *fingerprint)
{
	int descriptor = found_open(file);
	if (descriptor < 0)
		return false;
	bool ok = take_fingerprint(descriptor, file, fingerprint);
	close(descriptor);
	return ok;
}

static bool read_fingerprint(Content *content, uint64_t *fingerprint, Error *error)
{
	*fingerprint = 0;
	if (is_sizeless(content) || take_fingerprint(content->descriptor, content->file, fingerprint))
		return true;
	return errno ? fail_system(error, "cannot read %s", content->file->path)
	             : fail_changed(content, error);
}

bool content_verify(Content *content, Error *error)
{
	uint64_t fingerprint;
	return read_fingerprint(content, &fingerprint, error) &&
	       (fingerprint == content->fingerprint || fail_changed(content, error));
}

static bool restart(Content *content, Error *error)
{
	content_rest(content, true);
	content->decoder = decoder_create(content->compression, content->encoding, content->file->path,
	                                  content->log, error);
	content->read_to = content->file->start;
	content->window_at = 0;
	content->exhausted = false;
	return content->decoder != NULL;
}

static bool reach_end(Content *content, Error *error)
{
	if (content->may_grow)
		content->cut_short = !decoder_is_complete(content->decoder);
	else if (!decoder_finish(content->decoder, &content->window, error))
		return false;
	content->exhausted = true;
	content->end = content->window_at + content->window.size;
	return true;
}

static bool decode_more(Content *content, Error *error)
{
	if (decoder_is_hungry(content->decoder)) {
		Buffer *input = decoder_input(content->decoder);
		if (!read_raw(content, content->read_to, READ_SIZE, input, error))
			return false;
		content->read_to += input->size;
		if (!input->size)
			return reach_end(content, error);
	}
	return decoder_run(content->decoder, &content->window, error);
}

/* Makes the window hold [from, to), as far as there is any. The last TAIL_SIZE bytes stay too. */
static bool slide_window(Content *content, uint64_t from, uint64_t to, Error *error)
{
	if ((!content->decoder || from < content->window_at) && !restart(content, error))
		return false;
	Buffer *window = &content->window;
	while (!content->exhausted && content->window_at + window->size < to) {
		size_t spare = window->size - LESSER(window->size, TAIL_SIZE);
		size_t dropped = LESSER(from - content->window_at, spare);
		buffer_drop_front(window, dropped);
		content->window_at += dropped;
		if (!decode_more(content, error))
			return false;
	}
	return true;
}

bool content_read(Content *content, uint64_t offset, size_t size, Buffer *out, Error *error)
{
	uint64_t from = content->origin + offset;
	if (content->is_direct)
		return read_raw(content, from, size, out, error);
	if (!slide_window(content, from, from + size, error))
		return false;
	Text window = buffer_text(&content->window);
	Text rest = text_after(window, LESSER(from - content->window_at, window.size));
	buffer_add(out, (Text){rest.bytes, LESSER(size, rest.size)});
	return true;
}

bool content_measure(Content *content, Error *error)
{
	return content->end != SIZE_UNKNOWN || slide_window(content, SIZE_UNKNOWN, SIZE_UNKNOWN, error);
}

/* After copytruncate, a writer without O_APPEND leaves a hole as long as the old log. */
static bool skip_nuls(Content *content, Buffer *scratch, Error *error)
{
	for (size_t size = 1;; size = READ_SIZE) {
		scratch->size = 0;
		if (!content_read(content, 0, size, scratch, error))
			return false;
		size_t count = leading_nul_count(buffer_text(scratch));
		content->origin += count;
		if (count < size)
			return true;
		if (content->is_direct) {
			off_t data = lseek(content->descriptor, (off_t)content->origin, SEEK_DATA);
			if (data >= 0)
				content->origin = LESSER((uint64_t)data, content->end);
			else if (errno == ENXIO) /* the hole goes on to the end */
				content->origin = content->end;
		}
	}
}

static bool find_origin(Content *content, Buffer *scratch, Error *error)
{
	if (!read_raw(content, content->file->start, MAGIC_SIZE, scratch, error))
		return false;
	Compression compression = compression_of(buffer_text(scratch));
	content->compression = compression == COMPRESSION_UNKNOWN ? COMPRESSION_NONE : compression;
	content->is_direct =
		content->compression == COMPRESSION_NONE && !content->encoding && !is_sizeless(content);
	if (content->is_direct) {
		content->origin = content->file->start;
		content->end = content->file->size;
	}
	return skip_nuls(content, scratch, error);
}

bool content_open(Content *content, const Found *file, const char *encoding, bool may_grow,
                  Error *error)
{
	*content = (Content){.file = file,
	                     .encoding = encoding,
	                     .may_grow = may_grow,
	                     .descriptor = -1,
	                     .end = SIZE_UNKNOWN};
	Buffer scratch = {0};
	bool ok = content_wake(content, error) &&
	          read_fingerprint(content, &content->fingerprint, error) &&
	          find_origin(content, &scratch, error);
	buffer_free(&scratch);
	return ok;
}

bool content_wake(Content *content, Error *error)
{
	if (content->descriptor < 0)
		content->descriptor = found_open(content->file);
	if (content->descriptor >= 0)
		return true;
	return errno == ENOENT ? fail_changed(content, error)
	                       : fail_system(error, "cannot open %s", content->file->path);
}

void content_rest(Content *content, bool keep_descriptor)
{
	decoder_destroy(content->decoder);
	content->decoder = NULL;
	buffer_free(&content->window);
	if (!keep_descriptor && content->descriptor >= 0) {
		close(content->descriptor);
		content->descriptor = -1;
	}
}

void content_close(Content *content)
{
	if (content->file)
		content_rest(content, false);
	content->file = NULL;
}
