/* Aggregates that keep many values: lists, sets, the mode, and any aggregate with `distinct`. */
#include "expr/aggregate_bag.h"
#include "expr/aggregate_function.h"

/* A list is a Buffer of packed values. */
static void list_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value value = updates.args.first[updates.rows[i]];
		if (!value_is_null(value))
			value_pack(state_at(updates, i), value);
	}
}

static void list_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	if (((const Buffer *)from)->size)
		buffer_add(into, buffer_text(from));
}

static Value unpack_list(Unpacker *in, Arena *arena)
{
	Value *items = NULL;
	size_t count = 0;
	while (in->rest.size && !in->broken) {
		Value item = value_unpack(in, arena);
		*ARENA_PUSH(arena, items, count) = item;
	}
	return value_of_items(VALUE_ARRAY, items, count);
}

static Value list_finish(UNUSED const Aggregate *aggregate, void *state, Arena *arena)
{
	return unpack_list(&(Unpacker){.rest = buffer_text(state)}, arena);
}

static void list_save(const void *state, Buffer *out)
{
	pack_text(out, buffer_text(state));
}

static void list_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	Unpacker items = {.rest = unpack_text(in)};
	buffer_add(state, items.rest);
	Arena arena = {0};
	unpack_list(&items, &arena);
	arena_free(&arena);
	in->broken |= items.broken;
}

static void list_release(void *state)
{
	buffer_free(state);
}

static size_t list_size(const void *state)
{
	return ((const Buffer *)state)->capacity;
}

static const AggregateMethods list_methods = {sizeof(Buffer), list_update, list_merge,
                                              list_finish,    list_save,   list_load,
                                              list_release,   list_size};

static bool only_counts(const Aggregate *aggregate)
{
	return aggregate->function->takes == TAKES_ROWS;
}

static void set_update(const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		size_t row = updates.rows[i];
		if (value_is_null(updates.args.keys[row]))
			continue;
		Value value = only_counts(aggregate) ? value_null() : updates.args.first[row];
		bag_add(state_at(updates, i), aggregate->seed,
		        (BagEntry){value_bytes(updates.args.keys[row]), value, 1});
	}
}

static void set_merge(const Aggregate *aggregate, void *into, const void *from)
{
	bag_merge(into, aggregate->seed, from);
}

static int compare_entries(const void *a, const void *b)
{
	const BagEntry *first = a, *second = b;
	int order = value_compare(first->value, second->value);
	return order ? order : text_compare(first->key, second->key);
}

/* Sorted, so that it does not matter how the rows arrived. */
static Value set_finish(UNUSED const Aggregate *aggregate, void *state, Arena *arena)
{
	const Bag *bag = state;
	BagEntry *entries = allocate((bag->count + 1) * sizeof *entries);
	size_t count = 0;
	for (size_t cursor = 0; bag_next(bag, &cursor, arena, &entries[count]);)
		count++;
	qsort(entries, count, sizeof *entries, compare_entries);
	Value *items = ARENA_ARRAY(arena, Value, count);
	for (size_t i = 0; i < count; i++)
		items[i] = entries[i].value;
	free(entries);
	return value_of_items(VALUE_ARRAY, items, count);
}

/* Spark's second argument asks for the least of equally common values, which this always gives. */
static bool mode_prepare(Aggregate *aggregate, UNUSED Arena *arena, Error *error)
{
	return constant_flag(aggregate->call, 1, &(bool){false}, error);
}

static Value mode_finish(UNUSED const Aggregate *aggregate, void *state, Arena *arena)
{
	BagEntry best = {0}, entry;
	for (size_t cursor = 0; bag_next(state, &cursor, arena, &entry);)
		if (entry.tally > best.tally ||
		    (entry.tally == best.tally && compare_entries(&entry, &best) < 0))
			best = entry;
	return best.value;
}

static Value distinct_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	const Bag *bag = state;
	if (only_counts(aggregate))
		return value_integer((int64_t)bag->count);
	const AggregateMethods *methods = aggregate->function->methods;
	char *inner = arena_zeroed(arena, methods->state_size);
	BagEntry entry;
	Updates one = {{.first = &entry.value}, &inner, 0, &(uint32_t){0}, 1};
	for (size_t cursor = 0; bag_next(bag, &cursor, arena, &entry);)
		methods->update(aggregate, one);
	Value result = value_copy(arena, methods->finish(aggregate, inner, arena));
	if (methods->release)
		methods->release(inner);
	return result;
}

static void set_save(const void *state, Buffer *out)
{
	bag_save(state, out);
}

static void set_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	bag_load(state, aggregate->seed, in);
}

static void set_release(void *state)
{
	bag_free(state);
}

static size_t set_size(const void *state)
{
	return bag_size(state);
}

#define BAG_METHODS(finish)                                                                        \
	{                                                                                              \
		sizeof(Bag), set_update, set_merge, finish, set_save, set_load, set_release, set_size      \
	}

static const AggregateMethods set_methods = BAG_METHODS(set_finish);
static const AggregateMethods mode_methods = BAG_METHODS(mode_finish);
const AggregateMethods distinct_methods = BAG_METHODS(distinct_finish);

#define LIST(name)                                                                                 \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_VALUE, TYPE_ARRAY, &list_methods, DISTINCT_APPLIES,             \
			.follows_arrival = true                                                                \
	}

const AggregateFunction collection_aggregates[] = {
	LIST("collect_list"),
	LIST("array_agg"),
	{"collect_set", "FIELD", 1, 1, TAKES_KEYED_VALUE, TYPE_ARRAY, &set_methods,
     .distinct = DISTINCT_CHANGES_NOTHING},
	{"mode", "FIELD", 1, 2, TAKES_KEYED_VALUE, TYPE_ANY, &mode_methods, .prepare = mode_prepare},
	{0},
};
