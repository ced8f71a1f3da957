/* Aggregates that fold their rows into a number: counts, sums, means, and bits and truths. */
#include "expr/aggregates/function.h"

static void count_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	const Value *values = updates.args.first;
	if (!values)
		for (size_t i = 0; i < updates.count; i++)
			++*(uint64_t *)state_at(updates, i);
	else
		for (size_t i = 0; i < updates.count; i++)
			*(uint64_t *)state_at(updates, i) += !value_is_null(values[updates.rows[i]]);
}

static void count_if_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++)
		*(uint64_t *)state_at(updates, i) += value_is_true(updates.args.first[updates.rows[i]]);
}

static void count_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	*(uint64_t *)into += *(const uint64_t *)from;
}

static Value count_finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	return value_integer((int64_t) * (uint64_t *)state);
}

static void count_save(const void *state, Buffer *out)
{
	pack_unsigned(out, *(const uint64_t *)state);
}

static void count_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	*(uint64_t *)state = unpack_unsigned(in);
}

static const AggregateMethods count_methods = {
	sizeof(uint64_t), count_update,       count_merge,           count_finish,
	count_save,       .load = count_load, .exact = &always_exact};
static const AggregateMethods count_if_methods = {
	sizeof(uint64_t), count_if_update,    count_merge,           count_finish,
	count_save,       .load = count_load, .exact = &always_exact};

/* A sum is null until its first number. It stays exact until it overflows or meets a double. */
static inline void add_to_sum(Value *sum, Value number)
{
	int64_t total;
	bool alike = sum->type == number.type && sum->scale == number.scale;
	if (alike && (number.type == VALUE_INTEGER || number.type == VALUE_DECIMAL) &&
	    !__builtin_add_overflow(sum->integer, number.integer, &total))
		sum->integer = total;
	else if (alike && number.type == VALUE_DOUBLE)
		sum->real += number.real;
	else if (!value_is_null(number))
		*sum = value_is_null(*sum) ? number : number_add(*sum, number);
}

static void sum_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++)
		add_to_sum(state_at(updates, i), updates.args.first[updates.rows[i]]);
}

static void sum_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	add_to_sum(into, *(const Value *)from);
}

/* The order of additions matters only to doubles, and to where a sum overflows and becomes one. */
enum {
	TERM_BITS = 40, /* so that no batch's sum passes TOTAL_BITS */
	TOTAL_BITS = 61,
	MOST_TERMS = 1 << (TOTAL_BITS - TERM_BITS)
};

/* Whether it is exact, has so few bits, and has the model's type and scale. */
static inline bool is_small_and_like(Value number, unsigned bits, Value model)
{
	return (number.type == model.type) & (number.scale == model.scale) &
	       (number.type != VALUE_DOUBLE) &
	       (((uint64_t)number.integer + (UINT64_C(1) << bits)) >> (bits + 1) == 0);
}

static bool sum_suits_rows(Arguments args, Selection rows)
{
	Value model = value_null();
	for (size_t i = 0; i < rows.count; i++) {
		size_t row = rows.rows[i];
		if ((args.passes && !args.passes[row]) || value_is_null(args.first[row]))
			continue;
		if (__builtin_expect(value_is_null(model), false))
			model = args.first[row];
		if (!is_small_and_like(args.first[row], TERM_BITS, model))
			return false;
	}
	return rows.count <= MOST_TERMS;
}

/* A mean's state starts with its sum, too. */
static bool sum_suits_merge(const void *into, const void *from)
{
	Value total = *(const Value *)into, part = *(const Value *)from;
	return value_is_null(total) || value_is_null(part) ||
	       is_small_and_like(total, TOTAL_BITS, part);
}

static const ExactMethods exact_sum = {sum_suits_rows, sum_suits_merge};

static Value total_finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	return *(Value *)state;
}

static void total_save(const void *state, Buffer *out)
{
	value_pack(out, *(const Value *)state);
}

static void total_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	Arena arena = {0};
	Value total = value_unpack(in, &arena);
	arena_free(&arena);
	Takes takes = aggregate->function->takes;
	bool fits = takes == TAKES_CONDITION ? total.type == VALUE_BOOLEAN
	            : takes == TAKES_INTEGER ? total.type == VALUE_INTEGER
	                                     : value_is_number(total);
	in->broken |= !fits && !value_is_null(total);
	*(Value *)state = fits ? total : value_null();
}

static const AggregateMethods sum_methods = {sizeof(Value),      sum_update, sum_merge,
                                             total_finish,       total_save, .load = total_load,
                                             .exact = &exact_sum};

typedef struct Mean {
	Value sum;
	uint64_t count;
} Mean;

static void mean_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Mean *mean = state_at(updates, i);
		Value number = updates.args.first[updates.rows[i]];
		add_to_sum(&mean->sum, number);
		mean->count += !value_is_null(number);
	}
}

static void mean_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	Mean *mean = into;
	const Mean *other = from;
	add_to_sum(&mean->sum, other->sum);
	mean->count += other->count;
}

static Value mean_finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	const Mean *mean = state;
	if (!mean->count)
		return value_null();
	if (mean->sum.type != VALUE_DECIMAL)
		return value_double(number_to_double(mean->sum) / (double)mean->count);
	/* One division rounds once, so the mean of 0.1, 0.1 and 0.1 is 0.1. */
	return value_double((double)mean->sum.integer /
	                    ((double)powers_of_ten[mean->sum.scale] * (double)mean->count));
}

static void mean_save(const void *state, Buffer *out)
{
	const Mean *mean = state;
	total_save(&mean->sum, out);
	pack_unsigned(out, mean->count);
}

static void mean_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	Mean *mean = state;
	total_load(aggregate, &mean->sum, in);
	mean->count = unpack_unsigned(in);
}

static const AggregateMethods mean_methods = {sizeof(Mean),       mean_update, mean_merge,
                                              mean_finish,        mean_save,   .load = mean_load,
                                              .exact = &exact_sum};

/* The variant is the operator. A boolean is one bit. */
static void bits_merge(const Aggregate *aggregate, void *into, const void *from)
{
	Value *bits = into, other = *(const Value *)from;
	if (value_is_null(other))
		return;
	if (value_is_null(*bits))
		*bits = other;
	else if (aggregate->function->variant == '&')
		bits->integer &= other.integer;
	else if (aggregate->function->variant == '|')
		bits->integer |= other.integer;
	else
		bits->integer ^= other.integer;
}

static void bits_update(const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++)
		bits_merge(aggregate, state_at(updates, i), &updates.args.first[updates.rows[i]]);
}

static const AggregateMethods bits_methods = {
	sizeof(Value),      bits_update,           bits_merge, total_finish, total_save,
	.load = total_load, .exact = &always_exact};

#define MEAN(name)                                                                                 \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_AMOUNT, TYPE_DOUBLE, &mean_methods,                             \
			.distinct = DISTINCT_APPLIES                                                           \
	}
#define TRUTH(name, how)                                                                           \
	{                                                                                              \
		name, "FIELD > 0", 1, 1, TAKES_CONDITION, TYPE_BOOLEAN, &bits_methods,                     \
			DISTINCT_CHANGES_NOTHING, .variant = (how)                                             \
	}
#define BITS(name, how)                                                                            \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_INTEGER, TYPE_BIGINT, &bits_methods, DISTINCT_APPLIES,          \
			.variant = (how)                                                                       \
	}

const AggregateFunction sum_aggregates[] = {
	{"count", "*", 1, SIZE_MAX, TAKES_ROWS, TYPE_BIGINT, &count_methods,
     .distinct = DISTINCT_APPLIES},
	{"count_if", "FIELD > 0", 1, 1, TAKES_CONDITION, TYPE_BIGINT, .methods = &count_if_methods},
	{"sum", "FIELD", 1, 1, TAKES_AMOUNT, TYPE_NUMBER, &sum_methods, .distinct = DISTINCT_APPLIES},
	{"try_sum", "FIELD", 1, 1, TAKES_AMOUNT, TYPE_NUMBER, &sum_methods,
     .distinct = DISTINCT_APPLIES},
	MEAN("avg"),
	MEAN("try_avg"),
	MEAN("mean"),
	TRUTH("bool_and", '&'),
	TRUTH("every", '&'),
	TRUTH("bool_or", '|'),
	TRUTH("any", '|'),
	TRUTH("some", '|'),
	BITS("bit_and", '&'),
	BITS("bit_or", '|'),
	BITS("bit_xor", '^'),
	{0},
};
