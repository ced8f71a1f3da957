#include "checkpoint/ledger.h"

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

void ledger_init(Ledger *ledger, const char *folder, const char *name)
{
	*ledger = (Ledger){.descriptor = -1};
	for (unsigned file = 0; file < 2; file++) {
		Buffer numbered = {0};
		buffer_printf(&numbered, "%s-%u", name, file);
		ledger->paths[file] = path_join(folder, buffer_string(&numbered));
		buffer_free(&numbered);
	}
}

static void close_file(Ledger *ledger)
{
	if (ledger->descriptor >= 0)
		close(ledger->descriptor);
	ledger->descriptor = -1;
}

void ledger_free(Ledger *ledger)
{
	close_file(ledger);
	free(ledger->paths[0]);
	free(ledger->paths[1]);
	buffer_free(&ledger->block);
}

bool ledger_measure(const Ledger *ledger, uint64_t *size, Error *error)
{
	const char *path = ledger->paths[ledger->committed.file];
	struct stat status = {0};
	if (ledger->committed.size && stat(path, &status) != 0)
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

bool ledger_read(const Ledger *ledger, StateVisitor *visit, void *context, Error *error)
{
	Extent extent = ledger->committed;
	if (extent.size == 0)
		return true;
	Scan scan = {.path = ledger->paths[extent.file], .end = extent.size};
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

static bool open_file(Ledger *ledger, Error *error)
{
	const char *path = ledger->paths[ledger->written.file];
	bool existed = access(path, F_OK) == 0;
	ledger->descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (ledger->descriptor < 0)
		return fail_system(error, "cannot write %s", path);
	/* A killed run may have left its last manifest unsynced, and the one before names this file. */
	if (!(existed && ledger->rooted) && !folder_sync_parent(path, error))
		return false;
	ledger->rooted = true;
	return ftruncate(ledger->descriptor, (off_t)ledger->written.size) == 0 ||
	       fail_system(error, "cannot write %s", path);
}

void ledger_touch(Ledger *ledger)
{
	if (!ledger->failed && ledger->descriptor < 0)
		ledger->failed = !open_file(ledger, &ledger->failure);
}

static void store_64(char *to, uint64_t number)
{
	number = htole64(number);
	memcpy(to, &number, sizeof number);
}

static void write_block(Ledger *ledger)
{
	Text block = buffer_text(&ledger->block);
	Extent *written = &ledger->written;
	ledger->block.size = 0;
	ledger_touch(ledger);
	if (ledger->failed)
		return;
	store_64(ledger->block.bytes + CHECKSUM_SIZE, block.size - BLOCK_HEAD);
	written->checksum = hash_text(text_after(block, CHECKSUM_SIZE), written->checksum);
	written->size += block.size;
	store_64(ledger->block.bytes, written->checksum);
	if (!write_all(ledger->descriptor, block)) {
		error_set_system(&ledger->failure, "cannot write %s", ledger->paths[written->file]);
		ledger->failed = true;
	}
}

void ledger_restart(Ledger *ledger)
{
	close_file(ledger);
	ledger->block.size = 0;
	ledger->written = (Extent){.file = !ledger->committed.file};
}

void ledger_put(Ledger *ledger, unsigned section, Text record)
{
	Buffer *block = &ledger->block;
	if (block->size == 0) {
		buffer_reserve(block, BLOCK_HEAD);
		block->size = BLOCK_HEAD;
	}
	pack_unsigned(block, section);
	pack_text(block, record);
	ledger->written.records++;
	if (block->size >= FULL_BLOCK)
		write_block(ledger);
}

bool ledger_sync(Ledger *ledger, Error *error)
{
	if (ledger->block.size)
		write_block(ledger);
	if (ledger->failed) {
		*error = ledger->failure;
		return false;
	}
	Extent written = ledger->written, committed = ledger->committed;
	bool grown = written.size > (written.file == committed.file ? committed.size : 0);
	return !grown || fdatasync(ledger->descriptor) == 0 ||
	       fail_system(error, "cannot write %s", ledger->paths[written.file]);
}

void ledger_commit(Ledger *ledger)
{
	/* Only room is at stake: the file is emptied again before it is next used. */
	if (ledger->written.file != ledger->committed.file && ledger->committed.size) {
		int ignored = truncate(ledger->paths[ledger->committed.file], 0);
		(void)ignored;
	}
	ledger->committed = ledger->written;
}

bool ledger_clear(Ledger *ledger, Error *error)
{
	const char *path = ledger->paths[ledger->committed.file];
	close_file(ledger);
	ledger->written = ledger->committed = (Extent){.file = ledger->committed.file};
	return truncate(path, 0) == 0 || fail_system(error, "cannot write %s", path);
}
