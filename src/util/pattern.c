/* Wraps PCRE2, using its JIT where it can, and limiting the work that one match may do. */
#include "util/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "util/buffer.h"
#include "util/memory.h"

/* A large JIT stack costs only address space, until a match uses it. */
enum {
	FIRST_STACK = 32 << 10,
	LARGEST_STACK = 64 << 20,
	WORK_PER_MATCH = 500000,
	WORK_PER_BYTE = 20
};

/* ASCII's SUB, which stands in for each byte that is not UTF-8. */
#define SUBSTITUTE '\x1a'

struct Pattern {
	pcre2_code *code;
	uint32_t group_count;
	bool jit;
};

struct Matcher {
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
	pcre2_match_data *data;
	const PCRE2_SIZE *spans;
	size_t span_capacity;
	size_t span_count;
	Text subject;
	const char *searched; /* what PCRE2 sees: the subject's bytes, or `repaired` */
	Buffer repaired;
};

static void *allocate_for_pcre(size_t size, void *unused)
{
	(void)unused;
	return allocate(size);
}

static void free_for_pcre(void *memory, void *unused)
{
	(void)unused;
	free(memory);
}

/* Makes PCRE2 use weir's allocator, so that its constructors never return NULL. */
static pcre2_general_context *heap_create(void)
{
	return pcre2_general_context_create(allocate_for_pcre, free_for_pcre, NULL);
}

Pattern *pattern_compile_for_few(Text source, Error *error)
{
	int cause;
	PCRE2_SIZE offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)(source.size ? source.bytes : ""), source.size,
	                                 PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &cause, &offset, NULL);
	if (!code) {
		PCRE2_UCHAR message[256];
		pcre2_get_error_message(cause, message, sizeof message);
		error_set(error, STATUS_USAGE, "bad pattern '%.*s': %s, at character %zu",
		          TEXT_ARGS(text_excerpt(source)), (const char *)message,
		          LESSER(offset + 1, source.size));
		return NULL;
	}
	Pattern *pattern = allocate(sizeof *pattern);
	*pattern = (Pattern){.code = code};
	pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &pattern->group_count);
	return pattern;
}

Pattern *pattern_compile(Text source, Error *error)
{
	Pattern *pattern = pattern_compile_for_few(source, error);
	if (!pattern)
		return NULL;
	size_t jit_size = 0;
	pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &jit_size);
	pattern->jit = jit_size > 0;
	return pattern;
}

void pattern_destroy(Pattern *pattern)
{
	if (pattern)
		pcre2_code_free(pattern->code);
	free(pattern);
}

size_t pattern_group_count(const Pattern *pattern)
{
	return pattern->group_count;
}

const char *pattern_group_name(const Pattern *pattern, size_t group)
{
	uint32_t count, entry_size;
	PCRE2_SPTR entry;
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
	for (; count--; entry += entry_size)
		if ((size_t)(entry[0] << 8 | entry[1]) == group)
			return (const char *)entry + 2;
	return NULL;
}

Matcher *matcher_create(void)
{
	pcre2_general_context *heap = heap_create();
	Matcher *matcher = allocate(sizeof *matcher);
	*matcher = (Matcher){.context = pcre2_match_context_create(heap),
	                     .stack = pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, heap)};
	pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
	pcre2_set_heap_limit(matcher->context, LARGEST_STACK >> 10);
	pcre2_general_context_free(heap);
	return matcher;
}

void matcher_destroy(Matcher *matcher)
{
	if (!matcher)
		return;
	pcre2_match_data_free(matcher->data);
	pcre2_jit_stack_free(matcher->stack);
	pcre2_match_context_free(matcher->context);
	buffer_free(&matcher->repaired);
	free(matcher);
}

static void reserve_spans(Matcher *matcher, size_t count)
{
	pcre2_general_context *heap = heap_create();
	pcre2_match_data_free(matcher->data);
	matcher->data = pcre2_match_data_create(count, heap);
	matcher->spans = pcre2_get_ovector_pointer(matcher->data);
	matcher->span_capacity = count;
	pcre2_general_context_free(heap);
}

/*
 * No PCRE2 pattern can match a byte that is not UTF-8, so `.*` would silently stop at one. Such a
 * subject is copied, with SUBSTITUTE in place of each bad byte, and the copy is searched. It has
 * the same size, so its offsets apply to the original.
 */
void matcher_set_subject(Matcher *matcher, Text subject)
{
	matcher->subject = subject = subject.bytes ? subject : text_of("");
	matcher->searched = subject.bytes;
	size_t at = text_is_ascii(subject) ? subject.size : text_utf8_size(subject);
	if (at == subject.size)
		return;
	matcher->repaired.size = 0;
	buffer_add(&matcher->repaired, subject);
	while (at < subject.size) {
		matcher->repaired.bytes[at++] = SUBSTITUTE;
		at += text_utf8_size(text_after(subject, at));
	}
	matcher->searched = matcher->repaired.bytes;
}

void matcher_set_ascii_subject(Matcher *matcher, Text subject)
{
	matcher->subject = subject;
	matcher->searched = subject.bytes;
}

Match matcher_find_from(Matcher *matcher, const Pattern *pattern, size_t offset)
{
	size_t size = matcher->subject.size;
	if (pattern->group_count >= matcher->span_capacity)
		reserve_spans(matcher, pattern->group_count + 1);
	size_t work = WORK_PER_MATCH + WORK_PER_BYTE * size;
	pcre2_set_match_limit(matcher->context, LESSER(work, UINT32_MAX));
	int found = (pattern->jit ? pcre2_jit_match : pcre2_match)(
		pattern->code, (PCRE2_SPTR)matcher->searched, size, offset, PCRE2_NO_UTF_CHECK,
		matcher->data, matcher->context);
	matcher->span_count = GREATER(found, 0);
	if (found > 0)
		return MATCH_FOUND;
	return found == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_HARD;
}

Match matcher_find(Matcher *matcher, const Pattern *pattern, Text subject)
{
	matcher_set_subject(matcher, subject);
	return matcher_find_from(matcher, pattern, 0);
}

/* A hard partial match is reported whenever more text could change the answer (pcre2partial(3)). */
bool matcher_rules_out_prefix(Matcher *matcher, const Pattern *pattern, Text prefix)
{
	uint32_t options;
	pcre2_pattern_info(pattern->code, PCRE2_INFO_ALLOPTIONS, &options);
	if (!(options & PCRE2_ANCHORED) || !prefix.size)
		return false;
	if (!matcher->data)
		reserve_spans(matcher, 1);
	matcher->span_count = 0;
	pcre2_set_match_limit(matcher->context, WORK_PER_MATCH);
	return pcre2_match(pattern->code, (PCRE2_SPTR)prefix.bytes, prefix.size, 0, PCRE2_PARTIAL_HARD,
	                   matcher->data, matcher->context) == PCRE2_ERROR_NOMATCH;
}

Text matcher_group(const Matcher *matcher, size_t group)
{
	if (group >= matcher->span_count || matcher->spans[2 * group] == PCRE2_UNSET)
		return (Text){0};
	const PCRE2_SIZE *span = &matcher->spans[2 * group];
	const char *subject = matcher->subject.bytes;
	return text_between(subject + span[0], subject + GREATER(span[0], span[1]));
}
