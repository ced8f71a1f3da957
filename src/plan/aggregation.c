/* An aggregation is up to three stages: the groups, expressions over their aggregates, and --top.
 */
#include "plan/planner.h"

typedef struct Aggregation {
	RowScope results; /* first, so that its scope leads back here; it sees what is made so far */
	RowScope rows;
	Stage stage;
	ComputedList computed;
	Buffer title;
} Aggregation;

static bool parse_lists(Planner *planner, const char *option, Strings sources, ItemList *all)
{
	for (size_t s = 0; s < sources.count; s++) {
		ItemList list;
		if (!expr_parse_list(planner->arena, option, sources.items[s], &list, planner->error))
			return false;
		for (size_t i = 0; i < list.count; i++)
			*ARENA_PUSH(planner->arena, all->items, all->count) = list.items[i];
	}
	return true;
}

static bool is_aggregate(const Expr *expr)
{
	return expr->kind == EXPR_CALL && is_aggregate_name(expr->name);
}

static bool bind_aggregate(Aggregation *self, const Expr *call, const Expr **bound, Error *error)
{
	Planner *planner = self->rows.planner;
	AggregateSet *set = &self->stage.aggregate.aggregates;
	size_t before = set->count, index;
	if (!aggregates_add(set, &self->rows.scope, call, &index, error))
		return false;
	Aggregate *aggregate = &set->items[index];
	if (set->count > before) {
		aggregate->slot =
			slot_create(planner, aggregate->canonical, aggregate->type, next_position(planner), 0);
		*ARENA_PUSH(planner->arena, self->stage.parts.items, self->stage.parts.count) =
			aggregate->canonical;
	}
	*bound = slot_use(planner, aggregate->slot, self->results.position);
	return true;
}

static bool refuse_loose_name(const Expr *expr, Error *error)
{
	const char *name = expr->name;
	if (strcmp(name, "count") == 0)
		return fail_at(error, expr, "an aggregate needs parentheses: write 'count(*)', in quotes");
	if (is_aggregate_name(name))
		return fail_at(error, expr, "an aggregate needs parentheses: write '%s(FIELD)', in quotes",
		               name);
	return fail_at(
		error, expr,
		"'%s' is neither a key nor inside an aggregate; write -g %s, or such as 'sum(%s)'", name,
		name, name);
}

static bool resolve_result(Scope *scope, const Expr *expr, Use use, const Expr **bound,
                           Error *error)
{
	Aggregation *self = (Aggregation *)scope;
	if (is_aggregate(expr))
		return bind_aggregate(self, expr, bound, error);
	if (row_resolve(scope, expr, use, bound, error))
		return true;
	return self->stage.kind != STAGE_ROLLING && refuse_loose_name(expr, error);
}

static Slot add_bound(Aggregation *self, const char *name)
{
	Planner *planner = self->rows.planner;
	Column column =
		column_named(name, slot_create(planner, name, TYPE_TIMESTAMP, next_position(planner), 0));
	column.role = ROLE_WINDOW;
	columns_add(planner, &self->results.columns, column);
	return column.slot;
}

static void add_to_title(Aggregation *self, const char *option, int64_t duration)
{
	buffer_printf(&self->title, " %s %s", option, spell_duration(self->rows.planner, duration));
}

/* Two ways in which rows do not have the event time that they seem to. */
static void warn_of_time(Planner *planner, const char *option)
{
	const Expr *time = planner->inputs[0].time;
	const Column *column = planner->time_from_input && time && time->kind == EXPR_NAME
	                           ? columns_find(planner->columns, time->name)
	                           : NULL;
	if (column && column->time_of == NO_INPUT && !column->unmerged)
		plan_warn(planner,
		          "%s goes by the input's %s, not by the new column of that name; to compute the "
		          "event time, use -t EXPR",
		          option, time->name);
	if (planner->time_may_lack)
		plan_warn(planner,
		          "%s goes by the left's event time, so it leaves out rows that only the right "
		          "side of the join has; to keep them, make that side the main input",
		          option);
	planner->time_may_lack = false;
}

static bool plan_windows(Aggregation *self)
{
	Planner *planner = self->rows.planner;
	const Step *step = planner->step;
	AggregateStage *spec = &self->stage.aggregate;
	spec->start = spec->end = spec->time = NO_SLOT;
	spec->fill = step->fill;
	const char *option = "--window";
	spec->size = step->window;
	if (step->session != UNSET) {
		option = "--session";
		spec->size = step->session;
		self->stage.kind = STAGE_SESSION;
	} else if (step->rolling != UNSET) {
		option = "--rolling";
		spec->size = step->rolling;
		self->stage.kind = STAGE_ROLLING;
	} else if (step->window == UNSET) {
		spec->size = 0;
		return true;
	}

	warn_of_time(planner, option);
	add_to_title(self, option, spec->size);
	spec->slide = step->slide == UNSET ? spec->size : step->slide;
	if (spec->slide != spec->size)
		add_to_title(self, "--slide", spec->slide);
	if (step->offset != UNSET)
		spec->offset = step->offset - floor_divide(step->offset, spec->slide) * spec->slide;
	if (spec->offset)
		add_to_title(self, "--offset", spec->offset);
	if (self->stage.kind != STAGE_ROLLING) {
		spec->start = add_bound(self, "window_start");
		spec->end = add_bound(self, "window_end");
		spec->time = slot_create(planner, "window time", TYPE_TIMESTAMP, next_position(planner), 0);
	}
	return rows_time(planner, option, &self->stage.time);
}

static bool plan_keys(Aggregation *self)
{
	Planner *planner = self->rows.planner;
	ComputedList *keys = &self->stage.aggregate.keys;
	ItemList list = {0};
	if (!parse_lists(planner, "--group-by", planner->step->group_by, &list))
		return false;
	for (size_t i = 0; i < list.count; i++) {
		Item item = list.items[i];
		Computed *key = ARENA_PUSH(planner->arena, keys->items, keys->count);
		*key =
			(Computed){expr_bind(&self->rows.scope, item.expr, USE_VALUE, planner->error), NO_SLOT};
		if (!key->expr)
			return false;
		if (self->stage.kind == STAGE_ROLLING)
			continue;
		Column column = column_named(NULL, NO_SLOT);
		if (!name_item(planner, self->results.columns, item, &column.name))
			return false;
		key->slot = slot_create(planner, column.name, key->expr->type, next_position(planner), 0);
		column.slot = key->slot;
		column.role = ROLE_KEY;
		column.meaning = expr_canonical(planner->arena, item.expr);
		columns_add(planner, &self->results.columns, column);
	}
	if (list.count)
		buffer_printf(&self->title, " -g %s", join_canonical(planner, list));
	return true;
}

/* Sets *first to the slot of the first result. */
static bool plan_results(Aggregation *self, Slot *first)
{
	Planner *planner = self->rows.planner;
	Strings sources = planner->step->aggregates;
	const char *count = "count(*)";
	ItemList list = {0};
	if (!parse_lists(planner, "--agg", sources.count ? sources : (Strings){&count, 1}, &list))
		return false;
	bool rolling = self->stage.kind == STAGE_ROLLING;
	for (size_t i = 0; i < list.count; i++) {
		Item item = list.items[i];
		const char *name;
		if (item.expr->kind == EXPR_NAME &&
		    (rolling || !columns_find(self->results.columns, item.expr->name)))
			return refuse_loose_name(item.expr, planner->error);
		const Expr *bound = expr_bind(&self->results.scope, item.expr, USE_VALUE, planner->error);
		if (!bound ||
		    !name_item(planner, rolling ? (Columns){0} : self->results.columns, item, &name))
			return false;
		Column column = column_named(
			name, compute_later(planner, &self->computed, name, bound, self->results.position));
		column.meaning = expr_canonical(planner->arena, item.expr);
		if (rolling) {
			columns_set(planner, column);
			self->results.columns = planner->columns;
		} else {
			columns_add(planner, &self->results.columns, column);
		}
		if (i == 0)
			*first = column.slot;
	}
	return true;
}

/* Leaves *by the slot to rank by. */
static bool plan_top_order(Aggregation *self, Slot *by)
{
	Planner *planner = self->rows.planner;
	const char *source = planner->step->top_by;
	if (!source)
		return true;
	const Expr *expr = expr_parse(planner->arena, "--top", source, planner->error);
	if (!expr || !(expr = expr_bind(&self->results.scope, expr, USE_ORDER, planner->error)))
		return false;
	*by = compute_later(planner, &self->computed, source, expr, self->results.position);
	return true;
}

static void add_top(Planner *planner, const AggregateStage *spec, Slot by)
{
	uint64_t count = planner->step->top;
	if (spec->keys.count == 0)
		plan_warn(planner, "--top ranks the keys of each window, and there are none; add -g, or "
		                   "rank the windows with --order-by 'count desc' --limit N");
	Stage stage =
		stage_start(planner, STAGE_TOP,
	                arena_printf(planner->arena, "--top %llu:%s", (unsigned long long)count,
	                             planner->plan->slots[by].name));
	/* It keeps rows whole, so what it reads is carried as if a later stage used it. */
	size_t position = next_position(planner) + 1;
	stage.top = (TopStage){count, slot_use(planner, by, position), spec->start, spec->end};
	if (spec->start != NO_SLOT) {
		slot_use(planner, spec->start, position);
		slot_use(planner, spec->end, position);
	}
	stage_add(planner, stage);
}

static void name_stage(Aggregation *self)
{
	Planner *planner = self->rows.planner;
	Stage *stage = &self->stage;
	const AggregateStage *spec = &stage->aggregate;
	const Zone *zone = planner->plan->zone;
	stage->title = self->title.size
	                   ? arena_string(planner->arena, text_after(buffer_text(&self->title), 1))
	                   : "--agg";
	if (stage->kind == STAGE_WINDOW && spec->size && spec->size % DAY == 0 &&
	    spec->slide % DAY == 0 && zone)
		buffer_printf(&self->title, " --tz %s", zone_name(zone));
	/* A default time is left out, as it is not known until the input has shown its fields. */
	const Expr *time = planner->plan->query->input.time ? planner->inputs[0].time : NULL;
	if (spec->size && planner->time_from_input && time &&
	    !(time->kind == EXPR_NAME && is_default_time_name(time->name)))
		buffer_printf(&self->title, " -t %s", expr_canonical(planner->arena, time));
	if (stage->mode == MODE_COMPLETE)
		buffer_add_string(&self->title, " -m complete");
	stage->identity = arena_printf(planner->arena, "--agg%s", buffer_string(&self->title));
}

/* The output mode is the last aggregation's. */
static bool takes_the_mode(const Planner *planner)
{
	const Query *query = planner->plan->query;
	for (const Step *step = planner->step + 1; step < query->steps + query->step_count; step++)
		if (step->kind == STEP_AGGREGATE && step->rolling == UNSET)
			return false;
	return planner->step->rolling == UNSET;
}

static bool plan_stages(Aggregation *self)
{
	Planner *planner = self->rows.planner;
	AggregateStage *spec = &self->stage.aggregate;
	Slot top_by = NO_SLOT;
	if (!plan_windows(self) || !plan_keys(self) || !plan_results(self, &top_by) ||
	    !plan_top_order(self, &top_by))
		return false;
	if (planner->plan->durable)
		aggregates_allow_unknown(&spec->aggregates);
	name_stage(self);
	stage_add(planner, self->stage);
	stage_add_computed(planner, self->computed);
	if (planner->step->top)
		add_top(planner, spec, top_by);

	planner->columns = self->results.columns;
	if (self->stage.kind != STAGE_ROLLING) {
		planner->time_from_input = false;
		planner->time = spec->time;
		if (spec->time == NO_SLOT)
			planner->delay = UNSET;
	}
	return true;
}

bool plan_aggregation(Planner *planner)
{
	if (takes_the_mode(planner))
		planner->mode = planner->plan->mode;
	Aggregation self = {
		.results = row_scope(planner),
		.rows = row_scope(planner),
		.stage = stage_start(planner, STAGE_WINDOW, NULL),
	};
	self.results.scope.resolve = resolve_result;
	self.results.position++;
	/* Rolling rows wait, and are aggregated later, so what the aggregates read is carried too. */
	if (planner->step->rolling != UNSET)
		self.rows.position++;
	else
		self.results.columns = (Columns){0};
	bool planned = plan_stages(&self);
	buffer_free(&self.title);
	return planned;
}
