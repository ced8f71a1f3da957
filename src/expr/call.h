/* The context in which a scalar function is evaluated, and the helpers that it can call. */
#ifndef WEIR_EXPR_CALL_H
#define WEIR_EXPR_CALL_H

#include "expr/expr.h"
#include "types/number.h"
#include "util/pattern.h"

/* A larger result is refused as a bad value. */
enum {
	LARGEST_TEXT = 64 << 20,
	LARGEST_ARRAY = 1 << 22
};

/* The type that an argument is converted to before the function sees it. */
typedef enum Parameter {
	AS_VALUE,
	AS_TEXT,
	AS_INT, /* clamped to 32 bits, so that sums of positions cannot overflow */
	AS_BIGINT,
	AS_NUMBER,
	AS_DOUBLE,
	AS_BOOLEAN,
	AS_TIME,
	AS_DATE,
	AS_INTERVAL,
	AS_ARRAY,
	AS_MAP,
	AS_COLLECTION, /* an array or a map */
	AS_LAMBDA,     /* not evaluated */
} Parameter;

const char *parameter_name(Parameter parameter);

typedef struct Call {
	const Expr *expr;
	size_t count; /* of arguments */
	Evaluator *evaluator;
	Arena *arena;
	const Zone *zone;
	const RecordBatch *batch;
	size_t row;
	Buffer *out; /* for building text; empty between uses */
	struct {
		int64_t from, until;
		Value result;
	} memo; /* for a function whose last result holds for a range of times; it starts empty */
	bool has_warned; /* the warning about the order of text has been given already */
} Call;

/* The expression and the batch may be NULL, for reading constants. */
Call call_start(const Expr *expr, Evaluator *evaluator, const RecordBatch *batch);

/* An argument's column. For a constant the mask is 0, so every row reads the one value. */
typedef struct Operand {
	const Value *values;
	size_t mask;
} Operand;

Operand call_operand(Call *call, size_t index, Selection selection);

static inline Value operand_at(Operand operand, size_t row)
{
	return operand.values[row & operand.mask];
}

static inline Value *call_column(Call *call)
{
	return ARENA_ARRAY(call->arena, Value, call->batch->count);
}

/* How a message names a bound expression. */
Text expr_label(const Expr *expr);

/*
 * Each reports a bad value in the current row and returns null. call_refuse blames the whole call,
 * and empties `out`. call_reject quotes the value of one argument.
 */
Value call_refuse(Call *call, const char *cause);
Value call_reject(Call *call, const Expr *argument, Value value, const char *complaint);

/* Reports the current row as call_refuse does, and also fails the run. */
Value call_fail(Call *call, Text message);

/* Converts a value to a parameter's type. *converted is null unless the result is READ_OK. */
Reading call_convert(Call *call, Parameter parameter, Value value, Value *converted);

/* The same, for the argument at `index`. A value that cannot be converted is reported. */
Value call_read(Call *call, size_t index, Parameter parameter, Value value);

/* Reports a value that could not be read as a parameter, and returns null. */
Value call_reject_type(Call *call, const Expr *argument, Parameter parameter, Value value);

/* A value as text, as a string function receives it. */
Text call_to_text(Call *call, Value value);

/* Adds to `out`, unless that is already too large to be a result. */
static inline void call_add(Call *call, Text text)
{
	if (call->out->size <= LARGEST_TEXT)
		buffer_add(call->out, text);
}

/* Returns the contents of `out` as a string, and empties it. */
Value call_finish(Call *call);

/* An array or record of items that may be nested. It is refused if too deep or too large. */
Value call_nest(Call *call, ValueType type, const Value *items, size_t size);

/* Each is refused outside the years 0 to 9999. */
Value call_time(Call *call, int64_t time);
Value call_date(Call *call, int64_t days);

/* From the kernel. */
uint32_t call_random_32(Call *call);

/* Zones and patterns that come from rows. Each thread keeps those that it has lately used. */
bool call_zone(Call *call, Text name, const Zone **zone);
const Pattern *call_pattern(Call *call, Text source, Error *error);
Matcher *call_matcher(Call *call);

/*
 * A lambda that uses a long JSON value from its row would parse it again for every element. So
 * while a lambda runs, the most recently parsed values are cached by their address.
 */
enum {
	OPENED_VALUES = 8
};

typedef struct OpenedValue {
	Value spelt, opened;
} OpenedValue;

typedef struct LambdaCache {
	unsigned depth; /* of the lambdas that are running */
	size_t count;
	OpenedValue values[OPENED_VALUES]; /* the latest used first */
} LambdaCache;

LambdaCache *call_lambda_cache(Call *call);

/* In a lambda, long JSON as an array or a record. Any other value is returned as it is. */
Value call_open_cached(Call *call, Value value);

/* A pattern that lasts as long as the query. */
const Pattern *environment_compile(Environment *environment, Text source, Error *error);
const Zone *environment_zone(const Environment *environment);

/* Records whether a nested member was ever found, so that a misspelt name can be reported. */
typedef struct MemberWatch {
	const Expr *member;
	_Atomic bool sought, found;
	struct MemberWatch *earlier;
} MemberWatch;

MemberWatch *environment_watch(Environment *environment, Arena *arena, const Expr *member);

#endif
