/*
 * A file is known by its content, since rotation changes names and reuses inodes.
 *
 * 1. A file whose stamp (device, inode, size, time) a cursor remembers is that cursor's, unread.
 * 2. Any other resumes at the cursor with the largest mark that it matches.
 * 3. With no match, or one that lies within the head, a file that is shorter than some cursor and
 *    agrees with it is a copy, perhaps still being written, and is skipped. Otherwise it is new.
 * 4. Two files that are there together are joined only if one name is the other plus a suffix.
 *    The longer then holds the cursor. So equal files in a spool folder are both read.
 * 5. A cursor is forgotten a week after it was first found without a file.
 */
#include "source/identity.h"

#include "base/hash.h"
#include "source/connector.h"
#include "source/index.h"

#define REMEMBER_FOR (7 * DAY)

/* File times move in ticks, so a stamp taken this soon after a change may miss the next. */
#define TIME_GRAIN (20 * MILLISECOND)

typedef struct Matcher {
	Cursors *cursors;
	const SourceOptions *options;
	Census *census;
	CursorIndex index;
	Cursors candidates;
	Buffer scratch;
	size_t descriptors_left;
	Error *error;
} Matcher;

static bool has_settled(const Found *file, const SourceOptions *options)
{
	return !options->settle || clock_now() - timespec_micros(file->modified) >= options->settle;
}

static bool is_final(const Content *content, const SourceOptions *options)
{
	if (!content->may_grow || has_settled(content->file, options))
		return true;
	return !content->cut_short && (options->drain || content->compression != COMPRESSION_NONE);
}

static Meeting show_head(Cursor *cursor, const SourceOptions *options, Buffer *head, Error *error)
{
	Content *content = &cursor->content;
	for (size_t wanted = HEAD_SIZE;; wanted *= 2) {
		if (!content_read(content, head->size, wanted - head->size, head, error))
			return MEETING_FAILED;
		HeadState state = head->size == wanted         ? HEAD_GROWING
		                  : is_final(content, options) ? HEAD_WHOLE
		                                               : HEAD_PAUSED;
		/* An empty file says nothing of the fields to come. */
		if (!head->size && content->may_grow && options->follow)
			return MEETING_NEEDS_MORE;
		if (!head->size && !content->cut_short)
			state = HEAD_WHOLE;
		Meeting meeting = stream_meet(&cursor->stream, options, buffer_text(head), state,
		                              &cursor->preamble, error);
		if (meeting != MEETING_NEEDS_MORE || state != HEAD_GROWING)
			return meeting;
	}
}

bool cursor_meet(Cursor *cursor, const Found *file, const SourceOptions *options, bool may_grow,
                 Error *error)
{
	cursor->stream.modified = timespec_micros(file->modified);
	if (!content_open(&cursor->content, file, options->encoding, may_grow, error))
		return false;
	Buffer head = {0};
	Meeting meeting = show_head(cursor, options, &head, error);
	if (meeting == MEETING_DONE) {
		cursor->content.origin += cursor->preamble;
		Text rest = text_after(buffer_text(&head), cursor->preamble);
		if (may_grow)
			buffer_add(&cursor->head, (Text){rest.bytes, LESSER(rest.size, MARK_HEAD_SIZE)});
	}
	cursor->is_new = meeting == MEETING_DONE;
	cursor->is_waiting = meeting == MEETING_NEEDS_MORE && head.size;
	buffer_free(&head);
	return meeting != MEETING_FAILED;
}

static void hold(Matcher *matcher, Cursor *cursor, const Found *file)
{
	cursor->holder = file;
	cursor->stream.modified = timespec_micros(file->modified);
	bool renamed = strcmp(cursor->name, file->path) != 0;
	matcher->census->moved |= renamed || cursor->missed_at;
	cursor->missed_at = 0;
	if (renamed)
		cursor_rename(cursor, file->path);
}

static bool needs_reading(const Cursor *cursor, const Found *file, const SourceOptions *options)
{
	if (cursor->is_waiting)
		return options->drain || has_settled(file, options);
	return cursor->is_new || cursor->mark.size != cursor->reach.size;
}

static bool claim_by_stamp(Matcher *matcher, const Found *file)
{
	matcher->candidates.count = 0;
	index_find_stamp(&matcher->index, found_stamp(file), &matcher->candidates);
	for (size_t i = 0; i < matcher->candidates.count; i++) {
		Cursor *cursor = matcher->candidates.items[i];
		uint64_t fingerprint;
		if (cursor->holder || needs_reading(cursor, file, matcher->options))
			continue;
		if (file->status_changed < matcher->cursors->looked_at - TIME_GRAIN ||
		    (file_fingerprint(file, &fingerprint) && fingerprint == cursor->fingerprint)) {
			hold(matcher, cursor, file);
			return true;
		}
	}
	return false;
}

/* Reads the TAIL_SIZE bytes before `end` into the scratch buffer, or as many as there are. */
static bool read_tail(Matcher *matcher, Content *content, uint64_t end)
{
	size_t size = LESSER(end, TAIL_SIZE);
	matcher->scratch.size = 0;
	return content_read(content, end - size, size, &matcher->scratch, matcher->error);
}

static uint64_t scratch_hash(const Matcher *matcher)
{
	return hash_text(buffer_text(&matcher->scratch), 0);
}

/* A cursor that a file holds stands for all of that file, whether it has been read or not. */
static Mark mark_to_match(const Cursor *cursor)
{
	return cursor->holder ? cursor->reach : cursor->mark;
}

static bool may_join(const Cursor *cursor, const Cursor *visitor)
{
	return !cursor->holder || names_are_related(cursor->name, visitor->name);
}

static bool has_head(const Cursor *visitor, Mark mark)
{
	return visitor->head.size >= LESSER(mark.size, MARK_HEAD_SIZE) &&
	       mark_of(mark.size, buffer_text(&visitor->head), text_of("")).head == mark.head;
}

static bool is_better(const Cursor *cursor, const Cursor *best)
{
	uint64_t size = mark_to_match(cursor).size, best_size = best ? mark_to_match(best).size : 0;
	return size > best_size || (best && size == best_size && best->is_copy && !cursor->is_copy);
}

/* Rule 2, among the candidates from `first` on. */
static bool find_match(Matcher *matcher, Cursor *visitor, size_t first, Cursor **best)
{
	for (size_t i = first; i < matcher->candidates.count; i++) {
		Cursor *cursor = matcher->candidates.items[i];
		Mark mark = mark_to_match(cursor);
		if (!is_better(cursor, *best) || !may_join(cursor, visitor) || !has_head(visitor, mark))
			continue;
		if (!read_tail(matcher, &visitor->content, mark.size))
			return false;
		if (scratch_hash(matcher) != mark.tail)
			continue;
		if (cursor->is_copy && !content_measure(&visitor->content, matcher->error))
			return false;
		if (!cursor->is_copy || content_size(&visitor->content) == mark.size)
			*best = cursor;
	}
	return true;
}

/* A file that is there can be asked whether it has the visitor's last bytes in the same place. */
static bool holder_agrees(Matcher *matcher, const Cursor *cursor, const Cursor *visitor,
                          bool *agrees)
{
	Content content;
	bool ok =
		content_open(&content, cursor->holder, matcher->options->encoding, true, matcher->error);
	content.origin += cursor->preamble;
	matcher->scratch.size = 0;
	ok = ok && content_read(&content, 0, visitor->head.size, &matcher->scratch, matcher->error);
	*agrees = ok && text_equal(buffer_text(&matcher->scratch), buffer_text(&visitor->head));
	ok = ok && (!*agrees || read_tail(matcher, &content, visitor->reach.size));
	*agrees = ok && *agrees && scratch_hash(matcher) == visitor->reach.tail;
	ok = ok && content_verify(&content, matcher->error);
	matcher->census->raced |= content.changed;
	content_close(&content);
	return ok;
}

static bool orphan_agrees(const Cursor *cursor, const Cursor *visitor)
{
	bool related = names_are_related(cursor->name, visitor->name);
	if (visitor->head.size == MARK_HEAD_SIZE)
		return (related || !cursor->has_namesake) && has_head(visitor, cursor->mark);
	return related && cursor->head.size >= visitor->head.size &&
	       bytes_equal(cursor->head.bytes, visitor->head.bytes, visitor->head.size);
}

/* Rule 3. */
static bool find_original(Matcher *matcher, const Cursor *visitor, Cursor **original)
{
	for (size_t i = 0; i < matcher->candidates.count; i++) {
		Cursor *cursor = matcher->candidates.items[i];
		if (mark_to_match(cursor).size <= visitor->reach.size || !may_join(cursor, visitor))
			continue;
		bool agrees;
		if (!cursor->holder)
			agrees = orphan_agrees(cursor, visitor);
		else if (!holder_agrees(matcher, cursor, visitor, &agrees))
			return false;
		if (agrees) {
			*original = cursor;
			break;
		}
	}
	return true;
}

static bool measure(Matcher *matcher, Cursor *visitor)
{
	Content *content = &visitor->content;
	if (!content_measure(content, matcher->error) ||
	    !read_tail(matcher, content, content_size(content)))
		return false;
	visitor->reach =
		mark_of(content_size(content), buffer_text(&visitor->head), buffer_text(&matcher->scratch));
	return true;
}

/* Finds the cursor to resume, or else the one of which the visitor is a copy, or neither. */
static bool compare(Matcher *matcher, Cursor *visitor, Cursor **match, Cursor **original)
{
	Content *content = &visitor->content;
	Buffer *head = &visitor->head;
	if (!content_read(content, head->size, MARK_HEAD_SIZE - head->size, head, matcher->error))
		return false;
	matcher->candidates.count = 0;
	index_find_related(&matcher->index, visitor->name, &matcher->candidates);
	if (!find_match(matcher, visitor, 0, match))
		return false;
	size_t related = matcher->candidates.count;
	if (!*match || mark_to_match(*match).size != content_size(content))
		index_find_head(&matcher->index, buffer_text(head), &matcher->candidates);
	if (!find_match(matcher, visitor, related, match) || !measure(matcher, visitor))
		return false;
	uint64_t matched = *match ? mark_to_match(*match).size : 0;
	if (matched < visitor->reach.size)
		return matched > MARK_HEAD_SIZE || find_original(matcher, visitor, original);
	if (*match && (*match)->holder)
		*original = *match;
	return true;
}

/* The cursor takes the visitor's file, and all that was learnt of it. */
static void hand_over(Cursor *cursor, Cursor *visitor)
{
	content_close(&cursor->content);
	memcpy(&cursor->content, &visitor->content, sizeof cursor->content);
	visitor->content.file = NULL;
	Buffer head = cursor->head;
	cursor->head = visitor->head;
	visitor->head = head;
	cursor->reach = visitor->reach;
	cursor->preamble = visitor->preamble;
	cursor->stream.dialect = visitor->stream.dialect;
	if (!cursor->mark.size)
		cursor->stream.lines = visitor->stream.lines;
	cursor->is_waiting = false;
}

static void settle_in(Matcher *matcher, Cursor *cursor, const Found *file)
{
	Content *content = &cursor->content;
	hold(matcher, cursor, file);
	index_add_name(&matcher->index, cursor);
	matcher->census->moved |= cursor->stamp != found_stamp(file);
	cursor->stamp = found_stamp(file);
	cursor->fingerprint = content->fingerprint;
	cursor->is_final = is_final(content, matcher->options);
	if (content->cut_short && cursor->is_final)
		log_warning(matcher->options->log, "%s is cut short; only what it holds so far is read",
		            file->path);
	stream_rewind(&cursor->stream);
	if (cursor->is_waiting || !needs_reading(cursor, file, matcher->options)) {
		content_close(content);
		return;
	}
	content_rest(content, matcher->descriptors_left > 0);
	matcher->descriptors_left -= matcher->descriptors_left > 0;
}

/* Returns the cursor that the visitor's file will hold, if any. It may be the visitor. */
static Cursor *decide(Matcher *matcher, Cursor *visitor, Cursor *match, const Cursor *original)
{
	if (original) {
		/* Until its bytes have been read, the copy may turn out to be all that is left of them. */
		if (visitor->reach.size > original->mark.size)
			return NULL;
		visitor->is_copy = true;
		visitor->is_new = false;
		visitor->mark = visitor->reach;
		visitor->stream.consumed = visitor->mark.size;
		buffer_free(&visitor->head);
		return visitor;
	}
	if (match) {
		hand_over(match, visitor);
		return match;
	}
	/* An archive that has only been begun is too short to be told from a new file. */
	if (visitor->content.cut_short && visitor->content.compression != COMPRESSION_NONE &&
	    visitor->head.size < MARK_HEAD_SIZE &&
	    !has_settled(visitor->content.file, matcher->options)) {
		visitor->is_waiting = true;
		visitor->is_new = false;
		visitor->reach = visitor->mark;
	}
	return visitor;
}

static bool identify_by_content(Matcher *matcher, const Found *file)
{
	matcher->census->opened = true;
	Cursor *visitor = cursor_create(file->path), *match = NULL, *original = NULL;
	Content *content = &visitor->content;
	bool ok = cursor_meet(visitor, file, matcher->options, true, matcher->error) &&
	          (!visitor->is_new || compare(matcher, visitor, &match, &original));
	/* Whatever went wrong with a file that changed meanwhile is no error. */
	if (content->descriptor >= 0)
		ok = content_verify(content, matcher->error) && ok;
	matcher->census->raced |= content->changed;
	Cursor *cursor = ok ? decide(matcher, visitor, match, original) : NULL;
	if (cursor)
		settle_in(matcher, cursor, file);
	if (cursor == visitor)
		cursors_add(matcher->cursors, visitor);
	else
		cursor_destroy(visitor);
	return ok || matcher->census->raced;
}

static bool mark_namesakes(Matcher *matcher, const Found *file)
{
	matcher->candidates.count = 0;
	index_find_name(&matcher->index, file->path, &matcher->candidates);
	for (size_t i = 0; i < matcher->candidates.count; i++)
		matcher->candidates.items[i]->has_namesake = true;
	return matcher->candidates.count > 0;
}

/* Files under a known name go first, so that a newcomer cannot take the cursor of one that grew. */
static bool identify_changed(Matcher *matcher, const Found **changed, size_t count)
{
	for (size_t i = 0; i < matcher->cursors->count; i++) {
		Cursor *cursor = matcher->cursors->items[i];
		index_add_name(&matcher->index, cursor);
		if (!cursor->holder)
			index_add_head(&matcher->index, cursor);
	}
	bool *known = allocate_zeroed(count, sizeof *known), ok = true;
	for (size_t i = 0; i < count; i++)
		known[i] = mark_namesakes(matcher, changed[i]);
	for (int wanted = 1; wanted >= 0; wanted--)
		for (size_t i = 0; ok && !matcher->census->raced && i < count; i++)
			if (known[i] == wanted)
				ok = identify_by_content(matcher, changed[i]);
	free(known);
	return ok;
}

bool identify_files(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census, Error *error)
{
	Matcher matcher = {.cursors = cursors,
	                   .options = options,
	                   .census = census,
	                   .descriptors_left = descriptor_allowance(),
	                   .error = error};
	census->opened = census->raced = false;
	index_start(&matcher.index, cursors->count + listing->count);
	for (size_t i = 0; i < cursors->count; i++)
		index_add_stamp(&matcher.index, cursors->items[i]);
	const Found **changed = allocate_zeroed(listing->count + 1, sizeof *changed);
	size_t count = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (!claim_by_stamp(&matcher, &listing->files[i]))
			changed[count++] = &listing->files[i];
	bool ok = !count || identify_changed(&matcher, changed, count);
	free(changed);
	free(matcher.candidates.items);
	buffer_free(&matcher.scratch);
	index_free(&matcher.index);
	return ok;
}

static void warn_if_rotated_away(const Cursor *cursor, const Listing *listing, const Log *log)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->files[i].is_named && strcmp(listing->files[i].path, cursor->name) == 0)
			log_warning(log,
			            "%s was rotated or replaced, and any last lines of the old file are not "
			            "read; name '%s*' to read rotated files too",
			            cursor->name, cursor->name);
}

void forget_missing(Cursors *cursors, const Listing *listing, const SourceOptions *options,
                    Census *census)
{
	int64_t now = clock_now();
	size_t kept = 0;
	for (size_t i = 0; i < cursors->count; i++) {
		Cursor *cursor = cursors->items[i];
		if (!cursor->holder && !cursor->missed_at) {
			cursor->missed_at = now;
			cursor->stamp = 0;
			census->moved = true;
			if (cursor->mark.size && cursor->has_namesake && listing->count == 1)
				warn_if_rotated_away(cursor, listing, options->log);
		}
		if (cursor->holder || (cursor->mark.size && now - cursor->missed_at < REMEMBER_FOR)) {
			cursors->items[kept++] = cursor;
		} else {
			cursor_destroy(cursor);
			census->moved = true;
		}
	}
	cursors->count = kept;
}
