/* Reads and writes the blocks of a record log. */
#include "checkpoint/record_log.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/hash.h"
#include "util/memory.h"

/* A block is a checksum of the rest of it, the size of its records, and the records. */
enum {
	CHECKSUM_SIZE = 8,
	BLOCK_HEAD = 16,
	FULL_BLOCK = 256 << 10
};

bool fail_damaged(Error *error, const char *path, const char *cause)
{
	return fail(error,
	            "the checkpoint is damaged: %s %s; restore its folder from a backup, or remove "
	            "the folder to start again",
	            path, cause);
}

void record_log_init(RecordLog *record_log, const char *folder, const char *name)
{
	*record_log = (RecordLog){.descriptor = -1};
	for (unsigned file = 0; file < 2; file++) {
		Buffer numbered = {0};
		buffer_printf(&numbered, "%s-%u", name, file);
		record_log->paths[file] = path_join(folder, buffer_string(&numbered));
		buffer_free(&numbered);
	}
}

static void close_file(RecordLog *record_log)
{
	if (record_log->descriptor >= 0)
		close(record_log->descriptor);
	record_log->descriptor = -1;
}

void record_log_free(RecordLog *record_log)
{
	close_file(record_log);
	free(record_log->paths[0]);
	free(record_log->paths[1]);
	buffer_free(&record_log->block);
}

bool record_log_measure(const RecordLog *record_log, uint64_t *size, Error *error)
{
	const char *path = record_log->paths[record_log->committed.file];
	struct stat status = {0};
	if (record_log->committed.size && stat(path, &status) != 0)
		return errno == ENOENT ? fail_damaged(error, path, "is missing")
		                       : fail_system(error, "cannot read %s", path);
	*size = status.st_size;
	return true;
}

typedef struct BlockReader {
	const char *path;
	int descriptor;
	uint64_t offset, end;
	uint64_t checksum;
	Buffer block;
} BlockReader;

static bool read_more(BlockReader *reader, uint64_t size, Error *error)
{
	if (size > reader->end - reader->offset)
		return fail_damaged(error, reader->path, "has a block of the wrong size");
	size_t expected = reader->block.size + size;
	if (!read_range(reader->descriptor, reader->offset, size, &reader->block))
		return fail_system(error, "cannot read %s", reader->path);
	reader->offset += size;
	return reader->block.size == expected || fail_damaged(error, reader->path, "is cut short");
}

static bool read_block(BlockReader *reader, Error *error)
{
	reader->block.size = 0;
	if (!read_more(reader, BLOCK_HEAD, error) ||
	    !read_more(reader, le64toh(load_64(reader->block.bytes + CHECKSUM_SIZE)), error))
		return false;
	reader->checksum =
		hash_text(text_after(buffer_text(&reader->block), CHECKSUM_SIZE), reader->checksum);
	return reader->checksum == le64toh(load_64(reader->block.bytes)) ||
	       fail_damaged(error, reader->path, "fails its checksum");
}

static bool visit_block(Text block, StateVisitor *visit, void *context)
{
	Unpacker in = {text_after(block, BLOCK_HEAD), false};
	while (in.rest.size) {
		unsigned section = (unsigned)unpack_unsigned(&in);
		Text record = unpack_text(&in);
		if (in.broken || !visit(context, section, record))
			return false;
	}
	return true;
}

bool record_log_read(const RecordLog *record_log, StateVisitor *visit, void *context, Error *error)
{
	Extent extent = record_log->committed;
	if (extent.size == 0)
		return true;
	BlockReader reader = {.path = record_log->paths[extent.file], .end = extent.size};
	reader.descriptor = open(reader.path, O_RDONLY | O_CLOEXEC);
	if (reader.descriptor < 0)
		return fail_system(error, "cannot read %s", reader.path);
	bool ok = true;
	while (ok && reader.offset < reader.end) {
		ok = read_block(&reader, error);
		if (ok && visit && !visit_block(buffer_text(&reader.block), visit, context))
			ok = fail_damaged(error, reader.path, "holds a record that cannot be read");
	}
	close(reader.descriptor);
	buffer_free(&reader.block);
	return ok && (reader.checksum == extent.checksum ||
	              fail_damaged(error, reader.path, "does not belong to the manifest"));
}

static bool open_file(RecordLog *record_log, Error *error)
{
	const char *path = record_log->paths[record_log->written.file];
	bool existed = access(path, F_OK) == 0;
	record_log->descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (record_log->descriptor < 0)
		return fail_system(error, "cannot write %s", path);
	/*
	 * The folder is synced before the file is cut. If a killed run left its last rename unsynced, a
	 * power cut could bring back the manifest before it, which may still need this file.
	 */
	if (!(existed && record_log->is_folder_synced) && !folder_sync_parent(path, error))
		return false;
	record_log->is_folder_synced = true;
	return ftruncate(record_log->descriptor, (off_t)record_log->written.size) == 0 ||
	       fail_system(error, "cannot write %s", path);
}

void record_log_touch(RecordLog *record_log)
{
	if (!record_log->failed && record_log->descriptor < 0)
		record_log->failed = !open_file(record_log, &record_log->failure);
}

static void store_64(char *to, uint64_t number)
{
	number = htole64(number);
	memcpy(to, &number, sizeof number);
}

static void write_block(RecordLog *record_log)
{
	Text block = buffer_text(&record_log->block);
	Extent *written = &record_log->written;
	record_log->block.size = 0;
	record_log_touch(record_log);
	if (record_log->failed)
		return;
	store_64(record_log->block.bytes + CHECKSUM_SIZE, block.size - BLOCK_HEAD);
	written->checksum = hash_text(text_after(block, CHECKSUM_SIZE), written->checksum);
	written->size += block.size;
	store_64(record_log->block.bytes, written->checksum);
	if (!write_behind(record_log->descriptor, block)) {
		error_set_system(&record_log->failure, "cannot write %s", record_log->paths[written->file]);
		record_log->failed = true;
	}
}

void record_log_restart(RecordLog *record_log)
{
	close_file(record_log);
	record_log->block.size = 0;
	record_log->written = (Extent){.file = !record_log->committed.file};
}

void record_log_put(RecordLog *record_log, unsigned section, Text record)
{
	Buffer *block = &record_log->block;
	if (block->size == 0) {
		buffer_reserve(block, BLOCK_HEAD);
		block->size = BLOCK_HEAD;
	}
	pack_unsigned(block, section);
	pack_text(block, record);
	record_log->written.records++;
	if (block->size >= FULL_BLOCK)
		write_block(record_log);
}

bool record_log_sync(RecordLog *record_log, Error *error)
{
	if (record_log->block.size)
		write_block(record_log);
	if (record_log->failed) {
		*error = record_log->failure;
		return false;
	}
	Extent written = record_log->written, committed = record_log->committed;
	bool grown = written.size > (written.file == committed.file ? committed.size : 0);
	return !grown || fdatasync(record_log->descriptor) == 0 ||
	       fail_system(error, "cannot write %s", record_log->paths[written.file]);
}

void record_log_commit(RecordLog *record_log)
{
	assert(!record_log->failed && record_log->block.size == 0);
	/* A failure only wastes space, because the file is emptied again before it is next used. */
	if (record_log->written.file != record_log->committed.file && record_log->committed.size) {
		int ignored = truncate(record_log->paths[record_log->committed.file], 0);
		(void)ignored;
	}
	record_log->committed = record_log->written;
}

bool record_log_clear(RecordLog *record_log, Error *error)
{
	const char *path = record_log->paths[record_log->committed.file];
	close_file(record_log);
	record_log->written = record_log->committed = (Extent){.file = record_log->committed.file};
	return truncate(path, 0) == 0 || fail_system(error, "cannot write %s", path);
}
