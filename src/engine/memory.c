/* --max-memory. The kernel's own count is used, so that nothing escapes it. */
#include <limits.h>
#include <unistd.h>

#include "data/units.h"
#include "engine/run.h"

#define CHECK_INTERVAL (5 * MILLISECOND)

/* Below this, the machine's limit is not worth looking up. */
#define SURELY_AVAILABLE (UINT64_C(16) << 20)

/* The first word of a file as a number; UINT64_MAX for "max", or if there is no such file. */
static uint64_t read_limit(const char *path)
{
	char line[64];
	FILE *file = fopen(path, "re");
	bool has_number = file && fgets(line, sizeof line, file) && is_digit(line[0]);
	if (file)
		fclose(file);
	return has_number ? strtoull(line, NULL, 10) : UINT64_MAX;
}

/* The least of the limits of this process's cgroup and those above it. */
static uint64_t cgroup_limit(void)
{
	uint64_t limit = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
	char group[PATH_MAX], path[PATH_MAX + 32];
	FILE *file = fopen("/proc/self/cgroup", "re");
	while (file && fgets(group, sizeof group, file)) {
		if (!text_starts_with(text_of(group), "0::/"))
			continue;
		for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
			*end = '\0';
			snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group + strlen("0::"));
			uint64_t own = read_limit(path);
			limit = LESSER(limit, own);
		}
	}
	if (file)
		fclose(file);
	return limit;
}

static uint64_t default_limit(void)
{
	uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t group = cgroup_limit();
	return LESSER(machine, group) / 2;
}

/* Resident, less what is backed by files. */
static uint64_t memory_in_use(void)
{
	char line[128], *rest;
	FILE *file = fopen("/proc/self/statm", "re");
	bool has_line = file && fgets(line, sizeof line, file);
	if (file)
		fclose(file);
	if (!has_line || !(rest = strchr(line, ' ')))
		return 0;
	uint64_t resident = strtoull(rest, &rest, 10), shared = strtoull(rest, NULL, 10);
	return (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static const char *remedy(const Stage *stage)
{
	bool has_watermark = stage->delay != UNSET;
	switch (stage->kind) {
	case STAGE_WINDOW:
	case STAGE_SESSION:
		if (stage->mode == MODE_COMPLETE)
			return "use -m update or append with a --watermark, as complete mode drops nothing";
		if (stage->aggregate.size == 0)
			return "add --window and --watermark, or group by fewer keys";
		break;
	case STAGE_JOIN:
		return "add a --watermark, and a narrow time range to --on";
	case STAGE_STATE:
		return "add --timeout or --forget";
	case STAGE_SORT:
		return "add --limit, or pipe to sort(1)";
	case STAGE_LOOKUP:
		return "use fewer of its columns, or --join-where";
	default:
		break;
	}
	return has_watermark ? "shorten --watermark, or cut the batches with --batch-rows"
	                     : "add a --watermark, so that old state is dropped";
}

bool memory_check(Run *run, Error *error)
{
	int64_t now = clock_steady();
	if (now - run->memory_checked_at < CHECK_INTERVAL || run->is_over_memory)
		return true;
	run->memory_checked_at = now;
	uint64_t used = memory_in_use();
	if (!run->memory_limit && used > SURELY_AVAILABLE)
		run->memory_limit = default_limit();
	run->is_over_memory = run->memory_limit && used > run->memory_limit;
	return !run->is_over_memory || fail(error, "out of memory");
}

void memory_explain(const Run *run, Error *error)
{
	const Stage *largest = NULL;
	uint64_t most = 0;
	for (size_t i = 0; i < run->plan->stage_count; i++) {
		const Operator *op = run->operators[i];
		uint64_t bytes = op->methods->measure ? op->methods->measure(op).bytes : 0;
		if (bytes > most) {
			most = bytes;
			largest = op->stage;
		}
	}
	Buffer limit = {0};
	size_spell(&limit, run->memory_limit);
	const char *safe = run->checkpoint ? "; the checkpoint is whole" : "";
	if (largest)
		error_set(error, STATUS_FAILED,
		          "--max-memory %s is reached, and %s holds the most; %s, or raise --max-memory%s",
		          buffer_string(&limit), largest->title, remedy(largest), safe);
	else
		error_set(error, STATUS_FAILED, "--max-memory %s is too little to read in; raise it%s",
		          buffer_string(&limit), safe);
	buffer_free(&limit);
}
