/* Literals, names, brackets and `case`. A keyword is a name wherever it cannot be a keyword. */
#include "data/number.h"
#include "data/units.h"
#include "expr/cast.h"
#include "expr/interval.h"
#include "expr/parser.h"

static const Expr *parse_number(Parser *parser)
{
	const Token *first = parser->token;
	const char *sign = parser_take(parser, "-") ? "-" : "";
	const Token *token = parser->token++;
	Text suffix = text_after(token->span, token->text.size);
	Value number;
	const char *digits = arena_printf(parser->arena, "%s%.*s", sign, TEXT_ARGS(token->text));
	if (number_parse(text_of(digits), &number) != READ_OK)
		return parser_fail(parser, token, "this number is too large");
	if (strpbrk(digits, "eE") || (suffix.size == 1 && strchr("dDfF", *suffix.bytes)))
		number = value_double(number_to_double(number));
	return parser_literal(parser, first, number);
}

/* Strings side by side are one. */
static const Expr *parse_string(Parser *parser)
{
	const Token *first = parser->token;
	Buffer joined = {0};
	while (parser->token->kind == TOKEN_STRING)
		buffer_add(&joined, parser->token++->text);
	Text text = arena_copy(parser->arena, buffer_text(&joined));
	buffer_free(&joined);
	return parser_literal(parser, first, value_string(text));
}

static bool is_quantity(const Token *token)
{
	return token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING;
}

static bool is_unit(const Token *token)
{
	return token->kind == TOKEN_WORD && time_unit_find(token->text);
}

static bool starts_with_digit(const Token *token)
{
	return token->kind != TOKEN_BAD && is_digit(*token->span.bytes);
}

/* The number of tokens in a `-5 minutes` that starts here, or 0. */
static size_t interval_part_size(const Token *token)
{
	size_t sign = token_is(token, "-") || token_is(token, "+");
	return is_quantity(token + sign) && is_unit(token + sign + 1) ? sign + 2 : 0;
}

static bool starts_interval(const Token *token)
{
	return is_quantity(token) || starts_with_digit(token) || interval_part_size(token);
}

/* Every spelling is handed to interval_parse as one text. */
static const Expr *parse_interval(Parser *parser)
{
	const Token *first = parser->token++;
	const Token *end = parser->token;
	while (interval_part_size(end))
		end += interval_part_size(end);
	bool is_one_token = end == parser->token;
	if (is_one_token)
		end++;
	else if (token_is(end, "to") && is_unit(end + 1))
		end += 2;
	Buffer text = {0};
	for (; parser->token < end; parser->token++) {
		const Token *token = parser->token;
		buffer_add(&text, token->kind == TOKEN_STRING ? token->text : token->span);
		buffer_add_byte(&text, ' ');
	}
	Value interval;
	bool valid = interval_parse(buffer_text(&text), &interval);
	buffer_free(&text);
	if (!valid)
		return parser_fail(parser, first + 1,
		                   "this is not an interval; write one like 'interval 5 minutes'");
	return parser_literal(parser, first, interval);
}

/* Its zone is not known until binding, which checks it and folds it. */
static const Expr *parse_time_literal(Parser *parser, const char *function)
{
	const Token *first = parser->token++;
	const Expr *text = parse_string(parser);
	return parser_unary(parser, first, function, text);
}

static const Expr *parse_case(Parser *parser)
{
	const Token *first = parser->token++;
	const Expr *operand = NULL;
	if (!token_is(parser->token, "when") && !(operand = parse_expression(parser)))
		return NULL;
	if (!parser_expect(parser, "when"))
		return NULL;
	ExprList args = {0};
	do {
		const Token *start = parser->token;
		const Expr *condition = parse_expression(parser);
		if (operand)
			condition = parser_binary(parser, start, "=", operand, condition);
		if (!parser_push(parser, &args, condition) || !parser_expect(parser, "then") ||
		    !parser_push(parser, &args, parse_expression(parser)))
			return NULL;
	} while (parser_take(parser, "when"));
	if (parser_take(parser, "else") && !parser_push(parser, &args, parse_expression(parser)))
		return NULL;
	if (!parser_expect(parser, "end"))
		return NULL;
	return parser_call(parser, first, "case", args.items, args.count);
}

static bool starts_case(const Token *token)
{
	static const char *const followers[] = {"as", "is", "in", "like", "and", "or", "asc", "desc"};
	if (!token_is(token, "case"))
		return false;
	const Token *next = token + 1;
	for (size_t i = 0; i < COUNT_OF(followers); i++)
		if (token_is(next, followers[i]))
			return false;
	if (next->kind == TOKEN_SYMBOL)
		return token_is(next, "(") || token_is(next, "-");
	return next->kind != TOKEN_END;
}

static const Expr *parse_brackets(Parser *parser)
{
	const Token *first = parser->token++;
	const Expr *inner = parse_expression(parser);
	if (!inner || !token_is(parser->token, ","))
		return inner && parser_expect(parser, ")") ? inner : NULL;
	ExprList fields = {0};
	parser_push_field(parser, &fields, NULL, inner);
	while (parser_take(parser, ","))
		if (!parser_push_field(parser, &fields, NULL, parse_expression(parser)))
			return NULL;
	if (!parser_expect(parser, ")"))
		return NULL;
	return parser_call(parser, first, "named_struct", fields.items, fields.count);
}

static const Expr *parse_name(Parser *parser)
{
	const Token *token = parser->token++;
	int64_t count = 0;
	for (const Variable *variable = parser->variables; variable; variable = variable->outer) {
		if (text_equal_ignoring_case(variable->name, token->text))
			return parser_binary(parser, token, "->variable",
			                     parser_literal(parser, token, value_string(variable->name)),
			                     parser_literal(parser, token, value_integer(count)));
		count++;
	}
	return parser_node(parser, token, EXPR_NAME, arena_string(parser->arena, token->text));
}

static const Expr *parse_word(Parser *parser)
{
	const Token *word = parser->token;
	int64_t micros;
	if (parser_take(parser, "null"))
		return parser_literal(parser, word, value_null());
	if (parser_take(parser, "true") || parser_take(parser, "false"))
		return parser_literal(parser, word, value_boolean(token_is(word, "true")));
	if (starts_case(word))
		return parse_case(parser);
	if (token_is(word, "interval") && starts_interval(word + 1))
		return parse_interval(parser);
	if (word[1].kind == TOKEN_STRING && (token_is(word, "timestamp") || token_is(word, "date")))
		return parse_time_literal(parser, token_is(word, "date") ? "date''" : "timestamp''");
	if (token_is(word, "and") || token_is(word, "or"))
		return parser_unexpected(parser, "a value");
	if (token_is(word + 1, "("))
		return parse_call(parser);
	if (parser_take(parser, "current_timestamp") || parser_take(parser, "current_date"))
		return parser_call(parser, word, token_is(word, "current_date") ? "current_date" : "now",
		                   NULL, 0);
	if (starts_with_digit(word) && duration_parse(word->text, &micros))
		return parser_fail(parser, word, "write 'interval %.*s' for a duration, `%.*s` for a field",
		                   TEXT_ARGS(word->text), TEXT_ARGS(word->text));
	return parse_name(parser);
}

const Expr *parse_primary(Parser *parser)
{
	const Token *token = parser->token;
	if (token->kind == TOKEN_NUMBER || (token_is(token, "-") && token[1].kind == TOKEN_NUMBER))
		return parse_number(parser);
	if (token->kind == TOKEN_STRING)
		return parse_string(parser);
	if (token->kind == TOKEN_WORD)
		return parse_word(parser);
	if (token->kind == TOKEN_QUOTED_NAME)
		return parse_name(parser);
	if (token_is(token, "("))
		return parse_brackets(parser);
	if (parser_take(parser, "*"))
		return parser_node(parser, token, EXPR_STAR, NULL);
	if (token_is(token, ".") && token_is_name(token + 1))
		return parser_fail(parser, token, "a field is named without a dot before it");
	return parser_unexpected(parser, "a value");
}

static bool parse_type_size(Parser *parser, int64_t *size)
{
	Value number;
	if (parser->token->kind != TOKEN_NUMBER ||
	    number_parse(parser->token->text, &number) != READ_OK || number.type != VALUE_INTEGER) {
		parser_unexpected(parser, "a whole number");
		return false;
	}
	parser->token++;
	*size = number.integer;
	return true;
}

const char *parse_type(Parser *parser)
{
	const Token *word = parser->token;
	const char *name = word->kind == TOKEN_WORD ? cast_type_name(word->text) : NULL;
	if (!name) {
		parser_unexpected(parser, "a type (string, bigint, int, double, boolean, timestamp, date)");
		return NULL;
	}
	parser->token++;
	if (token_is(word, "double"))
		parser_take(parser, "precision");
	int64_t precision = 10, scale = 0;
	if (parser_take(parser, "(") &&
	    (!parse_type_size(parser, &precision) ||
	     (parser_take(parser, ",") && !parse_type_size(parser, &scale)) ||
	     !parser_expect(parser, ")")))
		return NULL;
	if (strcmp(name, "decimal") != 0)
		return name;
	if (precision >= 1 && precision <= 38 && scale <= precision)
		return arena_printf(parser->arena, "decimal(%d,%d)", (int)precision, (int)scale);
	parser_fail(parser, word, "a decimal has 1 to 38 digits, and no more after the point");
	return NULL;
}

const Expr *parse_cast_type(Parser *parser, const Token *first, const char *name,
                            const Expr *operand)
{
	const Token *word = parser->token;
	const char *type = parse_type(parser);
	if (!type)
		return NULL;
	return parser_binary(parser, first, name, operand,
	                     parser_literal(parser, word, value_string(text_of(type))));
}
