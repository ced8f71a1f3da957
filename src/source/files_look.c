/* A refresh of the file source: list the files, know each, and queue those with news. */
#include "source/files.h"

#include <unistd.h>

#include "data/units.h"
#include "source/identity.h"
#include "source/opening.h"

#define LOOK_EVERY SECOND
#define WARN_AFTER (2 * SECOND) /* a followed file is often caught in the middle of a line */

enum {
	LOOKS_PER_REFRESH = 8,
	IDLE_SHARE = 200, /* periodic looks take one part in so many of the time */
};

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

/* A later run could not tell that the file which takes the name had a forerunner. */
static void warn_of_vanished(const Files *files)
{
	if (files->options->follow || files->listing.count || files->search.pattern_count != 1)
		return;
	for (size_t i = 0; i < files->cursors.count; i++) {
		const Cursor *cursor = files->cursors.items[i];
		if (!cursor->missed_at && strcmp(cursor->name, files->search.patterns[0]) == 0)
			log_warning(files->options->log,
			            "%s is gone, and any last lines of it are not read; name '%s*' to read "
			            "rotated files too",
			            cursor->name, cursor->name);
	}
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
		warn_of_vanished(files);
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

bool files_refresh(Source *source, Error *error)
{
	Files *files = (Files *)source;
	if (!files->tracks) {
		bool is_first = !files->has_looked;
		files->has_looked = source->ended = true;
		return !is_first || look_once(files, error);
	}
	files->queue.count = files->current = 0;
	files->has_begun = false;
	files->disturbed = false;
	source->bytes_expected = 0;
	source->look_at = TIME_MAX;
	return look_again(files, error);
}

void files_warn_of_waiting(Files *files)
{
	for (size_t i = 0; files->tracks && i < files->cursors.count; i++) {
		Cursor *cursor = files->cursors.items[i];
		bool waits = cursor->is_waiting || (cursor_is_stuck(cursor) && !cursor->is_final);
		if (cursor->holder && waits && !cursor->has_warned)
			warn_of_waiting(files, cursor);
	}
}
