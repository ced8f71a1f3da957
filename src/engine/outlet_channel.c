/* What is staged is a record with the header, then records of rows. */
#include "engine/outlet_channel.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/memory.h"

/* A name with the date in it makes a new place every day. */
enum {
	PLACES_KEPT = 8
};

static const char *member(const json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));
	return string ? string : "";
}

static bool is_same_kind(const Channel *channel, const json_t *place)
{
	return strcmp(member(place, "sink"), channel->sink->methods->name) == 0;
}

/* A sink that keeps nothing is known by its kind alone: a command or broker may be put right. */
static bool is_here(const Channel *channel, const json_t *place)
{
	const Sink *sink = channel->sink;
	if (!is_same_kind(channel, place))
		return false;
	if (!sink->methods->exactly_once || strcmp(member(place, "to"), sink->address) == 0)
		return true;
	char *path = path_resolve(sink->address);
	bool same = strcmp(member(place, "path"), path) == 0;
	free(path);
	return same;
}

/* Its index, or the number of places. */
static size_t find_place(const Channel *channel)
{
	size_t at = 0;
	while (at < json_array_size(channel->places) &&
	       !is_here(channel, json_array_get(channel->places, at)))
		at++;
	return at;
}

static void claim_place(Channel *channel)
{
	const Sink *sink = channel->sink;
	json_t *place =
		json_pack("{ss ss}", "sink", sink->methods->name, "format", channel->delivery.format);
	if (sink->methods->exactly_once) {
		char *path = path_resolve(sink->address);
		json_object_set_new(place, "to", json_string_nocheck(sink->address));
		json_object_set_new(place, "path", json_string_nocheck(path));
		free(path);
	}
	json_array_remove(channel->places, find_place(channel));
	json_array_insert_new(channel->places, 0, place);
	json_array_remove(channel->places, PLACES_KEPT);
}

static bool refuse_moved(const Channel *channel, Error *error)
{
	const json_t *place = json_array_get(channel->places, 0);
	const char *to = member(place, "to"), *sink = member(place, "sink");
	uint64_t batch = json_integer_value(json_object_get(channel->unpublished, "batch"));
	if (*to)
		return fail(error, "batch %" PRIu64 " is not yet all in %s; run once more with %s %s",
		            batch, to, channel->option, to);
	return fail(error, "batch %" PRIu64 " has not yet reached the %s sink; run once more with that",
	            batch, sink);
}

bool channel_open(Channel *channel, const json_t *saved, Error *error)
{
	const json_t *places = json_object_get(saved, "places");
	channel->places = json_is_array(places) ? json_deep_copy(places) : json_array();
	if (channel->checkpoint && checkpoint_has_staged(channel->checkpoint))
		channel->unpublished = json_incref(json_object_get(saved, "delivery"));
	Sink *sink = channel->sink;
	if (channel->unpublished && !(sink && is_here(channel, json_array_get(channel->places, 0))))
		return refuse_moved(channel, error);
	if (!sink)
		return true;

	channel->claimed = find_place(channel) < json_array_size(channel->places);
	bool occupied = false;
	if (!channel->claimed && sink->methods->inspect &&
	    !sink->methods->inspect(sink, &occupied, error))
		return false;
	return !occupied || channel->append || channel->overwrite ||
	       fail(error, "%s already holds rows from another run; add --append or --overwrite",
	            sink->address);
}

void channel_close(Channel *channel)
{
	sink_destroy(channel->sink);
	json_decref(channel->places);
	json_decref(channel->unpublished);
}

/* A header shows a change of columns, but not every format has one. */
static bool check_format(Channel *channel, Error *error)
{
	Sink *sink = channel->sink;
	if (sink->methods != &file_sink || channel->delivery.effect == EFFECT_REPLACE)
		return true;
	const char *earlier = member(json_array_get(channel->places, find_place(channel)), "format");
	bool occupied = false;
	if (*earlier && strcmp(earlier, channel->delivery.format) != 0 &&
	    !sink->methods->inspect(sink, &occupied, error))
		return false;
	return !occupied || fail(error, "%s holds %s, not %s; add -o %s, or move it away",
	                         sink->address, earlier, channel->delivery.format, earlier);
}

static bool prepare(Channel *channel, Error *error)
{
	Sink *sink = channel->sink;
	channel->delivery.clears = channel->overwrite && !channel->claimed;
	if (!check_format(channel, error) ||
	    (sink->methods->prepare && !sink->methods->prepare(sink, &channel->delivery, error)))
		return false;
	if (channel->checkpoint && (channel->staged || !channel->claimed))
		claim_place(channel);
	channel->claimed = true;
	return true;
}

static bool begin_delivery(Sink *sink, const Delivery *delivery, Error *error)
{
	sink->delivery = delivery;
	return !sink->methods->begin || sink->methods->begin(sink, error);
}

static bool stage_record(Channel *channel, Text record, Error *error)
{
	channel->records++;
	return checkpoint_stage(channel->checkpoint, channel->section, record, error);
}

bool channel_begin(Channel *channel, bool new_table, Error *error)
{
	if (channel->begun && !new_table)
		return true;
	channel->begun = true;
	if (!channel->staged)
		return prepare(channel, error) && begin_delivery(channel->sink, &channel->delivery, error);
	channel->superseded = channel->records;
	return stage_record(channel, channel->delivery.header, error);
}

bool channel_write(Channel *channel, Text bytes, Error *error)
{
	if (bytes.size == 0)
		return true;
	if (!channel_begin(channel, false, error))
		return false;
	return channel->staged ? stage_record(channel, bytes, error)
	                       : channel->sink->methods->write(channel->sink, bytes, error);
}

bool channel_end_batch(Channel *channel, Error *error)
{
	if (channel->staged || !channel->begun)
		return true;
	channel->begun = false;
	return channel->sink->methods->end(channel->sink, error);
}

json_t *channel_stage(Channel *channel, Error *error)
{
	Delivery *delivery = &channel->delivery;
	if (channel->begun) {
		if (!prepare(channel, error))
			return NULL;
		channel->unpublished =
			json_pack("{sI si ss ss sb sb sI so*}", "batch", (json_int_t)delivery->batch, "effect",
		              (int)delivery->effect, "format", delivery->format, "extension",
		              delivery->extension, "keyed", delivery->keyed, "clears", delivery->clears,
		              "superseded", (json_int_t)channel->superseded, "mark", delivery->mark);
		delivery->mark = NULL;
	}
	channel->begun = false;
	channel->records = channel->superseded = 0;
	return json_pack("{so sO*}", "places", json_deep_copy(channel->places), "delivery",
	                 channel->unpublished);
}

typedef struct Replay {
	Channel *channel;
	Delivery delivery;
	Buffer header;
	uint64_t records, superseded;
	bool sink_failed;
	Error *error;
} Replay;

static bool replay_record(void *context, unsigned section, Text record)
{
	Replay *replay = context;
	Sink *sink = replay->channel->sink;
	if (section != replay->channel->section || replay->records++ < replay->superseded)
		return true;
	if (replay->records > replay->superseded + 1) {
		replay->sink_failed = !sink->methods->write(sink, record, replay->error);
	} else {
		buffer_add(&replay->header, record);
		replay->delivery.header = buffer_text(&replay->header);
		replay->sink_failed = !begin_delivery(sink, &replay->delivery, replay->error);
	}
	return !replay->sink_failed;
}

static Delivery parse_delivery(const json_t *json, bool again)
{
	return (Delivery){
		.batch = json_integer_value(json_object_get(json, "batch")),
		.effect = (Effect)json_integer_value(json_object_get(json, "effect")),
		.format = member(json, "format"),
		.extension = member(json, "extension"),
		.keyed = json_is_true(json_object_get(json, "keyed")),
		.clears = json_is_true(json_object_get(json, "clears")),
		.again = again,
		.mark = json_object_get(json, "mark"),
	};
}

bool channel_publish(Channel *channel, bool again, Error *error)
{
	if (!channel->unpublished)
		return true;
	Replay replay = {
		.channel = channel,
		.delivery = parse_delivery(channel->unpublished, again),
		.superseded = json_integer_value(json_object_get(channel->unpublished, "superseded")),
		.error = error,
	};
	Error reading;
	bool ok = checkpoint_read_staged(channel->checkpoint, replay_record, &replay, &reading);
	if (!ok && !replay.sink_failed)
		*error = reading;
	if (ok && replay.records <= replay.superseded)
		ok = fail(error, "the checkpoint is damaged: its staged output has no header");
	ok = ok && channel->sink->methods->end(channel->sink, error);
	channel->sink->delivery = NULL;
	buffer_free(&replay.header);
	json_decref(channel->unpublished);
	channel->unpublished = NULL;
	return ok;
}
