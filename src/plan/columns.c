/* What a name means. */
#include "plan/planner.h"

Slot slot_create(Planner *planner, const char *name, Type type, size_t born, size_t input)
{
	Plan *plan = planner->plan;
	const char *identity = name;
	if (input)
		identity = arena_printf(planner->arena, "r.%s", name);
	else if (born)
		identity = arena_printf(planner->arena, "new %s", name);
	*ARENA_PUSH(planner->arena, plan->slots, plan->slot_count) =
		(SlotInfo){name, identity, type, born, born, input};
	return (Slot)(plan->slot_count - 1);
}

const Expr *slot_use(Planner *planner, Slot slot, size_t position)
{
	SlotInfo *info = &planner->plan->slots[slot];
	info->last_use = GREATER(info->last_use, position);
	return expr_column(planner->arena, info->name, slot, info->type);
}

Column column_named(const char *name, Slot slot)
{
	return (Column){.name = name, .slot = slot, .time_of = NO_INPUT};
}

void columns_add(Planner *planner, Columns *columns, Column column)
{
	*ARENA_PUSH(planner->arena, columns->items, columns->count) = column;
}

static const Column *find_on_side(Columns columns, size_t side, const char *name)
{
	const Column *other_case = NULL;
	for (const Column *column = columns.items; column < columns.items + columns.count; column++) {
		if (!column->name || (side != NO_INPUT && column->side != side))
			continue;
		if (strcmp(column->name, name) == 0)
			return column;
		if (!other_case && text_equal_ignoring_case(text_of(column->name), text_of(name)))
			other_case = column;
	}
	return other_case;
}

const Column *columns_find(Columns columns, const char *name)
{
	return columns.count ? find_on_side(columns, NO_INPUT, name) : NULL;
}

static bool has_fields_of(Columns columns, size_t side)
{
	for (size_t i = 0; i < columns.count; i++)
		if (!columns.items[i].name && columns.items[i].side == side)
			return true;
	return false;
}

const char *side_alias(const Planner *planner, size_t side)
{
	const char *alias = planner->plan->inputs[side].query->alias;
	return alias ? alias : side ? "r" : "l";
}

bool side_is_called(const Planner *planner, size_t side, const char *qualifier)
{
	if (!qualifier)
		return true;
	if (text_equal_ignoring_case(text_of(qualifier), text_of("l")))
		return side < planner->last_joined;
	/* Of several joins with one alias, it names the last. */
	for (size_t input = planner->last_joined; input > 0; input--)
		if (text_equal_ignoring_case(text_of(qualifier), text_of(side_alias(planner, input))))
			return side == input;
	return false;
}

static Column field_column(Planner *planner, size_t side, const char *name)
{
	Column column = column_named(name, input_field(planner, side, name));
	column.side = side;
	if (input_time_is(planner, side, name))
		column.time_of = side;
	return column;
}

/* The leftmost side that is known to have the name wins. */
static bool find_known(Planner *planner, Columns columns, const char *qualifier, const char *name,
                       Column *found)
{
	for (size_t side = 0; side < planner->plan->input_count; side++) {
		if (!side_is_called(planner, side, qualifier))
			continue;
		const Column *named = find_on_side(columns, side, name);
		const char *field =
			has_fields_of(columns, side) ? input_spelling(planner, side, name) : NULL;
		bool only_field_is_exact = named && field && strcmp(field, name) == 0 &&
		                           strcmp(named->name, name) != 0 &&
		                           input_spelling(planner, side, named->name) != field;
		if (named && !only_field_is_exact) {
			*found = qualifier && named->unmerged ? *named->unmerged : *named;
			return true;
		}
		if (field) {
			*found = field_column(planner, side, field);
			return true;
		}
	}
	return false;
}

/* A side that has shown nothing is likelier to have the name than one that has shown others. */
static bool find_possible(Planner *planner, Columns columns, const char *qualifier,
                          const char *name, Column *found)
{
	size_t best = NO_INPUT;
	for (size_t side = 0; side < planner->plan->input_count; side++) {
		if (!side_is_called(planner, side, qualifier) || !has_fields_of(columns, side) ||
		    !input_may_have(planner, side, name))
			continue;
		if (best == NO_INPUT ||
		    (planner->inputs[best].fields->known && !planner->inputs[side].fields->known))
			best = side;
	}
	if (best != NO_INPUT)
		*found = field_column(planner, best, name);
	return best != NO_INPUT;
}

bool columns_have(Planner *planner, Columns columns, const char *name, Column *found)
{
	return find_known(planner, columns, NULL, name, found);
}

void columns_set(Planner *planner, Column column)
{
	Column old;
	if (find_known(planner, planner->columns, NULL, column.name, &old)) {
		column.side = old.side;
		for (size_t i = 0; i < planner->columns.count; i++) {
			Column *item = &planner->columns.items[i];
			if (item->name == old.name && item->side == old.side) {
				column.role = item->role;
				*item = column;
				return;
			}
		}
	}
	columns_add(planner, &planner->columns, column);
}

static bool names_hold(Strings names, const char *name)
{
	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.items[i], name) == 0)
			return true;
	return false;
}

static bool is_made_by_step(Planner *planner, const char *name)
{
	const Query *query = planner->plan->query;
	for (const Step *step = query->steps; step < query->steps + query->step_count; step++) {
		ItemList list;
		if ((step->kind != STEP_WITH && step->kind != STEP_SELECT) ||
		    !expr_parse_list(planner->arena, "", step->text, &list, &(Error){0}))
			continue;
		for (size_t i = 0; i < list.count; i++)
			if (list.items[i].alias &&
			    text_equal_ignoring_case(text_of(list.items[i].alias), text_of(name)))
				return true;
	}
	return false;
}

static bool refuse_name(const RowScope *rows, const Expr *expr, const char *qualifier, Error *error)
{
	Planner *planner = rows->planner;
	Strings names = {0};
	bool from_input = false;
	for (size_t i = 0; i < rows->columns.count; i++) {
		const Column *column = &rows->columns.items[i];
		Strings own = {(const char **)&column->name, 1};
		if (!side_is_called(planner, column->side, qualifier))
			continue;
		if (!column->name)
			own = planner->inputs[column->side].fields->names;
		from_input |= !column->name;
		for (size_t n = 0; n < own.count; n++)
			if (!names_hold(names, own.items[n]))
				*ARENA_PUSH(planner->arena, names.items, names.count) = own.items[n];
	}
	if (qualifier && names.count == 0 && !from_input)
		return fail_at(error, expr,
		               "no column is left of the side %s, after a --select, an aggregation or a "
		               "semi or anti join; name a column without '%s.'",
		               qualifier, qualifier);
	if (from_input && !qualifier && strcmp(expr->name, "line") == 0)
		return fail_at(error, expr,
		               "there is no field 'line', as the input seems to have the fields %s; to "
		               "read whole lines, add -i text",
		               list_names(planner, names));
	if (rows->position == 0 && is_made_by_step(planner, expr->name))
		return fail_at(error, expr,
		               "'%s' is made by a stage, and the event time is read before any; write its "
		               "expression here",
		               expr->name);
	const char *noun = from_input ? "field" : "column";
	const char *nearest = text_nearest(text_of(expr->name), names.items, names.count);
	if (nearest) {
		const char *quote = is_plain_name(nearest) ? "" : "`";
		return fail_at(error, expr, "there is no %s '%s'; did you mean %s%s%s?", noun, expr->name,
		               quote, nearest, quote);
	}
	if (from_input && names.count == 1 && input_is_plain_text(planner, 0))
		return fail_at(error, expr,
		               "there is no field '%s', as " PLAIN_TEXT_ADVICE
		               " (text goes in quotes: \"%s\")",
		               expr->name, expr->name);
	return fail_at(error, expr, "there is no %s '%s'%s; %s %s (text goes in quotes: \"%s\")", noun,
	               expr->name, from_input ? "" : " at this stage",
	               names.count == 1 ? "there is only" : "there are", list_names(planner, names),
	               expr->name);
}

static bool bind_column(RowScope *rows, Column column, Use use, const Expr **bound)
{
	Planner *planner = rows->planner;
	Slot slot = column.slot;
	size_t input = column.time_of;
	if (input != NO_INPUT && use != USE_VALUE) {
		if (use == USE_TIME || planner->inputs[input].needs_time) {
			if (!input_time(planner, input, "a time", &slot))
				return false;
		} else if (planner->plan->slots[slot].type == TYPE_ANY) {
			slot = input_instant(planner, input, slot);
		}
	}
	rows->sides |= column.side && column.side == planner->last_joined ? SIDE_RIGHT : SIDE_LEFT;
	rows->last_time_of = input;
	rows->last_role = column.role;
	*bound = slot_use(planner, slot, rows->position);
	return true;
}

/* A key or aggregate may be named again by its expression, and so may an event time. */
static bool find_by_meaning(RowScope *rows, const Expr *expr, Use use, Column *found)
{
	Planner *planner = rows->planner;
	const char *canonical = NULL;
	for (size_t i = 0; i < rows->columns.count; i++) {
		*found = rows->columns.items[i];
		const Expr *time = planner->inputs[found->side].time;
		const char *meaning = found->meaning;
		if (!found->name && use != USE_VALUE && rows->position > 0 && time &&
		    time->kind == expr->kind && time->kind != EXPR_NAME) {
			meaning = expr_canonical(planner->arena, time);
			found->time_of = found->side;
		}
		if (meaning && !canonical)
			canonical = expr_canonical(planner->arena, expr);
		if (meaning && strcmp(meaning, canonical) == 0)
			return true;
	}
	return false;
}

static bool is_qualifier(const Planner *planner, const Expr *expr)
{
	for (size_t side = 0; expr->kind == EXPR_NAME && side < planner->plan->input_count; side++)
		if (side_is_called(planner, side, expr->name))
			return true;
	return false;
}

bool row_resolve(Scope *scope, const Expr *expr, Use use, const Expr **bound, Error *error)
{
	RowScope *rows = (RowScope *)scope;
	Planner *planner = rows->planner;
	Column column;
	if (expr->kind == EXPR_LITERAL || expr->kind == EXPR_COLUMN || expr->kind == EXPR_STAR)
		return true;
	if (expr->kind == EXPR_NAME && find_known(planner, rows->columns, NULL, expr->name, &column))
		return bind_column(rows, column, use, bound);
	if (find_by_meaning(rows, expr, use, &column))
		return bind_column(rows, column, use, bound);
	if (expr->kind == EXPR_CALL)
		return true;

	const char *qualifier = NULL;
	if (expr->kind == EXPR_MEMBER) {
		/* CSV and logfmt have no nesting, but they do have names such as http.status. */
		const char *dotted = dotted_name(planner, expr);
		if (dotted && find_known(planner, rows->columns, NULL, dotted, &column))
			return bind_column(rows, column, use, bound);
		if (!is_qualifier(planner, expr->args[0]))
			return true;
		qualifier = expr->args[0]->name;
	}
	if (find_known(planner, rows->columns, qualifier, expr->name, &column) ||
	    find_possible(planner, rows->columns, qualifier, expr->name, &column))
		return bind_column(rows, column, use, bound);
	return refuse_name(rows, expr, qualifier, error);
}

RowScope row_scope(Planner *planner)
{
	return (RowScope){
		.scope = {planner->arena, planner->plan->environment, row_resolve},
		.planner = planner,
		.columns = planner->columns,
		.position = next_position(planner),
	};
}

const Expr *bind_to_rows(Planner *planner, const Expr *expr, Use use)
{
	RowScope rows = row_scope(planner);
	return expr_bind(&rows.scope, expr, use, planner->error);
}

bool is_call(const Expr *expr, const char *name)
{
	return expr->kind == EXPR_CALL && strcmp(expr->name, name) == 0;
}

/* It is good SQL, but drops every row in silence. */
static void warn_of_equals_null(Planner *planner, const char *option, const Expr *expr)
{
	if (is_call(expr, "and") || is_call(expr, "or"))
		for (size_t i = 0; i < expr->arg_count; i++)
			warn_of_equals_null(planner, option, expr->args[i]);
	if ((is_call(expr, "=") || is_call(expr, "!=")) && expr->args[1]->kind == EXPR_LITERAL &&
	    value_is_null(expr->args[1]->value))
		plan_warn(planner, "%s: %s null is never true; write 'is %snull'", option, expr->name,
		          is_call(expr, "=") ? "" : "not ");
}

const Expr *plan_condition(Planner *planner, const char *option, const char *source)
{
	RowScope rows = row_scope(planner);
	const Expr *expr = expr_parse(planner->arena, option, source, planner->error);
	if (!expr)
		return NULL;
	warn_of_equals_null(planner, option, expr);
	return expr_bind_condition(&rows.scope, expr, planner->error);
}
