/* Keeps weir-expr(7) and the function table in step, and evaluates the page's examples. */
#include "check.h"
#include "expr/function.h"
#include "expr_table.h"

#define ARROW " \\(-> "

/* Tests run from the top of the tree. The aggregates have a test of their own. */
static char *read_page(Arena *arena)
{
	FILE *file = fopen("man/weir-expr.7", "r");
	CHECK(file);
	char *whole = NULL;
	size_t room;
	CHECK(getdelim(&whole, &room, '\0', file) > 0 && fclose(file) == 0);
	const char *end = strstr(whole, "\n.Sh AGGREGATES");
	CHECK(end);
	char *page = arena_string(arena, text_between(whole, end));
	free(whole);
	return page;
}

static char *unescape(Arena *arena, Text text)
{
	char *plain = arena_zeroed(arena, text.size + 1), *end = plain;
	for (size_t i = 0; i < text.size; i++)
		if (text.bytes[i] != '\\')
			*end++ = text.bytes[i];
		else if (text.bytes[++i] == 'e')
			*end++ = '\\';
	return plain;
}

/* A long example has its arrow on the next line. */
static void examples_are_true(void)
{
	Arena arena = {0};
	char *page = read_page(&arena);
	const char *previous = "";
	size_t count = 0;
	for (char *line; (line = strsep(&page, "\n")); previous = line) {
		const char *arrow = strstr(line, ARROW);
		if (!arrow)
			continue;
		Text source = text_trim(text_between(line, arrow));
		const char *example = unescape(&arena, source.size ? source : text_of(previous));
		CHECK_TEXT(table_evaluate(&arena, NULL, example, (Selection){NULL, 1}),
		           unescape(&arena, text_of(arrow + strlen(ARROW))));
		count++;
	}
	CHECK(count > 200);
	arena_free(&arena);
}

static void every_function_is_listed(void)
{
	Arena arena = {0};
	const char *page = read_page(&arena);
	const char *const syntax = " and or not case in div cast try_cast ";
	size_t count;
	const char **names = function_names(&arena, &count);
	for (size_t i = 0; i < count; i++) {
		const char *signature = function_find(names[i])->signature;
		if (!strstr(page, arena_printf(&arena, ".It Ic \"%s(%s)\"", names[i], signature)) &&
		    !strstr(page, arena_printf(&arena, " , \"%s\"", names[i])) &&
		    !strstr(syntax, arena_printf(&arena, " %s ", names[i])))
			check_failed(__FILE__, __LINE__, names[i]);
	}
	arena_free(&arena);
}

/* An entry is a name and its signature, and then its other names, each in quotes. */
static void every_entry_is_a_function_with_an_example(void)
{
	Arena arena = {0};
	const char *entry = strstr(read_page(&arena), "\n.Sh FUNCTIONS");
	while (entry && (entry = strstr(entry + 1, "\n.It "))) {
		char *line = arena_string(&arena, (Text){entry + 1, strcspn(entry + 1, "\n")});
		const Function *function = NULL;
		while (strsep(&line, "\"") && line) {
			char *name = strsep(&line, "\"");
			const Function *named = function_find(strsep(&name, "("));
			CHECK(named && (!function || named == function));
			function = named;
		}
		const char *arrow = strstr(entry, ARROW), *next = strstr(entry + 1, "\n.It ");
		CHECK(arrow && (!next || arrow < next));
	}
	arena_free(&arena);
}

int main(void)
{
	static const Test tests[] = {
		{"the manual's examples are true", examples_are_true},
		{"the manual lists every function", every_function_is_listed},
		{"every entry is a function with an example", every_entry_is_a_function_with_an_example},
	};
	return run_tests(tests, COUNT_OF(tests));
}
