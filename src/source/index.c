#include "source/index.h"

#include "base/hash.h"

#define SUFFIX_STARTS ".-_"

/* Seeds that keep the kinds of key apart. */
enum {
	WHOLE_NAME = 1,
	NAME_STEM,
};

struct IndexEntry {
	uint64_t key;
	Cursor *cursor;
	IndexEntry *next;
};

void index_start(CursorIndex *index, size_t expected)
{
	size_t size = 16;
	while (size < 4 * expected)
		size *= 2;
	*index =
		(CursorIndex){.buckets = allocate_zeroed(size, sizeof *index->buckets), .mask = size - 1};
}

void index_free(CursorIndex *index)
{
	free(index->buckets);
	arena_free(&index->arena);
}

static IndexEntry **bucket(const CursorIndex *index, uint64_t key)
{
	return &index->buckets[(key ^ key >> 32) & index->mask];
}

static void add(CursorIndex *index, uint64_t key, Cursor *cursor)
{
	IndexEntry *entry = ARENA_NEW(&index->arena, IndexEntry);
	*entry = (IndexEntry){key, cursor, *bucket(index, key)};
	*bucket(index, key) = entry;
}

static void find(const CursorIndex *index, uint64_t key, Cursors *found)
{
	for (const IndexEntry *entry = *bucket(index, key); entry; entry = entry->next)
		if (entry->key == key)
			cursors_add(found, entry->cursor);
}

void index_add_stamp(CursorIndex *index, Cursor *cursor)
{
	if (cursor->stamp)
		add(index, cursor->stamp, cursor);
}

void index_find_stamp(const CursorIndex *index, uint64_t stamp, Cursors *found)
{
	find(index, stamp, found);
}

/* Where the next suffix of a name could start, after `previous` or else in its last part. */
static const char *next_suffix(const char *name, const char *previous)
{
	const char *from = previous ? previous : strrchr(name, '/');
	return strpbrk(from ? from + 1 : name, SUFFIX_STARTS);
}

void index_add_name(CursorIndex *index, Cursor *cursor)
{
	const char *name = cursor->name;
	add(index, hash_text(text_of(name), WHOLE_NAME), cursor);
	for (const char *end = next_suffix(name, NULL); end; end = next_suffix(name, end))
		add(index, hash_text(text_between(name, end), NAME_STEM), cursor);
}

void index_find_name(const CursorIndex *index, const char *name, Cursors *found)
{
	find(index, hash_text(text_of(name), WHOLE_NAME), found);
}

void index_find_related(const CursorIndex *index, const char *name, Cursors *found)
{
	index_find_name(index, name, found);
	find(index, hash_text(text_of(name), NAME_STEM), found);
	for (const char *end = next_suffix(name, NULL); end; end = next_suffix(name, end))
		find(index, hash_text(text_between(name, end), WHOLE_NAME), found);
}

bool names_are_related(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	const char *suffix = *a ? a : b;
	return (!*a || !*b) && (!*suffix || (strchr(SUFFIX_STARTS, *suffix) && !strchr(suffix, '/')));
}

void index_add_head(CursorIndex *index, Cursor *cursor)
{
	index->head_sizes[LESSER(cursor->mark.size, MARK_HEAD_SIZE)] = true;
	add(index, cursor->mark.head, cursor);
}

void index_find_head(CursorIndex *index, Text head, Cursors *found)
{
	uint64_t hash = EMPTY_HEAD_HASH;
	for (size_t size = 1; size <= head.size; size++) {
		hash = head_hash_add(hash, head.bytes[size - 1]);
		if (!index->head_sizes[size])
			continue;
		for (IndexEntry **link = bucket(index, hash); *link;) {
			IndexEntry *entry = *link;
			if (entry->key == hash && entry->cursor->holder) {
				*link = entry->next;
				continue;
			}
			if (entry->key == hash)
				cursors_add(found, entry->cursor);
			link = &entry->next;
		}
	}
}
