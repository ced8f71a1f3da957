#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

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
	return path.bytes;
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
	/* EINVAL is from a file system that has no way to sync a folder. */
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

static void forget_draft(Draft *draft)
{
	free(draft->path);
	free(draft->hidden);
	*draft = (Draft){.descriptor = -1};
}

bool draft_start(Draft *draft, const char *path, mode_t mode, Error *error)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	Buffer hidden = {0};
	buffer_printf(&hidden, "%.*s.%s.new", TEXT_ARGS(text_between(path, name)), name);
	*draft = (Draft){copy_string(path), hidden.bytes, -1};

	/* What a crash left is removed rather than opened, in case it is a link. */
	unlink(draft->hidden);
	draft->descriptor = open(draft->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (draft->descriptor >= 0)
		return true;
	error_set_system(error, "cannot create %s", draft->hidden);
	forget_draft(draft);
	return false;
}

static bool wake_draft(Draft *draft)
{
	if (draft->descriptor < 0)
		draft->descriptor = open(draft->hidden, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	return draft->descriptor >= 0;
}

bool draft_write(Draft *draft, Text bytes, Error *error)
{
	return (wake_draft(draft) && write_all(draft->descriptor, bytes)) ||
	       fail_system(error, "cannot write %s", draft->path);
}

bool draft_rest(Draft *draft, Error *error)
{
	int descriptor = draft->descriptor;
	draft->descriptor = -1;
	return descriptor < 0 || close(descriptor) == 0 ||
	       fail_system(error, "cannot write %s", draft->path);
}

static bool rename_draft(Draft *draft, bool durable, Error *error)
{
	if (durable && (!wake_draft(draft) || fsync(draft->descriptor) != 0))
		return fail_system(error, "cannot write %s", draft->path);
	return draft_rest(draft, error) && (rename(draft->hidden, draft->path) == 0 ||
	                                    fail_system(error, "cannot replace %s", draft->path));
}

bool draft_publish(Draft *draft, bool durable, Error *error)
{
	if (!rename_draft(draft, durable, error)) {
		draft_discard(draft);
		return false;
	}
	bool synced = !durable || folder_sync_parent(draft->path, error);
	forget_draft(draft);
	return synced;
}

void draft_discard(Draft *draft)
{
	if (!draft->path)
		return;
	if (draft->descriptor >= 0)
		close(draft->descriptor);
	unlink(draft->hidden);
	forget_draft(draft);
}
