/* What a function has at hand while it is evaluated. */
#ifndef WEIR_EXPR_CALL_H
#define WEIR_EXPR_CALL_H

#include "base/pattern.h"
#include "data/number.h"
#include "expr/expr.h"

/* A larger result is refused as a bad value. */
enum {
	LARGEST_TEXT = 64 << 20,
	LARGEST_ARRAY = 1 << 22
};

/* What an argument is read as. */
typedef enum Parameter {
	AS_VALUE,
	AS_TEXT,
	AS_INT, /* held within 32 bits, so that sums of positions cannot overflow */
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
	const Batch *batch;
	size_t row;
	Buffer *out; /* for building text; empty between uses */
} Call;

/* The expression and the batch may be NULL, for reading constants. */
Call call_start(const Expr *expr, Evaluator *evaluator, const Batch *batch);

/* An argument's column. A constant is one value that stands for every row. */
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

/* Each reports a bad value and returns null. The first empties `out`; the second names an argument.
 */
Value call_refuse(Call *call, const char *cause);
Value call_reject(Call *call, const Expr *argument, Value value, const char *complaint);

/* Reads a value as a parameter, leaving null unless it is READ_OK. */
Reading call_convert(Call *call, Parameter parameter, Value value, Value *converted);

/* The same, for the argument at `index`; what does not fit is reported. */
Value call_read(Call *call, size_t index, Parameter parameter, Value value);

/* Reports a value that could not be read as a parameter, and returns null. */
Value call_misfit(Call *call, const Expr *argument, Parameter parameter, Value value);

/* What a string function sees of a value. */
Text call_spell(Call *call, Value value);

/* Adds to `out`, unless that is already too large to be a result. */
static inline void call_add(Call *call, Text text)
{
	if (call->out->size <= LARGEST_TEXT)
		buffer_add(call->out, text);
}

/* Empties `out` into a string. */
Value call_finish(Call *call);

/* An array or record of items that may be nested. It is refused if too deep or too large. */
Value call_nest(Call *call, ValueType type, const Value *items, size_t size);

/* Each is refused outside the years 0 to 9999. */
Value call_time(Call *call, int64_t time);
Value call_date(Call *call, int64_t days);

/* Zones and patterns that come from rows. Each thread keeps those that it has lately used. */
bool call_zone(Call *call, Text name, const Zone **zone);
const Pattern *call_pattern(Call *call, Text source, Error *error);
Matcher *call_matcher(Call *call);

/* A pattern that lasts as long as the query. */
const Pattern *environment_compile(Environment *environment, Text source, Error *error);
const Zone *environment_zone(const Environment *environment);

/* How looking for a nested member has gone, so that a misspelt one does not pass in silence. */
typedef struct MemberWatch {
	const Expr *member;
	_Atomic bool sought, found;
	struct MemberWatch *earlier;
} MemberWatch;

MemberWatch *environment_watch(Environment *environment, Arena *arena, const Expr *member);

#endif
