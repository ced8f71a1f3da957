/*
 * Spark SQL's expressions. Parsing gives a tree of names; binding gives a new tree of slots and
 * functions, which never changes and is evaluated a column at a time.
 */
#ifndef WEIR_EXPR_EXPR_H
#define WEIR_EXPR_EXPR_H

#include "data/problem.h"
#include "data/zone.h"

/* What binding can tell of a value before any row is read. */
typedef enum Type {
	TYPE_ANY, /* an undeclared field, or a mix */
	TYPE_BOOLEAN,
	TYPE_INT, /* 32 bits, as a target of casts */
	TYPE_BIGINT,
	TYPE_DOUBLE,
	TYPE_NUMBER, /* an integer, a decimal or a double, row by row */
	TYPE_STRING,
	TYPE_TIMESTAMP,
	TYPE_DATE,
	TYPE_INTERVAL,
	TYPE_ARRAY,
} Type;

typedef enum ExprKind {
	EXPR_LITERAL,
	EXPR_NAME,   /* before binding */
	EXPR_COLUMN, /* after it */
	EXPR_MEMBER, /* args[0].name */
	EXPR_STAR,   /* `*`, or `name.*`: in a list, and in count(*) */
	/*
	 * Functions and operators alike, named in lower case. The comparisons are "=", "!=", "<", "<=",
	 * ">", ">=" and "<=>". "and" and "or" have two arguments. The special forms are calls too:
	 *
	 *   x between a and b     and(>=(x, a), <=(x, b))
	 *   x in (a, b)           in(x, a, b)
	 *   x is [not] null       isnull(x), isnotnull(x)
	 *   x is true             <=>(x, true)
	 *   x is distinct from y  not(<=>(x, y)); every other `not` wraps its form likewise
	 *   x like p escape e     like(x, p[, e]), ilike(...), rlike(x, p); `any` is an "or" of them
	 *   case                  case(condition, value, ...[, otherwise]); `case x when a` is =(x, a)
	 *   cast(x as t), x::t    cast(x, 't'), try_cast(x, 't'); t as Spark names it: 'decimal(9,2)'
	 *   date 'x'              date''('x'), timestamp''('x'), which binding always folds
	 *   x[i], -x, ~x, x || y  [](x, i), negative(x), ~(x), concat(x, y, ...)
	 *   extract(f from x)     date_part('f', x); timestampdiff's unit is a string as well
	 *   struct(a), (1, 2)     named_struct('a', a), named_struct('col1', 1, 'col2', 2)
	 *   (x, i) -> body        ->(body, 'x', 'i'); in the body, x is ->variable('x', N), where N
	 *                         counts the variables declared after it
	 *
	 * Binding adds casts where a field is used as a condition and where alternatives differ in
	 * type, and turns a string that is wanted as a time into a time.
	 */
	EXPR_CALL,
} ExprKind;

typedef struct Function Function;

typedef struct Expr {
	ExprKind kind;
	const char *name;
	Value value; /* of a literal */
	const struct Expr **args;
	size_t arg_count;
	bool distinct;             /* of an aggregate */
	const struct Expr *filter; /* of an aggregate */

	/* Where the user wrote it: `span` is a part of `source`, the value of `option`. */
	const char *option;
	const char *source;
	Text span;
	uint32_t height; /* of the tree below it */
	uint32_t weight; /* how many nodes are below it, counting shared ones each time */

	/* Set by binding. */
	Type type;
	Slot slot;
	const Function *function;
	const uint8_t *parameters; /* the Parameter that each argument is read as */
	const void *prepared;      /* what the function made of its constant arguments */
} Expr;

/* An entry of a LIST. */
typedef struct Item {
	const Expr *expr;
	const char *alias; /* NULL without `as` */
	bool descending;
	bool nulls_last;
} Item;

typedef struct ItemList {
	Item *items;
	size_t count;
} ItemList;

typedef struct Declaration {
	const char *name;
	Type type;
} Declaration;

/* `option` is the flag that the source came with, for messages. All fail as usage errors. */
const Expr *expr_parse(Arena *arena, const char *option, const char *source, Error *error);
bool expr_parse_list(Arena *arena, const char *option, const char *source, ItemList *list,
                     Error *error);
/* With asc, desc, nulls first and nulls last in place of `as`. */
bool expr_parse_ordering(Arena *arena, const char *option, const char *source, ItemList *list,
                         Error *error);
/* NAME = EXPR, one or more with commas between; each NAME becomes an alias. */
bool expr_parse_assignments(Arena *arena, const char *option, const char *source, ItemList *list,
                            Error *error);
bool expr_parse_schema(Arena *arena, const char *option, const char *source,
                       Declaration **declarations, size_t *count, Error *error);

/* A usage error of one line, which quotes the option and points at the expression. */
void expr_blame(Error *error, const Expr *expr, const char *format, ...) PRINTF_LIKE(3);
#define fail_at(error, expr, ...) (expr_blame(error, expr, __VA_ARGS__), error_raised())

/* An unbound tree in one spelling, whatever its spacing and letter case. Checkpoints hold it. */
const char *expr_canonical(Arena *arena, const Expr *expr);

/* Makes an unbound call that is blamed on the place of its first argument. */
const Expr *expr_call(Arena *arena, const char *name, const Expr *const *args, size_t count);

/* A bound reference to a slot. Binding leaves it as it is. */
const Expr *expr_column(Arena *arena, const char *name, Slot slot, Type type);

/* What an expression is wanted for. An event-time field then answers with its parsed time. */
typedef enum Use {
	USE_VALUE,
	USE_ORDER, /* by <, min, max or sorting, unless the other side is plainly no time */
	USE_TIME,
} Use;

/* What binding and evaluation share for the life of a query. */
typedef struct Environment Environment;

Environment *environment_create(const Zone *zone);
void environment_destroy(Environment *environment); /* frees compiled patterns */

/* Some `a.b` that was null wherever there was an `a`; or NULL. */
const Expr *environment_missing_member(const Environment *environment);

typedef struct Scope {
	Arena *arena;
	Environment *environment;
	/*
	 * Sees every node before its arguments, and may set *bound to stand for all of it. It must do
	 * so for a name, or fail. So `l.x`, group keys and aggregates are all the caller's business.
	 */
	bool (*resolve)(struct Scope *scope, const Expr *expr, Use use, const Expr **bound,
	                Error *error);
} Scope;

/* Folds what is constant to a literal. Fails on an aggregate that the scope did not take. */
const Expr *expr_bind(Scope *scope, const Expr *expr, Use use, Error *error);

/* The same, and the result is always a boolean or null. */
const Expr *expr_bind_condition(Scope *scope, const Expr *expr, Error *error);

/* One thread's means of evaluating. */
typedef struct Evaluator {
	const Environment *environment;
	Arena *arena; /* for results */
	Problems *problems;
	int64_t now;                      /* one time for the whole batch */
	struct EvaluatorScratch *scratch; /* made when first needed */
} Evaluator;

void evaluator_free(Evaluator *evaluator);

/* Returns a column as long as the batch, in which only the selected rows are set. */
const Value *expr_evaluate(const Expr *expr, Evaluator *evaluator, const Batch *batch,
                           Selection selection);

/* The selected rows for which a condition is true. `rows` is never NULL. */
Selection expr_select(const Expr *condition, Evaluator *evaluator, const Batch *batch,
                      Selection selection);

/* Evaluates to numbers and nulls; text that is no number is reported. */
const Value *expr_evaluate_numbers(const Expr *expr, Evaluator *evaluator, const Batch *batch,
                                   Selection selection);

/* Reads a field as --schema declares it, for any type but timestamp; what does not fit is reported.
 */
const Value *column_declare(const char *name, const Value *column, Type type, Evaluator *evaluator,
                            const Batch *batch);

const char *type_name(Type type);

#endif
