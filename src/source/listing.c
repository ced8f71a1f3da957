#include "source/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
	DATED_GENERATION = 1,
	LONGEST_GENERATION = 3, /* digits; more are a date */
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

Found *listing_add(Listing *listing, const char *path, const struct stat *status)
{
	RESERVE(listing->files, listing->capacity, listing->count + 1);
	Found *file = &listing->files[listing->count++];
	*file = (Found){.path = arena_string(&listing->paths, text_of(path)),
	                .device = status->st_dev,
	                .inode = status->st_ino,
	                .size = (uint64_t)status->st_size,
	                .modified = status->st_mtim,
	                .status_changed = timespec_micros(status->st_ctim),
	                .has_blocks = status->st_blocks > 0,
	                .descriptor = -1,
	                .log_size = strlen(path)};
	return file;
}

void listing_free(Listing *listing)
{
	free(listing->files);
	arena_free(&listing->paths);
	*listing = (Listing){0};
}

static uint64_t digest(const Listing *listing)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (!found_is_lost(&listing->files[i]))
			sum += hash_text(text_of(listing->files[i].path), listing->files[i].inode);
	return sum;
}

bool listings_agree(const Listing *a, const Listing *b)
{
	return digest(a) == digest(b);
}

static Text less_suffix(Text text, const char *suffix)
{
	size_t size = strlen(suffix);
	if (text.size > size && text_is(text_after(text, text.size - size), suffix))
		text.size -= size;
	return text;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const Found *)a)->path, ((const Found *)b)->path);
}

static int compare_with_path(const void *path, const void *file)
{
	return text_compare(*(const Text *)path, text_of(((const Found *)file)->path));
}

/* data.1 and data.2 are generations only beside `data`, or if they look like a log's. */
static void find_generation(const Listing *by_path, Found *file)
{
	Text name = less_suffix(less_suffix(text_of(file->path), ".gz"), ".zst");
	Text log = name;
	while (log.size && (is_digit(log.bytes[log.size - 1]) || log.bytes[log.size - 1] == '-' ||
	                    log.bytes[log.size - 1] == '_'))
		log.size--;
	if (log.size == name.size)
		return;
	Text suffix = text_after(name, log.size);
	bool dotted = log.size && log.bytes[log.size - 1] == '.';
	if (dotted)
		log.size--;
	else /* The digits of `app2-20260101` that come before the separator are the log's own. */
		while (log.size < name.size && is_digit(name.bytes[log.size]))
			log.size++;
	if (log.size == name.size ||
	    (less_suffix(log, "log").size == log.size &&
	     !bsearch(&log, by_path->files, by_path->count, sizeof *file, compare_with_path)))
		return;
	file->log_size = log.size;
	file->generation = DATED_GENERATION;
	if (dotted && suffix.size <= LONGEST_GENERATION && is_digit(suffix.bytes[0]))
		file->generation += (int)strtol(suffix.bytes, NULL, 10);
}

static int compare_ages(const void *first, const void *second)
{
	const Found *a = first, *b = second;
	int order = COMPARE(a->modified.tv_sec, b->modified.tv_sec);
	if (!order)
		order = COMPARE(a->modified.tv_nsec, b->modified.tv_nsec);
	if (!order)
		order = text_compare(found_log(a), found_log(b));
	if (!order)
		order = COMPARE(b->generation, a->generation);
	if (!order) /* A file that has lost its name came before the one that has it now. */
		order = COMPARE(found_is_lost(b), found_is_lost(a));
	return order ? order : strcmp(a->path, b->path);
}

void listing_sort(Listing *listing)
{
	if (listing->count < 2)
		return;
	qsort(listing->files, listing->count, sizeof *listing->files, compare_paths);
	for (size_t i = 0; i < listing->count; i++)
		find_generation(listing, &listing->files[i]);
	qsort(listing->files, listing->count, sizeof *listing->files, compare_ages);
}

int found_open(const Found *file)
{
	if (file->descriptor >= 0)
		return fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
	/* O_NONBLOCK, in case a FIFO has taken its place. */
	int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
	    (status.st_dev == file->device && status.st_ino == file->inode))
		return descriptor;
	close(descriptor);
	errno = ENOENT;
	return -1;
}

uint64_t found_stamp(const Found *file)
{
	uint64_t facts[] = {file->device, file->inode, file->size, (uint64_t)file->modified.tv_sec,
	                    (uint64_t)file->modified.tv_nsec};
	return hash_text((Text){(const char *)facts, sizeof facts}, 0) | 1;
}

size_t descriptor_allowance(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? LESSER(limit.rlim_cur / 8, 128) : 1;
}
