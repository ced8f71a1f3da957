/* Runs the planner's passes, which planner.h lists. */
#include "format/writer.h"
#include "plan/planner.h"

static const char *word_diagnostic(const Planner *planner, const Diagnostic *diagnostic)
{
	Buffer words = {0};
	Diagnostic found = *diagnostic;
	const LogicalNode *about = found.node ? found.node->logical : planner->logical;
	found.mode = planner->asked_mode;
	found.by_sql_rules = about && about->by_sql_rules;
	planner->plan->query->logical.write_diagnostic(planner->plan, &found, &words);
	const char *message = arena_string(planner->arena, buffer_text(&words));
	buffer_free(&words);
	return message;
}

const Expr *place_of(const LogicalNode *node)
{
	static const Expr nowhere;
	return node && node->place ? node->place : &nowhere;
}

bool plan_fail(const Planner *planner, Error *error, Diagnostic diagnostic)
{
	const char *message = word_diagnostic(planner, &diagnostic);
	const LogicalNode *about = diagnostic.node ? diagnostic.node->logical : NULL;
	if (!diagnostic.expr && !(about && about->place))
		return fail_usage(error, "%s", message);
	return fail_at(error, diagnostic.expr ? diagnostic.expr : about->place, "%s", message);
}

void plan_warn_text(Planner *planner, const char *warning)
{
	Strings *warnings = &planner->plan->warnings;
	*ARENA_PUSH(planner->arena, warnings->items, warnings->count) = warning;
}

void plan_warn(Planner *planner, Diagnostic diagnostic)
{
	plan_warn_text(planner, word_diagnostic(planner, &diagnostic));
}

static bool run_passes(Plan *plan, const Fields *fields, Error *error)
{
	const Query *query = plan->query;
	if (query->zone && !zone_load(&plan->arena, query->zone, &plan->zone, error))
		return false;
	plan->environment = environment_create(plan->zone);

	Planner planner = {.plan = plan, .arena = &plan->arena, .error = error};
	if (!bind_plan(&planner, fields))
		return false;
	rewrite_plan(&planner);
	derive_properties(&planner);
	separate_paths(&planner);
	if (!bind_watermarked_times(&planner) || !check_modes(&planner))
		return false;
	prune_columns(&planner);
	if (!index_lookups(&planner))
		return false;
	make_physical_plan(&planner);
	derive_state_schemas(&planner);
	return true;
}

static OutputMode common_mode(LogicalNodeList sinks)
{
	OutputMode mode = sinks.items[0]->sink.options.mode;
	for (size_t i = 1; i < sinks.count; i++)
		if (sinks.items[i]->sink.options.mode != mode)
			return MODE_APPEND;
	return mode;
}

static Plan *create(const Query *query, const Fields *fields, bool redraws, Error *error)
{
	Plan *plan = allocate(sizeof *plan);
	*plan = (Plan){
		.query = query,
		.mode = redraws ? MODE_COMPLETE : common_mode(query->logical.sinks),
		.redraws = redraws,
		.durable = query->checkpoint,
	};
	if (run_passes(plan, fields, error))
		return plan;
	plan_destroy(plan);
	return NULL;
}

static bool has_live_input(const Plan *plan)
{
	return !query_ignores_timing(plan->query) && (plan->endless || plan->is_live);
}

Plan *plan_create(const Query *query, const Fields *fields, Error *error)
{
	const OutputQuery *output = &query->logical.sinks.items[0]->sink.options;
	const WriterMethods *named = output->format ? writer_find(output->format) : NULL;
	bool may_redraw = !output->format || (named && named->may_redraw);
	/* On a terminal, a query of live input is redrawn in place if complete mode accepts it. */
	if (query->logical.sinks.count == 1 && query_writes_to_terminal(query, output) && may_redraw &&
	    !output->mode_given && !query->checkpoint) {
		Plan *plan = create(query, fields, true, error);
		if (plan && has_live_input(plan))
			return plan;
		plan_destroy(plan);
	}
	return create(query, fields, false, error);
}

void plan_destroy(Plan *plan)
{
	if (!plan)
		return;
	if (plan->environment)
		environment_destroy(plan->environment);
	arena_free(&plan->arena);
	free(plan);
}

const char *plan_input_alias(const Plan *plan, size_t input)
{
	const char *alias = plan->inputs[input].query->alias;
	return alias ? alias : input ? "r" : "l";
}

const PlanNode *plan_find_partial(const Plan *plan)
{
	for (size_t i = 0; i < plan->node_count; i++) {
		const PlanNode *node = &plan->nodes[i];
		Slot slot = node->kind == NODE_KEYED_PROCESS ? node->state.partial
		            : node_groups_rows(node)         ? node->aggregate.partial
		                                             : NO_SLOT;
		if (slot != NO_SLOT && plan->slots[slot].is_read)
			return node;
	}
	return NULL;
}

bool computes_random(ComputedList list)
{
	for (size_t i = 0; i < list.count; i++)
		if (expr_is_random(list.items[i].expr))
			return true;
	return false;
}
