/*
 * One regular file. A whole table replaces it by a rename; other rows are appended.
 *
 * A delivery's mark is the file's size before it, and a hash of the bytes that end there. When it
 * comes again, it is compared with what follows the mark, and only the rest is appended. A file
 * that no longer has the mark was rotated or truncated, and is compared from its start.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sink/sink.h"

enum {
	MARKED_TAIL = 1024
};

typedef struct FileSink {
	Sink sink;
	bool opened;
	int descriptor;
	struct stat status; /* as it was when the delivery began */
	bool comparing;
	uint64_t compared; /* the offset up to which the file has the delivery */
	Draft draft;
	Buffer waiting, scratch;
} FileSink;

static bool fail_to_write(const FileSink *file, Error *error)
{
	return fail_system(error, "cannot write %s", file->sink.address);
}

static bool inspect(Sink *sink, bool *occupied, Error *error)
{
	struct stat status;
	bool exists = stat(sink->address, &status) == 0;
	if (!exists && errno != ENOENT)
		return fail_to_write((FileSink *)sink, error);
	*occupied = exists && status.st_size > 0;
	char *parent = path_parent(sink->address);
	bool writable = access(exists ? sink->address : parent, W_OK) == 0 ||
	                fail_to_write((FileSink *)sink, error);
	free(parent);
	return writable;
}

/* Opens whichever file has the name now. */
static bool follow_name(FileSink *file, Error *error)
{
	struct stat named;
	if (file->opened && stat(file->sink.address, &named) == 0 &&
	    named.st_ino == file->status.st_ino && named.st_dev == file->status.st_dev) {
		file->status = named;
		return true;
	}
	if (file->opened)
		close(file->descriptor);
	file->descriptor = open(file->sink.address, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	file->opened = file->descriptor >= 0;
	return (file->opened && fstat(file->descriptor, &file->status) == 0) ||
	       fail_to_write(file, error);
}

static bool read_back(FileSink *file, uint64_t offset, size_t size, Text *bytes, Error *error)
{
	file->scratch.size = 0;
	if (!read_range(file->descriptor, offset, size, &file->scratch))
		return fail_system(error, "cannot read %s", file->sink.address);
	*bytes = buffer_text(&file->scratch);
	return true;
}

/* Returns a new reference. */
static json_t *make_mark(FileSink *file, uint64_t size, Error *error)
{
	Text tail;
	size_t tail_size = LESSER(size, MARKED_TAIL);
	if (!read_back(file, size - tail_size, tail_size, &tail, error))
		return NULL;
	json_int_t hash = (json_int_t)(hash_text(tail, 0) >> 11); /* exact in any JSON reader */
	return json_pack("{sI sI}", "size", (json_int_t)size, "tail", hash);
}

static bool check_header(FileSink *file, Text header, Error *error)
{
	Text start;
	if (header.size == 0 || file->status.st_size == 0)
		return true;
	if (!read_back(file, 0, header.size, &start, error))
		return false;
	/* The line end may be missing, or CRLF. */
	Text names = {header.bytes, header.size - 1};
	if (start.size >= names.size && bytes_equal(start.bytes, names.bytes, names.size) &&
	    (start.size == names.size || start.bytes[names.size] == '\n' ||
	     start.bytes[names.size] == '\r'))
		return true;
	return fail(error, "%s has other columns than '%.*s'; move it away, or name another with --to",
	            file->sink.address, TEXT_ARGS(text_excerpt(names)));
}

static bool prepare(Sink *sink, Delivery *delivery, Error *error)
{
	FileSink *file = (FileSink *)sink;
	if (delivery->effect == EFFECT_REPLACE || delivery->clears)
		return true;
	if (!follow_name(file, error) || !check_header(file, delivery->header, error))
		return false;
	if (!sink->options.checkpoint_id)
		return true;
	delivery->mark = make_mark(file, file->status.st_size, error);
	return delivery->mark != NULL;
}

static bool flush(FileSink *file, Error *error)
{
	Text bytes = buffer_text(&file->waiting);
	file->waiting.size = 0;
	if (file->draft.path)
		return draft_write(&file->draft, bytes, error);
	return write_all(file->descriptor, bytes) || fail_to_write(file, error);
}

static bool end_last_line(FileSink *file, Error *error)
{
	Text last;
	if (!read_back(file, file->status.st_size - 1, 1, &last, error))
		return false;
	if (!text_is(last, "\n"))
		buffer_add_byte(&file->waiting, '\n');
	return true;
}

/* Takes off the front of the bytes those that the file has already. */
static bool skip_delivered(FileSink *file, Text *bytes, Error *error)
{
	Text held;
	if (!read_back(file, file->compared, bytes->size, &held, error))
		return false;
	size_t same = 0;
	while (same < held.size && held.bytes[same] == bytes->bytes[same])
		same++;
	file->compared += same;
	file->comparing = same == bytes->size;
	bool foreign = same < held.size;
	/* Someone else has appended since, so the line that was cut is written whole after theirs. */
	while (foreign && same && bytes->bytes[same - 1] != '\n')
		same--;
	*bytes = text_after(*bytes, same);
	return !foreign || end_last_line(file, error);
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	FileSink *file = (FileSink *)sink;
	if (file->comparing && !skip_delivered(file, &rows, error))
		return false;
	buffer_add(&file->waiting, rows);
	return file->waiting.size < SINK_BUFFER_SIZE || flush(file, error);
}

static bool begin_again(FileSink *file, Error *error)
{
	const Delivery *delivery = file->sink.delivery;
	uint64_t size = json_integer_value(json_object_get(delivery->mark, "size"));
	json_t *mark = make_mark(file, size, error);
	if (!mark)
		return false;
	file->comparing = true;
	file->compared = json_equal(mark, delivery->mark) ? size : 0;
	json_decref(mark);
	if (file->compared == 0) {
		bool inside_header = (size_t)file->status.st_size < delivery->header.size;
		return (inside_header || check_header(file, delivery->header, error)) &&
		       write_rows(&file->sink, delivery->header, error);
	}
	Text last;
	return read_back(file, size - 1, 1, &last, error) &&
	       (text_is(last, "\n") || write_rows(&file->sink, text_of("\n"), error));
}

/* The new file goes where a link points, and keeps the old one's permissions. */
static bool begin_table(FileSink *file, Error *error)
{
	char *path = path_resolve(file->sink.address);
	struct stat old;
	bool existed = stat(path, &old) == 0;
	bool ok = draft_start(&file->draft, path, existed ? 0600 : 0666, error);
	free(path);
	if (ok && existed && fchmod(file->draft.descriptor, old.st_mode & 0777) != 0)
		return fail_to_write(file, error);
	return ok && write_rows(&file->sink, file->sink.delivery->header, error);
}

static bool begin(Sink *sink, Error *error)
{
	FileSink *file = (FileSink *)sink;
	const Delivery *delivery = sink->delivery;
	file->comparing = false;
	if (delivery->effect == EFFECT_REPLACE)
		return begin_table(file, error);
	if (!follow_name(file, error))
		return false;
	if (delivery->clears) {
		if (ftruncate(file->descriptor, 0) != 0)
			return fail_to_write(file, error);
		file->status.st_size = 0;
	}
	if (file->status.st_size == 0)
		return write_rows(sink, delivery->header, error);
	return delivery->again ? begin_again(file, error) : end_last_line(file, error);
}

static bool sync_name(const FileSink *file, Error *error)
{
	char *path = path_resolve(file->sink.address);
	bool synced = folder_sync_parent(path, error);
	free(path);
	return synced;
}

static bool end(Sink *sink, Error *error)
{
	FileSink *file = (FileSink *)sink;
	bool durable = sink->options.checkpoint_id != NULL;
	if (!flush(file, error))
		return false;
	if (file->draft.path)
		return draft_publish(&file->draft, durable, error);
	if (!durable)
		return true;
	if (fdatasync(file->descriptor) != 0)
		return fail_to_write(file, error);
	bool may_be_new = file->status.st_size == 0 || sink->delivery->again;
	return !may_be_new || sync_name(file, error);
}

static void close_sink(Sink *sink)
{
	FileSink *file = (FileSink *)sink;
	if (file->opened)
		close(file->descriptor);
	draft_discard(&file->draft);
	buffer_free(&file->waiting);
	buffer_free(&file->scratch);
}

const SinkMethods file_sink = {
	.name = "file",
	.size = sizeof(FileSink),
	.exactly_once = true,
	.inspect = inspect,
	.prepare = prepare,
	.begin = begin,
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
