/*
 * Entries are stored end to end: the key as a packed text, a byte of tag, perhaps eight bytes of
 * frequency, and the packed value unless the tag says all about it. The index is a hash table of
 * the entries' offsets, in buckets of eight. A bucket has a byte of each one's hash, and all eight
 * are compared at once, so a search seldom branches or reads an entry in vain.
 *
 * The entries are a region, so they may go to a file, where they must be used only in order. From
 * then on, or once the budget refuses a larger index, the index covers only the latest entries, and
 * an older key that comes again is appended again. To settle such a bag, its entries are dealt by
 * hash into partitions that fit in memory, and the repeats are marked in each. One more pass over
 * the bag then meets each partition's entries in their order, and keeps those with no mark.
 */
#include "expr/aggregates/bag.h"

#include "types/scan.h"
#include "util/budget.h"
#include "util/huge_pages.h"
#include "util/region.h"

enum {
	UNINDEXED = 8,
	BUCKET_SLOTS = 8,
	KEYS_PER_BUCKET = 7,   /* at most, on average */
	AHEAD = 16,            /* how many keys ahead to prefetch */
	MOST_UNCHECKED = 256,  /* keys between looks at the index... */
	LARGE_ENTRY = 4 << 10, /* ...unless they are this large */
	SMALL = 1 << 20,       /* an index, or entries that it covers, of so many bytes always fit */
	HUGE_INDEX = 4 << 20,
	RECENT_KEYS = 40000,    /* an index that starts again has room for about so many */
	MOST_GROWTH = 4,        /* times its settled size, or the budget: a bag is then settled */
	PARTITION_SHARE = 32,   /* of the budget */
	LOADED_UNINDEXED = 256, /* so many loaded entries are not indexed until they must be */
};

/* The low bits of a tag are the value's type. */
enum {
	TAG_TYPE = 0x1f,
	TAG_AS_KEY = 0x20, /* the value's bytes are the key's */
	TAG_FREQUENCY = 0x40,
	TAG_REPEAT = 0x80,
};

/* An index holds offsets modulo 2^32, so it covers no more entries than these. */
#define MOST_COVERED (UINT64_C(1) << 31)

typedef struct Bucket {
	uint64_t
		marks; /* for each slot in use, from the lowest byte: a top bit, and seven of the hash */
	uint32_t offsets[BUCKET_SLOTS];
} Bucket;

/* Which entries an index covers. */
typedef struct Coverage {
	size_t from;      /* the offset of the first... */
	size_t uncovered; /* ...and how many come before that */
	size_t settled;   /* if `from` is not 0: no key is repeated before this offset */
} Coverage;

struct BagIndex {
	size_t mask;
	Coverage covers;
	Bucket buckets[];
};

/* Entries */

static inline Text key_at(Text entries, size_t offset)
{
	return packed_text(entries.bytes + offset);
}

/* Each of these takes a key that lies in its entry. */
static uint8_t *tag_of(Text key)
{
	return (uint8_t *)key.bytes + key.size;
}

static uint64_t frequency_of(Text key)
{
	return *tag_of(key) & TAG_FREQUENCY ? load_64(key.bytes + key.size + 1) : 0;
}

static void add_frequency(Text key, uint64_t frequency)
{
	if (frequency)
		memcpy(tag_of(key) + 1, &(uint64_t){frequency_of(key) + frequency}, sizeof frequency);
}

/* Reads the entry at *offset, and moves past it. */
ALWAYS_INLINE Text take_entry(Text entries, size_t *offset, Arena *arena, Value *value)
{
	Unpacker in = {.rest = text_after(entries, *offset)};
	Text key = unpack_text(&in);
	uint8_t tag = *tag_of(key);
	in.rest = text_after(in.rest, tag & TAG_FREQUENCY ? 1 + sizeof(uint64_t) : 1);
	*value = tag & TAG_AS_KEY ? value_of_bytes(tag & TAG_TYPE, key)
	         : tag & TAG_TYPE ? value_unpack(&in, arena)
	                          : value_null();
	*offset = entries.size - in.rest.size;
	return key;
}

static void skip_entry(Text entries, size_t *offset)
{
	Arena arena = {0};
	take_entry(entries, offset, &arena, &(Value){0});
	if (arena.blocks)
		arena_free(&arena);
}

static inline Text take_key(Text entries, size_t *offset)
{
	Text key = key_at(entries, *offset);
	if (*tag_of(key) == 0)
		*offset = (size_t)(key.bytes - entries.bytes) + key.size + 1;
	else
		skip_entry(entries, offset);
	return key;
}

bool bag_next(const Bag *bag, size_t *position, Arena *arena, BagEntry *entry)
{
	if (*position >= bag->entries.size)
		return false;
	entry->key = take_entry(buffer_text(&bag->entries), position, arena, &entry->value);
	entry->frequency = frequency_of(entry->key);
	return true;
}

ALWAYS_INLINE void append_entry(Bag *bag, const BagEntry *entry)
{
	Buffer *out = &bag->entries;
	Text key = entry->key;
	bool as_key = value_has_bytes(entry->value) && text_equal(value_bytes(entry->value), key);
	char *to =
		pack_unsigned_at(buffer_reserve(out, packed_size_of(key.size) + key.size + 1), key.size);
	bytes_copy(to, key.bytes, key.size);
	to[key.size] = (char)(entry->value.type | (as_key ? TAG_AS_KEY : 0) |
	                      (entry->frequency ? TAG_FREQUENCY : 0));
	out->size = (size_t)(to - out->bytes) + key.size + 1;
	if (entry->frequency)
		buffer_add(out, (Text){(const char *)&entry->frequency, sizeof entry->frequency});
	if (!as_key && !value_is_null(entry->value))
		value_pack(out, entry->value);
	bag->count++;
}

static void write_entry(BagEntry entry, PieceWriter *writer)
{
	pack_text(writer->items, entry.key);
	pack_unsigned(writer->items, GREATER(entry.frequency, 1));
	value_pack(writer->items, entry.value);
	pieces_count(writer, 1);
}

/* The index */

static size_t buckets_for(size_t count)
{
	size_t buckets = 4;
	while (count >= buckets * KEYS_PER_BUCKET)
		buckets *= 2;
	return buckets;
}

static size_t index_size(size_t buckets)
{
	return sizeof(BagIndex) + buckets * sizeof(Bucket);
}

/* With room for more than `count` keys. */
static BagIndex *create_index(size_t count)
{
	size_t buckets = buckets_for(count);
	BagIndex *index = allocate_zeroed(1, index_size(buckets));
	if (index_size(buckets) >= HUGE_INDEX)
		advise_huge_pages(index, index_size(buckets));
	index->mask = buckets - 1;
	return index;
}

static inline uint8_t mark_of(uint64_t hash)
{
	return (uint8_t)(hash >> 57 | 0x80);
}

static inline size_t offset_in(const Bucket *bucket, uint64_t slots, Text entries)
{
	return entries.size - (uint32_t)(entries.size - bucket->offsets[__builtin_ctzll(slots) / 8]);
}

/* The top bit of each byte that may be the key's. */
static inline uint64_t find_marks(const Bucket *bucket, uint64_t hash)
{
	return flag_bytes_below(bucket->marks ^ EACH_BYTE(mark_of(hash)), 1);
}

/* Returns the offset of the key's entry. If it has none, that is `offset` from now on. */
ALWAYS_INLINE size_t find_or_index(Bucket *buckets, size_t mask, Text entries, Text key,
                                   uint64_t hash, size_t offset)
{
	for (size_t at = hash & mask;; at = (at + 1) & mask) {
		Bucket *bucket = &buckets[at];
		for (uint64_t slots = find_marks(bucket, hash); slots; slots &= slots - 1)
			if (text_equal(key_at(entries, offset_in(bucket, slots, entries)), key))
				return offset_in(bucket, slots, entries);
		uint64_t free_slots = ~bucket->marks & EACH_BYTE(0x80);
		if (__builtin_expect(free_slots != 0, true)) {
			unsigned slot = (unsigned)__builtin_ctzll(free_slots) / 8;
			bucket->marks |= (uint64_t)mark_of(hash) << 8 * slot;
			bucket->offsets[slot] = (uint32_t)offset;
			return offset;
		}
	}
}

static inline void prefetch_bucket(const Bucket *bucket)
{
	prefetch(bucket);
	prefetch((const char *)(bucket + 1) - 1);
}

/*
 * Fills an empty index, and returns how many keys it has. A repeat is marked, and its frequency
 * goes to the key's first entry.
 */
static size_t index_entries(BagIndex *index, Text entries, uint64_t seed)
{
	size_t distinct = 0, mask = index->mask;
	for (size_t next = index->covers.from; next < entries.size;) {
		size_t offsets[2 * AHEAD], count = 0;
		uint64_t hashes[2 * AHEAD];
		for (; count < COUNT_OF(hashes) && next < entries.size; count++) {
			offsets[count] = next;
			hashes[count] = bag_hash(take_key(entries, &next), seed);
			prefetch_bucket(&index->buckets[hashes[count] & mask]);
		}
		for (size_t i = 0; i < count; i++) {
			Text key = key_at(entries, offsets[i]);
			size_t first = find_or_index(index->buckets, mask, entries, key, hashes[i], offsets[i]);
			distinct += first == offsets[i];
			if (first == offsets[i])
				continue;
			*tag_of(key) |= TAG_REPEAT;
			add_frequency(key_at(entries, first), frequency_of(key));
		}
	}
	return distinct;
}

static size_t count_covered(const Bag *bag)
{
	return bag->count - (bag->index ? bag->index->covers.uncovered : 0);
}

/* Replaces the index with an empty one, for about `count` keys. */
static void replace_index(Bag *bag, size_t count, Coverage covers)
{
	free(bag->index);
	bag->index = create_index(count);
	bag->index->covers = covers;
	bag->mask = (uint32_t)bag->index->mask;
	bag->room = 1;
}

/* Indexes the same entries anew, or else all. Returns how many keys they have. */
static size_t index_again(Bag *bag, uint64_t seed, bool covers_all)
{
	Coverage covers = !covers_all && bag->index ? bag->index->covers : (Coverage){0};
	replace_index(bag, bag->count - covers.uncovered, covers);
	return index_entries(bag->index, buffer_text(&bag->entries), seed);
}

static void restart_index(Bag *bag, size_t room, size_t settled)
{
	replace_index(bag, room, (Coverage){bag->entries.size, bag->count, settled});
}

static bool is_slow_to_probe(const Bag *bag, size_t from)
{
	const Buffer *entries = &bag->entries;
	return entries->size - from > MOST_COVERED ||
	       (entries->size - from > SMALL &&
	        region_is_mapped(entries->bytes, entries->capacity + BUFFER_PADDING));
}

static bool can_index(const Bag *bag, size_t from, size_t count)
{
	size_t size = index_size(buckets_for(count));
	return !is_slow_to_probe(bag, from) && (size <= SMALL || budget_grant(size));
}

bool bag_finds_repeats(const Bag *bag)
{
	return !bag->index || bag->index->covers.from == 0;
}

/* The size of the first entries, among which no key is repeated. */
static size_t settled_size(const Bag *bag)
{
	return bag->index && bag->index->covers.from ? bag->index->covers.settled : bag->entries.size;
}

/* Settling */

typedef struct Partition {
	size_t start, end, count;
} Partition;

typedef struct Partitions {
	Partition *items;
	size_t count;
	uint64_t seed;
} Partitions;

/* Takes the entry at *offset, as its bytes, and finds where it belongs. */
static Partition *partition_next(Partitions partitions, Text entries, size_t *offset, Text *entry)
{
	size_t start = *offset;
	uint64_t hash = hash_text(take_key(entries, offset), partitions.seed);
	*entry = (Text){entries.bytes + start, *offset - start};
	return &partitions.items[(hash >> 32) * partitions.count >> 32];
}

static void deal_entries(Partitions partitions, Text entries, char *dealt)
{
	Text entry;
	for (size_t offset = 0; offset < entries.size;) {
		Partition *partition = partition_next(partitions, entries, &offset, &entry);
		partition->end += entry.size;
		partition->count++;
	}
	for (size_t i = 0, start = 0; i < partitions.count; i++) {
		size_t size = partitions.items[i].end;
		partitions.items[i].start = partitions.items[i].end = start;
		start += size;
	}
	for (size_t offset = 0; offset < entries.size;) {
		Partition *partition = partition_next(partitions, entries, &offset, &entry);
		memcpy(dealt + partition->end, entry.bytes, entry.size);
		partition->end += entry.size;
	}
}

/* Puts an entry at the end of those that are kept, unless it is a repeat. */
static void keep_entry(Bag *bag, Text entry)
{
	if (*tag_of(key_at(entry, 0)) & TAG_REPEAT)
		return;
	memmove(bag->entries.bytes + bag->entries.size, entry.bytes, entry.size);
	bag->entries.size += entry.size;
}

static void settle_in_partitions(Bag *bag, uint64_t seed)
{
	Text entries = buffer_text(&bag->entries), entry;
	size_t size = entries.size + index_size(buckets_for(bag->count));
	size_t share = LESSER(budget_workable_bytes(), MOST_COVERED) / PARTITION_SHARE;
	size_t count = size / share + 1, distinct = 0;
	Partitions partitions = {allocate_zeroed(count, sizeof(Partition)), count, ~seed};
	char *dealt = region_allocate(entries.size);
	deal_entries(partitions, entries, dealt);
	for (Partition *each = partitions.items; each < partitions.items + count; each++) {
		BagIndex *index = create_index(each->count);
		distinct +=
			index_entries(index, text_between(dealt + each->start, dealt + each->end), seed);
		free(index);
	}
	if (distinct < bag->count) {
		bag->count = distinct;
		bag->entries.size = 0;
		for (size_t offset = 0; offset < entries.size;) {
			Partition *partition = partition_next(partitions, entries, &offset, &entry);
			keep_entry(bag, (Text){dealt + partition->start, entry.size});
			partition->start += entry.size;
		}
	}
	region_free(dealt, entries.size);
	free(partitions.items);
	restart_index(bag, 0, bag->entries.size);
}

static void settle_in_place(Bag *bag, uint64_t seed)
{
	size_t distinct = index_again(bag, seed, true);
	if (distinct == bag->count)
		return;
	Text entries = buffer_text(&bag->entries);
	bag->count = distinct;
	bag->entries.size = 0;
	for (size_t offset = 0, next = 0; offset < entries.size; offset = next) {
		take_key(entries, &next);
		keep_entry(bag, (Text){entries.bytes + offset, next - offset});
	}
	index_again(bag, seed, true);
}

void bag_settle(Bag *bag, uint64_t seed)
{
	if (settled_size(bag) < bag->entries.size)
		(can_index(bag, 0, bag->count) ? settle_in_place : settle_in_partitions)(bag, seed);
}

/* Adding */

/* After an entry is appended, makes sure that the index can take another, and sets `room`. */
static void make_room(Bag *bag, uint64_t seed)
{
	size_t from = bag->index ? bag->index->covers.from : 0, count = count_covered(bag);
	size_t most = bag->index ? (bag->index->mask + 1) * KEYS_PER_BUCKET : UNINDEXED;
	if (count < most && !(bag->index && is_slow_to_probe(bag, from)))
		bag->room = (uint32_t)LESSER(most - count, MOST_UNCHECKED);
	else if (can_index(bag, from, count))
		index_again(bag, seed, false);
	else if (bag->entries.size / MOST_GROWTH > GREATER(settled_size(bag), budget_workable_bytes()))
		bag_settle(bag, seed);
	else
		restart_index(bag, LESSER(count, RECENT_KEYS), settled_size(bag));
}

/* Returns the offset of the key's entry, or else the end. */
static size_t search_linearly(Text entries, Text key)
{
	size_t offset = 0;
	for (size_t next = 0; next < entries.size && !text_equal(take_key(entries, &next), key);)
		offset = next;
	return offset;
}

ALWAYS_INLINE size_t add_hashed(Bag *bag, uint64_t seed, BagEntry entry, uint64_t hash)
{
	Text entries = {bag->entries.bytes, bag->entries.size};
	size_t offset = bag->index ? find_or_index(bag->index->buckets, bag->mask, entries, entry.key,
	                                           hash, entries.size)
	                           : search_linearly(entries, entry.key);
	bool is_new = offset == entries.size;
	if ((is_new || entry.frequency) && journal_writer(bag->journal))
		write_entry(entry, journal_writer(bag->journal));
	if (is_new) {
		append_entry(bag, &entry);
		if (bag->room-- <= 1 || bag->entries.size - offset > LARGE_ENTRY)
			make_room(bag, seed);
	} else if (entry.frequency) {
		add_frequency(key_at(entries, offset), entry.frequency);
	}
	return offset;
}

size_t bag_add(Bag *bag, uint64_t seed, BagEntry entry)
{
	return add_hashed(bag, seed, entry, bag->index ? bag_hash(entry.key, seed) : 0);
}

static inline Bag *bag_at(const BagRows *rows, size_t index)
{
	return (Bag *)(rows->states[index] + rows->offset);
}

/* A key takes three steps, each AHEAD keys behind the last: its bag, its bucket, and adding it. */
ALWAYS_INLINE void add_rows(BagRows rows, uint64_t seed)
{
	for (size_t far = 0; far < rows.count + 2 * AHEAD; far++) {
		size_t near = far - AHEAD, i = near - AHEAD; /* these wrap, and are then skipped */
		if (far < rows.count) {
			prefetch(bag_at(&rows, far));
			prefetch((const char *)(bag_at(&rows, far) + 1) - 1);
		}
		if (near < rows.count) {
			const Bag *bag = bag_at(&rows, near);
			if (bag->index)
				prefetch_bucket(&bag->index->buckets[rows.hashes[rows.rows[near]] & bag->mask]);
			if (bag->count) {
				prefetch(bag->entries.bytes);
				prefetch(bag->entries.bytes + bag->entries.size);
			}
		}
		if (i >= rows.count || value_is_null(rows.keys[rows.rows[i]]))
			continue;
		size_t row = rows.rows[i];
		BagEntry entry = {value_bytes(rows.keys[row]),
		                  rows.values ? rows.values[row] : value_null(), 0};
		add_hashed(bag_at(&rows, i), seed, entry, rows.hashes[row]);
	}
}

void bags_add(BagRows rows, uint64_t seed)
{
	if (rows.values)
		add_rows(rows, seed);
	else
		add_rows((BagRows){rows.keys, rows.hashes, NULL, rows.rows, rows.states, rows.offset,
		                   rows.count},
		         seed);
}

void bag_merge(Bag *bag, uint64_t seed, const Bag *other)
{
	Arena arena = {0};
	BagEntry entries[2 * AHEAD];
	uint64_t hashes[2 * AHEAD];
	for (size_t position = 0; position < other->entries.size; arena_reset(&arena)) {
		size_t count = 0;
		for (; count < COUNT_OF(entries) && bag_next(other, &position, &arena, &entries[count]);
		     count++) {
			hashes[count] = bag_hash(entries[count].key, seed);
			if (bag->index)
				prefetch_bucket(&bag->index->buckets[hashes[count] & bag->mask]);
		}
		for (size_t i = 0; i < count; i++)
			add_hashed(bag, seed, entries[i], hashes[i]);
	}
	arena_free(&arena);
}

/* Saving */

void bag_write(const Bag *bag, PieceWriter *writer)
{
	Arena arena = {0};
	BagEntry entry;
	for (size_t position = 0; bag_next(bag, &position, &arena, &entry); arena_reset(&arena))
		write_entry(entry, writer);
	arena_free(&arena);
}

void bag_load(Bag *bag, uint64_t seed, bool keeps_frequencies, Unpacker *in)
{
	size_t count = unpack_count(in), settled = settled_size(bag);
	bool only_appends = bag->count + count >= LOADED_UNINDEXED;
	Arena arena = {0};
	for (; count > 0; count--) {
		BagEntry entry = {.key = unpack_text(in)};
		uint64_t frequency = unpack_unsigned(in);
		entry.frequency = keeps_frequencies ? frequency : 0;
		entry.value = value_unpack(in, &arena);
		in->broken |= frequency == 0;
		if (in->broken)
			break;
		if (only_appends)
			append_entry(bag, &entry);
		else
			bag_add(bag, seed, entry);
	}
	arena_free(&arena);
	if (only_appends)
		restart_index(bag, 0, settled);
}

void bag_free(Bag *bag)
{
	buffer_free(&bag->entries);
	free(bag->index);
	*bag = (Bag){.journal = bag->journal};
}

size_t bag_size(const Bag *bag)
{
	return bag->entries.capacity + (bag->index ? index_size((size_t)bag->mask + 1) : 0);
}
