#include "cli/options.h"

int word_position(const char *words, Text word)
{
	for (int position = 0; words && *words; position++) {
		const char *end = strchrnul(words, ' ');
		if (text_equal(text_between(words, end), word))
			return position;
		words = *end ? end + 1 : end;
	}
	return -1;
}

static const Option *find(Text name)
{
	for (size_t i = 0; i < option_count; i++)
		if (text_is(name, options[i].name))
			return &options[i];
	return NULL;
}

const Option *option_named(Text name, bool *joined)
{
	const Option *option = find(name);
	*joined = !option && text_starts_with(name, JOIN_PREFIX);
	if (!*joined)
		return option;
	option = find(text_after(name, strlen(JOIN_PREFIX)));
	return option && option->scope == SCOPE_INPUT ? option : NULL;
}

const Option *option_lettered(char letter)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].letter == letter)
			return &options[i];
	return NULL;
}

const char *option_suggest(Text name, Arena *arena)
{
	Strings names = {0};
	for (size_t i = 0; i < option_count; i++) {
		const Option *option = &options[i];
		if (word_position(option->known_as, name) >= 0)
			return option->name;
		*ARENA_PUSH(arena, names.items, names.count) = option->name;
		if (option->scope == SCOPE_INPUT)
			*ARENA_PUSH(arena, names.items, names.count) =
				arena_printf(arena, JOIN_PREFIX "%s", option->name);
	}
	if (text_starts_with(name, "lookup-"))
		name = text_of(arena_printf(arena, JOIN_PREFIX "%.*s",
		                            TEXT_ARGS(text_after(name, strlen("lookup-")))));
	for (size_t i = 0; i < names.count && name.size >= 3; i++)
		if (strncmp(names.items[i], name.bytes, name.size) == 0)
			return names.items[i];
	return text_nearest(name, names.items, names.count);
}

static bool takes_one_of(const Option *option, const char *value_names)
{
	return option->value_name && word_position(value_names, text_of(option->value_name)) >= 0;
}

bool option_takes_expression(const Option *option)
{
	return takes_one_of(option, "EXPR LIST COND NAME=EXPR NAMES");
}

bool option_takes_path(const Option *option)
{
	return takes_one_of(option, "FILE DIR SOURCE SINK");
}
