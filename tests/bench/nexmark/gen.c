/* Writes a reproducible Nexmark auction stream: gen EVENTS FOLDER [RATE [SEED]].
 * FOLDER gets person.jsonl, auction.jsonl and bid.jsonl, each in order of event time,
 * and side.jsonl, the fixed table of query 13. RATE is events to a second of event time.
 * At the default of 1000, a 10-second window holds 9,200 bids, an auction lasts up to
 * 3.3 s, and a bidder is active for 50 s, so that a 10-second gap does split sessions.
 * The distributions are Nexmark's; the random numbers and the names are not. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
	ROUND = 50,      /* events in a round: a person, three auctions, and then bids */
	AUCTIONS = 3,    /* in a round */
	FIRST_ID = 1000, /* of people and of auctions */
	HOT_EVERY = 100, /* the hot key changes after this many new ids */
	OPEN = 100,      /* ordinary bids go to about this many of the newest auctions */
	ACTIVE = 1000,   /* ordinary sellers and bidders are this many of the newest people */
	LEAD = 10,       /* a reference may be this far ahead of the newest id */
	CHANNELS = 10000,
	HOT_CHANNELS = 4,
	SIDE_ROWS = 10000,
	FILLER = 1 << 20,
};
#define START_MS 1767225600000 /* 2026-01-01T00:00:00Z */
#define PICK(list) (list)[below(sizeof(list) / sizeof *(list))]

static uint64_t state;
static long rate = 1000;
static char filler[FILLER];
static struct {
	char name[16], url[96];
} channels[HOT_CHANNELS + CHANNELS];

/* C fixes no order for arguments, so no call below passes two random values. */
static long below(long bound)
{
	uint64_t z = state += 0x9e3779b97f4a7c15u;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
	z = (z ^ z >> 27) * 0x94d049bb133111ebu;
	return (z ^ z >> 31) % bound;
}

/* From 100 to 100,000,000, even on a logarithmic scale. It only multiplies, so no libm can change
 * it. */
static long price(void)
{
	double value = 100, factor = 1.000000012866697; /* a million to the power 2^-30 */
	for (long bits = below(1 << 30); bits; bits >>= 1, factor *= factor)
		value *= bits & 1 ? factor : 1;
	return value;
}

/* From 3 to size - 1 letters, of which one in 13, but neither end, is the gap. Returns the length.
 */
static int word(char *out, int size, char gap)
{
	int length = 3 + below(size - 3);
	for (int i = 0; i < length; i++)
		out[i] = i > 0 && i < length - 1 && !below(13) ? gap : 'a' + below(26);
	out[length] = 0;
	return length;
}

static long time_of(long event)
{
	return START_MS + event * 1000 / rate;
}

static void put_time(FILE *out, const char *name, long ms)
{
	char text[32];
	struct tm tm;
	strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&(time_t){ms / 1000}, &tm));
	fprintf(out, "\"%s\":\"%s.%03ldZ\",", name, text, ms % 1000);
}

/* Ends a record with `mean` letters of padding, give or take a fifth. */
static void put_extra(FILE *out, int mean)
{
	int spread = (mean + 2) / 5, length = mean - spread + below(2 * spread);
	fprintf(out, "\"extra\":\"%.*s\"}\n", length, filler + below(FILLER - length));
}

/* Three times in four the hot person, whose place in the newest hundred is `hot`. */
static long someone(long newest, int hot)
{
	long active = newest < ACTIVE ? newest + 1 : ACTIVE;
	return FIRST_ID + (below(4) ? newest - newest % HOT_EVERY + hot
	                            : newest + 1 - active + below(active + LEAD));
}

static void put_person(FILE *out, long event)
{
	static const char *given[] = {"Ada",   "Bruno", "Chen", "Dara",  "Emeka", "Farah",
	                              "Goran", "Hana",  "Ivan", "Jules", "Kiran"};
	static const char *family[] = {"Alvarez", "Brandt", "Costa",  "Dubois", "Eriksen",
	                               "Fujita",  "Grant",  "Haddad", "Ivers"};
	static const char *cities[] = {"Tucson", "Sacramento", "Santa Barbara", "Nampa", "Eugene",
	                               "Salem",  "Spokane",    "Tacoma",        "Yuma",  "Laramie"};
	static const char *states[] = {"AZ", "CA", "ID", "OR", "WA", "WY"};
	const char *first = PICK(given), *last = PICK(family), *city = PICK(cities),
			   *region = PICK(states);
	char user[7], host[5];
	int used = 8 + strlen(first) + 1 + strlen(last) + 5 + 19 + strlen(city) + 2;
	used += word(user, sizeof user, ' ');
	used += word(host, sizeof host, ' ');
	long card = below(10000000000000000);
	fprintf(out, "{\"id\":%ld,\"name\":\"%s %s\",\"emailAddress\":\"%s@%s.com\",",
	        FIRST_ID + event / ROUND, first, last, user, host);
	fprintf(out, "\"creditCard\":\"%04ld %04ld %04ld %04ld\",\"city\":\"%s\",\"state\":\"%s\",",
	        card / 1000000000000, card / 100000000 % 10000, card / 10000 % 10000, card % 10000,
	        city, region);
	put_time(out, "dateTime", time_of(event));
	put_extra(out, 200 - used);
}

static void put_auction(FILE *out, long event)
{
	char item[20], description[100];
	int used = 48 + word(item, sizeof item, ' ');
	used += word(description, sizeof description, ' ');
	long opening = price(), reserve = opening + price(), seller = someone(event / ROUND, 0),
		 category = 10 + below(5);
	/* On average, an auction lasts until OPEN more have begun. */
	long now = time_of(event), mean_life = time_of(event + OPEN * ROUND / AUCTIONS) - now;
	fprintf(out,
	        "{\"id\":%ld,\"itemName\":\"%s\",\"description\":\"%s\",\"initialBid\":%ld,\"reserve\":"
	        "%ld,",
	        FIRST_ID + event / ROUND * AUCTIONS + event % ROUND - 1, item, description, opening,
	        reserve);
	put_time(out, "dateTime", now);
	put_time(out, "expires", now + 1 + below(mean_life ? 2 * mean_life : 1));
	fprintf(out, "\"seller\":%ld,\"category\":%ld,", seller, category);
	put_extra(out, 500 - used);
}

static void put_bid(FILE *out, long event)
{
	long newest = event / ROUND * AUCTIONS + AUCTIONS - 1,
		 oldest = newest > OPEN ? newest - OPEN : 0;
	long auction =
		below(2) ? newest - newest % HOT_EVERY : oldest + below(newest - oldest + 1 + LEAD);
	long bidder = someone(event / ROUND, 1), amount = price();
	long channel = below(2) ? below(HOT_CHANNELS) : HOT_CHANNELS + below(CHANNELS);
	fprintf(out, "{\"auction\":%ld,\"bidder\":%ld,\"price\":%ld,\"channel\":\"%s\",\"url\":\"%s\",",
	        FIRST_ID + auction, bidder, amount, channels[channel].name, channels[channel].url);
	put_time(out, "dateTime", time_of(event));
	put_extra(out, 100 - 32);
}

/* Each channel has one URL. Nine in ten of the ordinary ones carry an id in it. */
static void make_channels(void)
{
	static const char *hot[HOT_CHANNELS] = {"Google", "Facebook", "Baidu", "Apple"};
	for (int i = 0; i < HOT_CHANNELS + CHANNELS; i++) {
		char dirs[3][5], *url = channels[i].url;
		for (int level = 0; level < 3; level++)
			word(dirs[level], sizeof dirs[level], '_');
		url += sprintf(url, "https://www.example.com/%.4s/%.4s/%.4s/item.htm?query=1", dirs[0],
		               dirs[1], dirs[2]);
		if (i < HOT_CHANNELS) {
			sprintf(channels[i].name, "%s", hot[i]);
			continue;
		}
		sprintf(channels[i].name, "channel-%d", i - HOT_CHANNELS);
		if (below(10))
			sprintf(url, "&channel_id=%ld", below(INT32_MAX));
	}
}

static FILE *create(const char *folder, const char *table)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/%s.jsonl", folder, table);
	FILE *file = fopen(path, "w");
	if (!file) {
		perror(path);
		exit(1);
	}
	return file;
}

static int failed(FILE *file)
{
	int earlier = ferror(file);
	if (!fclose(file) && !earlier)
		return 0;
	perror("gen: write");
	return 1;
}

int main(int argc, char **argv)
{
	long events = argc > 2 ? atol(argv[1]) : 0;
	if (argc > 3)
		rate = atol(argv[3]);
	if (events < 1 || rate < 1) {
		fputs("usage: gen EVENTS FOLDER [RATE [SEED]]\n", stderr);
		return 2;
	}
	state = argc > 4 ? strtoull(argv[4], NULL, 10) : 1;
	mkdir(argv[2], 0777);
	FILE *person = create(argv[2], "person"), *auction = create(argv[2], "auction");
	FILE *bid = create(argv[2], "bid"), *side = create(argv[2], "side");
	for (int i = 0; i < FILLER; i++)
		filler[i] = 'a' + below(26);
	make_channels();
	for (int key = 0; key < SIDE_ROWS; key++)
		fprintf(side, "{\"key\":%d,\"value\":\"%d\"}\n", key, key);
	for (long event = 0; event < events; event++) {
		if (event % ROUND == 0)
			put_person(person, event);
		else if (event % ROUND <= AUCTIONS)
			put_auction(auction, event);
		else
			put_bid(bid, event);
	}
	return failed(person) | failed(auction) | failed(bid) | failed(side);
}
