/*
 * Entries lie end to end: the key as a packed text, eight bytes of tally, and the packed value. A
 * value whose bytes are its key is only its type. The index is an open hash
 * table of their offsets, each beside some bits of its hash.
 */
#include "expr/aggregate_bag.h"

#include "base/hash.h"

enum {
	UNINDEXED = 8,
	OFFSET_BITS = 40,
	AS_KEY = 0x40 /* added to a type, in place of the packed value */
};

#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

static Unpacker open_at(const Bag *bag, size_t offset)
{
	return (Unpacker){.rest = text_after(buffer_text(&bag->entries), offset)};
}

static Text key_at(const Bag *bag, size_t offset)
{
	Unpacker in = open_at(bag, offset);
	return unpack_text(&in);
}

bool bag_next(const Bag *bag, size_t *cursor, Arena *arena, BagEntry *entry)
{
	if (*cursor >= bag->entries.size)
		return false;
	Unpacker in = open_at(bag, *cursor);
	entry->key = unpack_text(&in);
	entry->tally = load_64(in.rest.bytes);
	in.rest = text_after(in.rest, sizeof entry->tally);
	if (in.rest.bytes[0] & AS_KEY)
		entry->value = value_of_bytes(unpack_unsigned(&in) - AS_KEY, entry->key);
	else
		entry->value = value_unpack(&in, arena);
	*cursor = in.broken ? bag->entries.size : bag->entries.size - in.rest.size;
	return true;
}

static void append_entry(Bag *bag, BagEntry entry)
{
	pack_text(&bag->entries, entry.key);
	buffer_add(&bag->entries, (Text){(const char *)&entry.tally, sizeof entry.tally});
	if (value_has_bytes(entry.value) && text_equal(value_bytes(entry.value), entry.key))
		pack_unsigned(&bag->entries, entry.value.type + AS_KEY);
	else
		value_pack(&bag->entries, entry.value);
	bag->count++;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint64_t *find_slot(const Bag *bag, Text key, uint64_t hash)
{
	for (size_t i = hash & bag->mask;; i = (i + 1) & bag->mask) {
		uint64_t slot = bag->index[i];
		if (!slot || ((slot ^ hash) >> OFFSET_BITS == 0 &&
		              text_equal(key_at(bag, (slot & OFFSET_MASK) - 1), key)))
			return &bag->index[i];
	}
}

static uint64_t slot_for(size_t offset, uint64_t hash)
{
	return (hash & ~OFFSET_MASK) | (offset + 1);
}

static void grow_index(Bag *bag, uint64_t seed)
{
	free(bag->index);
	bag->mask = bag->mask ? 2 * bag->mask + 1 : 4 * UNINDEXED - 1;
	bag->index = allocate_zeroed(bag->mask + 1, sizeof *bag->index);
	Arena arena = {0};
	BagEntry entry;
	for (size_t offset = 0, next = 0; bag_next(bag, &next, &arena, &entry); offset = next) {
		uint64_t hash = hash_text(entry.key, seed);
		*find_slot(bag, entry.key, hash) = slot_for(offset, hash);
	}
	arena_free(&arena);
}

/* Each returns the key as the bag holds it, or no bytes if the caller is to append it. */
static Text look_through(const Bag *bag, Text key)
{
	Arena arena = {0};
	BagEntry entry;
	Text held = {0};
	for (size_t cursor = 0; !held.bytes && bag_next(bag, &cursor, &arena, &entry);)
		if (text_equal(entry.key, key))
			held = entry.key;
	arena_free(&arena);
	return held;
}

static Text look_up(Bag *bag, uint64_t seed, Text key)
{
	if (bag->count >= bag->mask / 4 * 3)
		grow_index(bag, seed);
	uint64_t hash = hash_text(key, seed), *slot = find_slot(bag, key, hash);
	if (*slot)
		return key_at(bag, (*slot & OFFSET_MASK) - 1);
	*slot = slot_for(bag->entries.size, hash);
	return (Text){0};
}

void bag_add(Bag *bag, uint64_t seed, BagEntry entry)
{
	Text held =
		bag->count < UNINDEXED ? look_through(bag, entry.key) : look_up(bag, seed, entry.key);
	if (!held.bytes) {
		append_entry(bag, entry);
		return;
	}
	char *tally = (char *)held.bytes + held.size;
	memcpy(tally, &(uint64_t){load_64(tally) + entry.tally}, sizeof entry.tally);
}

void bag_merge(Bag *bag, uint64_t seed, const Bag *other)
{
	Arena arena = {0};
	BagEntry entry;
	for (size_t cursor = 0; bag_next(other, &cursor, &arena, &entry);)
		bag_add(bag, seed, entry);
	arena_free(&arena);
}

void bag_save(const Bag *bag, Buffer *out)
{
	pack_unsigned(out, bag->count);
	Arena arena = {0};
	BagEntry entry;
	for (size_t cursor = 0; bag_next(bag, &cursor, &arena, &entry);) {
		pack_text(out, entry.key);
		pack_unsigned(out, entry.tally);
		value_pack(out, entry.value);
	}
	arena_free(&arena);
}

void bag_load(Bag *bag, uint64_t seed, Unpacker *in)
{
	Arena arena = {0};
	for (size_t count = unpack_count(in); count > 0 && !in->broken; count--) {
		BagEntry entry = {.key = unpack_text(in)};
		entry.tally = unpack_unsigned(in);
		entry.value = value_unpack(in, &arena);
		bag_add(bag, seed, entry);
	}
	arena_free(&arena);
}

void bag_free(Bag *bag)
{
	buffer_free(&bag->entries);
	free(bag->index);
	*bag = (Bag){0};
}

size_t bag_size(const Bag *bag)
{
	return bag->entries.capacity + (bag->index ? (bag->mask + 1) * sizeof *bag->index : 0);
}
