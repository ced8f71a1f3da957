/* Evaluating bound trees, and the loop that serves every function that works a row at a time. */
#include "expr/function.h"

Operand call_operand(Call *call, size_t index, Selection selection)
{
	const Expr *argument = call->expr->args[index];
	if (argument->kind == EXPR_LITERAL)
		return (Operand){&argument->value, 0};
	return (Operand){expr_evaluate(argument, call->evaluator, call->batch, selection), SIZE_MAX};
}

typedef struct Argument {
	Operand operand;
	unsigned ready_types; /* a bit for each type that needs no conversion */
} Argument;

static Value read_argument(Call *call, size_t index, Value value)
{
	Parameter parameter = call->expr->parameters[index];
	if (parameter == AS_TEXT && value_has_bytes(value))
		return value_string(value_bytes(value));
	if (parameter == AS_INT && value.type == VALUE_INTEGER &&
	    value.integer == (int32_t)value.integer)
		return value;
	return call_read(call, index, parameter, value);
}

/* A constant is converted once, unless that fails, which is reported for each row. */
static Argument prepare_argument(Call *call, size_t index, Selection selection)
{
	static const Value stands_for_lambda = {.type = VALUE_BOOLEAN};
	static const unsigned ready[AS_LAMBDA + 1] = {
		[AS_VALUE] = ~0U,
		[AS_TEXT] = 1U << VALUE_STRING,
		[AS_BIGINT] = 1U << VALUE_INTEGER,
		[AS_NUMBER] = 1U << VALUE_INTEGER | 1U << VALUE_DECIMAL | 1U << VALUE_DOUBLE,
		[AS_DOUBLE] = 1U << VALUE_DOUBLE,
		[AS_TIME] = 1U << VALUE_TIME,
		[AS_DATE] = 1U << VALUE_DATE,
		[AS_ARRAY] = 1U << VALUE_ARRAY,
	};
	Parameter parameter = call->expr->parameters[index];
	Operand operand = parameter == AS_LAMBDA ? (Operand){&stands_for_lambda, 0}
	                                         : call_operand(call, index, selection);
	Argument argument = {operand,
	                     parameter == AS_LAMBDA ? ~0U : ready[parameter] | 1U << VALUE_NULL};
	if (operand.mask || argument.ready_types >> operand.values->type & 1)
		return argument;
	Value *converted = ARENA_NEW(call->arena, Value);
	if (call_convert(call, parameter, *operand.values, converted) == READ_BAD)
		return argument;
	return (Argument){{converted, 0}, ~0U};
}

ALWAYS_INLINE void apply_to_rows(Call *call, Selection selection, const Argument *arguments,
                                 size_t count, Value *args, Value *results)
{
	RowFunction *apply = call->expr->function->apply;
	bool takes_nulls = call->expr->function->takes_nulls;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = call->row = selected_row(selection, i), a = 0;
#pragma GCC unroll 3
		for (; a < count; a++) {
			args[a] = operand_at(arguments[a].operand, row);
			if (!(arguments[a].ready_types >> args[a].type & 1))
				args[a] = read_argument(call, a, args[a]);
			if (value_is_null(args[a]) && !takes_nulls)
				break;
		}
		results[row] = a == count ? apply(call, args) : value_null();
	}
}

static const Value *evaluate_by_row(Call *call, Selection selection)
{
	size_t count = call->count;
	Argument *arguments = ARENA_ARRAY(call->arena, Argument, count);
	for (size_t a = 0; a < count; a++)
		arguments[a] = prepare_argument(call, a, selection);
	Value *args = ARENA_ARRAY(call->arena, Value, count);
	Value *results = call_column(call);
	if (count == 1)
		apply_to_rows(call, selection, arguments, 1, args, results);
	else if (count == 2)
		apply_to_rows(call, selection, arguments, 2, args, results);
	else
		apply_to_rows(call, selection, arguments, count, args, results);
	return results;
}

const Value *expr_evaluate(const Expr *expr, Evaluator *evaluator, const RecordBatch *batch,
                           Selection selection)
{
	if (expr->kind == EXPR_COLUMN)
		return batch->columns[expr->slot];
	Call call = call_start(expr, evaluator, batch);
	if (expr->kind != EXPR_LITERAL)
		return expr->function->evaluate ? expr->function->evaluate(&call, selection)
		                                : evaluate_by_row(&call, selection);
	Value *column = call_column(&call);
	for (size_t i = 0; i < selection.count; i++)
		column[selected_row(selection, i)] = expr->value;
	return column;
}

Selection expr_select(const Expr *condition, Evaluator *evaluator, const RecordBatch *batch,
                      Selection selection)
{
	if (expr_is_call(condition, "and")) {
		selection = expr_select(condition->args[0], evaluator, batch, selection);
		return selection.count ? expr_select(condition->args[1], evaluator, batch, selection)
		                       : selection;
	}
	const Value *truths = expr_evaluate(condition, evaluator, batch, selection);
	uint32_t *rows = ARENA_ARRAY(evaluator->arena, uint32_t, selection.count);
	size_t count = 0;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = selected_row(selection, i);
		rows[count] = (uint32_t)row;
		count += (truths[row].type == VALUE_BOOLEAN) & (truths[row].integer != 0);
	}
	return (Selection){rows, count};
}

const Value *expr_evaluate_numbers(const Expr *expr, Evaluator *evaluator, const RecordBatch *batch,
                                   Selection selection)
{
	const Value *values = expr_evaluate(expr, evaluator, batch, selection);
	if (type_is_number(expr->type))
		return values;
	Call call = call_start(expr, evaluator, batch);
	Value *numbers = call_column(&call);
	if (!selection.rows && number_read_column(values, selection.count, numbers) == 0)
		return numbers;
	for (size_t i = 0; i < selection.count; i++) {
		size_t row = call.row = selected_row(selection, i);
		if (number_read(values[row], &numbers[row]) == READ_OK)
			continue;
		if (call_convert(&call, AS_NUMBER, values[row], &numbers[row]) == READ_BAD)
			call_reject_type(&call, expr, AS_NUMBER, values[row]);
	}
	return numbers;
}
