# The ways that large inputs are worked on give what a few rows at a time on one thread give.

load ../helpers

# events ROWS KEYS: sums of `large` overflow, and those of `real` depend on their order.
events() {
	awk -v rows="$1" -v keys="$2" 'BEGIN {
		print "ts,k,n,price,real,large,user"
		for (i = 0; i < rows; i++) {
			x = (x * 1103 + 12345) % 65521
			printf "%d,%s,%s,%.2f,%se-3,%s,u%d\n", 1700000000 + int(i / 50), (x % 7 ? x % keys : "0" x % keys),
				(x % 11 ? x : ""), x / 100, x, (i % 9000 == 8999 ? "4611686018427387904" : x), x % 5000
		}
	}'
}

# agrees ARGUMENT...: the output is the same in small batches, and on 1, 2 and 5 threads.
agrees() {
	weir "$@" --batch-rows 199 -j 1 >expected
	[[ $(wc -l <expected) -gt 2 ]]
	for threads in 1 2 5; do
		weir "$@" -j "$threads" | cmp expected -
	done
}

@test "sums of few groups keep every digit, through overflows and doubles" {
	events 60000 3 >in.csv
	agrees in.csv --window 10m -g k -a 'count(*), count(n), sum(n), avg(n), sum(price), avg(price),
		sum(real), sum(large), avg(large), min(price), max(user), first(n), last(n), stddev(real)'
}

@test "aggregates that share arguments and filters each get their own rows" {
	events 60000 3 >in.csv
	agrees in.csv -g k -a 'sum(n) filter (where n > 999) as a, count(n) filter (where n > 999) as b,
		sum(n) as c, count(distinct n) filter (where n > 999) as d, count(distinct n) as e'
	diff <(tail -n +2 expected | sort) <(awk -F, 'NR > 1 && $3 != "" {
		c[$2 ""] += $3; e[$2 ""] += !seen[$2, $3]; if ($3 > 999) { a[$2 ""] += $3; b[$2 ""]++; d[$2 ""] += !seen[$2, $3] }
		seen[$2, $3] = 1
	} END { for (k in c) printf "%s,%.0f,%d,%.0f,%d,%d\n", k, a[k], b[k], c[k], d[k], e[k] }' in.csv | sort)
}

@test "sets and lists of one group see their rows in order" {
	events 60000 3 >in.csv
	agrees in.csv --window 5m -a 'count(distinct user), median(n), collect_set(k), collect_list(n), mode(user)'
}

@test "sessions that close together are freed on every thread" {
	events 60000 20000 >in.csv
	weir in.csv --session 5s -g k | sort >expected
	weir in.csv --session 5s -g k --watermark 1s --batch-rows 25000 -j 4 | sort | cmp expected -
}

@test "a sort of several runs is stable on any number of threads" {
	events 200000 3 >in.csv
	agrees in.csv --order-by 'user desc, price'
	tail -n +2 in.csv | LC_ALL=C sort -s -t, -k7,7r -k4,4n | cmp - <(tail -n +2 expected)
}

@test "a join holds its small left side if no result shows the order of the pairs" {
	events 20000 50 >large.csv
	head -n 301 large.csv >small.csv
	local join='from s join l on s.user = l.user and l.n >= s.n group by s.k'
	local tables=(--table s=small.csv --table l=large.csv) most='max(cast(l.n as bigint)) m'
	held() {
		rm -f progress
		weir "${tables[@]}" --sql "select s.k, $1 $join" --progress progress >"$2"
		jq .stages[0].rows progress
	}
	[[ $(held "count(*) n, $most" swapped) == 300 ]]
	[[ $(held "count(*) n, $most, first(l.ts) f" plain) == 20000 ]]
	cut -d, -f1-3 plain | cmp swapped -
	WEIR_MAX_MEMORY=1 weir "${tables[@]}" --sql "select s.k, count(*) n, $most $join" | cmp swapped -
	# Of 1 and 1.0, the maximum is whichever came first.
	[[ $(held 'max(l.price) m' untyped) == 20000 ]]
}

@test "a join whose rows mostly expire with their batch keeps the rest, through a restart too" {
	events 60000 3 >all.csv
	local join=(--join right.csv --how full --on 'l.user = r.user and r.ts between l.ts and l.ts + interval 20 seconds'
		-s 'l.ts as a, r.ts as b, l.n as x, r.n as y' -o csv)
	awk 'NR == 1 || NR % 3' all.csv >left.csv
	awk 'NR == 1 || NR % 2' all.csv >right.csv
	weir left.csv "${join[@]}" | sort >expected
	weir left.csv "${join[@]}" --watermark 1s --batch-rows 20000 -j 4 | sort | cmp expected -

	head -n 30001 all.csv | awk 'NR == 1 || NR % 3' >left.csv
	head -n 30001 all.csv | awk 'NR == 1 || NR % 2' >right.csv
	weir left.csv "${join[@]}" --watermark 1s -c state --to out.csv
	awk 'NR > 30001 && NR % 3' all.csv >>left.csv
	awk 'NR > 30001 && NR % 2' all.csv >>right.csv
	weir left.csv "${join[@]}" --watermark 1s -c state --to out.csv --drain
	sort out.csv | cmp expected -
}

@test "compressed files are unpacked ahead in turn, in step, and from a checkpoint" {
	for part in 1 2 3 4; do
		events 30000 "$part"0 >"part$part.csv"
	done
	gzip -k part?.csv
	weir part?.csv -s 'ts, k, n' -o csv >expected
	weir part?.csv --merge --watermark 1s -s 'ts, k, n' -o csv | sort >merged
	for threads in 2 5; do
		weir part?.csv.gz -s 'ts, k, n' -o csv -j "$threads" | cmp expected -
		weir part?.csv.gz --merge --watermark 1s -s 'ts, k, n' -o csv -j "$threads" | sort | cmp merged -
	done
	head -n 9000 part1.csv >growing.csv
	weir 'growing.csv*' -s 'ts, k, n' -c state --to out.csv
	rm growing.csv
	cp part1.csv.gz growing.csv.1.gz
	weir 'growing.csv*' -s 'ts, k, n' -c state --to out.csv -j 3
	head -n 30001 expected | cmp out.csv -
}

@test "a join that puts off indexing its left rows gives the pairs of one that is on disk" {
	events 90000 3 >in.csv
	local rows="select ts, ts * 1000 + n % 1000 as n, user, rpad(k, 400, '.') k from e" right
	for right in 'max(n) n from l group by ts % 7' 'max(n) n from l group by n % 900' 'max(n) n from l group by n % 9000'; do
		local query=(--table e=in.csv -o csv
			--sql "with l as ($rows) select l.* from l join (select $right) r on l.n = r.n")
		WEIR_MAX_MEMORY=1 weir "${query[@]}" >expected
		[[ $(wc -l <expected) -gt 7 ]]
		weir "${query[@]}" -j 4 | cmp expected -
		weir "${query[@]}" --max-memory 64M | cmp expected -
	done

	# Here the right side starts late, and more left rows follow.
	{ echo n && seq 30000 | sed 's/.*/-/' && seq 1 3 60000; } >late.csv
	{ echo n,m && seq 90000 | awk '{ print $1 % 40000 "," $1 }'; } >early.csv
	query=(early.csv --join late.csv --on "l.n = nullif(r.n, '-')" -s 'l.n, m' --batch-rows 30000 -o csv)
	WEIR_MAX_MEMORY=1 weir "${query[@]}" >expected
	[[ $(wc -l <expected) -gt 10000 ]]
	weir "${query[@]}" -j 4 | cmp expected -
}
