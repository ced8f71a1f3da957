/*
 * A commit syncs what was added to the two ledgers, then renames a manifest that says how much of
 * each counts. A new folder gets a manifest before anything else, so a ledger without one is
 * damage. Staged output is published when its file is empty.
 */
#include "checkpoint/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "checkpoint/manifest.h"

/* Below these, a snapshot would save less than a disk block. */
enum {
	SPARE_BYTES = 4096,
	SPARE_RECORDS = 128
};

enum {
	LOOKS = 5
};

struct Checkpoint {
	char *folder;
	char *manifest_path;
	int lock; /* the folder itself */
	Manifest manifest;
	Ledger state, staged;
};

static bool take_lock(Checkpoint *checkpoint, bool wait, Error *error)
{
	if (flock(checkpoint->lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
		return true;
	if (errno == EWOULDBLOCK)
		error_set(error, STATUS_BUSY, "another run is using the checkpoint %s; add --wait to queue",
		          checkpoint->folder);
	else if (errno == EINTR)
		error_set(error, STATUS_BUSY, "stopped while waiting for the checkpoint %s",
		          checkpoint->folder);
	else
		error_set_system(error, "cannot lock the checkpoint %s", checkpoint->folder);
	return false;
}

static bool write_manifest(const Checkpoint *checkpoint, const Manifest *manifest, Error *error)
{
	Buffer text = {0};
	Draft draft = {0};
	bool ok = manifest_spell(manifest, &text, error) &&
	          draft_start(&draft, checkpoint->manifest_path, 0600, error) &&
	          draft_write(&draft, buffer_text(&text), error) && draft_publish(&draft, true, error);
	draft_discard(&draft);
	buffer_free(&text);
	return ok;
}

/* For a folder with no manifest. */
static bool check_unused(const Checkpoint *checkpoint, Error *error)
{
	DIR *folder = opendir(checkpoint->folder);
	if (!folder)
		return fail_system(error, "cannot read %s", checkpoint->folder);
	bool ledgers = false, others = false;
	for (struct dirent *entry; (entry = readdir(folder));) {
		Text name = text_of(entry->d_name);
		ledgers |= text_starts_with(name, "state-") || text_starts_with(name, "staged-");
		others |= name.bytes[0] != '.' && !text_is(name, "lost+found");
	}
	closedir(folder);
	if (ledgers)
		return fail_damaged(error, checkpoint->manifest_path, "is missing");
	return !others || fail(error, "%s holds other files and is no checkpoint; name a new folder",
	                       checkpoint->folder);
}

static bool create(Checkpoint *checkpoint, Error *error)
{
	if (fchmod(checkpoint->lock, 0700) != 0 && errno != EPERM)
		return fail_system(error, "cannot make %s private", checkpoint->folder);
	snprintf(checkpoint->manifest.id, sizeof checkpoint->manifest.id, "%016" PRIx64, random_64());
	return write_manifest(checkpoint, &checkpoint->manifest, error);
}

static bool read_manifest(Checkpoint *checkpoint, int descriptor, Error *error)
{
	const char *path = checkpoint->manifest_path;
	struct stat status;
	Buffer text = {0};
	bool ok =
		(fstat(descriptor, &status) == 0 && read_range(descriptor, 0, status.st_size, &text)) ||
		fail_system(error, "cannot read %s", path);
	json_decref(checkpoint->manifest.document);
	checkpoint->manifest.document = NULL;
	ok = ok && manifest_parse(&checkpoint->manifest, buffer_text(&text), path, error);
	buffer_free(&text);
	return ok;
}

static bool adopt(Ledger *ledger, Extent extent, bool may_be_emptied, Error *error)
{
	ledger->committed = extent;
	uint64_t size;
	if (!ledger_measure(ledger, &size, error))
		return false;
	if (may_be_emptied && size == 0)
		ledger->committed = (Extent){.file = extent.file};
	ledger->written = ledger->committed;
	return size >= ledger->committed.size ||
	       fail_damaged(error, ledger->paths[extent.file], "is cut short");
}

static bool load(Checkpoint *checkpoint, CheckpointAccess access, Error *error)
{
	int descriptor = open(checkpoint->manifest_path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0 && errno != ENOENT)
		return fail_system(error, "cannot read %s", checkpoint->manifest_path);
	if (descriptor < 0 && !check_unused(checkpoint, error))
		return false;
	if (descriptor < 0)
		return access == CHECKPOINT_LOOK
		           ? fail(error, "%s is empty, and no checkpoint", checkpoint->folder)
		           : create(checkpoint, error);
	bool ok = read_manifest(checkpoint, descriptor, error);
	close(descriptor);
	return ok && adopt(&checkpoint->state, checkpoint->manifest.state, false, error) &&
	       adopt(&checkpoint->staged, checkpoint->manifest.staged, true, error);
}

/* Without the lock, a run may empty a file between our reading its name and its size. */
static bool look(Checkpoint *checkpoint, Error *error)
{
	for (unsigned tries = 0; tries < LOOKS; tries++)
		if (load(checkpoint, CHECKPOINT_LOOK, error))
			return true;
	return false;
}

static bool open_folder(Checkpoint *checkpoint, CheckpointAccess access, Error *error)
{
	if (access != CHECKPOINT_LOOK && !folder_make(checkpoint->folder, 0700, true, error))
		return false;
	checkpoint->lock = open(checkpoint->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (checkpoint->lock < 0)
		return fail_system(error, "cannot open the checkpoint %s", checkpoint->folder);
	if (access == CHECKPOINT_LOOK)
		return look(checkpoint, error);
	if (!take_lock(checkpoint, access == CHECKPOINT_WAIT, error) ||
	    !load(checkpoint, access, error))
		return false;
	/* Output must be whole, and its commit durable, before any of it is published. */
	return !checkpoint_has_staged(checkpoint) ||
	       (ledger_read(&checkpoint->staged, NULL, NULL, error) &&
	        folder_sync(checkpoint->folder, error));
}

Checkpoint *checkpoint_open(const char *folder, CheckpointAccess access, Error *error)
{
	Checkpoint *checkpoint = allocate_zeroed(1, sizeof *checkpoint);
	checkpoint->folder = copy_string(folder);
	checkpoint->manifest_path = path_join(folder, MANIFEST_NAME);
	checkpoint->lock = -1;
	ledger_init(&checkpoint->state, folder, "state");
	ledger_init(&checkpoint->staged, folder, "staged");
	if (open_folder(checkpoint, access, error))
		return checkpoint;
	checkpoint_close(checkpoint);
	return NULL;
}

void checkpoint_close(Checkpoint *checkpoint)
{
	if (!checkpoint)
		return;
	ledger_free(&checkpoint->state);
	ledger_free(&checkpoint->staged);
	json_decref(checkpoint->manifest.document);
	if (checkpoint->lock >= 0)
		close(checkpoint->lock);
	free(checkpoint->manifest_path);
	free(checkpoint->folder);
	free(checkpoint);
}

const char *checkpoint_id(const Checkpoint *checkpoint)
{
	return checkpoint->manifest.id;
}

const json_t *checkpoint_document(const Checkpoint *checkpoint)
{
	return checkpoint->manifest.document;
}

uint64_t checkpoint_state_size(const Checkpoint *checkpoint)
{
	return checkpoint->state.committed.size;
}

bool checkpoint_read_state(Checkpoint *checkpoint, StateVisitor *visit, void *context, Error *error)
{
	return ledger_read(&checkpoint->state, visit, context, error);
}

bool checkpoint_wants_snapshot(const Checkpoint *checkpoint, uint64_t live_records)
{
	Extent log = checkpoint->state.committed;
	return log.size > 2 * checkpoint->manifest.snapshot_size + SPARE_BYTES ||
	       log.records > 3 * live_records + SPARE_RECORDS;
}

void checkpoint_start_snapshot(Checkpoint *checkpoint)
{
	ledger_restart(&checkpoint->state);
}

void checkpoint_put_state(Checkpoint *checkpoint, unsigned section, Text record)
{
	ledger_put(&checkpoint->state, section, record);
}

bool checkpoint_stage(Checkpoint *checkpoint, unsigned section, Text record, Error *error)
{
	Ledger *staged = &checkpoint->staged;
	if (staged->written.file == staged->committed.file)
		ledger_restart(staged);
	ledger_put(staged, section, record);
	if (staged->failed)
		*error = staged->failure;
	return !staged->failed;
}

bool checkpoint_has_staged(const Checkpoint *checkpoint)
{
	return checkpoint->staged.committed.size > 0;
}

bool checkpoint_read_staged(Checkpoint *checkpoint, StateVisitor *visit, void *context,
                            Error *error)
{
	return ledger_read(&checkpoint->staged, visit, context, error);
}

bool checkpoint_mark_published(Checkpoint *checkpoint, Error *error)
{
	return !checkpoint_has_staged(checkpoint) || ledger_clear(&checkpoint->staged, error);
}

bool checkpoint_commit(Checkpoint *checkpoint, json_t *document, Error *error)
{
	Ledger *state = &checkpoint->state, *staged = &checkpoint->staged;
	/* Even an empty state file shows, should the manifest vanish, that there was one. */
	if (!checkpoint->manifest.document)
		ledger_touch(state);
	bool ok = ledger_sync(state, error) && ledger_sync(staged, error);

	Manifest next = checkpoint->manifest;
	if (state->written.file != state->committed.file || state->committed.size == 0)
		next.snapshot_size = state->written.size;
	next.state = state->written;
	next.staged = staged->written;
	next.document = document;
	if (!ok || !write_manifest(checkpoint, &next, error)) {
		json_decref(document);
		return false;
	}
	json_decref(checkpoint->manifest.document);
	checkpoint->manifest = next;
	ledger_commit(state);
	ledger_commit(staged);
	return true;
}
