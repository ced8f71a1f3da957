/*
 * Files, folders and globs. A refresh lists them and queues the cursors that have something to
 * read. From a plain file `take` only claims a range, which a worker then reads for itself.
 */
#include "source/connector.h"

#include <unistd.h>

#include "data/units.h"
#include "source/follower.h"
#include "source/identity.h"

#define SOURCE_NAME "files"
#define LOOK_EVERY SECOND
#define WARN_AFTER (2 * SECOND) /* a followed file is often caught in the middle of a line */

enum {
	LOOKS_PER_REFRESH = 8,
	IDLE_SHARE = 200, /* periodic looks take one part in so many of the time */
	CUT_STEP = 2 << 10,
	LONGEST_CUT = 64 << 10,
};

typedef struct Files {
	Source source;
	const SourceOptions *options;
	Search search; /* with no patterns, it is standard input */
	Arena arena;
	bool tracks; /* it may come to the same content again, and must know it */
	Follower follower;
	Listing listing;
	Cursors cursors;
	bool has_looked;

	Cursors queue; /* it does not own them */
	size_t current;
	bool has_begun;        /* on the current cursor... */
	uint64_t next;         /* ...where its next chunk starts */
	atomic_bool disturbed; /* a file changed under us, so the queue is out of date */
} Files;

static int compare_holders(const void *first, const void *second)
{
	const Cursor *a = *(Cursor *const *)first, *b = *(Cursor *const *)second;
	return (a->holder > b->holder) - (a->holder < b->holder);
}

static void fill_queue(Files *files)
{
	Cursors *queue = &files->queue;
	for (size_t i = 0; i < files->cursors.count; i++)
		if (files->cursors.items[i]->content.file)
			cursors_add(queue, files->cursors.items[i]);
	if (queue->count > 1)
		qsort(queue->items, queue->count, sizeof *queue->items, compare_holders);
	files->source.single_log = queue->count > 0;
	for (size_t i = 0; i < queue->count; i++) {
		const Cursor *cursor = queue->items[i];
		uint64_t size = content_size(&cursor->content);
		if (size == SIZE_UNKNOWN || files->source.bytes_expected == SIZE_UNKNOWN)
			files->source.bytes_expected = SIZE_UNKNOWN;
		else
			files->source.bytes_expected += size - cursor->stream.consumed;
		if (!text_equal(found_log(cursor->holder), found_log(queue->items[0]->holder)))
			files->source.single_log = false;
	}
	if (files->source.bytes_expected == SIZE_UNKNOWN)
		files->source.bytes_expected = 0;
}

static bool list_standard_input(Listing *listing, Error *error)
{
	struct stat status;
	off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (start < 0 || fstat(STDIN_FILENO, &status) != 0)
		return fail_system(error, "cannot read standard input");
	Found *file = listing_add(listing, STANDARD_INPUT_NAME, &status);
	file->descriptor = STDIN_FILENO;
	file->start = LESSER((uint64_t)start, file->size);
	return true;
}

/* With no later run and no later look, every file is simply read. */
static bool look_once(Files *files, Error *error)
{
	Listing *listing = &files->listing;
	if (files->search.pattern_count ? !listing_search(listing, &files->search, error)
	                                : !list_standard_input(listing, error))
		return false;
	listing_sort(listing);
	size_t allowance = descriptor_allowance();
	for (size_t i = 0; i < listing->count; i++) {
		Cursor *cursor = cursor_create(listing->files[i].path);
		cursors_add(&files->cursors, cursor);
		cursor->holder = &listing->files[i];
		cursor->is_final = true;
		if (!cursor_meet(cursor, cursor->holder, files->options, false, error))
			return false;
		content_rest(&cursor->content, listing->count - i <= allowance);
	}
	fill_queue(files);
	return true;
}

static void release_listing(Files *files)
{
	for (size_t i = 0; i < files->cursors.count; i++) {
		Cursor *cursor = files->cursors.items[i];
		cursor_catch_up(cursor);
		cursor->is_waiting |= cursor_is_stuck(cursor);
		content_close(&cursor->content);
		cursor->holder = NULL;
		cursor->has_namesake = false;
	}
	listing_free(&files->listing);
}

/* Rotation renames one file at a time, and a search in the midst of it can miss one. */
static bool check_listing(Files *files, Census *census, Error *error)
{
	Listing again = {0};
	bool ok = listing_search(&again, &files->search, error);
	census->raced |= !listings_agree(&files->listing, &again);
	listing_free(&again);
	return ok;
}

static bool look(Files *files, bool is_last, Census *census, Error *error)
{
	const SourceOptions *options = files->options;
	release_listing(files);
	if (!listing_search(&files->listing, &files->search, error))
		return false;
	files->search.may_be_missing = true;
	if (options->follow)
		follower_add_lost(&files->follower, &files->listing, options->settle);
	listing_sort(&files->listing);
	if (options->follow)
		follower_keep(&files->follower, &files->listing);
	return identify_files(&files->cursors, &files->listing, options, census, error) &&
	       (!census->opened || census->raced || is_last || check_listing(files, census, error));
}

static void warn_of_waiting(const Files *files, Cursor *cursor)
{
	Buffer settle = {0};
	duration_spell(&settle, files->options->settle);
	log_warning(files->options->log,
	            "%s: the last line is unfinished, and waits for its newline; it is read anyway "
	            "once the file has been still for %s (--settle), or with --drain",
	            cursor->name, buffer_string(&settle));
	buffer_free(&settle);
	cursor->has_warned = true;
}

static void plan_next_look(Files *files, const Census *census, int64_t began)
{
	int64_t now = clock_steady(), wall = clock_now();
	int64_t pause = GREATER(LOOK_EVERY, census->opened ? 0 : (now - began) * IDLE_SHARE);
	for (size_t i = 0; i < files->cursors.count; i++) {
		Cursor *cursor = files->cursors.items[i];
		if (!cursor->holder)
			continue;
		int64_t still = wall - cursor->stream.modified;
		if ((cursor->is_waiting || cursor->content.file) && still < files->options->settle)
			pause = LESSER(pause, files->options->settle - still);
		if (cursor->is_waiting && !cursor->has_warned && still >= WARN_AFTER)
			warn_of_waiting(files, cursor);
	}
	files->source.look_at = now + pause;
}

static bool look_again(Files *files, Error *error)
{
	int64_t began = clock_steady(), looked_at = clock_now();
	if (files->options->follow) {
		follower_clear_events(&files->follower);
		follower_release_spent(&files->follower);
	}
	Census census = {.raced = true};
	for (int left = LOOKS_PER_REFRESH; census.raced && left > 0; left--)
		if (!look(files, left == 1, &census, error))
			return false;
	if (census.raced) {
		files->disturbed = true;
	} else {
		forget_missing(&files->cursors, &files->listing, files->options, &census);
		files->cursors.looked_at = looked_at;
		fill_queue(files);
	}
	cursors_trim(&files->cursors);
	files->source.moved |= census.moved;
	if (files->options->follow)
		plan_next_look(files, &census, began);
	return true;
}

static bool refresh(Source *source, Error *error)
{
	Files *files = (Files *)source;
	if (!files->tracks) {
		bool is_first = !files->has_looked;
		files->has_looked = source->ended = true;
		return !is_first || look_once(files, error);
	}
	files->queue.count = files->current = 0;
	files->has_begun = files->disturbed = false;
	source->bytes_expected = 0;
	source->look_at = TIME_MAX;
	return look_again(files, error);
}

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
	for (size_t i = 0; files->tracks && i < files->cursors.count; i++) {
		Cursor *cursor = files->cursors.items[i];
		bool waits = cursor->is_waiting || (cursor_is_stuck(cursor) && !cursor->is_final);
		if (cursor->holder && waits && !cursor->has_warned)
			warn_of_waiting(files, cursor);
	}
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
		.refresh = refresh, .take = take, .fill = fill, .save = save, .close = close_files};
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
		.refresh = refresh, .take = take, .fill = fill, .close = close_files};
	return &create(&methods, STANDARD_INPUT_NAME, options)->source;
}
