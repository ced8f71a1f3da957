/*
 * Variance and correlation. A state holds a mean and the sum of squared distances from it, which
 * stays accurate where a plain sum of squares would cancel (Welford; Chan's rule merges two). A
 * row is merged as a state of one.
 */
#include <math.h>

#include "expr/aggregate_function.h"

/* Flags in a variant. */
enum {
	POPULATION = 0,
	SAMPLE = 1,
	ROOT = 2,
	CORRELATION = 4
};

typedef struct Spread {
	double count, mean, squares;
} Spread;

typedef struct JointSpread {
	Spread x, y;
	double products;
} JointSpread;

static Spread spread_of(Value number)
{
	double real = number_to_double(number);
	return (Spread){1, real, isfinite(real) ? 0 : NAN};
}

static void add_spread(Spread *spread, Spread other)
{
	if (other.count == 0)
		return;
	double step = other.mean - spread->mean;
	double shift = step * (other.count / (spread->count + other.count));
	spread->squares += other.squares + spread->count * step * shift;
	spread->mean += shift;
	spread->count += other.count;
}

static void spread_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value number = updates.args.first[updates.rows[i]];
		if (!value_is_null(number))
			add_spread(state_at(updates, i), spread_of(number));
	}
}

static void spread_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	add_spread(into, *(const Spread *)from);
}

static Value divide_moment(int variant, double moment, double count)
{
	double divisor = variant & SAMPLE ? count - 1 : count;
	if (divisor <= 0)
		return value_null();
	return value_double(variant & ROOT ? sqrt(moment / divisor) : moment / divisor);
}

static Value spread_finish(const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	const Spread *spread = state;
	return divide_moment(aggregate->function->variant, spread->squares, spread->count);
}

static void spread_save(const void *state, Buffer *out)
{
	const Spread *spread = state;
	pack_double(out, spread->count);
	pack_double(out, spread->mean);
	pack_double(out, spread->squares);
}

static void spread_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	Spread *spread = state;
	spread->count = unpack_double(in);
	spread->mean = unpack_double(in);
	spread->squares = unpack_double(in);
}

static const AggregateMethods spread_methods = {sizeof(Spread), spread_update, spread_merge,
                                                spread_finish,  spread_save,   .load = spread_load};

static void joint_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	JointSpread *joint = into;
	const JointSpread *other = from;
	if (other->x.count == 0)
		return;
	double weight = joint->x.count * other->x.count / (joint->x.count + other->x.count);
	joint->products += other->products +
	                   weight * (other->x.mean - joint->x.mean) * (other->y.mean - joint->y.mean);
	add_spread(&joint->x, other->x);
	add_spread(&joint->y, other->y);
}

static void joint_update(const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value x = updates.args.first[updates.rows[i]], y = updates.args.second[updates.rows[i]];
		if (!value_is_null(x) && !value_is_null(y))
			joint_merge(aggregate, state_at(updates, i),
			            &(JointSpread){spread_of(x), spread_of(y), 0});
	}
}

static Value joint_finish(const Aggregate *aggregate, void *state, UNUSED Arena *arena)
{
	const JointSpread *joint = state;
	if (aggregate->function->variant != CORRELATION)
		return divide_moment(aggregate->function->variant, joint->products, joint->x.count);
	return divide_moment(POPULATION, joint->products, sqrt(joint->x.squares * joint->y.squares));
}

static void joint_save(const void *state, Buffer *out)
{
	const JointSpread *joint = state;
	spread_save(&joint->x, out);
	spread_save(&joint->y, out);
	pack_double(out, joint->products);
}

static void joint_load(const Aggregate *aggregate, void *state, Unpacker *in)
{
	JointSpread *joint = state;
	spread_load(aggregate, &joint->x, in);
	spread_load(aggregate, &joint->y, in);
	joint->products = unpack_double(in);
}

static const AggregateMethods joint_methods = {
	sizeof(JointSpread), joint_update, joint_merge, joint_finish, joint_save, .load = joint_load};

#define SPREAD(name, flags)                                                                        \
	{                                                                                              \
		name, "FIELD", 1, 1, TAKES_NUMBER, TYPE_DOUBLE, &spread_methods, DISTINCT_APPLIES,         \
			.variant = (flags)                                                                     \
	}
#define JOINT(name, flags)                                                                         \
	{                                                                                              \
		name, "X, Y", 2, 2, TAKES_TWO_NUMBERS, TYPE_DOUBLE, &joint_methods, DISTINCT_REFUSED,      \
			.variant = (flags)                                                                     \
	}

const AggregateFunction moment_aggregates[] = {
	SPREAD("stddev", SAMPLE | ROOT),
	SPREAD("std", SAMPLE | ROOT),
	SPREAD("stddev_samp", SAMPLE | ROOT),
	SPREAD("stddev_pop", POPULATION | ROOT),
	SPREAD("variance", SAMPLE),
	SPREAD("var_samp", SAMPLE),
	SPREAD("var_pop", POPULATION),
	JOINT("corr", CORRELATION),
	JOINT("covar_samp", SAMPLE),
	JOINT("covar_pop", POPULATION),
	{0},
};
