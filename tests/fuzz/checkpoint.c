/*
 * The input is tried as a manifest, as a ledger, and as a string to keep. Random bytes never pass a
 * checksum, so they are also given the right one, to reach the parsers behind it.
 */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "checkpoint/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_manifest(Text text)
{
	Manifest manifest;
	if (manifest_parse(&manifest, text, "manifest", &(Error){0}))
		json_decref(manifest.document);
}

static void parse_signed_manifest(const char *before, Text middle, const char *after)
{
	Buffer rest = {0}, whole = {0};
	buffer_add_string(&rest, before);
	buffer_add(&rest, middle);
	buffer_add_string(&rest, after);
	buffer_printf(&whole, "{\"format\":1,\"checksum\":\"%016" PRIx64 "\",",
	              hash_text(buffer_text(&rest), 0));
	buffer_add(&whole, buffer_text(&rest));
	parse_manifest(buffer_text(&whole));
	buffer_free(&rest);
	buffer_free(&whole);
}

static void keep_string(Text text)
{
	Manifest saved = {"0123456789abcdef", .document = json_stringn_nocheck(text.bytes, text.size)};
	Manifest loaded;
	Buffer spelt = {0};
	Error error;
	if (!manifest_spell(&saved, &spelt, &error) ||
	    !manifest_parse(&loaded, buffer_text(&spelt), "manifest", &error) ||
	    !json_equal(saved.document, loaded.document))
		abort();
	json_decref(saved.document);
	json_decref(loaded.document);
	buffer_free(&spelt);
}

static bool touch_record(void *sum, unsigned section, Text record)
{
	*(uint64_t *)sum += hash_text(record, section);
	return true;
}

static void read_ledger(Text bytes, uint64_t checksum)
{
	int descriptor = memfd_create("ledger", 0);
	if (!write_all(descriptor, bytes))
		abort();
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
	Ledger ledger = {.paths = {path}, .committed = {.size = bytes.size, .checksum = checksum}};
	ledger_read(&ledger, touch_record, &(uint64_t){0}, &(Error){0});
	close(descriptor);
}

static void read_signed_ledger(Text records)
{
	uint64_t head[2] = {0, htole64(records.size)};
	Buffer block = {0};
	buffer_add(&block, (Text){(const char *)head, sizeof head});
	buffer_add(&block, records);
	uint64_t checksum = hash_text(text_after(buffer_text(&block), sizeof head[0]), 0);
	head[0] = htole64(checksum);
	memcpy(block.bytes, head, sizeof head);
	read_ledger(buffer_text(&block), checksum);
	buffer_free(&block);
}

#define EXTENT "{\"file\":0,\"size\":0,\"records\":0,\"checksum\":\"0\"}"
#define MEMBERS "\"id\":\"0123456789abcdef\",\"snapshot_size\":0,\"state\":" EXTENT ",\"staged\":"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Text input = {size ? (const char *)data : "", size};
	parse_manifest(input);
	parse_signed_manifest("", input, "");
	parse_signed_manifest(MEMBERS, input, ",\"document\":null}");
	parse_signed_manifest(MEMBERS EXTENT ",\"document\":", input, "}");
	keep_string(input);
	read_ledger(input, 0);
	read_signed_ledger(input);
	return 0;
}
