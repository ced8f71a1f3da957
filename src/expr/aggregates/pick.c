/* Aggregates that keep one row's value: the least, the greatest, the first or the last. */
#include "expr/aggregates/queue.h"

/*
 * The state of min, max, min_by and max_by. `order` is what rows are compared by, and is null until
 * a row is taken. `result` is what is returned. It is usually just the text of `order`; then it is
 * elided, keeping only its type, so that a number needs no memory on the heap.
 */
typedef struct Extreme {
	Value order, result;
} Extreme;

static bool is_elided(Value result)
{
	return value_has_bytes(result) && !result.bytes;
}

static bool is_text_of_order(Value result, Value order)
{
	if (!value_has_bytes(result))
		return false;
	if (order.type != VALUE_INTEGER && order.type != VALUE_DECIMAL)
		return value_has_bytes(order) && text_equal(value_bytes(result), value_bytes(order));
	char text[NUMBER_TEXT_SIZE];
	return text_equal(value_bytes(result), text_between(text, number_format(text, order)));
}

static void take_extreme(Extreme *extreme, Value order, Value result)
{
	/* Plain numbers and times have nothing on the heap to keep or to free. */
	if (GREATER(GREATER(order.type, result.type),
	            GREATER(extreme->order.type, extreme->result.type)) < VALUE_TEXT) {
		*extreme = (Extreme){order, result};
		return;
	}
	value_replace(&extreme->order, order);
	if (is_text_of_order(result, order)) {
		value_release(&extreme->result);
		extreme->result.type = result.type;
		return;
	}
	if (is_elided(extreme->result))
		extreme->result = value_null();
	value_replace(&extreme->result, result);
}

/* `text` has room for a number. */
static Value result_of(const Extreme *extreme, char *text)
{
	Value order = extreme->order;
	if (!is_elided(extreme->result))
		return extreme->result;
	return value_of_bytes(extreme->result.type,
	                      value_has_bytes(order) ? value_bytes(order)
	                                             : text_between(text, number_format(text, order)));
}

static inline int compare_orders(Value a, Value b)
{
	bool counted = a.type == VALUE_INTEGER || a.type == VALUE_DECIMAL || a.type == VALUE_TIME;
	if (counted && a.type == b.type && a.scale == b.scale)
		return (a.integer > b.integer) - (a.integer < b.integer);
	return value_is_number(a) && value_is_number(b) ? number_compare(a, b) : value_compare(a, b);
}

/* The variant is 1 for the greatest and -1 for the least. In min_by and max_by a later tie wins. */
static inline bool beats(const AggregateFunction *function, Value order, const Extreme *extreme)
{
	if (value_is_null(order) || value_is_null(extreme->order))
		return !value_is_null(order);
	int side = compare_orders(order, extreme->order);
	return side ? (side > 0) == (function->variant > 0) : function->follows_arrival;
}

static void extreme_update(const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Extreme *extreme = state_at(updates, i);
		size_t row = updates.rows[i];
		if (beats(aggregate->function, updates.args.second[row], extreme))
			take_extreme(extreme, updates.args.second[row], updates.args.first[row]);
	}
}

static void extreme_merge(const Aggregate *aggregate, void *into, const void *from)
{
	const Extreme *other = from;
	char text[NUMBER_TEXT_SIZE];
	if (beats(aggregate->function, other->order, into))
		take_extreme(into, other->order, result_of(other, text));
}

static Value extreme_finish(UNUSED const Aggregate *aggregate, void *state, Arena *arena)
{
	char text[NUMBER_TEXT_SIZE];
	return value_copy(arena, result_of(state, text));
}

static void extreme_save(const void *state, Buffer *out)
{
	const Extreme *extreme = state;
	char text[NUMBER_TEXT_SIZE];
	value_pack(out, extreme->order);
	value_pack(out, result_of(extreme, text));
}

static void extreme_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	Arena arena = {0};
	Value order = value_unpack(in, &arena);
	take_extreme(state, order, value_unpack(in, &arena));
	arena_free(&arena);
}

static void extreme_release(void *state)
{
	Extreme *extreme = state;
	value_release(&extreme->order);
	value_release(&extreme->result);
}

static size_t extreme_size(const void *state)
{
	const Extreme *extreme = state;
	return value_kept_size(extreme->order) + value_kept_size(extreme->result);
}

/*
 * A monotonic queue. A part that a later one beats can never win again, and is dropped. So the
 * oldest part in the queue is the winner.
 */
static void moving_extreme_add(const Aggregate *aggregate, void *moving, const void *part)
{
	PartQueue *queue = moving;
	Value order = ((const Extreme *)part)->order;
	if (value_is_null(order))
		return;
	while (queue->first < queue->end && beats(aggregate->function, order, part_queue_newest(queue)))
		queue->end--;
	part_queue_push(queue, part);
}

static Value moving_extreme_finish(const Aggregate *aggregate, void *moving, Arena *arena)
{
	const Extreme *winner = part_queue_oldest(moving);
	return winner ? extreme_finish(aggregate, (void *)winner, arena) : value_null();
}

static const MovingMethods moving_extreme_methods = {sizeof(PartQueue), moving_extreme_add,
                                                     part_queue_remove, moving_extreme_finish,
                                                     part_queue_size};

static const AggregateMethods extreme_methods = {
	sizeof(Extreme),       extreme_update, extreme_merge,
	extreme_finish,        extreme_save,   extreme_load,
	extreme_release,       extreme_size,   .moving = &moving_extreme_methods,
	.exact = &always_exact};

enum {
	END_FIRST,
	END_LAST
};

typedef struct End {
	Value value;
	bool taken;
} End;

static bool end_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	bool *ignores_nulls = ARENA_NEW(arena, bool);
	aggregate->prepared = ignores_nulls;
	return constant_flag(aggregate->call, 1, ignores_nulls, error);
}

static void offer_end(const Aggregate *aggregate, End *end, Value value)
{
	if (end->taken && aggregate->function->variant == END_FIRST)
		return;
	value_replace(&end->value, value);
	end->taken = true;
}

static void end_update(const Aggregate *aggregate, Updates updates)
{
	bool ignores_nulls = *(const bool *)aggregate->prepared;
	for (size_t i = 0; i < updates.count; i++) {
		Value value = updates.args.first[updates.rows[i]];
		if (!ignores_nulls || !value_is_null(value))
			offer_end(aggregate, state_at(updates, i), value);
	}
}

static void end_merge(const Aggregate *aggregate, void *into, const void *from)
{
	const End *other = from;
	if (other->taken)
		offer_end(aggregate, into, other->value);
}

static Value end_finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	return ((End *)state)->value;
}

static void end_save(const void *state, Buffer *out)
{
	const End *end = state;
	pack_unsigned(out, end->taken);
	value_pack(out, end->value);
}

static void end_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	End *end = state;
	Arena arena = {0};
	end->taken = unpack_unsigned(in);
	end->value = value_keep(value_unpack(in, &arena));
	arena_free(&arena);
}

static void end_release(void *state)
{
	value_release(&((End *)state)->value);
}

static size_t end_size(const void *state)
{
	return value_kept_size(((const End *)state)->value);
}

static void moving_end_add(const Aggregate *aggregate, void *moving, const void *part)
{
	PartQueue *queue = moving;
	if (!((const End *)part)->taken)
		return;
	if (aggregate->function->variant == END_LAST)
		queue->end = queue->first;
	part_queue_push(queue, part);
}

static Value moving_end_finish(UNUSED const Aggregate *aggregate, void *moving, UNUSED Arena *arena)
{
	const End *end = part_queue_oldest(moving);
	return end ? end->value : value_null();
}

static const MovingMethods moving_end_methods = {
	sizeof(PartQueue), moving_end_add, part_queue_remove, moving_end_finish, part_queue_size};

static const AggregateMethods end_methods = {sizeof(End),
                                             end_update,
                                             end_merge,
                                             end_finish,
                                             end_save,
                                             end_load,
                                             end_release,
                                             end_size,
                                             .moving = &moving_end_methods,
                                             .exact = &always_exact};

#define EXTREME(name, side)                                                                        \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_ORDERED, TYPE_ANY, &extreme_methods, DISTINCT_CHANGES_NOTHING,  \
			.variant = (side)                                                                      \
	}
#define EXTREME_BY(name, side)                                                                     \
	{                                                                                              \
		name, "FIELD, ORDER", 2, 2, TAKES_ORDERED, TYPE_ANY, &extreme_methods, DISTINCT_REFUSED,   \
			side, .follows_arrival = true                                                          \
	}
#define END(name, which)                                                                           \
	{                                                                                              \
		name, "FIELD", 1, 2, TAKES_VALUE, TYPE_ANY, &end_methods, DISTINCT_REFUSED, which,         \
			end_prepare, .follows_arrival = true                                                   \
	}

const AggregateFunction pick_aggregates[] = {
	EXTREME("min", -1),          EXTREME("max", 1),
	EXTREME_BY("min_by", -1),    EXTREME_BY("max_by", 1),
	END("first", END_FIRST),     END("first_value", END_FIRST),
	END("any_value", END_FIRST), END("last", END_LAST),
	END("last_value", END_LAST), {0},
};
