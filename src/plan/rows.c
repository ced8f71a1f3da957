/* The steps that filter, shape and order rows. */
#include "plan/planner.h"

static Stage start_titled(Planner *planner, StageKind kind, const char *option)
{
	return stage_start(planner, kind,
	                   arena_printf(planner->arena, "%s %s", option, planner->step->text));
}

static bool parse_list(Planner *planner, const char *option, ItemList *list)
{
	return expr_parse_list(planner->arena, option, planner->step->text, list, planner->error);
}

bool plan_where(Planner *planner)
{
	Stage stage = start_titled(planner, STAGE_FILTER, "--where");
	stage.condition = plan_condition(planner, "--where", planner->step->text);
	stage_add(planner, stage);
	return stage.condition;
}

/* A column that is only renamed keeps its part as a key or as the event time. */
static bool bind_item(Planner *planner, Item item, const char *name, ComputedList *computed,
                      Column *column)
{
	RowScope rows = row_scope(planner);
	const Expr *bound = expr_bind(&rows.scope, item.expr, USE_VALUE, planner->error);
	if (!bound)
		return false;
	*column = column_named(name, compute_later(planner, computed, name, bound, rows.position));
	if (bound->kind == EXPR_COLUMN) {
		column->time_of = rows.last_time_of;
		column->role = rows.last_role;
	}
	return true;
}

static bool select_star(Planner *planner, const Expr *star, Columns *selected)
{
	size_t before = selected->count;
	for (size_t i = 0; i < planner->columns.count; i++)
		if (side_is_called(planner, planner->columns.items[i].side, star->name))
			columns_add(planner, selected, planner->columns.items[i]);
	if (selected->count == before)
		return fail_at(planner->error, star,
		               "only a side of a join can stand before .*; name the members one by one");
	return true;
}

/* Beside a *, r.x and a.x are not shortened to the name of a field that they would replace. */
static bool keep_long_names(Planner *planner, ItemList list)
{
	Columns starred = {0};
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i].expr->kind == EXPR_STAR &&
		    !select_star(planner, list.items[i].expr, &starred))
			return false;
	for (size_t i = 0; starred.count && i < list.count; i++) {
		Item *item = &list.items[i];
		Column clash;
		if (!item->alias && item->expr->kind == EXPR_MEMBER &&
		    columns_have(planner, starred, item->expr->name, &clash))
			item->alias = arena_string(planner->arena, item->expr->span);
	}
	return true;
}

bool plan_select(Planner *planner)
{
	ItemList list;
	if (!parse_list(planner, "--select", &list) || !keep_long_names(planner, list))
		return false;
	Columns selected = {0};
	ComputedList computed = {0};
	for (size_t i = 0; i < list.count; i++) {
		Item item = list.items[i];
		const char *name;
		Column column;
		if (item.expr->kind == EXPR_STAR) {
			if (!select_star(planner, item.expr, &selected))
				return false;
		} else if (name_item(planner, selected, item, &name) &&
		           bind_item(planner, item, name, &computed, &column)) {
			columns_add(planner, &selected, column);
		} else {
			return false;
		}
	}
	stage_add_computed(planner, computed);
	planner->columns = selected;
	return true;
}

/* Each entry sees those before it. */
bool plan_with(Planner *planner)
{
	ItemList list;
	if (!parse_list(planner, "--with", &list))
		return false;
	ComputedList computed = {0};
	for (size_t i = 0; i < list.count; i++) {
		const char *name;
		Column column;
		if (!name_item(planner, (Columns){0}, list.items[i], &name) ||
		    !bind_item(planner, list.items[i], name, &computed, &column))
			return false;
		columns_set(planner, column);
	}
	stage_add_computed(planner, computed);
	return true;
}

bool plan_explode(Planner *planner)
{
	ItemList list;
	if (!parse_list(planner, "--explode", &list))
		return false;
	Item item = list.items[0];
	if (list.count > 1)
		return fail_at(planner->error, list.items[1].expr, "give each array its own --explode");
	bool is_field = item.expr->kind == EXPR_NAME || item.expr->kind == EXPR_MEMBER;
	if (!item.alias && !is_field)
		return fail_at(planner->error, item.expr, "name the elements, by adding `as NAME`");
	const char *name = item.alias ? item.alias : item.expr->name;

	Stage stage = start_titled(planner, STAGE_EXPLODE, "--explode");
	stage.explode.expr = bind_to_rows(planner, item.expr, USE_VALUE);
	stage.explode.slot = slot_create(planner, name, TYPE_ANY, next_position(planner), 0);
	stage_add(planner, stage);
	columns_set(planner, column_named(name, stage.explode.slot));
	return stage.explode.expr;
}

bool plan_order_by(Planner *planner)
{
	const Query *query = planner->plan->query;
	const Step *step = planner->step, *next = step + 1;
	Stage stage = start_titled(planner, STAGE_SORT, "--order-by");
	ItemList *keys = &stage.sort.keys;
	if (!expr_parse_ordering(planner->arena, "--order-by", step->text, keys, planner->error))
		return false;
	if (stage.mode != MODE_COMPLETE)
		stage.identity =
			arena_printf(planner->arena, "--order-by %s", join_canonical(planner, *keys));

	/* A sort keeps rows whole, so what its keys read is carried as if a later stage used it. */
	RowScope rows = row_scope(planner);
	rows.position++;
	for (Item *key = keys->items; key < keys->items + keys->count; key++) {
		if (key->expr->kind == EXPR_LITERAL)
			return fail_at(planner->error, key->expr, "a constant sorts nothing; name a column");
		if (!(key->expr = expr_bind(&rows.scope, key->expr, USE_ORDER, planner->error)))
			return false;
	}
	if (next < query->steps + query->step_count && next->kind == STEP_LIMIT)
		stage.sort.keep = next->limit;
	stage_add(planner, stage);
	planner->delay = UNSET;
	return true;
}

bool plan_limit(Planner *planner)
{
	uint64_t limit = planner->step->limit;
	Stage stage =
		stage_start(planner, STAGE_LIMIT,
	                arena_printf(planner->arena, "--limit %llu", (unsigned long long)limit));
	stage.limit = limit;
	if (stage.mode != MODE_COMPLETE)
		stage.identity = "--limit";
	stage_add(planner, stage);
	return true;
}
