#include "source/crowd.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
	EVENTS_PER_ROUND = 256 /* epoll goes on with the others next time */
};

bool crowd_start(Crowd *crowd, const SourceOptions *options, Error *error)
{
	*crowd = (Crowd){.options = options, .poller = epoll_create1(EPOLL_CLOEXEC)};
	return crowd->poller >= 0 || fail_system(error, "cannot wait for connections");
}

void crowd_free(Crowd *crowd)
{
	for (size_t i = 0; i < crowd->count; i++)
		feed_destroy(crowd->feeds[i]);
	free(crowd->feeds);
	free(crowd->round);
	if (crowd->poller >= 0)
		close(crowd->poller);
}

bool crowd_add(Crowd *crowd, int descriptor, const char *name, Error *error)
{
	Feed *feed = feed_create(descriptor, name, crowd->options);
	/* A stranger must not make us unpack: a zstd window alone can take 128 MB. */
	if (crowd->is_lenient)
		feed->compression = COMPRESSION_NONE;
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = feed};
	if (epoll_ctl(crowd->poller, EPOLL_CTL_ADD, descriptor, &event) != 0) {
		error_set_system(error, "cannot wait for %s", name);
		feed_destroy(feed);
		return false;
	}
	RESERVE(crowd->feeds, crowd->capacity, crowd->count + 1);
	crowd->feeds[crowd->count++] = feed;
	crowd->open_count++;
	return true;
}

bool crowd_watch(Crowd *crowd, int descriptor, uint32_t events, Error *error)
{
	struct epoll_event event = {.events = events};
	int change = events ? EPOLL_CTL_ADD : EPOLL_CTL_DEL;
	return epoll_ctl(crowd->poller, change, descriptor, &event) == 0 ||
	       fail_system(error, "cannot wait for connections");
}

static void hang_up(Crowd *crowd, Feed *feed)
{
	if (feed->descriptor < 0)
		return;
	/* Closing would not be enough while a child of --exec, between fork and exec, has it too. */
	epoll_ctl(crowd->poller, EPOLL_CTL_DEL, feed->descriptor, NULL);
	close(feed->descriptor);
	feed->descriptor = -1;
	feed->is_closed = true;
	crowd->open_count--;
}

static void drop(Crowd *crowd, Feed *feed)
{
	hang_up(crowd, feed);
	buffer_free(&feed->held);
	feed->is_finished = true;
}

void crowd_expel(Crowd *crowd, Feed *feed, const char *reason)
{
	log_warning(crowd->options->log, "%s: %s; the connection is closed", feed->stream.name, reason);
	drop(crowd, feed);
	stream_rewind(&feed->stream);
}

void crowd_sweep(Crowd *crowd)
{
	size_t waiting = 0;
	for (size_t i = crowd->turn; i < crowd->round_count; i++)
		if (!crowd->round[i]->is_finished)
			crowd->round[waiting++] = crowd->round[i];
	crowd->round_count = waiting;
	crowd->turn = 0;
	for (size_t i = crowd->count; i-- > 0;) {
		feed_catch_up(crowd->feeds[i]);
		if (feed_is_spent(crowd->feeds[i])) {
			feed_destroy(crowd->feeds[i]);
			crowd->feeds[i] = crowd->feeds[--crowd->count];
		}
	}
}

void crowd_poll(Crowd *crowd)
{
	if (crowd->turn < crowd->round_count)
		return;
	struct epoll_event events[EVENTS_PER_ROUND];
	int ready = epoll_wait(crowd->poller, events, EVENTS_PER_ROUND, 0);
	RESERVE(crowd->round, crowd->round_capacity, crowd->count + 1);
	crowd->round_count = crowd->turn = 0;
	int64_t now = clock_steady();
	for (int i = 0; i < ready; i++) {
		Feed *feed = events[i].data.ptr;
		if (!feed)
			crowd->is_knocking = true;
		else if (feed_due(feed) > now)
			crowd->round[crowd->round_count++] = feed;
	}
	for (size_t i = 0; i < crowd->count; i++)
		if (feed_due(crowd->feeds[i]) <= now)
			crowd->round[crowd->round_count++] = crowd->feeds[i];
}

/* Deals with what a call has left of a feed. Returns whether the run goes on. */
static bool review(Crowd *crowd, Feed *feed, bool ok, Error *error)
{
	if (!ok && crowd->is_lenient) {
		log_warning(crowd->options->log, "%s; the connection is closed", error->message);
		drop(crowd, feed);
		return true;
	}
	if (feed->is_closed)
		hang_up(crowd, feed);
	if (ok && feed->read_errno) {
		log_warning(crowd->options->log, "%s: %s; lines may have been lost", feed->stream.name,
		            strerror(feed->read_errno));
		feed->read_errno = 0;
	}
	return ok;
}

bool crowd_meet(Crowd *crowd, Error *error)
{
	size_t kept = crowd->turn;
	for (size_t i = crowd->turn; i < crowd->round_count; i++) {
		Feed *feed = crowd->round[i];
		if (!review(crowd, feed, feed_meet(feed, error), error))
			return false;
		if (feed->is_met)
			crowd->round[kept++] = feed;
	}
	crowd->round_count = kept;
	return true;
}

Take crowd_take(Crowd *crowd, Chunk *chunk, int64_t patience, Error *error)
{
	while (crowd->turn < crowd->round_count) {
		Feed *feed = crowd->round[crowd->turn++];
		Take result = feed_take(feed, chunk, patience, error);
		if (!review(crowd, feed, result != TAKE_FAILED, error))
			return TAKE_FAILED;
		if (result == TAKE_CHUNK)
			return result;
		chunk_clear(chunk);
	}
	return TAKE_WAIT;
}

void crowd_stop(Crowd *crowd)
{
	crowd->is_stopping = true;
	for (size_t i = 0; i < crowd->count; i++)
		feed_stop(crowd->feeds[i]);
}

int64_t crowd_due(const Crowd *crowd)
{
	int64_t due = TIME_MAX;
	for (size_t i = 0; i < crowd->count; i++) {
		int64_t own = feed_due(crowd->feeds[i]);
		due = LESSER(due, own);
	}
	return due;
}
