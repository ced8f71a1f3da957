/* Lays the bound nodes out as the plan that is run: in order, each with the edges that leave it. */
#include "plan/planner.h"

/* A result that is redrawn in place keeps this many closed windows on show. */
enum {
	REDRAWN_WINDOWS = 200
};

static bool saves_state(const PlanNode *node)
{
	if (node->recomputes)
		return false;
	switch (node->kind) {
	case NODE_DEDUP:
	case NODE_WINDOW:
	case NODE_SESSION:
	case NODE_ROLLING:
	case NODE_JOIN:
	case NODE_MERGE:
	case NODE_KEYED_PROCESS:
		return true;
	case NODE_ANALYTIC:
		return !node->analytic.is_transient;
	case NODE_SORT:
		return node->mode != MODE_COMPLETE || node->sort.keeps_rows;
	case NODE_LIMIT:
		return node->mode != MODE_COMPLETE;
	case NODE_BUFFER:
		return node->buffer == BUFFER_ALL;
	default:
		return false;
	}
}

static bool any_is_random(ExprList list)
{
	for (size_t i = 0; i < list.count; i++)
		if (expr_is_random(list.items[i]))
			return true;
	return false;
}

static bool aggregates_random(const AggregateSet *set)
{
	for (size_t i = 0; i < set->count; i++) {
		const Expr *call = set->items[i].call;
		if (expr_is_random(call) || (call->filter && expr_is_random(call->filter)))
			return true;
	}
	return false;
}

static bool draws_random(const PlanNode *node)
{
	switch (node->kind) {
	case NODE_DEDUP:
		return any_is_random(node->dedup.keys);
	case NODE_ANALYTIC:
		return any_is_random(node->analytic.keys);
	case NODE_WINDOW:
	case NODE_SESSION:
	case NODE_ROLLING:
		return computes_random(node->aggregate.keys) ||
		       aggregates_random(&node->aggregate.aggregates);
	case NODE_LOOKUP:
	case NODE_JOIN:
		return any_is_random(node->join.left_keys) || any_is_random(node->join.right_keys) ||
		       (node->join.residual && expr_is_random(node->join.residual));
	case NODE_KEYED_PROCESS:
		return computes_random(node->state.keys) || computes_random(node->state.states) ||
		       (node->state.forget && expr_is_random(node->state.forget));
	default:
		return false;
	}
}

/*
 * A random value depends on the order in which rows are taken. A merge tells rows apart by the task
 * that brings them, and so does an output that replaces the groups which a task has updated.
 */
static void find_deferring_nodes(Plan *plan)
{
	bool *gets_updates = arena_zeroed(&plan->arena, plan->node_count + plan->output_count);
	bool *leads_to_merge = arena_zeroed(&plan->arena, plan->node_count + plan->output_count);
	for (size_t i = 0; i < plan->node_count; i++) {
		const PlanNode *node = &plan->nodes[i];
		bool updates =
			node->mode == MODE_UPDATE && (node_groups_rows(node) || node->kind == NODE_ANALYTIC);
		for (size_t e = 0; e < node->outputs.count; e++)
			gets_updates[node->outputs.items[e].node] |= gets_updates[i] || updates;
	}
	for (size_t i = plan->node_count; i-- > 0;) {
		PlanNode *node = &plan->nodes[i];
		leads_to_merge[i] = node->kind == NODE_MERGE;
		for (size_t e = 0; e < node->outputs.count; e++)
			leads_to_merge[i] |= leads_to_merge[node->outputs.items[e].node];
		node->can_defer_rows = !draws_random(node) && !gets_updates[i] && !leads_to_merge[i];
	}
}

/* A complete result keeps every window open, unless it is only a view of the latest ones. */
static void set_retention(const Plan *plan, PlanNode *node)
{
	node->aggregate.drops_late_rows = node->mode != MODE_COMPLETE || plan->redraws;
	if (node->mode == MODE_COMPLETE && plan->redraws)
		node->aggregate.closed_windows_kept = REDRAWN_WINDOWS;
}

static void connect(Plan *plan, const BoundNode *from, Edge edge)
{
	EdgeList *outputs = from->kind == BOUND_SCAN ? &plan->inputs[from->scan].outputs
	                                             : &plan->nodes[from->index].outputs;
	*ARENA_PUSH(&plan->arena, outputs->items, outputs->count) = edge;
}

static void merge_table_groups(Plan *plan, size_t a, size_t b)
{
	size_t first = plan->inputs[a].table_group, second = plan->inputs[b].table_group;
	for (InputPlan *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
		if (input->table_group == GREATER(first, second))
			input->table_group = LESSER(first, second);
}

/* A static node keeps nothing, so when one of its tables changes it needs all of them again. */
static void group_tables(Planner *planner)
{
	Plan *plan = planner->plan;
	for (size_t i = 0; i < plan->input_count; i++)
		plan->inputs[i].table_group = i;
	for (size_t i = 0; i < planner->nodes.count; i++) {
		const BoundNode *bound = planner->nodes.items[i];
		if (bound->is_static && bound->inputs[PORT_RIGHT])
			merge_table_groups(plan, first_input_of(bound),
			                   first_input_of(bound->inputs[PORT_RIGHT]));
	}
}

void make_physical_plan(Planner *planner)
{
	Plan *plan = planner->plan;
	group_tables(planner);
	size_t operator_count = 0;
	for (size_t i = 0; i < planner->nodes.count; i++)
		operator_count += planner->nodes.items[i]->kind == BOUND_OPERATOR;
	for (size_t i = 0; i < planner->nodes.count; i++) {
		BoundNode *bound = planner->nodes.items[i];
		bound->index = bound->kind == BOUND_SINK ? operator_count + bound->logical->sink.index
		                                         : plan->node_count;
		if (bound->kind == BOUND_SCAN)
			plan->inputs[bound->scan].feeds = bound->feeds;
		for (Port port = 0; port < PORTS && bound->inputs[port]; port++)
			connect(plan, bound->inputs[port], (Edge){bound->index, port});
		if (bound->kind != BOUND_OPERATOR)
			continue;
		PlanNode *node = ARENA_PUSH(&plan->arena, plan->nodes, plan->node_count);
		*node = bound->node;
		node->feeds = bound->feeds;
		node->is_static = bound->is_static;
		if (node->is_static)
			node->table_group = plan->inputs[first_input_of(bound)].table_group;
		node->saves_state = saves_state(node);
		if (node_groups_rows(node))
			set_retention(plan, node);
	}
	find_deferring_nodes(plan);
}
