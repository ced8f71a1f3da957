/* --exec: a shell command for each delivery that has rows, which it gets on its standard input. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/hash.h"
#include "sink/sink.h"

typedef struct ExecSink {
	Sink sink;
	uint64_t run_id; /* stands for the query when it has no checkpoint */
	pid_t child;     /* 0 while none runs */
	int input;
} ExecSink;

static char **make_environment(ExecSink *exec, Arena *arena)
{
	char **items = NULL;
	size_t count = 0;
	for (char **item = environ; *item; item++)
		if (!text_starts_with(text_of(*item), "WEIR_QUERY=") &&
		    !text_starts_with(text_of(*item), "WEIR_BATCH="))
			*ARENA_PUSH(arena, items, count) = *item;
	if (!exec->run_id)
		exec->run_id = random_64();
	const char *id = exec->sink.options.checkpoint_id;
	id = id ? id : arena_printf(arena, "%016" PRIx64, exec->run_id);
	*ARENA_PUSH(arena, items, count) = arena_printf(arena, "WEIR_QUERY=%s", id);
	*ARENA_PUSH(arena, items, count) =
		arena_printf(arena, "WEIR_BATCH=%" PRIu64, exec->sink.delivery->batch);
	*ARENA_PUSH(arena, items, count) = NULL;
	return items;
}

/* Returns an errno. The child gets back the signals that weir ignores or blocks. */
static int spawn(ExecSink *exec, int input)
{
	posix_spawnattr_t attributes;
	sigset_t signals;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &signals);

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int cause = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);

	Arena arena = {0};
	char *arguments[] = {"sh", "-c", (char *)exec->sink.address, NULL};
	if (!cause)
		cause = posix_spawn(&exec->child, "/bin/sh", &actions, &attributes, arguments,
		                    make_environment(exec, &arena));
	arena_free(&arena);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return cause;
}

static bool start_child(ExecSink *exec, Error *error)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return fail_system(error, "cannot run --exec");
	int cause = spawn(exec, ends[0]);
	close(ends[0]);
	exec->input = ends[1];
	if (!cause)
		return true;
	close(exec->input);
	exec->child = 0;
	return fail(error, "cannot run --exec: %s", strerror(cause));
}

/* A command need not read all its input: its exit status says whether it did its job. */
static bool feed(const ExecSink *exec, Text bytes, Error *error)
{
	return write_all(exec->input, bytes) || errno == EPIPE ||
	       fail_system(error, "cannot write to --exec");
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	ExecSink *exec = (ExecSink *)sink;
	if (!exec->child && !(start_child(exec, error) && feed(exec, sink->delivery->header, error)))
		return false;
	return feed(exec, rows, error);
}

static bool await_child(ExecSink *exec, int *status)
{
	close(exec->input);
	pid_t ended;
	do
		ended = waitpid(exec->child, status, 0);
	while (ended < 0 && errno == EINTR);
	exec->child = 0;
	return ended > 0;
}

static bool end(Sink *sink, Error *error)
{
	ExecSink *exec = (ExecSink *)sink;
	int status = 0;
	if (exec->child && !await_child(exec, &status))
		return fail_system(error, "cannot wait for --exec");
	if (status == 0)
		return true;
	return fail(error, "--exec %s %d on batch %" PRIu64 "%s",
	            WIFEXITED(status) ? "exited with status" : "was killed by signal",
	            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), sink->delivery->batch,
	            sink->options.checkpoint_id ? "; the next run will try that batch again" : "");
}

/* The end of its input must not tell the command that half a batch was whole. */
static void close_sink(Sink *sink)
{
	ExecSink *exec = (ExecSink *)sink;
	int status;
	if (exec->child) {
		kill(exec->child, SIGTERM);
		await_child(exec, &status);
	}
}

const SinkMethods exec_sink = {
	.name = "exec",
	.size = sizeof(ExecSink),
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
