#include "source/matcher.h"

#include "base/hash.h"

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
	return !cursor->holder || found_is_lost(cursor->holder) ||
	       found_is_lost(visitor->content.file) || names_are_related(cursor->name, visitor->name);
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
	if (visitor->head.size == MARK_HEAD_SIZE)
		return has_head(visitor, cursor->mark);
	return cursor->head.size >= visitor->head.size &&
	       bytes_equal(cursor->head.bytes, visitor->head.bytes, visitor->head.size);
}

/* Under an unrelated name it takes a whole head, and an original that has really gone. */
static bool may_be_copy(const Cursor *cursor, const Cursor *visitor)
{
	if (names_are_related(cursor->name, visitor->name))
		return true;
	return visitor->head.size == MARK_HEAD_SIZE &&
	       (cursor->holder ? may_join(cursor, visitor) : !cursor->has_namesake);
}

/* Rule 3. */
static bool find_original(Matcher *matcher, const Cursor *visitor, Cursor **original)
{
	for (size_t i = 0; i < matcher->candidates.count; i++) {
		Cursor *cursor = matcher->candidates.items[i];
		if (mark_to_match(cursor).size <= visitor->reach.size || !may_be_copy(cursor, visitor))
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

/* Whether the file holds what the cursor has read, once the cursor's own header is passed over. */
static bool matches_as_before(Matcher *matcher, const Cursor *cursor, const Found *file,
                              bool *matches)
{
	Content content;
	Buffer head = {0};
	Mark mark = cursor->mark;
	bool ok = content_open(&content, file, matcher->options->encoding, true, matcher->error);
	content.origin += cursor->preamble;
	ok = ok && content_read(&content, 0, LESSER(mark.size, MARK_HEAD_SIZE), &head, matcher->error);
	*matches = ok && head.size == LESSER(mark.size, MARK_HEAD_SIZE) &&
	           mark_of(mark.size, buffer_text(&head), text_of("")).head == mark.head;
	ok = ok && (!*matches || read_tail(matcher, &content, mark.size));
	*matches = ok && *matches && scratch_hash(matcher) == mark.tail;
	matcher->census->raced |= content.changed;
	content_close(&content);
	buffer_free(&head);
	return ok;
}

/* Content starts below the header, so a known file whose header has moved would look new. */
static bool check_header_stays(Matcher *matcher, const Cursor *visitor, size_t related)
{
	for (size_t i = 0; matcher->options->durable && i < related; i++) {
		const Cursor *cursor = matcher->candidates.items[i];
		if (cursor->holder || !cursor->mark.size || cursor->preamble == visitor->preamble ||
		    cursor->preamble + cursor->mark.size <= visitor->preamble)
			continue;
		bool matches;
		if (!matches_as_before(matcher, cursor, visitor->content.file, &matches))
			return false;
		if (matches)
			return fail(matcher->error,
			            "%s: earlier runs took other lines for its header, so its rows would be "
			            "read twice; read it as they did (-i, --skip, --header), or start afresh "
			            "with another --checkpoint",
			            visitor->name);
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

bool matcher_compare(Matcher *matcher, Cursor *visitor, Cursor **match, Cursor **original)
{
	Content *content = &visitor->content;
	Buffer *head = &visitor->head;
	if (!content_read(content, head->size, MARK_HEAD_SIZE - head->size, head, matcher->error))
		return false;
	matcher->candidates.count = 0;
	index_find_related(&matcher->index, visitor->name, &matcher->candidates);
	const Cursors *nameless = found_is_lost(content->file) ? matcher->cursors : &matcher->lost;
	for (size_t i = 0; i < nameless->count; i++)
		cursors_add(&matcher->candidates, nameless->items[i]);
	if (!find_match(matcher, visitor, 0, match))
		return false;
	size_t related = matcher->candidates.count;
	if (!*match || mark_to_match(*match).size != content_size(content))
		index_find_head(&matcher->index, buffer_text(head), &matcher->candidates);
	if (!find_match(matcher, visitor, related, match) || !measure(matcher, visitor))
		return false;
	if (!*match && !check_header_stays(matcher, visitor, related))
		return false;
	uint64_t matched = *match ? mark_to_match(*match).size : 0;
	if (matched < visitor->reach.size)
		return matched > MARK_HEAD_SIZE || find_original(matcher, visitor, original);
	if (*match && (*match)->holder)
		*original = *match;
	return true;
}
