/*
 * Functions that take a lambda. Its body is evaluated on a batch of one row: a view of the row in
 * hand, with the lambda's variables added as the last columns.
 */
#include "expr/function.h"
#include "expr/nested.h"

typedef struct Closure {
	Evaluator *evaluator;
	const Expr *body;
	Batch view;
	Value *variables;
} Closure;

static Closure closure_of(Call *call, size_t index)
{
	const Expr *lambda = call->expr->args[index];
	const Batch *batch = call->batch;
	size_t width = batch->width + lambda->arg_count - 1;
	Value *variables = ARENA_ARRAY(call->arena, Value, 2);
	const Value **columns = ARENA_ARRAY(call->arena, const Value *, width);
	for (size_t c = 0; c < batch->width; c++)
		columns[c] = batch->columns[c] ? batch->columns[c] + call->row : NULL;
	for (size_t c = batch->width; c < width; c++)
		columns[c] = &variables[c - batch->width];
	Batch view = {1, width, columns, .origins = batch_origin(batch, call->row)};
	return (Closure){call->evaluator, lambda->args[0], view, variables};
}

static Value closure_call(Closure *closure, Value first, Value second)
{
	closure->variables[0] = first;
	closure->variables[1] = second;
	return *expr_evaluate(closure->body, closure->evaluator, &closure->view,
	                      select_all(&closure->view));
}

static Value call_on_element(Closure *closure, Value array, size_t index)
{
	return closure_call(closure, array.items[index], value_integer((int64_t)index));
}

static const Value *evaluate_variable(Call *call, Selection selection)
{
	(void)selection;
	return call->batch->columns[call->batch->width - 1 - call->expr->args[1]->value.integer];
}

static Value transform(Call *call, const Value *args)
{
	Closure closure = closure_of(call, 1);
	Elements results = {0};
	for (size_t i = 0; i < args[0].size; i++)
		elements_add(call, &results, call_on_element(&closure, args[0], i));
	return elements_finish(call, results);
}

static Value filter(Call *call, const Value *args)
{
	Closure closure = closure_of(call, 1);
	Elements kept = {0};
	for (size_t i = 0; i < args[0].size; i++)
		if (value_is_true(call_on_element(&closure, args[0], i)))
			elements_add(call, &kept, args[0].items[i]);
	return elements_finish(call, kept);
}

/* The variant is the answer for one element that decides for all. */
static Value quantify(Call *call, const Value *args)
{
	bool decisive = call->expr->function->variant;
	Closure closure = closure_of(call, 1);
	Value result = value_boolean(!decisive);
	for (size_t i = 0; i < args[0].size; i++) {
		Value truth = call_on_element(&closure, args[0], i);
		if (value_is_null(truth))
			result = truth;
		else if (value_is_true(truth) == decisive)
			return truth;
	}
	return result;
}

static Value reduce(Call *call, const Value *args)
{
	if (value_is_null(args[0]))
		return args[0];
	Closure closure = closure_of(call, 2);
	Value result = args[1];
	for (size_t i = 0; i < args[0].size; i++)
		result = closure_call(&closure, result, args[0].items[i]);
	if (call->count < 4)
		return result;
	closure = closure_of(call, 3);
	return closure_call(&closure, result, value_null());
}

static Value zip_with(Call *call, const Value *args)
{
	Closure closure = closure_of(call, 2);
	Elements results = {0};
	for (size_t i = 0; i < GREATER(args[0].size, args[1].size); i++)
		elements_add(call, &results,
		             closure_call(&closure, i < args[0].size ? args[0].items[i] : value_null(),
		                          i < args[1].size ? args[1].items[i] : value_null()));
	return elements_finish(call, results);
}

typedef enum MapChange {
	CHANGE_KEYS,
	CHANGE_VALUES,
	KEEP_SOME
} MapChange;

static Value change_map(Call *call, const Value *args)
{
	MapChange change = call->expr->function->variant;
	Closure closure = closure_of(call, 1);
	Elements pairs = {0};
	for (size_t i = 0; i < args[0].size; i++) {
		Value key = args[0].items[2 * i], value = args[0].items[2 * i + 1];
		Value result = closure_call(&closure, key, value);
		if (change == KEEP_SOME && !value_is_true(result))
			continue;
		elements_add(call, &pairs, change == CHANGE_KEYS ? result : key);
		elements_add(call, &pairs, change == CHANGE_VALUES ? result : value);
	}
	return record_make(call, pairs.items, pairs.count / 2);
}

static bool prepare_predicate(Scope *scope, Expr *call, Error *error)
{
	const Expr **body = &call->args[1]->args[0];
	*body = bind_boolean(scope, *body, error);
	return *body != NULL;
}

const Function lambda_functions[] = {
	{"->", "value, text...", TYPE_ANY, .varies = true},
	{"->variable", "text, int", TYPE_ANY, .evaluate = evaluate_variable, .varies = true},
	{"transform", "array, lambda", TYPE_ARRAY, .apply = transform},
	{"filter", "array, lambda", TYPE_ARRAY, filter, .prepare = prepare_predicate},
	{"exists", "array, lambda", TYPE_BOOLEAN, quantify, .prepare = prepare_predicate,
     .variant = true},
	{"forall", "array, lambda", TYPE_BOOLEAN, quantify, .prepare = prepare_predicate,
     .variant = false},
	{"aggregate reduce", "array, value, lambda[, lambda]", TYPE_ANY, reduce, .takes_nulls = true},
	{"zip_with", "array, array, lambda", TYPE_ARRAY, .apply = zip_with},
	{"transform_keys", "map, lambda", TYPE_ANY, change_map, .variant = CHANGE_KEYS},
	{"transform_values", "map, lambda", TYPE_ANY, change_map, .variant = CHANGE_VALUES},
	{"map_filter", "map, lambda", TYPE_ANY, change_map, .prepare = prepare_predicate,
     .variant = KEEP_SOME},
	{0},
};
