/* Saves and loads the operators' state. Each stage that has any is a section of the state log. */
#include "engine/run.h"

static const json_t *saved_stages(const Run *run)
{
	/* Before its first row a query has no state, and may have been planned without its fields. */
	return run->good_rows ? json_object_get(run->document, "stages") : NULL;
}

static const char *identity_of(const json_t *saved_stage)
{
	return json_string_value(json_object_get(saved_stage, "identity"));
}

bool state_check_fits(Run *run, Error *error)
{
	const json_t *saved = saved_stages(run);
	for (size_t i = 0; saved && i < GREATER(run->stateful_count, json_array_size(saved)); i++) {
		const char *then = identity_of(json_array_get(saved, i));
		const char *now = i < run->stateful_count ? run->stateful[i]->stage->identity : NULL;
		if (then && now && strcmp(then, now) == 0)
			continue;
		return fail(
			error,
			"checkpoint %s is of a different query: it has %s%s%s where this one has %s%s%s; "
			"go back to that, or start afresh with another --checkpoint",
			run->query->checkpoint, then ? "`" : "", then ? then : "no stage", then ? "`" : "",
			now ? "`" : "", now ? now : "none", now ? "`" : "");
	}
	return true;
}

/* Equal names pair up in their order. */
static PartMap map_parts(Run *run, const Operator *op, const json_t *saved_stage)
{
	const json_t *saved = json_object_get(saved_stage, "parts");
	Strings parts = op->stage->parts;
	size_t count = json_array_size(saved);
	int *indexes = ARENA_ARRAY(&run->arena, int, count);
	bool *matched = arena_zeroed(&run->arena, parts.count * sizeof(bool));
	for (size_t old = 0; old < count; old++) {
		const char *name = json_string_value(json_array_get(saved, old));
		indexes[old] = -1;
		for (size_t i = 0; name && i < parts.count && indexes[old] < 0; i++) {
			if (!matched[i] && strcmp(name, parts.items[i]) == 0) {
				matched[i] = true;
				indexes[old] = (int)i;
			}
		}
		run->needs_snapshot |= indexes[old] != (int)old;
	}
	for (size_t i = 0; i < parts.count; i++) {
		run->needs_snapshot |= !matched[i];
		if (!matched[i] && json_integer_value(json_object_get(saved_stage, "rows")))
			log_warning(&run->log,
			            "%s is new to this checkpoint, so it is null for what %s holds already",
			            parts.items[i], op->stage->title);
	}
	return (PartMap){indexes, count};
}

typedef struct Loader {
	Run *run;
	const PartMap *maps;
} Loader;

static bool load_record(void *context, unsigned section, Text record)
{
	const Loader *loader = context;
	if (section >= loader->run->stateful_count)
		return false;
	Operator *op = loader->run->stateful[section];
	return op->methods->load(op, loader->maps[section], record);
}

bool state_load(Run *run, Error *error)
{
	const json_t *saved = saved_stages(run);
	run->is_loaded = true;
	run->needs_snapshot = !saved;
	if (!saved)
		return true;
	PartMap *maps = ARENA_ARRAY(&run->arena, PartMap, run->stateful_count);
	for (size_t i = 0; i < run->stateful_count; i++) {
		const json_t *stage = json_array_get(saved, i);
		run->stateful[i]->watermark = document_time(stage, "watermark", TIME_MIN);
		maps[i] = map_parts(run, run->stateful[i], stage);
	}
	if (!checkpoint_read_state(run->checkpoint, load_record, &(Loader){run, maps}, error))
		return false;
	for (size_t i = 0; i < run->stateful_count; i++)
		if (run->stateful[i]->methods->loaded)
			run->stateful[i]->methods->loaded(run->stateful[i]);
	return true;
}

typedef struct Section {
	Checkpoint *checkpoint;
	unsigned number;
} Section;

static void put_record(void *context, Text record)
{
	const Section *section = context;
	checkpoint_put_state(section->checkpoint, section->number, record);
}

void state_save(Run *run)
{
	bool everything =
		run->needs_snapshot || checkpoint_wants_snapshot(run->checkpoint, run_state_size(run).rows);
	if (everything)
		checkpoint_start_snapshot(run->checkpoint);
	for (unsigned i = 0; i < run->stateful_count; i++) {
		Operator *op = run->stateful[i];
		op->methods->save(op, (RecordSink){put_record, &(Section){run->checkpoint, i}}, everything);
	}
	run->needs_snapshot = false;
}
