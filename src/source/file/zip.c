/*
 * Reads an archive's directory, as PKWARE's APPNOTE.TXT describes it, and leaves the unpacking to
 * the codecs. So a member can be opened by itself, at any time and by any thread. libzip cannot do
 * that without reading the whole directory again, and Debian 12's minizip misreads zip64.
 *
 * An archive is known by its name. Looking into every file would open them all at each poll, and
 * a workbook or a Java library is a zip archive too.
 */
#include "source/file/zip.h"

#include <isa-l/crc.h>
#include <time.h>
#include <unistd.h>

#include "source/file/opening.h"
#include "source/file/rotation.h"
#include "util/file.h"

/* What each kind of record starts with. */
#define MEMBER_MAGIC "PK\3\4"
#define ENTRY_MAGIC "PK\1\2"
#define END_MAGIC "PK\5\6"
#define END64_MAGIC "PK\6\6"
#define LOCATOR_MAGIC "PK\6\7"

enum {
	MEMBER_HEADER_SIZE = 30,
	END_SIZE = 22,
	END64_SIZE = 56,
	LOCATOR_SIZE = 20,
	LONGEST_COMMENT = 0xffff,
	ZIP64_EXTRA = 1,
	FLAG_ENCRYPTED = 1,
	MADE_ON_UNIX = 3,
	READ_SIZE = 32 << 10,
};

/* Each of these takes from the front of a record. One that runs past its end sets `broken`. */

static Text take_bytes(Unpacker *in, size_t size)
{
	in->broken |= size > in->rest.size;
	Text bytes = {in->rest.bytes, LESSER(size, in->rest.size)};
	in->rest = text_after(in->rest, bytes.size);
	return bytes;
}

static uint64_t take_number(Unpacker *in, size_t size)
{
	Text bytes = take_bytes(in, size);
	uint64_t number = 0;
	for (size_t i = bytes.size; i-- > 0;)
		number = number << 8 | (uint8_t)bytes.bytes[i];
	return number;
}

static void take_magic(Unpacker *in, const char *magic)
{
	Text found = take_bytes(in, strlen(magic));
	in->broken |= !text_is(found, magic);
}

/* Reads a record, or as much of it as the file has. */
static Unpacker read_record(int descriptor, uint64_t offset, size_t size, Buffer *bytes)
{
	bytes->size = 0;
	bool ok = offset <= INT64_MAX && read_range(descriptor, offset, size, bytes);
	return (Unpacker){buffer_text(bytes), !ok};
}

/* The directory */

typedef struct Directory {
	uint64_t count, size, offset;
} Directory;

/* The end record is last, but for its comment. For zip64, a locator of a wider one is before it. */
static bool find_directory(int descriptor, uint64_t file_size, Buffer *scratch,
                           Directory *directory)
{
	size_t size = LESSER(file_size, LOCATOR_SIZE + END_SIZE + LONGEST_COMMENT);
	Text tail = read_record(descriptor, file_size - size, size, scratch).rest;
	size_t at = tail.size - LESSER(tail.size, END_SIZE);
	while (at && !text_starts_with(text_after(tail, at), END_MAGIC))
		at--;
	uint64_t end_offset = file_size - size + at;
	Unpacker in = {text_after(tail, at), false};
	Unpacker locator = {text_after(tail, at - LESSER(at, LOCATOR_SIZE)), false};
	take_magic(&locator, LOCATOR_MAGIC);
	bool is_zip64 = !locator.broken;
	if (is_zip64) {
		take_bytes(&locator, 4); /* a disk's number */
		end_offset = take_number(&locator, 8);
		in = read_record(descriptor, end_offset, END64_SIZE, scratch);
	}
	take_magic(&in, is_zip64 ? END64_MAGIC : END_MAGIC);
	take_bytes(&in, is_zip64 ? 12 : 0); /* its size, and two versions */
	uint64_t disks = take_number(&in, is_zip64 ? 8 : 4);
	take_bytes(&in, is_zip64 ? 8 : 2); /* the count on this disk */
	directory->count = take_number(&in, is_zip64 ? 8 : 2);
	directory->size = take_number(&in, is_zip64 ? 8 : 4);
	directory->offset = take_number(&in, is_zip64 ? 8 : 4);
	/* An archive that is stored in one that was cut short has an end record too, but out of place.
	 */
	return !in.broken && !disks && end_offset <= file_size && directory->size <= end_offset &&
	       directory->offset == end_offset - directory->size;
}

typedef struct Entry {
	Text name;
	unsigned system, flags, method, time, date, mode;
	ZipMember member;
} Entry;

/* A number too large for its field is written as all ones, and follows in an extra field. */
static bool widen_numbers(Text extras, ZipMember *member)
{
	Unpacker in = {extras, false}, wide = {text_of(""), false};
	while (in.rest.size) {
		uint64_t kind = take_number(&in, 2);
		Text data = take_bytes(&in, take_number(&in, 2));
		if (kind == ZIP64_EXTRA)
			wide.rest = data;
	}
	uint64_t *numbers[] = {&member->size, &member->packed_size, &member->offset};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (*numbers[i] == UINT32_MAX)
			*numbers[i] = take_number(&wide, 8);
	return !wide.broken;
}

static bool take_entry(Unpacker *in, Entry *entry)
{
	*entry = (Entry){0};
	take_magic(in, ENTRY_MAGIC);
	entry->system = take_number(in, 2) >> 8;
	take_bytes(in, 2); /* the version needed */
	entry->flags = take_number(in, 2);
	entry->method = take_number(in, 2);
	entry->time = take_number(in, 2);
	entry->date = take_number(in, 2);
	entry->member.crc = take_number(in, 4);
	entry->member.packed_size = take_number(in, 4);
	entry->member.size = take_number(in, 4);
	size_t name_size = take_number(in, 2);
	size_t extras_size = take_number(in, 2);
	size_t comment_size = take_number(in, 2);
	take_bytes(in, 4); /* a disk's number, and whether it is text */
	entry->mode = take_number(in, 4) >> 16;
	entry->member.offset = take_number(in, 4);
	entry->name = take_bytes(in, name_size);
	Text extras = take_bytes(in, extras_size);
	take_bytes(in, comment_size);
	return !in->broken && widen_numbers(extras, &entry->member);
}

/* Listing */

typedef enum Outcome {
	OUTCOME_LISTED,
	OUTCOME_OTHER_FILE, /* it is no archive of files, whatever its name */
	OUTCOME_DAMAGED,
	OUTCOME_FAILED,
} Outcome;

/* Office Open XML has the first, and OpenDocument the second. */
static bool shows_office_file(Text name)
{
	return text_is(name, "[Content_Types].xml") || text_is(name, "mimetype");
}

/* Folders and links are left out, and so are the names that would be in a folder. */
static bool holds_data(const Entry *entry)
{
	Text base = base_name(entry->name);
	bool is_link = entry->system == MADE_ON_UNIX && S_ISLNK(entry->mode);
	return base.size && !strchr("._", base.bytes[0]) && !is_link &&
	       !text_starts_with(entry->name, "__MACOSX/");
}

/*
 * A member's time names no zone. It is taken as UTC, but never as later than the archive's own.
 * Programs that keep no time write the first year there is, 1980.
 */
static struct timespec member_time(const FileEntry *archive, const Entry *entry)
{
	int date = (int)entry->date, time = (int)entry->time, years = date >> 9;
	time_t seconds = timegm(&(struct tm){.tm_year = 80 + years,
	                                     .tm_mon = (date >> 5 & 15) - 1,
	                                     .tm_mday = date & 31,
	                                     .tm_hour = time >> 11,
	                                     .tm_min = time >> 5 & 63,
	                                     .tm_sec = 2 * (time & 31)});
	bool is_known = years && seconds <= archive->modified.tv_sec;
	return is_known ? (struct timespec){.tv_sec = seconds} : archive->modified;
}

static bool choose_codec(const char *path, const Entry *entry, const Codec **codec, Error *error)
{
	const struct {
		unsigned method;
		const Codec *codec;
	} known[] = {
		{0, NULL},
		{8, &deflate_codec},
		{12, codec_of_suffix(".bz2")},
		{93, codec_of_suffix(".zst")},
		{95, codec_of_suffix(".xz")},
	};
	if (entry->flags & FLAG_ENCRYPTED)
		return fail(error, "%s is encrypted; unpack the archive first, with unzip or 7z", path);
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		*codec = known[i].codec;
		if (known[i].method == entry->method)
			return true;
	}
	return fail(error,
	            "%s is packed by zip's method %u, which weir cannot read; unpack the archive "
	            "first, with unzip or 7z",
	            path, entry->method);
}

static void add_entry(Listing *listing, const FileEntry *file)
{
	RESERVE(listing->files, listing->capacity, listing->count + 1);
	listing->files[listing->count++] = *file;
}

static bool add_member(Listing *listing, const FileEntry *archive, const Entry *entry, Error *error)
{
	ZipMember *member = ARENA_NEW(&listing->paths, ZipMember);
	FileEntry file = *archive;
	file.path = arena_printf(&listing->paths, "%s/%.*s", archive->path, TEXT_ARGS(entry->name));
	file.log_size = strlen(file.path);
	file.modified = member_time(archive, entry);
	file.is_named = false;
	file.member = member;
	add_entry(listing, &file);
	*member = entry->member;
	member->archive = archive->path;
	member->archive_modified = archive->modified;
	member->name = file.path + strlen(archive->path) + 1;
	return choose_codec(file.path, entry, &member->codec, error);
}

static Outcome add_members(Listing *listing, const FileEntry *archive, int descriptor,
                           Buffer *scratch, Error *error)
{
	Text start = read_record(descriptor, 0, strlen(MEMBER_MAGIC), scratch).rest;
	if (!text_is(start, MEMBER_MAGIC) && !text_is(start, END_MAGIC))
		return OUTCOME_OTHER_FILE;
	Directory directory;
	if (!find_directory(descriptor, archive->size, scratch, &directory))
		return OUTCOME_DAMAGED;
	Unpacker in = read_record(descriptor, directory.offset, directory.size, scratch);
	/* Some programs let the count overflow, so it is the size that ends the directory. */
	uint64_t count = 0;
	for (Entry entry; in.rest.size; count++) {
		if (!take_entry(&in, &entry))
			return OUTCOME_DAMAGED;
		if (shows_office_file(entry.name))
			return OUTCOME_OTHER_FILE;
		if (holds_data(&entry) && !add_member(listing, archive, &entry, error))
			return OUTCOME_FAILED;
	}
	return in.broken || count < directory.count ? OUTCOME_DAMAGED : OUTCOME_LISTED;
}

/* An archive's directory is written last, so one that is being written looks damaged. */
static bool excuse_damage(const FileEntry *archive, const SourceOptions *options, Error *error)
{
	bool may_grow = (options->follow || options->durable) && !file_has_settled(archive, options);
	if (!may_grow)
		return fail(error,
		            "%s: the zip archive is cut short, damaged or in parts; restore or remove it",
		            archive->path);
	if (!options->follow)
		log_warning(options->log, "%s is not a whole zip archive yet, so it waits for a later run",
		            archive->path);
	return true;
}

/* Adds what stands for the file: its members, or itself. */
static bool add_file(Listing *listing, const FileEntry *file, const SourceOptions *options,
                     Error *error)
{
	size_t before = listing->count;
	/* One that cannot be opened is reported when it is read. */
	int descriptor = path_is_zip(file->path) ? file_entry_open(file) : -1;
	Outcome outcome = OUTCOME_OTHER_FILE;
	if (descriptor >= 0) {
		Buffer scratch = {0};
		outcome = add_members(listing, file, descriptor, &scratch, error);
		buffer_free(&scratch);
		close(descriptor);
	}
	if (outcome != OUTCOME_LISTED)
		listing->count = before;
	if (outcome == OUTCOME_OTHER_FILE)
		add_entry(listing, file);
	if (outcome == OUTCOME_LISTED && listing->count == before && !options->follow)
		log_warning(options->log, "%s holds no files", file->path);
	return outcome == OUTCOME_DAMAGED ? excuse_damage(file, options, error)
	                                  : outcome != OUTCOME_FAILED;
}

bool zip_expand(Listing *listing, const SourceOptions *options, Error *error)
{
	FileEntry *files = listing->files;
	size_t count = listing->count;
	listing->files = NULL;
	listing->count = listing->capacity = 0;
	bool ok = true;
	for (size_t i = 0; ok && i < count; i++)
		ok = add_file(listing, &files[i], options, error);
	free(files);
	return ok;
}

/* Unpacking */

static bool fail_damaged(const FileEntry *file, const char *how, Error *error)
{
	return fail(error, "%s: damaged zip data (%s); restore or remove it", file->path, how);
}

/* The bytes follow a header, which repeats the directory but has extra fields of its own. */
static bool start(Unzipper *self, const FileEntry *file, int descriptor, Error *error)
{
	const ZipMember *member = file->member;
	Buffer header = {0};
	Unpacker in = read_record(descriptor, member->offset, MEMBER_HEADER_SIZE, &header);
	take_magic(&in, MEMBER_MAGIC);
	take_bytes(&in, 22);
	uint64_t name_size = take_number(&in, 2);
	self->read_to = member->offset + MEMBER_HEADER_SIZE + name_size + take_number(&in, 2);
	self->unread = member->packed_size;
	buffer_free(&header);
	if (in.broken)
		return fail_damaged(file, "no header", error);
	self->decompressor = decompressor_create(member->codec, NULL, file->path, NULL, error);
	return self->decompressor != NULL;
}

bool unzipper_read(Unzipper *self, const FileEntry *file, int descriptor, Buffer *out, Error *error)
{
	const ZipMember *member = file->member;
	if (!self->decompressor && !start(self, file, descriptor, error))
		return false;
	size_t before = out->size;
	while (out->size == before) {
		if (decompressor_needs_input(self->decompressor)) {
			Buffer *input = decompressor_input(self->decompressor);
			size_t size = LESSER(READ_SIZE, self->unread);
			if (size && !read_range(descriptor, self->read_to, size, input))
				return fail_system(error, "cannot read %s", member->archive);
			if (!input->size)
				return (self->size == member->size && self->crc == member->crc) ||
				       fail_damaged(file, "wrong checksum", error);
			self->read_to += input->size;
			self->unread -= input->size;
		}
		if (!decompressor_run(self->decompressor, out, error))
			return false;
	}
	Text added = text_after(buffer_text(out), before);
	self->crc = crc32_gzip_refl(self->crc, (const uint8_t *)added.bytes, added.size);
	self->size += added.size;
	return self->size <= member->size || fail_damaged(file, "wrong size", error);
}

void unzipper_reset(Unzipper *self)
{
	decompressor_destroy(self->decompressor);
	*self = (Unzipper){0};
}
