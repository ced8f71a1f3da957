#include "source/file/index.h"

#include "source/file/rotation.h"
#include "util/hash.h"

/* Seeds that keep the kinds of key apart. */
enum {
	WHOLE_PATH = 1,
	BASE_NAME,
	WHOLE_HEAD,
};

struct IndexEntry {
	uint64_t key;
	TrackedFile *tracked;
	IndexEntry *next;
};

void index_start(TrackedFileIndex *index, size_t expected)
{
	size_t size = 16;
	while (size < 4 * expected)
		size *= 2;
	*index = (TrackedFileIndex){.buckets = allocate_zeroed(size, sizeof *index->buckets),
	                            .mask = size - 1};
}

void index_free(TrackedFileIndex *index)
{
	free(index->buckets);
	arena_free(&index->arena);
}

static IndexEntry **bucket(const TrackedFileIndex *index, uint64_t key)
{
	return &index->buckets[(key ^ key >> 32) & index->mask];
}

static void add(TrackedFileIndex *index, uint64_t key, TrackedFile *tracked)
{
	IndexEntry *entry = ARENA_NEW(&index->arena, IndexEntry);
	*entry = (IndexEntry){key, tracked, *bucket(index, key)};
	*bucket(index, key) = entry;
}

static void find(const TrackedFileIndex *index, uint64_t key, TrackedFileList *found)
{
	for (const IndexEntry *entry = *bucket(index, key); entry; entry = entry->next)
		if (entry->key == key)
			tracked_file_list_add(found, entry->tracked);
}

void index_add_stamp(TrackedFileIndex *index, TrackedFile *tracked)
{
	if (tracked->stamp)
		add(index, tracked->stamp, tracked);
}

void index_find_stamp(const TrackedFileIndex *index, uint64_t stamp, TrackedFileList *found)
{
	find(index, stamp, found);
}

void index_add_file(TrackedFileIndex *index, TrackedFile *tracked)
{
	add(index, hash_text(path_unpacked(tracked->name), WHOLE_PATH), tracked);
	Text log = path_less_tmp(tracked->name);
	if (!text_is(log, tracked->name))
		add(index, hash_text(log, WHOLE_PATH), tracked);
	add(index, hash_text(base_name(log), BASE_NAME), tracked);
	if (tracked->file_id)
		add(index, tracked->file_id, tracked);
}

void index_find_file(const TrackedFileIndex *index, const FileEntry *file, TrackedFileList *found)
{
	find(index, file_entry_id(file), found);
	find(index, hash_text(path_unpacked(file->path), WHOLE_PATH), found);
}

static void find_nearest(const TrackedFileIndex *index, Text path, TrackedFileList *found)
{
	size_t before = found->count;
	find(index, hash_text(path, WHOLE_PATH), found);
	Text name = base_name(path);
	if (found->count == before && name.size < path.size) {
		Text folder = text_between(path.bytes, name.bytes - 1);
		Buffer above = {0};
		buffer_add(&above, text_between(path.bytes, base_name(folder).bytes));
		buffer_add(&above, name);
		find(index, hash_text(buffer_text(&above), WHOLE_PATH), found);
		buffer_free(&above);
	}
	if (found->count == before)
		find(index, hash_text(name, BASE_NAME), found);
}

void index_find_originals(const TrackedFileIndex *index, const char *path, TrackedFileList *found)
{
	if (path_is_packed(path))
		find_nearest(index, path_unpacked(path), found);
	Buffer log = {0};
	for (size_t at = 0; next_log_of(path, &at, &log);)
		find_nearest(index, buffer_text(&log), found);
	buffer_free(&log);
}

uint64_t start_key(uint64_t head, Text samples)
{
	return samples.size ? hash_text(samples, head) : head;
}

uint64_t fingerprint_key(uint64_t start, uint64_t size, uint64_t tail)
{
	uint64_t facts[] = {start, size, tail};
	return hash_text((Text){(const char *)facts, sizeof facts}, 0);
}

static uint64_t tracked_file_start_key(const TrackedFile *tracked)
{
	return start_key(tracked->fingerprint.head,
	                 tracked_file_samples(tracked, tracked->fingerprint.size));
}

uint64_t tracked_file_fingerprint_key(const TrackedFile *tracked)
{
	return fingerprint_key(tracked_file_start_key(tracked), tracked->fingerprint.size,
	                       tracked->fingerprint.tail);
}

uint64_t named_fingerprint_key(uint64_t key, const char *path)
{
	return hash_text(base_name(text_of(path)), key);
}

static const IndexEntry *find_first(const TrackedFileIndex *index, uint64_t key)
{
	const IndexEntry *entry = *bucket(index, key);
	while (entry && entry->key != key)
		entry = entry->next;
	return entry;
}

void index_add_fingerprint(TrackedFileIndex *index, TrackedFile *tracked)
{
	uint64_t start = tracked_file_start_key(tracked),
			 size_seen = fingerprint_key(start, tracked->fingerprint.size, 0);
	index->head_sizes[LESSER(tracked->fingerprint.size, FINGERPRINT_HEAD_SIZE)] = true;
	if (!find_first(index, size_seen)) {
		add(index, size_seen, tracked);
		add(index, start, tracked);
	}
	uint64_t key = tracked_file_fingerprint_key(tracked);
	add(index, key, tracked);
	add(index, named_fingerprint_key(key, tracked->name), tracked);
}

static uint64_t head_key(uint64_t head)
{
	return hash_text((Text){(const char *)&head, sizeof head}, WHOLE_HEAD);
}

void index_add_heads(TrackedFileIndex *index, TrackedFile *tracked)
{
	const Fingerprint known[] = {tracked->fingerprint, tracked->reach};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i].size >= FINGERPRINT_HEAD_SIZE && !find_first(index, head_key(known[i].head)))
			add(index, head_key(known[i].head), tracked);
}

TrackedFile *index_find_head(const TrackedFileIndex *index, uint64_t head)
{
	const IndexEntry *entry = find_first(index, head_key(head));
	return entry ? entry->tracked : NULL;
}

void index_find_start(const TrackedFileIndex *index, uint64_t key, TrackedFileList *found)
{
	find(index, key, found);
}

void index_find_fingerprint(TrackedFileIndex *index, uint64_t key, size_t limit,
                            TrackedFileList *found)
{
	for (IndexEntry **link = bucket(index, key); *link && limit;) {
		IndexEntry *entry = *link;
		if (entry->key == key && entry->tracked->holder) {
			*link = entry->next;
			continue;
		}
		if (entry->key == key) {
			tracked_file_list_add(found, entry->tracked);
			limit--;
		}
		link = &entry->next;
	}
}
