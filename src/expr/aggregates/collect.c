/* Aggregates that keep many values: lists, joined text, sets, the mode, and `distinct`. */
#include "expr/aggregates/distinct.h"
#include "expr/aggregates/queue.h"
#include "expr/aggregates/value_sort.h"
#include "expr/function.h"

typedef struct List {
	Buffer values; /* packed; the count in a saved list is of their bytes */
	Journal *journal;
} List;

/* A piece ends only after an even number of values, since those of listagg may be pairs. */
static void write_values(Text values, PieceWriter *writer)
{
	Arena arena = {0};
	for (Unpacker in = {.rest = values}; values.size; values = in.rest) {
		if (!writer->put || values.size <= PIECE_SIZE)
			in.rest.size = 0;
		for (; in.rest.size && values.size - in.rest.size < PIECE_SIZE; arena_reset(&arena))
			for (int i = 0; i < 2 && in.rest.size; i++)
				value_unpack(&in, &arena);
		buffer_add(writer->items, (Text){values.bytes, values.size - in.rest.size});
		pieces_count(writer, values.size - in.rest.size);
	}
	arena_free(&arena);
}

/* Tells the journal of the values from an offset on. */
static void note_added(List *list, size_t from)
{
	PieceWriter *journal = journal_writer(list->journal);
	if (journal)
		write_values(text_after(buffer_text(&list->values), from), journal);
}

static void list_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value value = updates.args.first[updates.rows[i]];
		if (value_is_null(value))
			continue;
		List *list = state_at(updates, i);
		size_t end = list->values.size;
		value_pack(&list->values, value);
		note_added(list, end);
	}
}

static void list_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	List *list = into;
	size_t end = list->values.size;
	if (((const List *)from)->values.size)
		buffer_add(&list->values, buffer_text(from));
	note_added(list, end);
}

/* Appends packed values to `list`, which must be empty or an earlier result of this function. */
static Value extend_list(Value list, Unpacker *in, Arena *arena)
{
	Value *items = (Value *)list.items;
	size_t count = list.size;
	while (in->rest.size && !in->broken) {
		Value item = value_unpack(in, arena);
		*ARENA_PUSH(arena, items, count) = item;
	}
	return value_of_items(VALUE_ARRAY, items, count);
}

static Value unpack_list(Unpacker *in, Arena *arena)
{
	return extend_list(value_of_items(VALUE_ARRAY, NULL, 0), in, arena);
}

/* A long list is counted first, since growing its array would take several times the memory. */
static Value list_finish(UNUSED const Aggregate *aggregate, void *state, Arena *arena)
{
	Unpacker in = {.rest = buffer_text(state)};
	if (in.rest.size <= PIECE_SIZE)
		return unpack_list(&in, arena);
	size_t count = 0;
	Arena scratch = {0};
	for (Unpacker ahead = in; ahead.rest.size && !ahead.broken; count++, arena_reset(&scratch))
		value_unpack(&ahead, &scratch);
	arena_free(&scratch);
	Value *items = ARENA_ARRAY(arena, Value, count);
	for (size_t i = 0; i < count; i++)
		items[i] = value_unpack(&in, arena);
	return value_of_items(VALUE_ARRAY, items, count);
}

static void list_write(const void *state, PieceWriter *writer)
{
	write_values(buffer_text(state), writer);
}

/* Returns the values that it has added to the list. */
static Value load_values(List *list, Unpacker *in, Arena *arena)
{
	Unpacker values = {.rest = unpack_text(in)};
	buffer_add(&list->values, values.rest);
	Value added = unpack_list(&values, arena);
	in->broken |= values.broken;
	return added;
}

static void list_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	Arena arena = {0};
	load_values(state, in, &arena);
	arena_free(&arena);
}

static void list_release(void *state)
{
	buffer_free(state);
}

static size_t list_size(const void *state)
{
	return ((const Buffer *)state)->capacity;
}

static void moving_list_add(UNUSED const Aggregate *aggregate, void *moving, const void *part)
{
	if (((const Buffer *)part)->size)
		part_queue_push(moving, part);
}

static Value moving_list_finish(UNUSED const Aggregate *aggregate, void *moving, Arena *arena)
{
	const PartQueue *queue = moving;
	Value list = value_of_items(VALUE_ARRAY, NULL, 0);
	for (size_t i = queue->first; i < queue->end; i++)
		list = extend_list(list, &(Unpacker){.rest = buffer_text(queue->parts[i])}, arena);
	return list;
}

static const MovingMethods moving_list_methods = {
	sizeof(PartQueue), moving_list_add, part_queue_remove, moving_list_finish, part_queue_size};

static const CollectionMethods list_collection = {list_write, offsetof(List, journal)};

static const AggregateMethods list_methods = {sizeof(List), list_update,          list_merge,
                                              list_finish,  .load = list_load,    list_release,
                                              list_size,    &moving_list_methods, &list_collection};

/* listagg keeps a list too. If it sorts, each text there is followed by an array of its keys. */

typedef struct Direction {
	bool descending, nulls_last;
} Direction;

typedef struct Joining {
	Text separator;
	Direction *directions;
	size_t key_count;
} Joining;

static bool joining_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	static const char *const spellings[] = {"asc", "asc nulls last", "desc nulls first", "desc"};
	const Expr *call = aggregate->call;
	Joining *self = ARENA_NEW(arena, Joining);
	aggregate->prepared = self;
	self->separator = text_of("");
	if (call->arg_count > 1 && !constant_text(call, 1, &self->separator) &&
	    !(call->args[1]->kind == EXPR_LITERAL && value_is_null(call->args[1]->value)))
		return fail_at(error, call, "the separator of %s must be a constant string", call->name);
	for (size_t at = FIRST_SORT_KEY; at < call->arg_count; at += 2) {
		Text spelling = {0};
		constant_text(call, at + 1, &spelling);
		size_t i = 0;
		while (i < COUNT_OF(spellings) && !text_is(spelling, spellings[i]))
			i++;
		if (i == COUNT_OF(spellings))
			return fail_at(error, call, "write %s(FIELD, ', ') within group (order by FIELD)",
			               call->name);
		if (call->distinct &&
		    (at > FIRST_SORT_KEY || strcmp(expr_canonical(arena, call->args[0]),
		                                   expr_canonical(arena, call->args[at])) != 0))
			return fail_at(error, call, "with 'distinct', %s can be ordered only by what it joins",
			               call->name);
		*ARENA_PUSH(arena, self->directions, self->key_count) = (Direction){i / 2, i % 2};
	}
	return true;
}

/* Under `distinct` there is no `second`, and the text is its own key. */
static void joining_update(const Aggregate *aggregate, Updates updates)
{
	const Joining *self = aggregate->prepared;
	for (size_t i = 0; i < updates.count; i++) {
		const Value *text = &updates.args.first[updates.rows[i]];
		if (value_is_null(*text))
			continue;
		List *list = state_at(updates, i);
		size_t end = list->values.size;
		value_pack(&list->values, *text);
		if (self->key_count)
			value_pack(&list->values, updates.args.second ? updates.args.second[updates.rows[i]]
			                                              : value_of_items(VALUE_ARRAY, text, 1));
		note_added(list, end);
	}
}

static void joining_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	size_t key_count = ((const Joining *)aggregate->prepared)->key_count;
	Arena arena = {0};
	Value list = load_values(state, in, &arena);
	in->broken |= key_count && list.size % 2;
	for (size_t i = 0; i < list.size; i++)
		in->broken |= key_count && i % 2
		                  ? list.items[i].type != VALUE_ARRAY || list.items[i].size != key_count
		                  : !value_has_bytes(list.items[i]);
	arena_free(&arena);
}

static int compare_sort_keys(const KeyedValue *a, const KeyedValue *b, const void *context)
{
	const Joining *self = context;
	for (size_t k = 0; k < self->key_count; k++) {
		Value left = a->key.items[k], right = b->key.items[k];
		Direction direction = self->directions[k];
		bool has_null = value_is_null(left) || value_is_null(right);
		int order = value_compare(left, right);
		if (order)
			return (order > 0) == (has_null ? direction.nulls_last : direction.descending) ? -1 : 1;
	}
	return 0;
}

/* Takes a list of texts, each followed by its keys. */
static Value sort_texts(const Joining *self, Value list, Arena *arena)
{
	ValueSort sort = {compare_sort_keys, self, .arena = arena};
	for (const Value *text = list.items; text < list.items + list.size; text += 2) {
		size_t size = text->size;
		for (const Value *key = text[1].items; key < text[1].items + self->key_count; key++)
			size += sizeof *key + (value_has_bytes(*key) ? key->size : 0);
		value_sort_add(&sort, (KeyedValue){text[0], text[1]}, size);
	}
	return value_sort_finish(&sort);
}

static Value join_list(const Joining *self, Value list, Arena *arena)
{
	if (list.size == 0)
		return value_null();
	Value texts = self->key_count ? sort_texts(self, list, arena) : list;
	Buffer joined = {0};
	for (size_t i = 0; i < texts.size; i++) {
		buffer_add(&joined, i ? self->separator : text_of(""));
		buffer_add(&joined, value_bytes(texts.items[i]));
	}
	Text text = arena_copy(arena, buffer_text(&joined));
	buffer_free(&joined);
	return value_string(text);
}

static Value joining_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	return join_list(aggregate->prepared, list_finish(aggregate, state, arena), arena);
}

static Value moving_joining_finish(const Aggregate *aggregate, void *moving, Arena *arena)
{
	return join_list(aggregate->prepared, moving_list_finish(aggregate, moving, arena), arena);
}

static const MovingMethods moving_joining_methods = {
	sizeof(PartQueue), moving_list_add, part_queue_remove, moving_joining_finish, part_queue_size};

static const AggregateMethods joining_methods = {
	sizeof(List),   joining_update,          list_merge,
	joining_finish, .load = joining_load,    list_release,
	list_size,      &moving_joining_methods, &list_collection};

static bool only_counts(const Aggregate *aggregate)
{
	return aggregate->function->takes == TAKES_ROWS;
}

static void set_update(const Aggregate *aggregate, Updates updates)
{
	Arguments args = updates.args;
	bags_add((BagRows){args.keys, args.hashes, only_counts(aggregate) ? NULL : args.first,
	                   updates.rows, updates.states, updates.offset, updates.count},
	         aggregate->seed);
}

static void set_merge(const Aggregate *aggregate, void *into, const void *from)
{
	bag_merge(into, aggregate->seed, from);
}

static KeyedValue member_of(const BagEntry *entry)
{
	return (KeyedValue){entry->value, value_string(entry->key)};
}

static int compare_members(const KeyedValue *a, const KeyedValue *b, UNUSED const void *context)
{
	int order = value_compare(a->value, b->value);
	return order ? order : text_compare(value_bytes(a->key), value_bytes(b->key));
}

/* Sorted, so that it does not matter how the rows arrived. */
static Value set_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	bag_settle(state, aggregate->seed);
	ValueSort sort = {compare_members, .arena = arena};
	BagEntry entry;
	for (size_t position = 0, next = 0; bag_next(state, &next, arena, &entry); position = next)
		value_sort_add(&sort, member_of(&entry), next - position);
	return value_sort_finish(&sort);
}

/*
 * Spark's second argument asks for the least of equally common values, which is the default here.
 * A third, from `within group (order by x desc)`, asks for the greatest.
 */
static bool mode_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	bool *descending = ARENA_NEW(arena, bool);
	aggregate->prepared = descending;
	return constant_flag(aggregate->call, 1, &(bool){false}, error) &&
	       constant_flag(aggregate->call, 2, descending, error);
}

/*
 * In update and complete mode a state is finished after every micro-batch. A state with this many
 * values keeps its partial result, so that each finish costs only as much as the new rows.
 */
enum {
	MANY_VALUES = 64
};

typedef struct Mode {
	Bag bag;
	size_t best; /* a position to the most common value, plus one; or 0 if that is not kept */
} Mode;

static bool is_more_common(const Aggregate *aggregate, const BagEntry *entry, const BagEntry *best)
{
	if (entry->frequency != best->frequency)
		return entry->frequency > best->frequency;
	KeyedValue first = member_of(entry), second = member_of(best);
	int order = compare_members(&first, &second, NULL);
	return mode_is_descending(aggregate) ? order > 0 : order < 0;
}

static void mode_update(const Aggregate *aggregate, Updates updates)
{
	Arena arena = {0};
	for (size_t i = 0; i < updates.count; i++) {
		Mode *mode = state_at(updates, i);
		size_t row = updates.rows[i];
		if (value_is_null(updates.args.keys[row]))
			continue;
		BagEntry best, entry = {value_bytes(updates.args.keys[row]), updates.args.first[row], 1};
		if (mode->best && !bag_finds_repeats(&mode->bag))
			mode->best = 0;
		size_t position = bag_add(&mode->bag, aggregate->seed, entry);
		if (mode->best && bag_next(&mode->bag, &(size_t){mode->best - 1}, &arena, &best) &&
		    bag_next(&mode->bag, &(size_t){position}, &arena, &entry) &&
		    is_more_common(aggregate, &entry, &best))
			mode->best = position + 1;
	}
	arena_free(&arena);
}

static void mode_merge(const Aggregate *aggregate, void *into, const void *from)
{
	set_merge(aggregate, into, from);
	((Mode *)into)->best = 0;
}

static Value mode_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	Mode *mode = state;
	BagEntry best = {0}, entry;
	if (mode->best && bag_next(&mode->bag, &(size_t){mode->best - 1}, arena, &best))
		return best.value;
	bag_settle(&mode->bag, aggregate->seed);
	for (size_t position = 0, next = 0; bag_next(&mode->bag, &next, arena, &entry);
	     position = next) {
		if (!is_more_common(aggregate, &entry, &best))
			continue;
		best = entry;
		mode->best = mode->bag.count >= MANY_VALUES ? position + 1 : 0;
	}
	return best.value;
}

/* The function's own state, of the values that come before a position into the bag. */
typedef struct Inner {
	const AggregateMethods *methods;
	size_t position;
	char state[];
} Inner;

typedef struct DistinctValues {
	Bag bag;
	Inner *inner; /* or NULL */
} DistinctValues;

static void release_inner(DistinctValues *self)
{
	if (self->inner && self->inner->methods->release)
		self->inner->methods->release(self->inner->state);
	free(self->inner);
	self->inner = NULL;
}

static Value distinct_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	DistinctValues *self = state;
	bag_settle(&self->bag, aggregate->seed);
	if (only_counts(aggregate))
		return value_integer((int64_t)self->bag.count);
	const AggregateMethods *methods = aggregate->function->methods;
	if (!self->inner) {
		self->inner = allocate_zeroed(1, sizeof *self->inner + methods->state_size);
		self->inner->methods = methods;
	}
	char *inner = self->inner->state;
	BagEntry entry;
	Updates one = {{.first = &entry.value}, &inner, 0, &(uint32_t){0}, 1};
	while (bag_next(&self->bag, &self->inner->position, arena, &entry))
		methods->update(aggregate, one);
	Value result = value_copy(arena, methods->finish(aggregate, inner, arena));
	if (self->bag.count < MANY_VALUES)
		release_inner(self);
	return result;
}

static void distinct_release(void *state)
{
	release_inner(state);
	bag_free(state);
}

static void set_write(const void *state, PieceWriter *writer)
{
	bag_write(state, writer);
}

static void set_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	bag_load(state, aggregate->seed, false, in);
}

static void mode_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	bag_load(state, aggregate->seed, true, in);
	((Mode *)state)->best = 0;
}

void aggregate_migrate_bag(const Aggregate *aggregate, void *state)
{
	Bag *bag = state, respelt = {0};
	Arena arena = {0};
	BagEntry entry;
	for (size_t position = 0; bag_next(bag, &position, &arena, &entry); arena_reset(&arena)) {
		entry.key = aggregate_migrate_key(aggregate, entry.key, entry.value, &arena);
		bag_add(&respelt, aggregate->seed, entry);
	}
	arena_free(&arena);
	bag_free(bag);
	*bag = respelt;
}

static void set_release(void *state)
{
	bag_free(state);
}

static size_t set_size(const void *state)
{
	return bag_size(state);
}

static const CollectionMethods bag_collection = {set_write, offsetof(Bag, journal)};

/*
 * Each of these states starts with a Bag. Their size leaves out any Inner, which is smaller than
 * its bag, and is made while results are written, when sizes are not being measured.
 */
static const AggregateMethods set_methods = {
	sizeof(Bag), set_update, set_merge,           set_finish,      .load = set_load,
	set_release, set_size,   &moving_set_methods, &bag_collection, .is_bag = true};
static const AggregateMethods mode_methods = {
	sizeof(Mode), mode_update, mode_merge,           mode_finish,     .load = mode_load,
	set_release,  set_size,    &moving_mode_methods, &bag_collection, .is_bag = true};
const AggregateMethods distinct_methods = {
	sizeof(DistinctValues), set_update,       set_merge, distinct_finish,
	.load = set_load,       distinct_release, set_size,  &moving_distinct_methods,
	&bag_collection,        .is_bag = true};

#define LIST(name)                                                                                 \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_VALUE, TYPE_ARRAY, &list_methods, DISTINCT_APPLIES,             \
			.follows_arrival = true                                                                \
	}
#define JOINING(name)                                                                              \
	{                                                                                              \
		name, "FIELD, ', '", 1, SIZE_MAX, TAKES_SORTED_TEXT, TYPE_STRING, &joining_methods,        \
			DISTINCT_APPLIES, .prepare = joining_prepare, .follows_arrival = true                  \
	}

const AggregateFunction collection_aggregates[] = {
	LIST("collect_list"),
	LIST("array_agg"),
	JOINING("listagg"),
	JOINING("string_agg"),
	{"collect_set", "FIELD", 1, 1, TAKES_KEYED_VALUE, TYPE_ARRAY, &set_methods,
     .distinct = DISTINCT_CHANGES_NOTHING},
	{"mode", "FIELD", 1, 3, TAKES_KEYED_VALUE, TYPE_ANY, &mode_methods, .prepare = mode_prepare},
	{0},
};
