/*
 * Scalar functions and operators. Each family is a file with a table, listed in function.c. Most
 * functions work on one row, with arguments already read as their signature asks; the few that
 * are hot, or that do not always need every argument, work on a column.
 */
#ifndef WEIR_EXPR_FUNCTION_H
#define WEIR_EXPR_FUNCTION_H

#include "expr/call.h"

/* How a function decides what its arguments are wanted for. */
typedef enum Uses {
	USES_SIGNATURE,
	USES_COMPARISON, /* each by the type of the other */
	USES_SUM,        /* a time, if the other is a time or an interval */
	USES_CHOICE,     /* as the result is */
	USES_ORDER,
	USES_TIME,
	USES_CONVERSION, /* a time, if the result is one and there is no pattern to read it by */
} Uses;

typedef Value RowFunction(Call *call, const Value *args);

struct Function {
	const char *names; /* with spaces between */
	/*
	 * Such as "text, int[, int]" or "value...", with a word for each Parameter. A null argument
	 * gives null, unless `takes_nulls`.
	 */
	const char *signature;
	Type type;
	RowFunction *apply;
	const Value *(*evaluate)(Call *call, Selection selection); /* in place of `apply` */
	/* Sees the call with its arguments bound. It may check them, and set `type` and `prepared`. */
	bool (*prepare)(Scope *scope, Expr *call, Error *error);
	union { /* for those that share their code */
		int variant;
		double (*real)(double);
	};
	Uses uses;
	bool takes_nulls;
	bool varies; /* constant arguments do not make it constant */
};

/* Each ends with an entry that has no names. */
extern const Function arithmetic_functions[], array_functions[], cast_functions[],
	comparison_functions[], date_functions[], encoding_functions[], format_functions[],
	json_functions[], lambda_functions[], like_functions[], logic_functions[], map_functions[],
	math_functions[], network_functions[], regex_functions[], search_functions[],
	string_functions[], time_text_functions[];

const Function *function_find(const char *name);

/* Every name that is called with brackets. */
const char **function_names(Arena *arena, size_t *count);

/* Each argument's Parameter, or NULL if the signature does not allow so many. */
const uint8_t *function_parameters(const Function *function, Arena *arena, size_t count);

/* For `prepare`. */

Type type_of_value(Value value);

static inline bool type_is_number(Type type)
{
	return type >= TYPE_INT && type <= TYPE_NUMBER;
}

static inline bool type_is_time(Type type)
{
	return type == TYPE_TIMESTAMP || type == TYPE_DATE;
}

/* False unless the argument is there and is a string literal. */
bool constant_text(const Expr *call, size_t index, Text *text);

/* A literal as a Parameter, if it can be read so; anything else as it is. */
const Expr *bind_constant(Scope *scope, const Expr *bound, Parameter parameter);

/* Makes a bound expression a boolean, or fails if it never could be one. */
const Expr *bind_boolean(Scope *scope, const Expr *bound, Error *error);

/* Casts alternatives to the type that Spark would give them all, and returns it. */
Type bind_common_type(Scope *scope, const Expr **const *alternatives, size_t count);

/* The same, for all of a call's arguments. */
Type bind_common_arguments(Scope *scope, Expr *call);

#endif
