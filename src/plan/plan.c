#include "plan/planner.h"

size_t next_position(const Planner *planner)
{
	return planner->plan->stage_count + 1;
}

Stage stage_start(const Planner *planner, StageKind kind, const char *title)
{
	return (Stage){
		.kind = kind,
		.step = planner->step,
		.title = title,
		.time = NO_SLOT,
		.delay = planner->delay,
		.mode = planner->mode,
	};
}

void stage_add(Planner *planner, Stage stage)
{
	*ARENA_PUSH(planner->arena, planner->plan->stages, planner->plan->stage_count) = stage;
}

/* The slot that will hold a bound expression: its own, if it is only a column. */
Slot compute_later(Planner *planner, ComputedList *list, const char *name, const Expr *bound,
                   size_t position)
{
	if (bound->kind == EXPR_COLUMN)
		return bound->slot;
	Slot slot = slot_create(planner, name, bound->type, position, 0);
	*ARENA_PUSH(planner->arena, list->items, list->count) = (Computed){bound, slot};
	return slot;
}

void stage_add_computed(Planner *planner, ComputedList list)
{
	if (list.count == 0)
		return;
	Strings names = {0};
	for (size_t i = 0; i < list.count; i++)
		*ARENA_PUSH(planner->arena, names.items, names.count) =
			planner->plan->slots[list.items[i].slot].name;
	Stage stage =
		stage_start(planner, STAGE_COMPUTE,
	                arena_printf(planner->arena, "compute %s", list_names(planner, names)));
	stage.computed = list;
	stage_add(planner, stage);
}

void plan_warn(Planner *planner, const char *format, ...)
{
	Strings *warnings = &planner->plan->warnings;
	va_list arguments;
	va_start(arguments, format);
	*ARENA_PUSH(planner->arena, warnings->items, warnings->count) =
		arena_vprintf(planner->arena, format, arguments);
	va_end(arguments);
}

static bool add_input(Plan *plan, const InputQuery *query, bool is_table, Error *error)
{
	InputPlan *input = ARENA_PUSH(&plan->arena, plan->inputs, plan->input_count);
	*input = (InputPlan){.query = query, .is_table = is_table};
	input->time_slot = input->instant_field = input->instant_slot = NO_SLOT;
	for (Provenance kind = 0; kind < PROVENANCES; kind++)
		input->provenance[kind] = NO_SLOT;
	for (size_t i = 0; i < query->sources.count; i++) {
		SourceTraits traits;
		if (!source_classify(query->sources.items[i], &traits, error))
			return false;
		if (is_table && (traits.is_endless || traits.has_messages))
			return fail_usage(error, "--lookup takes a file, and %s is a stream; use --join",
			                  query->sources.items[i]);
		input->traits.is_file |= traits.is_file;
		input->traits.is_remote |= traits.is_remote;
		input->traits.is_live |= traits.is_live;
		input->traits.is_endless |= traits.is_endless;
		input->traits.has_messages |= traits.has_messages;
	}
	return true;
}

static bool add_inputs(Plan *plan, Error *error)
{
	const Query *query = plan->query;
	if (!add_input(plan, &query->input, false, error))
		return false;
	for (const Step *step = query->steps; step && step < query->steps + query->step_count; step++)
		if ((step->kind == STEP_JOIN || step->kind == STEP_LOOKUP) &&
		    !add_input(plan, &step->input, step->kind == STEP_LOOKUP, error))
			return false;

	bool stops = query_ignores_timing(query);
	plan->endless = query->follow || (query->checkpoint && !query->drain);
	for (size_t i = 0; i < plan->input_count; i++)
		plan->endless |= plan->inputs[i].traits.is_endless && !stops;
	return true;
}

static void add_slot(Plan *plan, SlotList *list, Slot slot)
{
	*ARENA_PUSH(&plan->arena, list->slots, list->count) = slot;
}

/* Gives each slot to the stages between its birth and its last use. */
static void carry_slots(Plan *plan)
{
	for (Slot slot = 0; slot < plan->slot_count; slot++) {
		const SlotInfo *info = &plan->slots[slot];
		InputPlan *input = &plan->inputs[info->input];
		size_t born = info->input ? input->stage + 1 : info->born;
		if (info->born == 0 && info->last_use > 0)
			add_slot(plan, &input->carried, slot);
		if (info->input && info->last_use > born)
			add_slot(plan, &plan->stages[input->stage].join.right_carried, slot);
		for (size_t position = born + 1; position < info->last_use; position++)
			if (position <= plan->stage_count)
				add_slot(plan, &plan->stages[position - 1].carried, slot);
	}
}

static void add_parts(Plan *plan, Stage *stage, SlotList slots)
{
	for (size_t i = 0; i < slots.count; i++)
		*ARENA_PUSH(&plan->arena, stage->parts.items, stage->parts.count) =
			plan->slots[slots.slots[i]].identity;
}

static void name_kept_slots(Plan *plan)
{
	for (size_t i = 0; i < plan->stage_count; i++) {
		Stage *stage = &plan->stages[i];
		if (stage->kind == STAGE_ROLLING || stage->kind == STAGE_JOIN || stage->kind == STAGE_SORT)
			add_parts(plan, stage, stage->carried);
		if (stage->kind == STAGE_JOIN)
			add_parts(plan, stage, stage->join.right_carried);
	}
}

static bool (*const plan_step[])(Planner *) = {
	[STEP_WHERE] = plan_where, [STEP_SELECT] = plan_select,
	[STEP_WITH] = plan_with,   [STEP_EXPLODE] = plan_explode,
	[STEP_DEDUP] = plan_dedup, [STEP_AGGREGATE] = plan_aggregation,
	[STEP_LOOKUP] = plan_join, [STEP_JOIN] = plan_join,
	[STEP_STATE] = plan_state, [STEP_ORDER_BY] = plan_order_by,
	[STEP_LIMIT] = plan_limit,
};

static bool build(Plan *plan, const Fields *fields, Error *error)
{
	const Query *query = plan->query;
	if (query->zone && !zone_load(&plan->arena, query->zone, &plan->zone, error))
		return false;
	plan->environment = environment_create(plan->zone);
	if (!add_inputs(plan, error))
		return false;

	Planner planner = {
		.plan = plan,
		.arena = &plan->arena,
		.error = error,
		.inputs = arena_zeroed(&plan->arena, plan->input_count * sizeof(InputNotes)),
		.time_from_input = true,
		.time = NO_SLOT,
		.delay = query->input.watermark,
		.mode = MODE_APPEND,
	};
	for (size_t input = 0; input < plan->input_count; input++)
		if (!plan_input(&planner, input, fields))
			return false;
	columns_add(&planner, &planner.columns, (Column){.time_of = NO_INPUT});
	for (size_t i = 0; i < query->step_count; i++) {
		planner.step = &query->steps[i];
		if (!plan_step[planner.step->kind](&planner))
			return false;
	}
	planner.step = NULL;
	if (!plan_output(&planner) || !check_modes(&planner))
		return false;
	carry_slots(plan);
	name_kept_slots(plan);
	return true;
}

static Plan *create(const Query *query, const Fields *fields, bool live, Error *error)
{
	Plan *plan = allocate(sizeof *plan);
	*plan = (Plan){
		.query = query,
		.mode = live ? MODE_COMPLETE : query->mode,
		.live = live,
		.durable = query->checkpoint,
	};
	if (build(plan, fields, error))
		return plan;
	plan_destroy(plan);
	return NULL;
}

static bool has_live_input(const Plan *plan)
{
	return !query_ignores_timing(plan->query) && (plan->endless || plan->inputs[0].traits.is_live);
}

Plan *plan_create(const Query *query, const Fields *fields, Error *error)
{
	const OutputQuery *output = &query->output;
	bool is_drawn = !output->format || strcmp(output->format, "chart") == 0;
	/* A query is redrawn in place if it can be: if complete mode would take it. */
	if (output->to_terminal && is_drawn && !query->mode_given && !query->checkpoint) {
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
