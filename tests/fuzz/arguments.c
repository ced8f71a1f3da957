/* Any text, split as a file of arguments and then read as a command line. */
#include "cli/command.h"
#include "cli/words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* --args would open whatever file the fuzzer made up. */
static bool names_a_file(Strings words)
{
	for (size_t i = 0; i < words.count; i++)
		if (text_starts_with(text_of(words.items[i]), "--args"))
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Arena arena = {0};
	Strings words = {0};
	Error error;
	if (words_split("input", (Text){(const char *)data, size}, &arena, &words, &error) &&
	    !names_a_file(words)) {
		Command command;
		command_parse(&command, words.items, words.count, &error);
		command_free(&command);
	}
	arena_free(&arena);
	return 0;
}
