#include "source/file/matcher.h"

#include "source/file/survey.h"
#include "util/hash.h"

void matcher_free(FileMatcher *matcher)
{
	index_free(&matcher->index);
	free(matcher->fingerprints);
	free(matcher->sizes.items);
	buffer_free(&matcher->scratch);
}

/* Reads the TAIL_SIZE bytes before `end` into the scratch buffer, or as many as there are. */
static bool read_tail(FileMatcher *matcher, FileReader *reader, uint64_t end)
{
	size_t size = LESSER(end, TAIL_SIZE);
	matcher->scratch.size = 0;
	return file_reader_read(reader, end - size, size, &matcher->scratch, matcher->error);
}

static uint64_t scratch_hash(const FileMatcher *matcher)
{
	return hash_text(buffer_text(&matcher->scratch), 0);
}

static bool has_head(Text head, Fingerprint fingerprint)
{
	return head.size >= LESSER(fingerprint.size, FINGERPRINT_HEAD_SIZE) &&
	       fingerprint_of(fingerprint.size, head, text_of("")).head == fingerprint.head;
}

static bool samples_agree(const TrackedFile *a, const TrackedFile *b)
{
	size_t size = LESSER(a->samples.size, b->samples.size);
	return !size || bytes_equal(a->samples.bytes, b->samples.bytes, size);
}

static int compare_tracked_sizes(const void *first, const void *second)
{
	const TrackedFile *a = *(TrackedFile *const *)first, *b = *(TrackedFile *const *)second;
	return (a->fingerprint.size > b->fingerprint.size) -
	       (a->fingerprint.size < b->fingerprint.size);
}

/* The places are read in order, because going back in a packed file means starting again. */
static bool note_fingerprints(FileMatcher *matcher, FileReader *reader, uint64_t start)
{
	TrackedFileList *sizes = &matcher->sizes;
	sizes->count = 0;
	index_find_start(&matcher->index, start, sizes);
	if (sizes->count > 1)
		qsort(sizes->items, sizes->count, sizeof *sizes->items, compare_tracked_sizes);
	for (size_t i = 0; i < sizes->count; i++) {
		uint64_t size = sizes->items[i]->fingerprint.size;
		if (size > file_reader_size(reader))
			break;
		if (!read_tail(matcher, reader, size))
			return false;
		RESERVE(matcher->fingerprints, matcher->fingerprint_capacity,
		        matcher->fingerprint_count + 1);
		matcher->fingerprints[matcher->fingerprint_count++] =
			(FingerprintMatch){size, fingerprint_key(start, size, scratch_hash(matcher))};
	}
	return true;
}

static bool take_samples(FileMatcher *matcher, TrackedFile *candidate, uint64_t head)
{
	FileReader *reader = &candidate->reader;
	for (size_t i = 0; i < MOST_SAMPLES && sample_offset(i) <= file_reader_size(reader); i++) {
		if (!read_tail(matcher, reader, sample_offset(i)))
			return false;
		if (matcher->scratch.size < TAIL_SIZE)
			break;
		tracked_file_add_sample(candidate, buffer_text(&matcher->scratch));
		if (!note_fingerprints(matcher, reader, start_key(head, buffer_text(&candidate->samples))))
			return false;
	}
	return true;
}

static int compare_fingerprints(const void *first, const void *second)
{
	const FingerprintMatch *a = first, *b = second;
	return (a->size < b->size) - (a->size > b->size);
}

/* A file that begins alike is about to be compared with this one, which takes all of its reach. */
static bool close_survey(FileMatcher *matcher, TrackedFile *alike)
{
	bool changed = false;
	bool ok =
		!survey_is_open(alike) || !alike->holder || survey_finish(alike, &changed, matcher->error);
	matcher->raced |= changed;
	return ok;
}

bool matcher_survey(FileMatcher *matcher, TrackedFile *candidate, bool may_leave_open)
{
	FileReader *reader = &candidate->reader;
	Buffer *head = &candidate->head;
	if (!file_reader_read(reader, head->size, FINGERPRINT_HEAD_SIZE - head->size, head,
	                      matcher->error))
		return false;
	matcher->fingerprint_count = 0;
	uint64_t hash = EMPTY_HEAD_HASH;
	for (size_t size = 1; size <= head->size; size++) {
		hash = head_hash_add(hash, head->bytes[size - 1]);
		if (matcher->index.head_sizes[size] && !note_fingerprints(matcher, reader, hash))
			return false;
	}
	TrackedFile *alike = index_find_head(&matcher->index, hash);
	if (alike && !close_survey(matcher, alike))
		return false;
	if (may_leave_open && !alike && !matcher->fingerprint_count && file_reader_is_packed(reader) &&
	    file_reader_size(reader) == SIZE_UNKNOWN) {
		candidate->reach = (Fingerprint){SIZE_UNKNOWN, hash, 0};
		return true;
	}
	if (!take_samples(matcher, candidate, hash) || !file_reader_measure(reader, matcher->error) ||
	    !read_tail(matcher, reader, file_reader_size(reader)))
		return false;
	candidate->reach = (Fingerprint){file_reader_size(reader), hash, scratch_hash(matcher)};
	if (matcher->fingerprint_count > 1)
		qsort(matcher->fingerprints, matcher->fingerprint_count, sizeof *matcher->fingerprints,
		      compare_fingerprints);
	return true;
}

bool matcher_extends(FileMatcher *matcher, TrackedFile *candidate, const TrackedFile *tracked,
                     bool *extends)
{
	Fingerprint reach = tracked->reach;
	*extends = false;
	if (reach.size > candidate->reach.size || !samples_agree(candidate, tracked) ||
	    !has_head(buffer_text(&candidate->head), reach))
		return true;
	if (!read_tail(matcher, &candidate->reader, reach.size))
		return false;
	*extends = scratch_hash(matcher) == reach.tail;
	return true;
}

/* Whether a file has the fingerprint's head and tail, once a preamble is passed over. */
static bool file_has_fingerprint(FileMatcher *matcher, const FileEntry *file, size_t preamble,
                                 Fingerprint fingerprint, bool *has)
{
	FileReader reader;
	Buffer *head = &matcher->scratch;
	bool ok = file_reader_open(&reader, file, matcher->options->encoding, true, matcher->error);
	reader.origin += preamble;
	head->size = 0;
	ok = ok && file_reader_read(&reader, 0, LESSER(fingerprint.size, FINGERPRINT_HEAD_SIZE), head,
	                            matcher->error);
	*has = ok && has_head(buffer_text(head), fingerprint);
	ok = ok && (!*has || read_tail(matcher, &reader, fingerprint.size));
	*has = ok && *has && scratch_hash(matcher) == fingerprint.tail;
	ok = ok && file_reader_verify(&reader, matcher->error);
	matcher->raced |= reader.changed;
	file_reader_close(&reader);
	return ok;
}

bool matcher_lies_within(FileMatcher *matcher, const TrackedFile *candidate,
                         const TrackedFile *tracked, bool *within)
{
	Fingerprint reach = candidate->reach;
	*within = false;
	if (!reach.size || reach.size > tracked->reach.size || !samples_agree(candidate, tracked) ||
	    (reach.size >= FINGERPRINT_HEAD_SIZE && reach.head != tracked->reach.head))
		return true;
	Text head = buffer_text(&tracked->head);
	if (head.size >= candidate->head.size &&
	    !bytes_equal(head.bytes, candidate->head.bytes, candidate->head.size))
		return true;
	bool ok = file_has_fingerprint(matcher, tracked->holder, tracked->preamble, reach, within);
	/* The original may have been truncated and filled again since it was identified. */
	uint64_t end_hash;
	if (ok && !*within)
		matcher->raced |=
			!file_end_hash(tracked->holder, &end_hash) || end_hash != tracked->end_hash;
	return ok;
}

bool matcher_seems_within(const TrackedFile *candidate, const TrackedFile *tracked)
{
	if (!candidate->reach.size || candidate->reach.size >= tracked->fingerprint.size)
		return false;
	if (candidate->head.size == FINGERPRINT_HEAD_SIZE)
		return candidate->reach.head == tracked->fingerprint.head &&
		       samples_agree(candidate, tracked);
	return tracked->head.size >= candidate->head.size &&
	       bytes_equal(tracked->head.bytes, candidate->head.bytes, candidate->head.size);
}

/* Content starts below the header, so a known file whose header has moved would look new. */
bool matcher_check_header(FileMatcher *matcher, const TrackedFile *candidate,
                          const TrackedFile *tracked)
{
	if (!matcher->options->durable || !tracked->fingerprint.size ||
	    tracked->preamble == candidate->preamble ||
	    tracked->preamble + tracked->fingerprint.size <= candidate->preamble)
		return true;
	bool matches;
	if (!file_has_fingerprint(matcher, candidate->reader.file, tracked->preamble,
	                          tracked->fingerprint, &matches))
		return false;
	return !matches ||
	       fail(matcher->error,
	            "%s: earlier runs took other lines for its header, so its rows would be read "
	            "twice; read it as they did (-i, --skip, --header), or start afresh with another "
	            "--checkpoint",
	            candidate->name);
}
