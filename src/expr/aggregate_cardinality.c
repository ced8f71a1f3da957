/*
 * approx_count_distinct. A small group keeps its hashes, in order, and so is counted exactly. When
 * they would outgrow them, it turns to HyperLogLog's registers: the top bits of a hash choose one,
 * which keeps the longest run of zeros that has followed. The estimator is Ertl's (2017), which
 * needs no table of corrections. The seed is fixed, so the result depends only on the set of
 * values.
 */
#include <math.h>

#include "base/hash.h"
#include "expr/aggregate_function.h"

enum {
	DEFAULT_BITS = 14,
	FEWEST_BITS = 8,
	MOST_BITS = 18,
	HASH_SEED = 0
};

typedef struct Cardinality {
	uint64_t *hashes;
	size_t count, capacity;
	uint8_t *registers;
	size_t register_count;
} Cardinality;

static unsigned bits_of(const Aggregate *aggregate)
{
	return *(const unsigned *)aggregate->prepared;
}

static bool cardinality_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	const Expr *call = aggregate->call;
	unsigned *bits = ARENA_NEW(arena, unsigned);
	aggregate->prepared = bits;
	*bits = DEFAULT_BITS;
	if (call->arg_count < 2)
		return true;
	bool constant = call->args[1]->kind == EXPR_LITERAL && value_is_number(call->args[1]->value);
	double deviation = constant ? number_to_double(call->args[1]->value) : 0;
	double wanted = ceil(2 * log2(1.04 / deviation));
	if (!(deviation < 1 && wanted <= MOST_BITS))
		return fail_at(error, call,
		               "%s needs a constant relative error from 0.0021 to below 1; write %s(FIELD, "
		               "0.01), or count(distinct FIELD) to be exact",
		               call->name, call->name);
	*bits = GREATER((unsigned)wanted, FEWEST_BITS);
	return true;
}

static void add_to_registers(Cardinality *self, unsigned bits, uint64_t hash)
{
	uint8_t run = __builtin_clzll(hash << bits | UINT64_C(1) << (bits - 1)) + 1;
	uint8_t *longest = &self->registers[hash >> (64 - bits)];
	*longest = GREATER(*longest, run);
}

static void turn_to_registers(Cardinality *self, unsigned bits)
{
	if (self->registers)
		return;
	Cardinality old = *self;
	size_t count = (size_t)1 << bits;
	*self = (Cardinality){.registers = allocate_zeroed(count, 1), .register_count = count};
	for (size_t i = 0; i < old.count; i++)
		add_to_registers(self, bits, old.hashes[i]);
	free(old.hashes);
}

static void add_hash(Cardinality *self, unsigned bits, uint64_t hash)
{
	size_t low = 0;
	for (size_t count = self->count; count > 0; count /= 2)
		low += self->hashes[low + count / 2] < hash ? count - count / 2 : 0;
	if (low < self->count && self->hashes[low] == hash)
		return;
	if (self->count * sizeof hash >= (size_t)1 << bits)
		turn_to_registers(self, bits);
	if (self->registers) {
		add_to_registers(self, bits, hash);
		return;
	}
	RESERVE(self->hashes, self->capacity, self->count + 1);
	memmove(self->hashes + low + 1, self->hashes + low, (self->count++ - low) * sizeof hash);
	self->hashes[low] = hash;
}

static void cardinality_update(const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value key = updates.args.keys[updates.rows[i]];
		if (!value_is_null(key))
			add_hash(state_at(updates, i), bits_of(aggregate),
			         hash_text(value_bytes(key), HASH_SEED));
	}
}

static void cardinality_merge(const Aggregate *aggregate, void *into, const void *from)
{
	Cardinality *self = into;
	const Cardinality *other = from;
	for (size_t i = 0; i < other->count; i++)
		add_hash(self, bits_of(aggregate), other->hashes[i]);
	if (!other->registers)
		return;
	turn_to_registers(self, bits_of(aggregate));
	for (size_t i = 0; i < other->register_count; i++)
		self->registers[i] = GREATER(self->registers[i], other->registers[i]);
}

/* What the empty registers add to the harmonic sum, given their share of all. */
static double weigh_empty(double share)
{
	double sum = share;
	for (int i = 0; i < 32; i++) {
		share *= share;
		sum += ldexp(share, i);
	}
	return sum;
}

static Value cardinality_finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	const Cardinality *self = state;
	if (!self->registers)
		return value_integer((int64_t)self->count);
	size_t with_run[UINT8_MAX + 1] = {0};
	for (size_t i = 0; i < self->register_count; i++)
		with_run[self->registers[i]]++;
	double count = (double)self->register_count, sum = 0;
	for (size_t run = UINT8_MAX; run > 0; run--)
		sum = (sum + (double)with_run[run]) / 2;
	sum += count * weigh_empty((double)with_run[0] / count);
	return value_integer(llround(count * count / (2 * M_LN2 * sum)));
}

static void cardinality_save(const void *state, Buffer *out)
{
	const Cardinality *self = state;
	pack_text(out, (Text){(const char *)self->registers, self->register_count});
	pack_unsigned(out, self->count);
	for (size_t i = 0; i < self->count; i++)
		pack_unsigned(out, self->hashes[i] - (i ? self->hashes[i - 1] : 0));
}

static void cardinality_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	Cardinality *self = state;
	Text registers = unpack_text(in);
	if (registers.size == (size_t)1 << bits_of(aggregate)) {
		turn_to_registers(self, bits_of(aggregate));
		memcpy(self->registers, registers.bytes, registers.size);
	} else if (registers.size) {
		in->broken = true;
	}
	uint64_t hash = 0;
	for (size_t count = unpack_count(in); count > 0; count--)
		add_hash(self, bits_of(aggregate), hash += unpack_unsigned(in));
}

static void cardinality_release(void *state)
{
	Cardinality *self = state;
	free(self->hashes);
	free(self->registers);
	*self = (Cardinality){0};
}

static size_t cardinality_size(const void *state)
{
	const Cardinality *self = state;
	return self->capacity * sizeof *self->hashes + self->register_count;
}

static const AggregateMethods cardinality_methods = {
	sizeof(Cardinality), cardinality_update, cardinality_merge,   cardinality_finish,
	cardinality_save,    cardinality_load,   cardinality_release, cardinality_size};

const AggregateFunction cardinality_aggregates[] = {
	{"approx_count_distinct", "FIELD", 1, 2, TAKES_KEYED_VALUE, TYPE_BIGINT, &cardinality_methods,
     DISTINCT_CHANGES_NOTHING, .prepare = cardinality_prepare},
	{0},
};
