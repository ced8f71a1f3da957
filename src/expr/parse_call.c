/* Calls: the ordinary kind, the ones that SQL spells with keywords, and lambdas. */
#include <ctype.h>

#include "expr/cast.h"
#include "expr/interval.h"
#include "expr/parser.h"

/* A call being read, from just after its opening bracket. */
typedef struct Form {
	const char *name;
	ExprList args;
} Form;

enum {
	MOST_VARIABLES = 2
};

static bool push_text(Parser *parser, Form *form, Text text)
{
	return parser_push(parser, &form->args,
	                   parser_literal(parser, parser->token - 1, value_string(text)));
}

/* The number of variables of the `x ->` or `(x, y) ->` that starts here, or 0. */
static size_t count_variables(const Token *token)
{
	if (token_is_name(token))
		return token_is(token + 1, "->");
	if (!token_is(token, "(") || !token_is_name(token + 1))
		return 0;
	size_t count = token_is(token + 2, ",") && token_is_name(token + 3) ? 2 : 1;
	return token_is(token + 2 * count, ")") && token_is(token + 2 * count + 1, "->") ? count : 0;
}

static const Expr *parse_argument(Parser *parser)
{
	const Token *first = parser->token;
	size_t count = count_variables(first);
	if (count == 0)
		return parse_expression(parser);
	const Variable *outer = parser->variables;
	Variable *variables = ARENA_ARRAY(parser->arena, Variable, count);
	const Expr *args[1 + MOST_VARIABLES];
	parser_take(parser, "(");
	for (size_t i = 0; i < count; i++) {
		const Token *name = parser->token;
		variables[i] = (Variable){name->text, parser->variables};
		parser->variables = &variables[i];
		args[1 + i] = parser_literal(parser, name, value_string(name->text));
		parser->token += 2;
	}
	parser->token += token_is(first, "(");
	args[0] = parse_expression(parser);
	parser->variables = outer;
	return parser_call(parser, first, "->", args, 1 + count);
}

/* Arguments after the first, each of which may follow its keyword in place of a comma. */
static bool parse_later_arguments(Parser *parser, Form *form, const char *const *keywords)
{
	while (parser_take(parser, ",") || (*keywords && parser_take(parser, *keywords))) {
		keywords += *keywords != NULL;
		if (!parser_push(parser, &form->args, parse_argument(parser)))
			return false;
	}
	return true;
}

static bool parse_keyed(Parser *parser, Form *form, const char *const *keywords)
{
	return token_is(parser->token, ")") ||
	       (parser_push(parser, &form->args, parse_argument(parser)) &&
	        parse_later_arguments(parser, form, keywords));
}

static bool parse_plain(Parser *parser, Form *form)
{
	return parse_keyed(parser, form, (const char *[]){NULL});
}

static bool parse_substring(Parser *parser, Form *form)
{
	return parse_keyed(parser, form, (const char *[]){"from", "for", NULL});
}

static bool parse_overlay(Parser *parser, Form *form)
{
	return parse_keyed(parser, form, (const char *[]){"placing", "from", "for", NULL});
}

static bool parse_position(Parser *parser, Form *form)
{
	return parser_push(parser, &form->args, parse_value(parser)) &&
	       parse_later_arguments(parser, form, (const char *[]){"in", NULL});
}

static bool parse_extract(Parser *parser, Form *form)
{
	const Token *field = parser->token;
	if (field->kind != TOKEN_WORD && field->kind != TOKEN_STRING)
		return parser_unexpected(parser, "a part of a time, as in extract(hour from ts)");
	parser->token++;
	form->name = "date_part";
	return push_text(parser, form, field->text) &&
	       (parser_take(parser, ",") || parser_expect(parser, "from")) &&
	       parser_push(parser, &form->args, parse_expression(parser));
}

static bool parse_trim(Parser *parser, Form *form)
{
	const Token *side = parser->token;
	bool is_side =
		token_is(side, "both") || token_is(side, "leading") || token_is(side, "trailing");
	if (is_side && side[1].kind != TOKEN_SYMBOL) {
		form->name = token_is(side, "both")      ? "trim"
		             : token_is(side, "leading") ? "ltrim"
		                                         : "rtrim";
		parser->token++;
	}
	if (token_is(parser->token, "from") && !token_is(parser->token + 1, ")"))
		parser->token++;
	return parse_keyed(parser, form, (const char *[]){"from", NULL});
}

static bool parse_struct(Parser *parser, Form *form)
{
	form->name = "named_struct";
	do {
		const Expr *value = parse_expression(parser);
		const char *name = NULL;
		if (value && parser_take(parser, "as")) {
			if (!token_is_name(parser->token))
				return parser_unexpected(parser, "a name");
			name = arena_string(parser->arena, parser->token++->text);
		}
		if (!parser_push_field(parser, &form->args, name, value))
			return false;
	} while (parser_take(parser, ","));
	return true;
}

/* With a unit and two more arguments, datediff and date_add are timestampdiff and timestampadd. */
static bool parse_with_unit(Parser *parser, Form *form)
{
	const Token *first = parser->token;
	if (!parse_plain(parser, form))
		return false;
	if (form->args.count != 3)
		return true;
	form->name = strstr(form->name, "add") ? "timestampadd" : "timestampdiff";
	if (form->args.items[0]->kind == EXPR_NAME)
		form->args.items[0] = parser_literal(parser, first, value_string(first->text));
	return true;
}

static bool parse_arguments(Parser *parser, Form *form)
{
	static const struct {
		const char *name;
		bool (*parse)(Parser *parser, Form *form);
	} forms[] = {
		{"substring", parse_substring},     {"substr", parse_substring},
		{"overlay", parse_overlay},         {"position", parse_position},
		{"extract", parse_extract},         {"trim", parse_trim},
		{"struct", parse_struct},           {"timestampadd", parse_with_unit},
		{"dateadd", parse_with_unit},       {"date_add", parse_with_unit},
		{"timestampdiff", parse_with_unit}, {"datediff", parse_with_unit},
		{"date_diff", parse_with_unit},     {"timediff", parse_with_unit},
	};
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (strcmp(form->name, forms[i].name) == 0)
			return forms[i].parse(parser, form);
	return parse_plain(parser, form);
}

static const Expr *parse_cast(Parser *parser, const Token *first, const char *name)
{
	const Expr *operand = parse_expression(parser);
	if (!operand || !parser_expect(parser, "as"))
		return NULL;
	const Token *word = parser->token;
	const char *type = parse_type(parser);
	if (!type || !parser_expect(parser, ")"))
		return NULL;
	return parser_binary(parser, first, name, operand,
	                     parser_literal(parser, word, value_string(text_of(type))));
}

static bool take_pair(Parser *parser, const char *first, const char *second)
{
	bool found = token_is(parser->token, first) && token_is(parser->token + 1, second);
	parser->token += found ? 2 : 0;
	return found;
}

/* `first(x ignore nulls)` is first(x, true). */
static void parse_null_treatment(Parser *parser, Form *form)
{
	const Token *first = parser->token;
	if (take_pair(parser, "ignore", "nulls"))
		parser_push(parser, &form->args, parser_literal(parser, first, value_boolean(true)));
	else
		take_pair(parser, "respect", "nulls");
}

/* `percentile_cont(0.5) within group (order by x)` is percentile(x, 0.5). */
static bool parse_within_group(Parser *parser, Form *form)
{
	if (strcmp(form->name, "percentile_cont") != 0 || form->args.count != 1 ||
	    !take_pair(parser, "within", "group"))
		return true;
	if (!parser_expect(parser, "(") || !parser_expect(parser, "order") ||
	    !parser_expect(parser, "by"))
		return false;
	form->name = "percentile";
	parser_push(parser, &form->args, form->args.items[0]);
	form->args.items[0] = parse_expression(parser);
	return form->args.items[0] && parser_expect(parser, ")");
}

static bool parse_filter(Parser *parser, const Expr **filter)
{
	return !take_pair(parser, "filter", "(") ||
	       (parser_expect(parser, "where") && (*filter = parse_expression(parser)) &&
	        parser_expect(parser, ")"));
}

static const char *lower_case(Arena *arena, Text text)
{
	char *copy = arena_string(arena, text);
	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

const Expr *parse_call(Parser *parser)
{
	const Token *first = parser->token;
	Form form = {.name = lower_case(parser->arena, first->text)};
	parser->token += 2;
	if (token_is(first, "cast") || token_is(first, "try_cast"))
		return parse_cast(parser, first, form.name);
	bool distinct = token_is(parser->token, "distinct") && !token_is(parser->token + 1, ")");
	parser->token += distinct;
	if (!parse_arguments(parser, &form))
		return NULL;
	parse_null_treatment(parser, &form);
	if (!parser_take(parser, ")"))
		return parser_unexpected(parser, "',' or ')'");
	parse_null_treatment(parser, &form);
	const Expr *filter = NULL;
	if (!parse_within_group(parser, &form) || !parse_filter(parser, &filter))
		return NULL;
	if (token_is(parser->token, "over"))
		return parser_fail(parser, parser->token, "there is no 'over'; use --rolling or --state");

	const char *type = form.args.count == 1 ? cast_type_name(first->text) : NULL;
	if (type && strcmp(type, form.name) == 0) {
		push_text(parser, &form, text_of(type));
		form.name = "cast";
	}
	Expr *call = parser_call(parser, first, form.name, form.args.items, form.args.count);
	if (call) {
		call->distinct = distinct;
		call->filter = filter;
		call->height = GREATER(call->height, filter ? filter->height + 1 : 0);
		call->weight += filter ? filter->weight : 0;
	}
	return call;
}
