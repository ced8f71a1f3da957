/*
 * Files, folders and globs. A refresh lists them and queues the cursors that have something to
 * read. From a plain file `take` only claims a range, which a worker then reads for itself.
 */
#include "source/files.h"

#include <unistd.h>

#define SOURCE_NAME "files"

enum {
	CUT_STEP = 2 << 10,
	LONGEST_CUT = 64 << 10,
};

static void leave(Cursor *cursor)
{
	if (atomic_fetch_sub(&cursor->users, 1) == 1)
		content_rest(&cursor->content, false);
}

static bool begin(Files *files, Cursor *cursor, Error *error)
{
	Stream *stream = &cursor->stream;
	size_t size = LESSER(stream->consumed, TAIL_SIZE);
	cursor->content.log = files->options->log;
	cursor->users = 1;
	files->has_begun = true;
	files->next = stream->consumed;
	stream->tail.size = 0;
	return content_wake(&cursor->content, error) &&
	       (!size ||
	        content_read(&cursor->content, stream->consumed - size, size, &stream->tail, error));
}

static bool claim_range(Cursor *cursor, Chunk *chunk, Error *error)
{
	uint64_t left = content_size(&cursor->content) - chunk->offset;
	chunk->ends_file = left <= CHUNK_SIZE;
	chunk->unfilled = LESSER(left, CHUNK_SIZE);
	for (size_t back = CUT_STEP; !chunk->ends_file && back <= LONGEST_CUT; back += CUT_STEP) {
		size_t from = CHUNK_SIZE - back;
		if (!content_read(&cursor->content, chunk->offset + from, CUT_STEP, &chunk->bytes, error))
			return false;
		size_t lines = whole_lines_size(buffer_text(&chunk->bytes));
		chunk->bytes.size = 0;
		if (lines) {
			chunk->unfilled = from + lines;
			break;
		}
	}
	if (chunk->unfilled)
		cursor->users++;
	return true;
}

static bool decode_chunk(Cursor *cursor, Chunk *chunk, Error *error)
{
	if (!content_read(&cursor->content, chunk->offset, CHUNK_SIZE, &chunk->bytes, error) ||
	    !content_verify(&cursor->content, error))
		return false;
	chunk->ends_file = chunk->bytes.size < CHUNK_SIZE;
	size_t lines = whole_lines_size(buffer_text(&chunk->bytes));
	if (!chunk->ends_file && lines)
		chunk->bytes.size = lines;
	return true;
}

/* If the cursors are tracked, a file that changed is no failure: the next refresh sorts it out. */
static bool excuse(Files *files, const Cursor *cursor)
{
	if (files->tracks && cursor->content.changed)
		files->disturbed = true;
	return files->tracks && cursor->content.changed;
}

static Take run_out(Files *files)
{
	files->source.disturbed = files->disturbed;
	if (files->disturbed)
		files->source.look_at = clock_steady();
	bool can_grow = files->search.pattern_count || !files->options->follow;
	return can_grow ? TAKE_CAUGHT_UP : TAKE_ENDED;
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	(void)patience;
	Files *files = (Files *)source;
	if (files->current == files->queue.count || files->disturbed)
		return run_out(files);
	Cursor *cursor = files->queue.items[files->current];
	bool ok = files->has_begun || begin(files, cursor, error);
	chunk->stream = &cursor->stream;
	chunk->offset = files->next;
	if (!ok || !(cursor->content.is_direct ? claim_range : decode_chunk)(cursor, chunk, error))
		return excuse(files, cursor) ? run_out(files) : TAKE_FAILED;
	files->next += chunk->bytes.size + chunk->unfilled;
	cursor->is_new = false;
	if (chunk->ends_file) {
		chunk->ends_stream = cursor->is_final;
		files->current++;
		files->has_begun = false;
		leave(cursor);
	}
	return TAKE_CHUNK;
}

static bool fill(Source *source, Chunk *chunk, Error *error)
{
	if (!chunk->unfilled)
		return true;
	Cursor *cursor = (Cursor *)chunk->stream;
	bool ok =
		content_read(&cursor->content, chunk->offset, chunk->unfilled, &chunk->bytes, error) &&
		content_verify(&cursor->content, error);
	leave(cursor);
	chunk->unfilled = 0;
	chunk->withdrawn = !ok;
	return ok || excuse((Files *)source, cursor);
}

static json_t *save(Source *source)
{
	source->moved = false;
	return cursors_save(&((Files *)source)->cursors);
}

static void close_files(Source *source)
{
	Files *files = (Files *)source;
	files_warn_of_waiting(files);
	/* Whoever shares standard input goes on from where a filter leaves it. */
	if (!files->search.pattern_count && files->current)
		lseek(STDIN_FILENO, (off_t)files->listing.files[0].size, SEEK_SET);
	if (files->tracks && files->options->follow)
		follower_stop(&files->follower);
	cursors_free(&files->cursors);
	free(files->queue.items);
	listing_free(&files->listing);
	arena_free(&files->arena);
	free(files);
}

static Files *create(const SourceMethods *methods, const char *name, const SourceOptions *options)
{
	Files *files = allocate_zeroed(1, sizeof *files);
	files->source =
		(Source){.methods = methods, .name = name, .descriptor = -1, .look_at = TIME_MAX};
	files->options = options;
	files->search = (Search){.options = options, .notifier = -1};
	return files;
}

Source *files_open(const char *const *patterns, size_t count, const SourceOptions *options,
                   const json_t *saved, Error *error)
{
	static const SourceMethods methods = {
		.refresh = files_refresh, .take = take, .fill = fill, .save = save, .close = close_files};
	Files *files = create(&methods, SOURCE_NAME, options);
	const char **copies = ARENA_ARRAY(&files->arena, const char *, count);
	for (size_t i = 0; i < count; i++)
		copies[i] = arena_string(&files->arena, text_of(patterns[i]));
	const json_t *positions = json_object_get(saved, SOURCE_NAME);
	files->search.patterns = copies;
	files->search.pattern_count = count;
	files->search.may_be_missing = options->follow || positions;
	files->tracks = options->follow || options->durable;
	if (options->follow) {
		follower_start(&files->follower);
		files->source.descriptor = files->search.notifier = files->follower.notifier;
	}
	if (!positions || !files->tracks || cursors_load(&files->cursors, positions, error))
		return &files->source;
	close_files(&files->source);
	return NULL;
}

Source *redirected_file_open(const SourceOptions *options)
{
	static const SourceMethods methods = {
		.refresh = files_refresh, .take = take, .fill = fill, .close = close_files};
	return &create(&methods, STANDARD_INPUT_NAME, options)->source;
}
