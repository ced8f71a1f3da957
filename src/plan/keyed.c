/* The steps that remember something for each key: --dedup and --state. */
#include "plan/planner.h"

/* `--dedup '*'` compares whole rows. */
static void add_every_column(Planner *planner, ExprList *keys)
{
	for (size_t i = 0; i < planner->columns.count; i++) {
		const Column *column = &planner->columns.items[i];
		Slot slot = column->name ? column->slot : input_field(planner, column->side, NULL);
		*ARENA_PUSH(planner->arena, keys->items, keys->count) =
			slot_use(planner, slot, next_position(planner));
	}
}

bool plan_dedup(Planner *planner)
{
	const Step *step = planner->step;
	ItemList list;
	if (!expr_parse_list(planner->arena, "--dedup", step->text, &list, planner->error))
		return false;
	const char *within = "";
	if (step->within != UNSET)
		within =
			arena_printf(planner->arena, " --within %s", spell_duration(planner, step->within));
	Stage stage = stage_start(
		planner, STAGE_DEDUP,
		arena_printf(planner->arena, "--dedup %s%s", join_canonical(planner, list), within));
	stage.dedup.within = step->within;

	ExprList *keys = &stage.dedup.keys;
	for (size_t i = 0; i < list.count; i++) {
		if (list.items[i].expr->kind == EXPR_STAR) {
			add_every_column(planner, keys);
			continue;
		}
		const Expr *key = bind_to_rows(planner, list.items[i].expr, USE_VALUE);
		if (!key)
			return false;
		*ARENA_PUSH(planner->arena, keys->items, keys->count) = key;
	}
	bool timed = step->within != UNSET || stage.delay != UNSET;
	if (timed && !rows_time(planner, "--within", &stage.time))
		return false;
	/* Keys that were saved with no time could never be forgotten by one. */
	stage.identity = arena_printf(planner->arena, "%s%s", stage.title,
	                              timed && !*within ? " under a watermark" : "");
	stage_add(planner, stage);
	return true;
}

static Slot add_state_column(Planner *planner, const char *name, Type type)
{
	Slot slot = slot_create(planner, name, type, next_position(planner), 0);
	columns_set(planner, column_named(name, slot));
	return slot;
}

static bool bind_state_keys(Planner *planner, ItemList list, ComputedList *keys)
{
	for (size_t i = 0; i < list.count; i++) {
		const Expr *key = bind_to_rows(planner, list.items[i].expr, USE_VALUE);
		if (!key)
			return false;
		ARENA_PUSH(planner->arena, keys->items, keys->count)->expr = key;
	}
	for (size_t i = 0; i < list.count; i++) {
		/* The key a.id must not take the place of another column called id. */
		Columns taken = {0};
		Column other;
		const Expr *key = keys->items[i].expr, *written = list.items[i].expr;
		if (!list.items[i].alias && written->kind == EXPR_MEMBER &&
		    columns_have(planner, planner->columns, written->name, &other) &&
		    (key->kind != EXPR_COLUMN || key->slot != other.slot))
			taken = (Columns){&other, 1};
		const char *name;
		if (!name_item(planner, taken, list.items[i], &name))
			return false;
		keys->items[i].slot = add_state_column(planner, name, keys->items[i].expr->type);
	}
	return true;
}

static bool parse_states(Planner *planner, ItemList *all)
{
	Strings sources = planner->step->states;
	for (size_t s = 0; s < sources.count; s++) {
		ItemList list;
		if (!expr_parse_assignments(planner->arena, "--state", sources.items[s], &list,
		                            planner->error))
			return false;
		for (size_t i = 0; i < list.count; i++) {
			for (size_t other = 0; other < all->count; other++)
				if (strcmp(all->items[other].alias, list.items[i].alias) == 0)
					return fail_at(planner->error, list.items[i].expr,
					               "'%s' is set twice; use one expression, or another name",
					               list.items[i].alias);
			*ARENA_PUSH(planner->arena, all->items, all->count) = list.items[i];
		}
	}
	return true;
}

bool plan_state(Planner *planner)
{
	const Step *step = planner->step;
	ItemList keys = {0}, states = {0};
	if (step->text && !expr_parse_list(planner->arena, "--key", step->text, &keys, planner->error))
		return false;
	if (!parse_states(planner, &states))
		return false;
	Stage stage =
		stage_start(planner, STAGE_STATE,
	                arena_printf(planner->arena, "--key %s", join_canonical(planner, keys)));
	StateStage *own = &stage.state;
	stage.identity = stage.title;
	own->timeout = step->timeout;
	if (step->timeout != UNSET && rows_have_time(planner) &&
	    !rows_time(planner, "--timeout", &stage.time))
		return false;
	if (!bind_state_keys(planner, keys, &own->keys))
		return false;

	/* Every state has its column before any is bound, since each may read them all. */
	for (size_t i = 0; i < states.count; i++) {
		const char *name = states.items[i].alias;
		ARENA_PUSH(planner->arena, own->states.items, own->states.count)->slot =
			add_state_column(planner, name, TYPE_ANY);
		*ARENA_PUSH(planner->arena, stage.parts.items, stage.parts.count) = name;
	}
	for (size_t i = 0; i < states.count; i++)
		if (!(own->states.items[i].expr = bind_to_rows(planner, states.items[i].expr, USE_VALUE)))
			return false;
	if (step->forget && !(own->forget = plan_condition(planner, "--forget", step->forget)))
		return false;
	own->timed_out = add_state_column(planner, "timed_out", TYPE_BOOLEAN);
	stage_add(planner, stage);
	return true;
}
