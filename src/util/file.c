/* Reads and writes that retry, paths, syncing folders, and replacing a file by rename. */
#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/memory.h"

bool write_all(int descriptor, Text bytes)
{
	while (bytes.size) {
		ssize_t written = write(descriptor, bytes.bytes, bytes.size);
		if (written >= 0)
			bytes = text_after(bytes, written);
		else if (errno == EAGAIN) /* another process made a shared terminal non-blocking */
			poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

/* The request waits for nothing, and so leaves any failure for the sync to report. */
bool write_behind(int descriptor, Text bytes)
{
	if (!write_all(descriptor, bytes))
		return false;
	const off_t step = 4 << 20;
	off_t end = bytes.size >= 64 << 10 ? lseek(descriptor, 0, SEEK_CUR) : 0;
	if (end >= step && end % step < (off_t)bytes.size)
		sync_file_range(descriptor, 0, end - end % step, SYNC_FILE_RANGE_WRITE);
	return true;
}

bool read_range(int descriptor, uint64_t offset, size_t size, Buffer *out)
{
	while (size) {
		ssize_t got = pread(descriptor, buffer_reserve(out, size), size, (off_t)offset);
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got == 0;
		out->size += got;
		offset += got;
		size -= got;
	}
	return true;
}

char *path_join(const char *folder, const char *name)
{
	size_t size = strlen(folder);
	Buffer path = {0};
	buffer_printf(&path, "%s%s%s", folder, size && folder[size - 1] == '/' ? "" : "/", name);
	char *joined = copy_string(buffer_string(&path));
	buffer_free(&path);
	return joined;
}

char *path_parent(const char *path)
{
	char *copy = copy_string(path);
	char *parent = copy_string(dirname(copy));
	free(copy);
	return parent;
}

char *path_resolve(const char *path)
{
	char *resolved = realpath(path, NULL);
	if (resolved)
		return resolved;
	char *copy = copy_string(path), *parent = path_parent(path);
	if (strcmp(parent, path) == 0) {
		free(parent);
		return copy;
	}
	char *folder = path_resolve(parent);
	resolved = path_join(folder, basename(copy));
	free(folder);
	free(parent);
	free(copy);
	return resolved;
}

bool folder_sync(const char *folder, Error *error)
{
	int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* EINVAL means that this file system cannot sync a folder, which is not a failure. */
	bool synced = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
	if (!synced)
		error_set_system(error, "cannot sync %s", folder);
	if (descriptor >= 0)
		close(descriptor);
	return synced;
}

bool folder_sync_parent(const char *path, Error *error)
{
	char *parent = path_parent(path);
	bool synced = folder_sync(parent, error);
	free(parent);
	return synced;
}

bool folder_sync_ancestors(const char *path, Error *error)
{
	char *parent = path_parent(path);
	/* Stop at the root, or at a folder that weir cannot read or write, and so never changed. */
	bool synced = strcmp(parent, path) == 0 || access(parent, R_OK | W_OK) != 0 ||
	              (folder_sync(parent, error) && folder_sync_ancestors(parent, error));
	free(parent);
	return synced;
}

bool folder_make(const char *folder, mode_t mode, bool durable, Error *error)
{
	int result = mkdir(folder, mode);
	if (result != 0 && errno == ENOENT) {
		char *parent = path_parent(folder);
		bool made = folder_make(parent, 0777, durable, error);
		free(parent);
		if (!made)
			return false;
		result = mkdir(folder, mode);
	}
	if (result != 0)
		return errno == EEXIST || fail_system(error, "cannot create %s", folder);
	return !durable || folder_sync_parent(folder, error);
}

static void free_atomic_file(AtomicFile *file)
{
	free(file->path);
	free(file->hidden);
	*file = (AtomicFile){.descriptor = -1};
}

/* readdir allocates, which a signal handler may not. */
void folder_remove(const char *folder)
{
	int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (descriptor < 0)
		return;
	_Alignas(struct dirent64) char entries[4096];
	for (ssize_t size; (size = getdents64(descriptor, entries, sizeof entries)) > 0;) {
		const struct dirent64 *entry;
		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			if (entry->d_type != DT_DIR)
				unlinkat(descriptor, entry->d_name, 0);
		}
	}
	close(descriptor);
	rmdir(folder);
}

bool atomic_file_start(AtomicFile *file, const char *path, mode_t mode, Error *error)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	Buffer hidden = {0};
	buffer_printf(&hidden, "%.*s.%s.new", TEXT_ARGS(text_between(path, name)), name);
	*file = (AtomicFile){copy_string(path), copy_string(buffer_string(&hidden)), -1};
	buffer_free(&hidden);

	/* A file left by a crash is removed and not reopened, in case it is a link. */
	unlink(file->hidden);
	file->descriptor = open(file->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (file->descriptor >= 0)
		return true;
	error_set_system(error, "cannot create %s", file->hidden);
	free_atomic_file(file);
	return false;
}

static bool reopen_atomic_file(AtomicFile *file)
{
	if (file->descriptor < 0)
		file->descriptor = open(file->hidden, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	return file->descriptor >= 0;
}

bool atomic_file_write(AtomicFile *file, Text bytes, Error *error)
{
	return (reopen_atomic_file(file) && write_all(file->descriptor, bytes)) ||
	       fail_system(error, "cannot write %s", file->path);
}

bool atomic_file_suspend(AtomicFile *file, Error *error)
{
	int descriptor = file->descriptor;
	file->descriptor = -1;
	return descriptor < 0 || close(descriptor) == 0 ||
	       fail_system(error, "cannot write %s", file->path);
}

static bool rename_atomic_file(AtomicFile *file, bool durable, Error *error)
{
	if (durable && (!reopen_atomic_file(file) || fsync(file->descriptor) != 0))
		return fail_system(error, "cannot write %s", file->path);
	return atomic_file_suspend(file, error) &&
	       (rename(file->hidden, file->path) == 0 ||
	        fail_system(error, "cannot replace %s", file->path));
}

bool atomic_file_publish(AtomicFile *file, bool durable, Error *error)
{
	if (!rename_atomic_file(file, durable, error)) {
		atomic_file_discard(file);
		return false;
	}
	bool synced = !durable || folder_sync_parent(file->path, error);
	free_atomic_file(file);
	return synced;
}

void atomic_file_discard(AtomicFile *file)
{
	if (!file->path)
		return;
	if (file->descriptor >= 0)
		close(file->descriptor);
	unlink(file->hidden);
	free_atomic_file(file);
}
