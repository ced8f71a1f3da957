/*
 * One regular file. A whole table replaces it by a rename; other rows are appended.
 *
 * Before each commit, the end of the file is saved as a resume point. In a replay, the transaction
 * is compared with what follows that point, and only the missing bytes are appended. If the file
 * has been rotated since, the rows that the old file has are left out, and the new file is compared
 * from its start.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sink/file_resume.h"
#include "sink/registry.h"
#include "util/file.h"
#include "util/memory.h"

typedef struct FileSink {
	Sink sink;
	bool opened;
	int descriptor;
	struct stat status; /* as it was when the transaction began */
	bool awaits_rows;   /* a replay needs its first rows to find the file that it wrote to */
	EarlierFile earlier;
	bool comparing;
	uint64_t compared; /* the offset up to which the file has the transaction */
	AtomicFile atomic_file;
	Buffer waiting, scratch;
} FileSink;

static bool fail_to_write(const FileSink *file, Error *error)
{
	return fail_system(error, "cannot write %s", file->sink.address);
}

/* Refuses an extension such as .gz, because no program could open the file by that name. */
static bool check_address(const char *to, Error *error)
{
	static const char *const databases[] = {".db", ".sqlite", ".sqlite3"};
	static const char *const others[] = {".gz", ".zst", ".xz", ".bz2", ".zip"};
	if (!*to || strstr(to, "://"))
		return sink_fail_unknown_address(error);
	const char *extension = strrchr(to, '.');
	for (size_t i = 0; extension && i < COUNT_OF(databases); i++)
		if (strcasecmp(extension, databases[i]) == 0)
			return fail_usage(error, "for a database, type --to sqlite:%s:TABLE", to);
	for (size_t i = 0; extension && i < COUNT_OF(others); i++)
		if (strcasecmp(extension, others[i]) == 0)
			return fail_usage(error,
			                  "weir writes no %s files; pipe its output to a program that does",
			                  extension);
	return !extension || strcasecmp(extension, ".xlsx") != 0 ||
	       fail_usage(error,
	                  "weir writes no .xlsx files; use -o excel with a name that ends in .csv");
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

static bool prepare(Sink *sink, SinkTransaction *transaction, Error *error)
{
	FileSink *file = (FileSink *)sink;
	if (transaction->write_mode == WRITE_REPLACE)
		return true;
	if (!follow_name(file, error) ||
	    (!transaction->clears && !check_header(file, transaction->header, error)))
		return false;
	if (!sink->options.checkpoint_id)
		return true;
	transaction->resume_point = resume_point_create(file->descriptor, &file->status,
	                                                transaction->clears ? 0 : file->status.st_size);
	return transaction->resume_point || fail_system(error, "cannot read %s", sink->address);
}

static bool flush(FileSink *file, Error *error)
{
	Text bytes = buffer_text(&file->waiting);
	file->waiting.size = 0;
	if (file->atomic_file.path)
		return atomic_file_write(&file->atomic_file, bytes, error);
	bool durable = file->sink.options.checkpoint_id != NULL;
	return (durable ? write_behind : write_all)(file->descriptor, bytes) ||
	       fail_to_write(file, error);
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

/* The size of the whole rows among the first bytes. In CSV, a line may end inside quotes. */
static size_t whole_rows(const FileSink *file, Text bytes, size_t size)
{
	bool has_quotes = file->sink.transaction->format.quotes_line_ends, quoted = false;
	size_t whole = 0;
	for (size_t at = 0; at < size; at++) {
		quoted ^= has_quotes && bytes.bytes[at] == '"';
		if (bytes.bytes[at] == '\n' && !quoted)
			whole = at + 1;
	}
	return whole;
}

/* Leaves in file->scratch what the file has at the offset, and counts how much is the same. */
static bool compare_at(FileSink *file, int descriptor, uint64_t offset, Text bytes, size_t *same,
                       Error *error)
{
	Buffer *held = &file->scratch;
	held->size = *same = 0;
	if (!read_range(descriptor, offset, bytes.size, held))
		return fail_system(error, "cannot read %s", file->sink.address);
	while (*same < held->size && held->bytes[*same] == bytes.bytes[*same])
		++*same;
	return true;
}

/* Drops from the front of `bytes` what the file already has. */
static bool skip_written(FileSink *file, Text *bytes, Error *error)
{
	size_t same;
	if (!compare_at(file, file->descriptor, file->compared, *bytes, &same, error))
		return false;
	file->compared += same;
	file->comparing = same == bytes->size;
	bool foreign = same < file->scratch.size;
	/* Someone else has appended since, so the row that was cut is written whole after theirs. */
	*bytes = text_after(*bytes, foreign ? whole_rows(file, *bytes, same) : same);
	return !foreign || end_last_line(file, error);
}

static void forget_rotated(FileSink *file)
{
	if (file->earlier.where == EARLIER_ROTATED)
		close(file->earlier.descriptor);
	file->earlier.where = EARLIER_IN_PLACE;
}

/* The same for the rotated file. A row that was cut there is written whole to the new one. */
static bool skip_rotated(FileSink *file, Text *rows, Error *error)
{
	size_t same;
	if (!compare_at(file, file->earlier.descriptor, file->earlier.offset, *rows, &same, error))
		return false;
	file->earlier.offset += same;
	if (same < rows->size) {
		same = whole_rows(file, *rows, same);
		forget_rotated(file);
	}
	*rows = text_after(*rows, same);
	return true;
}

static bool add_bytes(FileSink *file, Text bytes, Error *error)
{
	if (file->comparing && !skip_written(file, &bytes, error))
		return false;
	buffer_add(&file->waiting, bytes);
	return file->waiting.size < SINK_BUFFER_SIZE || flush(file, error);
}

static bool start_comparing(FileSink *file, Error *error)
{
	const SinkTransaction *transaction = file->sink.transaction;
	file->comparing = true;
	file->compared = resume_point_offset(transaction->resume_point, file->descriptor);
	if (file->compared == 0) {
		bool inside_header = (size_t)file->status.st_size < transaction->header.size;
		return (inside_header || check_header(file, transaction->header, error)) &&
		       add_bytes(file, transaction->header, error);
	}
	Text last;
	return read_back(file, file->compared - 1, 1, &last, error) &&
	       (text_is(last, "\n") || add_bytes(file, text_of("\n"), error));
}

static bool start_appending(FileSink *file, Error *error)
{
	const SinkTransaction *transaction = file->sink.transaction;
	if (transaction->clears) {
		if (ftruncate(file->descriptor, 0) != 0)
			return fail_to_write(file, error);
		file->status.st_size = 0;
	}
	if (file->status.st_size == 0)
		return add_bytes(file, transaction->header, error);
	return transaction->is_replay ? start_comparing(file, error) : end_last_line(file, error);
}

static bool resume(FileSink *file, Text first_rows, Error *error)
{
	const Sink *sink = &file->sink;
	file->awaits_rows = false;
	file->earlier =
		resume_point_find_file(sink->address, file->descriptor, sink->transaction, first_rows);
	if (file->earlier.where == EARLIER_LOST)
		log_warning(sink->options.log,
		            "a run stopped while it wrote batch %" PRIu64 " to %s, and that file has since "
		            "been moved or emptied; the batch is written again, so the old file may have "
		            "some of the same rows",
		            sink->transaction->batch, sink->address);
	if (file->earlier.where == EARLIER_ROTATED && fdatasync(file->earlier.descriptor) != 0)
		return fail_to_write(file, error);
	return start_appending(file, error);
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	FileSink *file = (FileSink *)sink;
	return (!file->awaits_rows || resume(file, rows, error)) &&
	       (file->earlier.where != EARLIER_ROTATED || skip_rotated(file, &rows, error)) &&
	       add_bytes(file, rows, error);
}

/* The new file goes where a link points, and keeps the old one's permissions. */
static bool begin_table(FileSink *file, Error *error)
{
	char *path = path_resolve(file->sink.address);
	struct stat old;
	bool existed = stat(path, &old) == 0;
	bool ok = atomic_file_start(&file->atomic_file, path, existed ? 0600 : 0666, error);
	free(path);
	if (ok && existed && fchmod(file->atomic_file.descriptor, old.st_mode & 0777) != 0)
		return fail_to_write(file, error);
	return ok && add_bytes(file, file->sink.transaction->header, error);
}

static bool begin(Sink *sink, Error *error)
{
	FileSink *file = (FileSink *)sink;
	const SinkTransaction *transaction = sink->transaction;
	file->comparing = false;
	if (transaction->write_mode == WRITE_REPLACE)
		return begin_table(file, error);
	file->awaits_rows = transaction->is_replay;
	return follow_name(file, error) && (file->awaits_rows || start_appending(file, error));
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
	if (file->awaits_rows && !resume(file, text_of(""), error))
		return false;
	forget_rotated(file);
	if (!flush(file, error))
		return false;
	if (file->atomic_file.path)
		return atomic_file_publish(&file->atomic_file, durable, error);
	if (!durable)
		return true;
	if (fdatasync(file->descriptor) != 0)
		return fail_to_write(file, error);
	bool may_be_new = file->status.st_size == 0 || sink->transaction->is_replay;
	return !may_be_new || sync_name(file, error);
}

static void close_sink(Sink *sink)
{
	FileSink *file = (FileSink *)sink;
	if (file->opened)
		close(file->descriptor);
	forget_rotated(file);
	atomic_file_discard(&file->atomic_file);
	buffer_free(&file->waiting);
	buffer_free(&file->scratch);
}

const SinkMethods file_sink = {
	.name = "file",
	.size = sizeof(FileSink),
	.usage = "FILE",
	.path_kind = PATH_FILE,
	.exactly_once = true,
	.replaces_all = true,
	.check_address = check_address,
	.inspect = inspect,
	.prepare = prepare,
	.begin = begin,
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
