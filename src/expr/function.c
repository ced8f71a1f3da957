#include "expr/function.h"

#include <ctype.h>

static const Function *const families[] = {
	arithmetic_functions, array_functions,     cast_functions,   comparison_functions,
	date_functions,       encoding_functions,  format_functions, json_functions,
	lambda_functions,     like_functions,      logic_functions,  map_functions,
	math_functions,       network_functions,   regex_functions,  search_functions,
	string_functions,     time_text_functions,
};

/* Takes the next of a function's names, which is empty after the last. */
static Text take_name(const char **names)
{
	Text name = {*names, strcspn(*names, " ")};
	*names += name.size + ((*names)[name.size] == ' ');
	return name;
}

const Function *function_find(const char *name)
{
	Text wanted = text_of(name);
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const Function *function = families[i]; function->names; function++)
			for (const char *names = function->names; *names;)
				if (text_equal(take_name(&names), wanted))
					return function;
	return NULL;
}

const char **function_names(Arena *arena, size_t *count)
{
	const char **all = NULL;
	*count = 0;
	for (size_t i = 0; i < COUNT_OF(families); i++) {
		for (const Function *function = families[i]; function->names; function++) {
			for (const char *names = function->names; *names;) {
				Text name = take_name(&names);
				if (isalpha(name.bytes[0]) && isalnum(name.bytes[name.size - 1]))
					*ARENA_PUSH(arena, all, *count) = arena_string(arena, name);
			}
		}
	}
	return all;
}

static Parameter parameter_named(Text word)
{
	Parameter parameter = AS_LAMBDA;
	while (parameter != AS_VALUE && !text_is(word, parameter_name(parameter)))
		parameter--;
	return parameter;
}

const uint8_t *function_parameters(const Function *function, Arena *arena, size_t count)
{
	uint8_t *parameters = arena_allocate(arena, count);
	const char *at = function->signature;
	bool optional = false;
	for (size_t i = 0; i < count; i++) {
		if (*at == '.') {
			parameters[i] = parameters[i - 1];
			continue;
		}
		size_t gap = strspn(at, "[, ");
		optional = optional || memchr(at, '[', gap);
		Text word = {at + gap, strcspn(at + gap, "[],.")};
		if (word.size == 0)
			return NULL;
		parameters[i] = parameter_named(word);
		at = word.bytes + word.size;
	}
	return optional || strchr("[.", *at) ? parameters : NULL;
}
