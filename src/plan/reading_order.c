/*
 * A join holds the side that is read first, which is the right, so that pairs come in the order of
 * the left. Where no result can show their order, the smaller side may go first instead.
 */
#include "plan/reading_order.h"

static bool keeps_to_one_row(const PlanNode *node)
{
	if (node->kind == NODE_FILTER)
		return !expr_is_random(node->condition);
	return node->kind == NODE_PROJECT && !computes_random(node->computed);
}

/* The node that rows reach after any filters and projections; NULL if they fork or are written. */
static const PlanNode *follow(const Plan *plan, EdgeList edges, Port *port)
{
	while (edges.count == 1 && edges.items[0].node < plan->node_count) {
		const PlanNode *node = &plan->nodes[edges.items[0].node];
		*port = edges.items[0].port;
		if (!keeps_to_one_row(node))
			return node;
		edges = node->outputs;
	}
	return NULL;
}

/* Of equal values, such as 1 and 1.0, a key or an extreme is written as the first was spelt. */
static bool has_one_spelling(const Expr *expr)
{
	Type type = expr->type;
	return type == TYPE_BOOLEAN || type == TYPE_INT || type == TYPE_BIGINT || type == TYPE_STRING ||
	       type == TYPE_TIMESTAMP || type == TYPE_DATE;
}

/* A sum is not among these, as its last digit may depend on the order once it is a double. */
static bool ignores_order(const Expr *call)
{
	if (strcmp(call->name, "min") == 0 || strcmp(call->name, "max") == 0)
		return has_one_spelling(call->args[0]);
	return strcmp(call->name, "count") == 0 || strcmp(call->name, "count_if") == 0;
}

static bool hides_order(const PlanNode *node)
{
	if (!node || node->kind != NODE_WINDOW || !node->can_defer_rows)
		return false;
	const AggregateNode *spec = &node->aggregate;
	for (size_t i = 0; node->keys_by_value && i < spec->keys.count; i++)
		if (node->keys_by_value[i] && !has_one_spelling(spec->keys.items[i].expr))
			return false;
	for (size_t i = 0; i < spec->aggregates.count; i++)
		if (!ignores_order(spec->aggregates.items[i].call))
			return false;
	return true;
}

static bool is_read_whole(const InputPlan *input)
{
	return !input->is_table && !input->traits.is_live && input->query->watermark == UNSET;
}

bool plan_has_free_reading_order(const Plan *plan)
{
	const Query *query = plan->query;
	if (plan->input_count != 2 || plan->durable || plan->endless || query->batch_rows ||
	    query->batch_files || !is_read_whole(&plan->inputs[0]) || !is_read_whole(&plan->inputs[1]))
		return false;
	Port ports[2], after;
	const PlanNode *join = follow(plan, plan->inputs[0].outputs, &ports[0]);
	return join && join == follow(plan, plan->inputs[1].outputs, &ports[1]) &&
	       ports[0] != ports[1] && join->kind == NODE_JOIN && join->join.how == JOIN_INNER &&
	       join->can_defer_rows && hides_order(follow(plan, join->outputs, &after));
}
