#include "checkpoint/journal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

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

void journal_init(Journal *journal, const char *folder, const char *name)
{
	*journal = (Journal){.descriptor = -1};
	for (unsigned file = 0; file < 2; file++) {
		Buffer numbered = {0};
		buffer_printf(&numbered, "%s-%u", name, file);
		journal->paths[file] = path_join(folder, buffer_string(&numbered));
		buffer_free(&numbered);
	}
}

static void close_file(Journal *journal)
{
	if (journal->descriptor >= 0)
		close(journal->descriptor);
	journal->descriptor = -1;
}

void journal_free(Journal *journal)
{
	close_file(journal);
	free(journal->paths[0]);
	free(journal->paths[1]);
	buffer_free(&journal->block);
}

bool journal_measure(const Journal *journal, uint64_t *size, Error *error)
{
	const char *path = journal->paths[journal->committed.file];
	struct stat status = {0};
	if (journal->committed.size && stat(path, &status) != 0)
		return errno == ENOENT ? fail_damaged(error, path, "is missing")
		                       : fail_system(error, "cannot read %s", path);
	*size = status.st_size;
	return true;
}

typedef struct Scan {
	const char *path;
	int descriptor;
	uint64_t offset, end;
	uint64_t checksum;
	Buffer block;
} Scan;

static bool read_more(Scan *scan, uint64_t size, Error *error)
{
	if (size > scan->end - scan->offset)
		return fail_damaged(error, scan->path, "has a block of the wrong size");
	size_t expected = scan->block.size + size;
	if (!read_range(scan->descriptor, scan->offset, size, &scan->block))
		return fail_system(error, "cannot read %s", scan->path);
	scan->offset += size;
	return scan->block.size == expected || fail_damaged(error, scan->path, "is cut short");
}

static bool read_block(Scan *scan, Error *error)
{
	scan->block.size = 0;
	if (!read_more(scan, BLOCK_HEAD, error) ||
	    !read_more(scan, le64toh(load_64(scan->block.bytes + CHECKSUM_SIZE)), error))
		return false;
	scan->checksum =
		hash_text(text_after(buffer_text(&scan->block), CHECKSUM_SIZE), scan->checksum);
	return scan->checksum == le64toh(load_64(scan->block.bytes)) ||
	       fail_damaged(error, scan->path, "fails its checksum");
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

bool journal_read(const Journal *journal, StateVisitor *visit, void *context, Error *error)
{
	Extent extent = journal->committed;
	if (extent.size == 0)
		return true;
	Scan scan = {.path = journal->paths[extent.file], .end = extent.size};
	scan.descriptor = open(scan.path, O_RDONLY | O_CLOEXEC);
	if (scan.descriptor < 0)
		return fail_system(error, "cannot read %s", scan.path);
	bool ok = true;
	while (ok && scan.offset < scan.end) {
		ok = read_block(&scan, error);
		if (ok && visit && !visit_block(buffer_text(&scan.block), visit, context))
			ok = fail_damaged(error, scan.path, "holds a record that cannot be read");
	}
	close(scan.descriptor);
	buffer_free(&scan.block);
	return ok && (scan.checksum == extent.checksum ||
	              fail_damaged(error, scan.path, "does not belong to the manifest"));
}

static bool open_file(Journal *journal, Error *error)
{
	const char *path = journal->paths[journal->written.file];
	bool existed = access(path, F_OK) == 0;
	journal->descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (journal->descriptor < 0)
		return fail_system(error, "cannot write %s", path);
	/* A killed run may have left its last manifest unsynced, and the one before names this file. */
	if (!(existed && journal->rooted) && !folder_sync_parent(path, error))
		return false;
	journal->rooted = true;
	return ftruncate(journal->descriptor, (off_t)journal->written.size) == 0 ||
	       fail_system(error, "cannot write %s", path);
}

void journal_touch(Journal *journal)
{
	if (!journal->failed && journal->descriptor < 0)
		journal->failed = !open_file(journal, &journal->failure);
}

static void store_64(char *to, uint64_t number)
{
	number = htole64(number);
	memcpy(to, &number, sizeof number);
}

static void write_block(Journal *journal)
{
	Text block = buffer_text(&journal->block);
	Extent *written = &journal->written;
	journal->block.size = 0;
	journal_touch(journal);
	if (journal->failed)
		return;
	store_64(journal->block.bytes + CHECKSUM_SIZE, block.size - BLOCK_HEAD);
	written->checksum = hash_text(text_after(block, CHECKSUM_SIZE), written->checksum);
	written->size += block.size;
	store_64(journal->block.bytes, written->checksum);
	if (!write_all(journal->descriptor, block)) {
		error_set_system(&journal->failure, "cannot write %s", journal->paths[written->file]);
		journal->failed = true;
	}
}

void journal_restart(Journal *journal)
{
	close_file(journal);
	journal->block.size = 0;
	journal->written = (Extent){.file = !journal->committed.file};
}

void journal_put(Journal *journal, unsigned section, Text record)
{
	Buffer *block = &journal->block;
	if (block->size == 0) {
		buffer_reserve(block, BLOCK_HEAD);
		block->size = BLOCK_HEAD;
	}
	pack_unsigned(block, section);
	pack_text(block, record);
	journal->written.records++;
	if (block->size >= FULL_BLOCK)
		write_block(journal);
}

bool journal_sync(Journal *journal, Error *error)
{
	if (journal->block.size)
		write_block(journal);
	if (journal->failed) {
		*error = journal->failure;
		return false;
	}
	Extent written = journal->written, committed = journal->committed;
	bool grown = written.size > (written.file == committed.file ? committed.size : 0);
	return !grown || fdatasync(journal->descriptor) == 0 ||
	       fail_system(error, "cannot write %s", journal->paths[written.file]);
}

void journal_commit(Journal *journal)
{
	/* Only room is at stake: the file is emptied again before it is next used. */
	if (journal->written.file != journal->committed.file) {
		int ignored = truncate(journal->paths[journal->committed.file], 0);
		(void)ignored;
	}
	journal->committed = journal->written;
}

bool journal_clear(Journal *journal, Error *error)
{
	const char *path = journal->paths[journal->committed.file];
	close_file(journal);
	journal->written = journal->committed = (Extent){.file = journal->committed.file};
	return truncate(path, 0) == 0 || fail_system(error, "cannot write %s", path);
}
