/* udp://[HOST]:PORT: one stream, in which each datagram ends a line. */
#include "source/feed.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "source/endpoint.h"

enum {
	LARGEST_DATAGRAM = 64 << 10,
	KERNEL_BUFFER_SIZE = 8 << 20, /* it grants no more than net.core.rmem_max */
};

typedef struct Udp {
	Source source;
	Bound bound;
	Feed *feed; /* its descriptor is an epoll of the sockets */
	uint64_t drops_reported;
} Udp;

static bool receive_line(int socket, Buffer *out)
{
	char *line = buffer_reserve(out, LARGEST_DATAGRAM + 1);
	ssize_t size = recv(socket, line, LARGEST_DATAGRAM, 0);
	if (size < 0)
		return false;
	/* Some syslog clients send the NUL of their C string. */
	while (size && (line[size - 1] == '\n' || line[size - 1] == '\0'))
		size--;
	if (size)
		line[size++] = '\n';
	out->size += (size_t)size;
	return true;
}

static ssize_t read_datagrams(int poller, Buffer *out, size_t size)
{
	struct epoll_event event;
	size_t before = out->size;
	if (epoll_wait(poller, &event, 1, 0) == 1)
		for (size_t tries = 0; tries < size && out->size - before < size; tries++)
			if (!receive_line(event.data.fd, out))
				break;
	errno = EAGAIN;
	return out->size > before ? (ssize_t)(out->size - before) : -1;
}

static void report_drops(Udp *udp)
{
	uint64_t drops = 0;
	for (size_t i = 0; i < udp->bound.count; i++) {
		uint32_t counters[SK_MEMINFO_VARS] = {0};
		socklen_t size = sizeof counters;
		getsockopt(udp->bound.sockets[i], SOL_SOCKET, SO_MEMINFO, counters, &size);
		drops += counters[SK_MEMINFO_DROPS];
	}
	if (drops > udp->drops_reported)
		log_warning(udp->feed->options->log,
		            "%s: the kernel has dropped %llu datagrams that came too fast; raise "
		            "net.core.rmem_max, or send over TCP to listen://",
		            udp->source.name, (unsigned long long)drops);
	udp->drops_reported = drops;
}

static bool refresh(Source *source, Error *error)
{
	Udp *udp = (Udp *)source;
	if (!udp->drops_reported)
		report_drops(udp);
	feed_catch_up(udp->feed);
	return feed_meet(udp->feed, error) && feed_report(udp->feed, source, error);
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	Feed *feed = ((Udp *)source)->feed;
	Take result = feed_take(feed, chunk, patience, error);
	return result != TAKE_FAILED && feed_report(feed, source, error) ? result : TAKE_FAILED;
}

static void stop(Source *source)
{
	feed_stop(((Udp *)source)->feed);
	source->look_at = 0;
}

static void close_udp(Source *source)
{
	Udp *udp = (Udp *)source;
	report_drops(udp);
	bound_close(&udp->bound);
	feed_destroy(udp->feed);
	free(udp);
}

static bool watch_sockets(const Udp *udp, Error *error)
{
	for (size_t i = 0; i < udp->bound.count; i++) {
		int socket = udp->bound.sockets[i], size = KERNEL_BUFFER_SIZE;
		struct epoll_event event = {.events = EPOLLIN, .data.fd = socket};
		setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
		if (epoll_ctl(udp->feed->descriptor, EPOLL_CTL_ADD, socket, &event) != 0)
			return fail_system(error, "cannot wait for %s", udp->source.name);
	}
	return true;
}

static Source *open_udp(const char *address, const SourceOptions *options, const json_t *saved,
                        Error *error)
{
	static const SourceMethods methods = {
		.refresh = refresh, .take = take, .stop = stop, .close = close_udp};
	(void)saved;
	Udp *udp = allocate_zeroed(1, sizeof *udp);
	udp->feed = feed_create(epoll_create1(EPOLL_CLOEXEC), address, options);
	udp->feed->read = read_datagrams;
	udp->feed->compression = COMPRESSION_NONE;
	udp->source = (Source){.methods = &methods,
	                       .name = udp->feed->stream.name,
	                       .descriptor = udp->feed->descriptor,
	                       .look_at = TIME_MAX};
	if (endpoint_bind(address, SOCK_DGRAM, &udp->bound, error) && watch_sockets(udp, error))
		return &udp->source;
	close_udp(&udp->source);
	return NULL;
}

const Connector udp_connector = {
	"udp://", {.is_live = true, .is_endless = true}, endpoint_check_local, open_udp};
