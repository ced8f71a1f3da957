/* The command line, read and checked: what to do, and with which query. */
#ifndef WEIR_CLI_COMMAND_H
#define WEIR_CLI_COMMAND_H

#include "plan/query.h"

typedef enum Action {
	ACTION_RUN,
	ACTION_DESCRIBE,
	ACTION_EXPLAIN,
	ACTION_INSPECT,
	ACTION_EMIT_SPARK,
	ACTION_SUMMARY,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_COMPLETION,
} Action;

typedef struct Command {
	Action action;
	const char *subject; /* the folder of --inspect, the shell of --completion */
	Query query;
	bool names_source; /* otherwise standard input is only the default */

	bool on_spark;
	const char *master;
	Strings spark_conf; /* each is KEY=VALUE */

	Arena arena;
} Command;

/* The words, which leave out the program's name, must outlive the command. Free it either way. */
bool command_parse(Command *command, const char *const *words, size_t count, Error *error);
void command_free(Command *command);

#endif
