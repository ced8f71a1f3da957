/* Making, spelling and blaming trees. */
#include <ctype.h>
#include <stdio.h>

#include "expr/characters.h"
#include "expr/expr.h"

enum {
	SHOWN_BEFORE = 30,
	LONGEST_SHOWN_WHOLE = 60
};

/* The option's value on one line, or the part of it round `place`. */
static void add_source(Buffer *out, const char *source, const char *place)
{
	const char *start = source;
	if (strlen(source) > LONGEST_SHOWN_WHOLE && place - source > SHOWN_BEFORE)
		for (start = place - SHOWN_BEFORE; start < place && is_continuation(*start);)
			start++;
	Text shown = text_excerpt(text_of(start));
	char quote = memchr(shown.bytes, '\'', shown.size) ? '"' : '\'';
	buffer_printf(out, " %c%s", quote, start > source ? "..." : "");
	for (size_t i = 0; i < shown.size; i++)
		if (!is_space(shown.bytes[i]) || i == 0 || !is_space(shown.bytes[i - 1]))
			buffer_add_byte(out, is_space(shown.bytes[i]) ? ' ' : shown.bytes[i]);
	buffer_printf(out, "%s%c", start[shown.size] ? "..." : "", quote);
}

static void add_place(Buffer *out, const Expr *expr)
{
	size_t column = count_characters(text_between(expr->source, expr->span.bytes)) + 1;
	buffer_add_string(out, expr->option);
	add_source(out, expr->source, expr->span.bytes);
	if (*expr->span.bytes)
		buffer_printf(out, ", at character %zu: ", column);
	else
		buffer_add_string(out, ", at the end: ");
}

void expr_blame(Error *error, const Expr *expr, const char *format, ...)
{
	Buffer message = {0}, printable = {0};
	if (expr->option && expr->source && expr->span.bytes)
		add_place(&message, expr);
	char cause[sizeof error->message];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(cause, sizeof cause, format, arguments);
	va_end(arguments);
	buffer_add_string(&message, cause);
	buffer_add_printable(&printable, buffer_text(&message));
	error_set(error, STATUS_USAGE, "%s", buffer_string(&printable));
	buffer_free(&message);
	buffer_free(&printable);
}

static void add_name(Buffer *out, const char *name)
{
	bool plain = *name && !is_digit(*name);
	for (const char *c = name; *c; c++)
		plain = plain && (isalnum((unsigned char)*c) || *c == '_');
	buffer_add_string(out, plain ? "" : "`");
	for (const char *c = name; *c; c++) {
		buffer_add_string(out, *c == '`' ? "`" : "");
		buffer_add_byte(out, (char)tolower((unsigned char)*c));
	}
	buffer_add_string(out, plain ? "" : "`");
}

static void add_literal(Buffer *out, Value value)
{
	if (value.type == VALUE_INTERVAL)
		buffer_add_string(out, "interval ");
	if (value.type == VALUE_STRING || value_is_null(value))
		value_spell_json(out, value, NULL);
	else
		value_spell(out, value, NULL);
	if (value.type == VALUE_DOUBLE)
		buffer_add_byte(out, 'd');
}

static bool is_infix(const Expr *call)
{
	return call->arg_count == 2 &&
	       (strchr("=!<>+*/%&|^", *call->name) || !strcmp(call->name, "-") ||
	        !strcmp(call->name, "and") || !strcmp(call->name, "or"));
}

static void add_canonical(Buffer *out, const Expr *expr, bool is_operand);

static void add_call(Buffer *out, const Expr *call, bool is_operand)
{
	if (is_infix(call)) {
		buffer_add_string(out, is_operand ? "(" : "");
		add_canonical(out, call->args[0], true);
		buffer_printf(out, " %s ", call->name);
		add_canonical(out, call->args[1], true);
		buffer_add_string(out, is_operand ? ")" : "");
		return;
	}
	buffer_printf(out, "%s(%s", call->name, call->distinct ? "distinct " : "");
	for (size_t i = 0; i < call->arg_count; i++) {
		buffer_add_string(out, i ? ", " : "");
		add_canonical(out, call->args[i], false);
	}
	if (call->filter) {
		buffer_add_string(out, ") filter (where ");
		add_canonical(out, call->filter, false);
	}
	buffer_add_byte(out, ')');
}

static void add_canonical(Buffer *out, const Expr *expr, bool is_operand)
{
	switch (expr->kind) {
	case EXPR_LITERAL:
		add_literal(out, expr->value);
		break;
	case EXPR_MEMBER:
		add_canonical(out, expr->args[0], true);
		buffer_add_byte(out, '.');
		add_name(out, expr->name);
		break;
	case EXPR_NAME:
	case EXPR_COLUMN:
		add_name(out, expr->name ? expr->name : "");
		break;
	case EXPR_STAR:
		if (expr->name)
			add_name(out, expr->name);
		buffer_add_string(out, expr->name ? ".*" : "*");
		break;
	case EXPR_CALL:
		add_call(out, expr, is_operand);
		break;
	}
}

const char *expr_canonical(Arena *arena, const Expr *expr)
{
	Buffer out = {0};
	add_canonical(&out, expr, false);
	const char *canonical = arena_string(arena, buffer_text(&out));
	buffer_free(&out);
	return canonical;
}

const Expr *expr_call(Arena *arena, const char *name, const Expr *const *args, size_t count)
{
	Expr *call = ARENA_NEW(arena, Expr);
	*call = (Expr){.kind = EXPR_CALL, .name = name, .arg_count = count, .slot = NO_SLOT};
	call->args = ARENA_ARRAY(arena, const Expr *, count);
	for (size_t i = 0; i < count; i++) {
		call->args[i] = args[i];
		call->height = GREATER(call->height, args[i]->height + 1);
		call->weight += args[i]->weight + 1;
	}
	if (count) {
		call->option = args[0]->option;
		call->source = args[0]->source;
		call->span = args[0]->span;
	}
	return call;
}

const Expr *expr_column(Arena *arena, const char *name, Slot slot, Type type)
{
	Expr *column = ARENA_NEW(arena, Expr);
	*column = (Expr){.kind = EXPR_COLUMN, .name = name, .slot = slot, .type = type};
	return column;
}

const char *type_name(Type type)
{
	static const char *const names[] = {
		[TYPE_ANY] = "any",           [TYPE_BOOLEAN] = "boolean",     [TYPE_INT] = "int",
		[TYPE_BIGINT] = "bigint",     [TYPE_DOUBLE] = "double",       [TYPE_NUMBER] = "number",
		[TYPE_STRING] = "string",     [TYPE_TIMESTAMP] = "timestamp", [TYPE_DATE] = "date",
		[TYPE_INTERVAL] = "interval", [TYPE_ARRAY] = "array",
	};
	return names[type];
}
