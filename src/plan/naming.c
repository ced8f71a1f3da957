/* The names of columns that the user left unnamed, and the wording of stages. */
#include <ctype.h>

#include "data/units.h"
#include "plan/planner.h"

static const char *keep(Planner *planner, Buffer *buffer)
{
	const char *string = arena_string(planner->arena, buffer_text(buffer));
	buffer_free(buffer);
	return string;
}

bool is_plain_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (isascii(*c) && !isalnum(*c) && *c != '_' && *c != '@')
			return false;
	return *name && !is_digit(*name);
}

const Expr *name_as_typed(Planner *planner, const char *option, const char *name)
{
	Expr *expr = ARENA_NEW(planner->arena, Expr);
	*expr = (Expr){EXPR_NAME, name, .option = option, .source = name, .span = text_of(name)};
	return expr;
}

const char *dotted_name(Planner *planner, const Expr *expr)
{
	if (expr->kind != EXPR_MEMBER)
		return expr->kind == EXPR_NAME ? expr->name : NULL;
	const char *owner = dotted_name(planner, expr->args[0]);
	return owner ? arena_printf(planner->arena, "%s.%s", owner, expr->name) : NULL;
}

/* count(*) is count, sum(bytes) is sum_bytes, and a.b is b. The rest keep their text. */
static const char *short_name(Planner *planner, const Expr *expr)
{
	if (expr->kind == EXPR_NAME || expr->kind == EXPR_MEMBER)
		return expr->name;
	bool is_function =
		expr->kind == EXPR_CALL && expr->span.size > strlen(expr->name) &&
		text_equal_ignoring_case((Text){expr->span.bytes, strlen(expr->name)}, text_of(expr->name));
	if (!is_function || expr->filter || expr->arg_count > 1)
		return NULL;
	const Expr *argument = expr->arg_count ? expr->args[0] : NULL;
	if (!argument || argument->kind == EXPR_STAR)
		return expr->name;
	if (argument->kind != EXPR_NAME && argument->kind != EXPR_MEMBER)
		return NULL;
	return arena_printf(planner->arena, "%s_%s%s", expr->name, expr->distinct ? "distinct_" : "",
	                    argument->name);
}

static bool is_taken(Columns taken, const char *name)
{
	for (size_t i = 0; i < taken.count; i++)
		if (name && taken.items[i].name && text_is(text_of(name), taken.items[i].name))
			return true;
	return false;
}

bool name_item(Planner *planner, Columns taken, Item item, const char **name)
{
	*name = item.alias ? item.alias : short_name(planner, item.expr);
	if (!item.alias && (!*name || is_taken(taken, *name)))
		*name = item.expr->kind == EXPR_NAME ? item.expr->name
		                                     : arena_string(planner->arena, item.expr->span);
	if (is_taken(taken, *name))
		return fail_at(planner->error, item.expr,
		               "two columns would be called '%s'; name one with `as NAME`", *name);
	return true;
}

const char *list_names(Planner *planner, Strings names)
{
	enum {
		MOST_LISTED = 20
	};
	Buffer list = {0};
	for (size_t i = 0; i < LESSER(names.count, MOST_LISTED); i++)
		buffer_printf(&list, "%s%.*s", i ? ", " : "",
		              TEXT_ARGS(text_excerpt(text_of(names.items[i]))));
	if (names.count > MOST_LISTED)
		buffer_printf(&list, " and %zu more", names.count - MOST_LISTED);
	return keep(planner, &list);
}

const char *spell_duration(Planner *planner, int64_t duration)
{
	Buffer spelling = {0};
	duration_spell(&spelling, duration);
	return keep(planner, &spelling);
}

const char *join_canonical(Planner *planner, ItemList list)
{
	Buffer joined = {0};
	for (size_t i = 0; i < list.count; i++)
		buffer_printf(&joined, "%s%s%s", i ? ", " : "",
		              expr_canonical(planner->arena, list.items[i].expr),
		              list.items[i].descending ? " desc" : "");
	return keep(planner, &joined);
}
