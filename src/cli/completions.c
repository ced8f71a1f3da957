/* A script for each shell, which completes options, their choices, and files where one may stand.
 */
#include "cli/help.h"
#include "cli/options.h"

typedef struct Shell {
	const char *name;
	const char *opening;
	/* `prefix` is empty, or JOIN_PREFIX; the letter belongs to the first form only. */
	void (*add_option)(Buffer *out, const Option *option, const char *prefix, char letter);
	const char *closing;
} Shell;

static void add_escaped(Buffer *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *text);
	}
}

static void add_for_bash(Buffer *out, const Option *option, const char *prefix, char letter)
{
	const char *takes = option_takes_path(option) || !option->value_name ? "FILE"
	                    : option->choices                                ? option->choices
	                                                                     : "";
	buffer_printf(out, "\t\t[--%s%s]='%s'", prefix, option->name, takes);
	if (letter)
		buffer_printf(out, " [-%c]='%s'", letter, takes);
	buffer_add_byte(out, '\n');
}

static void add_for_zsh(Buffer *out, const Option *option, const char *prefix, char letter)
{
	buffer_add_string(out, "\t'*'");
	if (letter)
		buffer_printf(out, "{-%c%s,", letter, option->value_name ? "+" : "");
	buffer_printf(out, "--%s%s%s%s\"[", prefix, option->name, option->value_name ? "=" : "",
	              letter ? "}" : "");
	add_escaped(out, option->help, "[]\"$`\\");
	buffer_add_byte(out, ']');
	if (option->value_name) {
		buffer_add_byte(out, ':');
		add_escaped(out, option->value_name, ":");
		if (option->choices)
			buffer_printf(out, ":(%s)", option->choices);
		else
			buffer_add_string(out, option_takes_path(option) ? ":_files" : ": ");
	}
	buffer_add_string(out, "\" \\\n");
}

static void add_for_fish(Buffer *out, const Option *option, const char *prefix, char letter)
{
	buffer_printf(out, "complete -c weir -l %s%s", prefix, option->name);
	if (letter)
		buffer_printf(out, " -s %c", letter);
	if (option->value_name)
		buffer_add_string(out, option_takes_path(option) ? " -r" : " -x");
	if (option->choices)
		buffer_printf(out, " -a '%s'", option->choices);
	buffer_add_string(out, " -d '");
	add_escaped(out, option->help, "'\\");
	buffer_add_string(out, "'\n");
}

static const char bash_opening[] = "# shellcheck shell=bash\n"
								   "_weir() {\n"
								   "\tlocal -A follows=(\n";

/* Bash makes a word of the = in --mode=update. */
static const char bash_closing[] =
	"\t)\n"
	"\tlocal word=$2 flag=$3 choices\n"
	"\t[[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
	"\t[[ $word == = ]] && word=\n"
	"\tchoices=${follows[${flag:-none}]-FILE}\n"
	"\t[[ $choices == FILE && $word == -* ]] && choices=${!follows[*]}\n"
	"\tif [[ $choices == FILE ]]; then\n"
	"\t\tCOMPREPLY=()\n"
	"\t\tcompopt -o default\n"
	"\telse\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
	"\tfi\n"
	"}\n"
	"complete -F _weir weir\n";

static const Shell shells[] = {
	{"bash", bash_opening, add_for_bash, bash_closing},
	{"zsh", "#compdef weir\n_arguments -s -S \\\n", add_for_zsh, "\t'*:source:_files'\n"},
	{"fish", "", add_for_fish, ""},
};

void help_completions(Buffer *out, const char *name)
{
	const Shell *shell = shells;
	while (shell + 1 < shells + COUNT_OF(shells) && strcmp(shell->name, name) != 0)
		shell++;
	buffer_add_string(out, shell->opening);
	for (const Option *option = options; option < options + option_count; option++) {
		shell->add_option(out, option, "", option->letter);
		if (option->scope == SCOPE_INPUT)
			shell->add_option(out, option, JOIN_PREFIX, '\0');
	}
	buffer_add_string(out, shell->closing);
}
