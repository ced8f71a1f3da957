/*
 * A hash table from keys to payloads of one size. A payload starts zeroed, is aligned to 8, and
 * stays where it is until removed. The order of iteration differs from run to run, so it must
 * never reach the output.
 */
#ifndef WEIR_STATE_TABLE_H
#define WEIR_STATE_TABLE_H

#include "state/key.h"

typedef struct TableSlot TableSlot;

typedef struct Table {
	KeyShape shape;
	size_t payload_size;
	size_t count;
	size_t mask;
	TableSlot *slots;
	Arena entries;
	void **removed; /* entries to reuse, in a list per size */
} Table;

/* It comes just before each payload; the key's bytes come just after. */
typedef struct EntryHeader {
	uint32_t key_size : 28;
	uint32_t marks : 4; /* the owner's; they start clear */
	uint32_t hash;
} EntryHeader;

static inline EntryHeader *entry_header(const void *payload)
{
	return (EntryHeader *)payload - 1;
}

static inline Key table_key(const Table *table, const void *payload)
{
	const EntryHeader *header = entry_header(payload);
	return (Key){(const char *)payload + table->payload_size, header->key_size, header->hash};
}

void table_init(Table *table, KeyShape shape, size_t payload_size);
void table_free(Table *table); /* leaves it empty and usable */

void *table_find(const Table *table, Key key);
void *table_upsert(Table *table, Key key) NEVER_NULL;

/* The same for keys[rows[i]], into payloads[i], with the cache misses overlapped. */
void table_upsert_many(Table *table, const Key *keys, const uint32_t *rows, size_t count,
                       void **payloads);

/* The same, each key with a table of its own. */
void tables_find_many(const Table *const *tables, const Key *keys, const uint32_t *rows,
                      size_t count, void **payloads);
void tables_upsert_many(Table *const *tables, const Key *keys, const uint32_t *rows, size_t count,
                        void **payloads);

void table_remove(Table *table, void *payload);

/* Start with *cursor 0; NULL ends it. The table must not change meanwhile. */
void *table_next(const Table *table, size_t *cursor);

size_t table_size(const Table *table); /* in bytes */

#endif
