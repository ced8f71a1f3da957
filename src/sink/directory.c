/*
 * A folder with a part file for each delivery and partition. Parts are written under hidden names
 * and renamed when all are whole. Rows wait in memory and are written a part at a time, so any
 * number of partitions needs one descriptor.
 */
#include "sink/directory.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/pack.h"
#include "sink/sink.h"

enum {
	MOST_WAITING = 8 << 20,
	LONGEST_NAME = 40,
	LONGEST_VALUE = 160
};

typedef struct Part {
	char *path;
	Draft draft;
	bool delivered; /* by the run before */
	Buffer waiting;
} Part;

typedef struct DirectorySink {
	Sink sink;
	char id[17]; /* the checkpoint's, or this run's */
	Part *parts;
	size_t part_count, part_capacity;
	json_t *numbers; /* of the parts, by partition */
	size_t waiting;
} DirectorySink;

/* A text too long for a file name ends in its hash. */
static void add_escaped(Buffer *out, Text text, size_t longest)
{
	size_t limit = out->size + longest, at = 0;
	bool unicode = text_is_utf8(text);
	for (; at < text.size; at++) {
		unsigned char byte = text.bytes[at];
		if (out->size >= limit && !(unicode && (byte & 0xc0) == 0x80))
			break;
		if (byte >= 0x80 ? unicode : isalnum(byte) || (byte && strchr("-_.,+@", byte)))
			buffer_add_byte(out, (char)byte);
		else
			buffer_printf(out, "%%%02X", byte);
	}
	if (at < text.size)
		buffer_printf(out, "~%016" PRIx64, hash_text(text, 0));
}

void partition_spell(Buffer *key, Text name, Text value)
{
	add_escaped(key, name, LONGEST_NAME);
	buffer_add_byte(key, '=');
	add_escaped(key, value.size ? value : text_of("__HIVE_DEFAULT_PARTITION__"), LONGEST_VALUE);
	buffer_add_byte(key, '/');
}

static const char *own_id(DirectorySink *directory)
{
	if (directory->sink.options.checkpoint_id)
		return directory->sink.options.checkpoint_id;
	if (!directory->id[0])
		snprintf(directory->id, sizeof directory->id, "%016" PRIx64, random_64());
	return directory->id;
}

/* Only files named as weir names its parts are ever counted or removed. */
static bool is_foreign_part(DirectorySink *directory, const char *name)
{
	char id[17];
	int end = 0;
	return sscanf(name, "part-%*[0-9]-%16[0-9a-f].%n", id, &end) == 1 && end > 0 &&
	       strlen(id) == sizeof id - 1 && strcmp(id, own_id(directory)) != 0;
}

static bool meet_entry(DirectorySink *directory, FTS *walk, FTSENT *entry, bool remove, bool *found,
                       Error *error)
{
	bool below = entry->fts_level > FTS_ROOTLEVEL;
	switch (entry->fts_info) {
	case FTS_D:
		if (below && !strchr(entry->fts_name, '='))
			fts_set(walk, entry, FTS_SKIP);
		return true;
	case FTS_DP:
		if (remove && below && strchr(entry->fts_name, '='))
			rmdir(entry->fts_path); /* if that left it empty */
		return true;
	case FTS_F:
		if (!is_foreign_part(directory, entry->fts_name))
			return true;
		*found = true;
		if (remove && unlink(entry->fts_path) != 0)
			return fail_system(error, "cannot remove %s", entry->fts_path);
		return !remove || !directory->sink.options.checkpoint_id ||
		       folder_sync_parent(entry->fts_path, error);
	case FTS_DNR:
	case FTS_ERR:
		errno = entry->fts_errno;
		return fail_system(error, "cannot read %s", entry->fts_path);
	default:
		return true;
	}
}

static bool find_foreign_parts(DirectorySink *directory, bool remove, bool *found, Error *error)
{
	char *roots[] = {(char *)directory->sink.address, NULL};
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk)
		return fail_system(error, "cannot read %s", roots[0]);
	bool ok = true;
	*found = false;
	for (FTSENT *entry; ok && (remove || !*found) && (entry = fts_read(walk));)
		ok = meet_entry(directory, walk, entry, remove, found, error);
	fts_close(walk);
	return ok;
}

static bool inspect(Sink *sink, bool *occupied, Error *error)
{
	if (access(sink->address, W_OK | X_OK) != 0)
		return errno == ENOENT || fail_system(error, "cannot write in %s", sink->address);
	return find_foreign_parts((DirectorySink *)sink, false, occupied, error);
}

static bool begin(Sink *sink, Error *error)
{
	bool found;
	return folder_make(sink->address, 0777, sink->options.checkpoint_id != NULL, error) &&
	       (!sink->delivery->clears ||
	        find_foreign_parts((DirectorySink *)sink, true, &found, error));
}

static Part *add_part(DirectorySink *directory, Text partition)
{
	const Delivery *delivery = directory->sink.delivery;
	Buffer name = {0};
	buffer_printf(&name, "%.*spart-%010" PRIu64 "-%s.%s", TEXT_ARGS(partition), delivery->batch,
	              own_id(directory), delivery->extension);
	RESERVE(directory->parts, directory->part_capacity, directory->part_count + 1);
	Part *part = &directory->parts[directory->part_count++];
	*part = (Part){.path = path_join(directory->sink.address, buffer_string(&name))};
	buffer_free(&name);
	part->delivered = delivery->again && access(part->path, F_OK) == 0;
	buffer_add(&part->waiting, delivery->header);
	return part;
}

static Part *find_part(DirectorySink *directory, Text partition)
{
	if (!directory->numbers)
		directory->numbers = json_object();
	json_t *number = json_object_getn(directory->numbers, partition.bytes, partition.size);
	if (number)
		return &directory->parts[json_integer_value(number)];
	json_object_setn_new_nocheck(directory->numbers, partition.bytes, partition.size,
	                             json_integer((json_int_t)directory->part_count));
	return add_part(directory, partition);
}

static bool start_part(const DirectorySink *directory, Part *part, Error *error)
{
	char *folder = path_parent(part->path);
	bool made = folder_make(folder, 0777, directory->sink.options.checkpoint_id != NULL, error);
	free(folder);
	return made && draft_start(&part->draft, part->path, 0666, error);
}

static bool flush(DirectorySink *directory, Error *error)
{
	for (size_t i = 0; i < directory->part_count; i++) {
		Part *part = &directory->parts[i];
		if (!part->delivered && (part->waiting.size || !part->draft.path)) {
			if (!part->draft.path && !start_part(directory, part, error))
				return false;
			if (!draft_write(&part->draft, buffer_text(&part->waiting), error) ||
			    !draft_rest(&part->draft, error))
				return false;
		}
		buffer_free(&part->waiting);
	}
	directory->waiting = 0;
	return true;
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	DirectorySink *directory = (DirectorySink *)sink;
	directory->waiting += rows.size;
	if (!sink->delivery->keyed) {
		buffer_add(&find_part(directory, text_of(""))->waiting, rows);
		return directory->waiting < SINK_BUFFER_SIZE || flush(directory, error);
	}
	for (Unpacker in = {rows, false}; in.rest.size && !in.broken;) {
		Part *part = find_part(directory, unpack_text(&in));
		buffer_add(&part->waiting, unpack_text(&in));
	}
	return directory->waiting < MOST_WAITING || flush(directory, error);
}

static void forget_parts(DirectorySink *directory)
{
	for (size_t i = 0; i < directory->part_count; i++) {
		draft_discard(&directory->parts[i].draft);
		buffer_free(&directory->parts[i].waiting);
		free(directory->parts[i].path);
	}
	directory->part_count = 0;
	json_decref(directory->numbers);
	directory->numbers = NULL;
}

static bool end(Sink *sink, Error *error)
{
	DirectorySink *directory = (DirectorySink *)sink;
	/* A table with no rows is news, as the part before it no longer holds. */
	if (sink->delivery->effect == EFFECT_REPLACE && !sink->delivery->keyed)
		find_part(directory, text_of(""));
	bool ok = flush(directory, error);
	for (size_t i = 0; ok && i < directory->part_count; i++) {
		Part *part = &directory->parts[i];
		ok = part->delivered ? folder_sync_parent(part->path, error)
		                     : draft_publish(&part->draft, sink->options.checkpoint_id, error);
	}
	forget_parts(directory);
	return ok;
}

static void close_sink(Sink *sink)
{
	DirectorySink *directory = (DirectorySink *)sink;
	forget_parts(directory);
	free(directory->parts);
}

const SinkMethods directory_sink = {
	.name = "directory",
	.size = sizeof(DirectorySink),
	.exactly_once = true,
	.inspect = inspect,
	.begin = begin,
	.write = write_rows,
	.end = end,
	.close = close_sink,
};
