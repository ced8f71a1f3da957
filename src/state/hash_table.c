/*
 * Open addressing with linear probing. A slot holds the hash beside the pointer, so a probe
 * touches an entry only when it is almost surely the one, and growing touches none. Removal shifts
 * the slots that follow back, which leaves no tombstones.
 */
#include "state/hash_table.h"

#include "util/huge_pages.h"
#include "util/region.h"

enum {
	FIRST_CAPACITY = 4,
	CACHED_CAPACITY = 1024, /* tables this small gain nothing from prefetching */
	LARGE_CAPACITY = 8192,
	LAG = 12,
	EXACT_CLASSES = 32,
	SIZE_CLASSES = EXACT_CLASSES + 32,
};

struct __attribute__((packed)) HashTableSlot {
	char *payload;
	uint32_t hash;
};

void table_init(HashTable *table, KeyShape shape, size_t payload_size)
{
	*table = (HashTable){.shape = shape, .payload_size = (payload_size + 7) & ~(size_t)7};
}

void table_free(HashTable *table)
{
	REGION_FREE(table->slots, table->mask + 1);
	free(table->removed);
	arena_free(&table->entries);
	table_init(table, table->shape, table->payload_size);
}

/* The room for a key. A long one is rounded up to a power of two, so that it can be reused. */
static size_t key_room(Text whole_key, size_t *class)
{
	size_t words = (whole_key.size + 7) / 8;
	if (words < EXACT_CLASSES) {
		*class = words;
		return words * 8;
	}
	unsigned bits = 64 - __builtin_clzll(words - 1);
	*class = EXACT_CLASSES + bits;
	return (size_t)8 << bits;
}

static inline bool holds_key(const HashTable *table, const char *payload, Key key)
{
	return entry_header(payload)->key_size == key.size &&
	       bytes_equal(payload + table->payload_size, key.bytes, key.size);
}

ALWAYS_INLINE HashTableSlot *probe(const HashTable *table, Key key)
{
	for (size_t at = key.hash & table->mask;; at = (at + 1) & table->mask) {
		HashTableSlot *slot = &table->slots[at];
		if (!slot->payload)
			return slot;
		if (slot->hash == key.hash && holds_key(table, slot->payload, key))
			return slot;
	}
}

static void grow(HashTable *table)
{
	size_t old_capacity = table->slots ? table->mask + 1 : 0;
	size_t capacity = GREATER(old_capacity * 2, FIRST_CAPACITY);
	HashTableSlot *slots = region_allocate_zeroed(capacity * sizeof *slots);
	if (capacity >= LARGE_CAPACITY)
		advise_huge_pages(slots, capacity * sizeof *slots);
	for (size_t i = 0; i < old_capacity; i++) {
		if (!table->slots[i].payload)
			continue;
		size_t at = table->slots[i].hash & (capacity - 1);
		while (slots[at].payload)
			at = (at + 1) & (capacity - 1);
		slots[at] = table->slots[i];
	}
	REGION_FREE(table->slots, old_capacity);
	table->slots = slots;
	table->mask = capacity - 1;
}

static void *insert(HashTable *table, HashTableSlot *slot, Key key)
{
	if (!slot || (table->count + 1) * 4 > (table->mask + 1) * 3) {
		grow(table);
		slot = probe(table, key);
	}
	size_t class;
	Text whole = key_with_tail(table->shape, key);
	size_t size = sizeof(EntryHeader) + table->payload_size + key_room(whole, &class);
	EntryHeader *header = table->removed ? table->removed[class] : NULL;
	if (header)
		memcpy(&table->removed[class], header, sizeof(void *));
	else
		header = arena_allocate_cold(&table->entries, size);
	*header = (EntryHeader){.key_size = key.size, .hash = key.hash};
	char *payload = memset(header + 1, 0, table->payload_size);
	bytes_copy(payload + table->payload_size, whole.bytes, whole.size);
	*slot = (HashTableSlot){payload, key.hash};
	table->count++;
	return payload;
}

void *table_find(const HashTable *table, Key key)
{
	return table->slots ? probe(table, key)->payload : NULL;
}

ALWAYS_INLINE void *upsert(HashTable *table, Key key)
{
	HashTableSlot *slot = table->slots ? probe(table, key) : NULL;
	return slot && slot->payload ? slot->payload : insert(table, slot, key);
}

void *table_upsert(HashTable *table, Key key)
{
	return upsert(table, key);
}

/* Prefetches and returns the first entry with the key's hash, which is almost surely the key's. */
static inline void *guess_entry(const HashTable *table, uint32_t hash)
{
	if (!table->slots)
		return NULL;
	size_t at = hash & table->mask;
	while ((table->slots[at].payload != NULL) & (table->slots[at].hash != hash))
		at = (at + 1) & table->mask;
	char *payload = table->slots[at].payload;
	if (payload) {
		prefetch(entry_header(payload));
		prefetch(payload + table->payload_size + 7);
	}
	return payload;
}

/*
 * Each key takes three steps: prefetch its slot, guess its entry, and check the guess. Each step
 * runs LAG keys behind the one before, so none waits for memory. `step` is 0 if all keys use one
 * table.
 */
ALWAYS_INLINE void probe_many(HashTable *const *tables, size_t step, const Key *keys,
                              const uint32_t *rows, size_t count, bool adds, void **payloads)
{
	if (count && tables[0]->mask < CACHED_CAPACITY) {
		for (size_t i = 0; i < count; i++)
			payloads[i] = adds ? upsert(tables[i * step], keys[rows[i]])
			                   : table_find(tables[i * step], keys[rows[i]]);
		return;
	}
	for (size_t ahead = 0; ahead < count + 2 * LAG; ahead++) {
		size_t middle = ahead - LAG, i = middle - LAG; /* these wrap, and are then skipped */
		if (ahead < count && tables[ahead * step]->slots) {
			const HashTable *table = tables[ahead * step];
			const HashTableSlot *slot = &table->slots[keys[rows[ahead]].hash & table->mask];
			prefetch(slot);
			prefetch((const char *)slot + 2 * sizeof *slot);
		}
		if (middle < count)
			payloads[middle] = guess_entry(tables[middle * step], keys[rows[middle]].hash);
		if (i >= count)
			continue;
		HashTable *table = tables[i * step];
		Key key = keys[rows[i]];
		if (payloads[i] ? !holds_key(table, payloads[i], key) : adds)
			payloads[i] = adds ? upsert(table, key) : table_find(table, key);
	}
}

void tables_find_many(const HashTable *const *tables, const Key *keys, const uint32_t *rows,
                      size_t count, void **payloads)
{
	probe_many((HashTable *const *)tables, 1, keys, rows, count, false, payloads);
}

void table_upsert_many(HashTable *table, const Key *keys, const uint32_t *rows, size_t count,
                       void **payloads)
{
	probe_many(&table, 0, keys, rows, count, true, payloads);
}

void tables_upsert_many(HashTable *const *tables, const Key *keys, const uint32_t *rows,
                        size_t count, void **payloads)
{
	probe_many(tables, 1, keys, rows, count, true, payloads);
}

void table_remove(HashTable *table, void *payload)
{
	EntryHeader *header = entry_header(payload);
	size_t hole = header->hash & table->mask;
	while (table->slots[hole].payload != payload)
		hole = (hole + 1) & table->mask;
	for (size_t at = (hole + 1) & table->mask; table->slots[at].payload;
	     at = (at + 1) & table->mask) {
		size_t from_home = (at - table->slots[at].hash) & table->mask;
		if (from_home >= ((at - hole) & table->mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].payload = NULL;
	table->count--;

	size_t class;
	key_room(key_with_tail(table->shape, table_key(table, payload)), &class);
	if (!table->removed)
		table->removed = allocate_zeroed(SIZE_CLASSES, sizeof(void *));
	memcpy(header, &table->removed[class], sizeof(void *));
	table->removed[class] = header;
}

void *table_next(const HashTable *table, size_t *cursor)
{
	enum {
		AHEAD = 16
	};
	while (table->slots && *cursor <= table->mask) {
		size_t at = (*cursor)++;
		const char *ahead = table->slots[(at + AHEAD) & table->mask].payload;
		if (ahead) {
			prefetch(entry_header(ahead));
			prefetch(ahead + table->payload_size + 7);
		}
		if (table->slots[at].payload)
			return table->slots[at].payload;
	}
	return NULL;
}

size_t table_size(const HashTable *table)
{
	return table->entries.size + (table->slots ? (table->mask + 1) * sizeof(HashTableSlot) : 0);
}
