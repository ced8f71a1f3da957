#!/usr/bin/env bats
# Names, columns, windows and batches on files.

load helpers

@test "columns are named after what they hold" {
	printf '{"ts":0,"req":{"method":"GET","size":3}}\n' >in.json
	run -0 weir in.json -o csv -g 'req.method, hour(ts)' -a 'count(*), sum(req.size), count(distinct ts), max(ts) > 1'
	same "$output" 'method,hour_ts,count,sum_size,count_distinct_ts,max(ts) > 1' GET,0,1,3,1,false
}

@test "a later stage may name a key or an aggregate by its expression" {
	printf 'k,n\nA,1\na,2\nb,9\n' >in.csv
	run -0 weir in.csv -g 'lower(k) as key' -a 'count(*) as rows' -w "COUNT(*) > 1 and lower(k) = 'a'"
	same "$output" key,rows a,2
	run -0 weir in.csv -g k --top '1:sum(n)'
	same "$output" k,count b,1
}

@test "--with replaces a field in its place, and each entry sees those before it" {
	printf 'a,B,c\n1,2,3\n' >in.csv
	run -0 weir in.csv --with 'b * 10 as b, b + 1 as d'
	same "$output" a,B,c,d 1,20,3,21
}

@test "a dotted header needs no backticks" {
	printf 'http.status\n200\n' >in.csv
	run -0 weir in.csv -w 'http.status = 200' -a 'count(*)'
	same "$output" count 1
}

@test "a name that no header has is an error, and one that no record has a warning" {
	printf 'status\n200\n' >in.csv
	run -2 weir in.csv -g stauts
	holds "$output" 'did you mean status?'
	printf '{"status":200}\n' >in.json
	run -0 weir in.json -g stauts
	holds "$output" "has had a field 'stauts'; did you mean status?"
	printf '{"user":{"id":1}}\n{}\n' >nested.json
	run -0 weir nested.json -s 'user.id, user.ip'
	holds "$output" 'no record has had a value for user.ip'
	[[ $output != *'for user.id'* ]]
}

@test "the event time is ordered as a time, and a field that is none keeps its meaning" {
	printf 'ts,n\n2024-01-01T00:00:05.100Z,1\n2024-01-01T00:00:05Z,2\n2024-01-01T01:00:00+02:00,3\n' >in.csv
	run -0 weir in.csv --order-by ts -s n
	same "$output" n 3 2 1
	printf 'time\n0.25\n10\n9\n' >seconds.csv
	run -0 weir seconds.csv -a 'max(time)'
	same "$output" max_time 10
}

@test "rows come by window, then key: null, numbers by value, then text" {
	printf 'ts,k\n61,b\n1,b\n2,10\n3,9\n4,\n5,007\n6,7\n' >in.csv
	run -0 weir in.csv --window 1m -g k -s 'minute(window_start) as m, k'
	same "$output" m,k 0, 0,7 0,007 0,9 0,10 0,b 1,b
}

@test "first and last follow arrival in a sliding window" {
	printf 'ts,n\n15,1\n5,2\n' >in.csv
	run -0 weir in.csv --window 20s --slide 10s -a 'first(n), last(n)' -s 'first_n, last_n'
	same "$output" first_n,last_n 2,2 1,2 1,1
}

@test "a stray date does not make --fill write for ever" {
	printf 'ts\n1971-01-01\n2024-01-01\n2024-01-01 00:00:02\n' >in.csv
	run -0 --separate-stderr weir in.csv --window 1s --fill -s count
	same "$output" count 1 1 0 1
	holds "${stderr-}" 'is there a stray date?'
}

@test "a row with no event time is reported" {
	printf 'ts,n\n1,1\n,2\nsoon,3\n' >in.csv
	run -0 weir in.csv --window 1m -s count
	holds "$output" 'in.csv:3: ts: the row has no event time'
	holds "$output" "in.csv:4: ts: 'soon'"
}

@test "a join writes a shared name once, and a clash under the right's name" {
	printf 'k,v\na,1\nb,2\n' >l.csv
	printf 'k,v,w\nb,3,4\nc,5,6\n' >r.csv
	run -0 weir l.csv --join r.csv --on k --how full --order-by k
	same "$output" k,v,r.v,w a,1,, b,2,3,4 c,,5,6
	run -0 weir l.csv --lookup r.csv --join-as t --on 'l.k = t.k' --how inner -s 'l.v, t.v, w'
	same "$output" v,t.v,w 2,3,4
}

@test "what could never be written is refused before any input is read" {
	run -2 weir missing.csv --follow --window 1m
	holds "$output" '--watermark'
	run -2 weir missing.csv -c state -g k
	holds "$output" '--drain'
	run -2 weir missing.csv --follow --order-by k
	run -2 weir missing.csv -m complete -s k
	run -2 weir missing.csv -m update --session 1m -g k
	run -2 weir missing.csv -m update -g k --top 3
	run -2 weir missing.csv -m update -g k --then -g count
	run -2 weir missing.csv --follow --watermark 1m --join other.csv --on k --how left
	holds "$output" 'between l.ts and l.ts + interval'
	[ ! -e state ]
}

@test "--batch-files and --batch-rows cut batches, and decide what is late" {
	mkdir in
	printf 'ts\n100\n' >in/a.csv
	printf 'ts\n1\n2\n' >in/b.csv
	run -0 weir in --window 10s --watermark 0s -s count
	same "$output" count 2 1
	run -0 weir in --window 10s --watermark 0s -s count --batch-files 1 -q
	same "$output" count 1
	run -0 weir in --batch-rows 2 --batch-column b
	same "$output" b,ts 0,100 0,1 1,2
}

# Quoted newlines fall on chunk edges, so that workers guess wrongly where records begin.
many_chunks() {
	awk 'BEGIN {
		srand(1); print "ts,k,x,note"
		for (i = 1; i <= 40000; i++) {
			note = rand() < 0.5 ? "plain" : "\"one\n1,2,3,4\n\"\"three\"\"\n\""
			printf "%d,k%d,%.3e,%s%s\n", i - rand() * 99, rand() * 5000, rand(), note, i % 9000 ? "" : ",extra"
		}
	}' >in.csv
}

@test "any number of threads gives the same bytes, messages included" {
	many_chunks
	for query in '-s k,note,_line' '--window 1h --slide 20m -g k -a sum(x),last(note)' \
		'--batch-rows 7001 --watermark 10s --window 1m -a avg(x) --batch-column b'; do
		read -ra words <<<"$query"
		weir in.csv -j 1 "${words[@]}" >one 2>one.err
		for threads in 2 7; do
			weir in.csv -j "$threads" "${words[@]}" >many 2>many.err
			cmp one many
			cmp one.err many.err
		done
	done
}

@test "line numbers are right across chunks, from a file and a pipe" {
	many_chunks
	expected=$(grep -n '^[0-9-]*,k' in.csv | tail -n 1 | cut -d: -f1)
	run -0 --separate-stderr weir in.csv -j 3 -a 'max(_line)'
	same "$output" max__line "$expected"
	run -0 --separate-stderr weir -j 3 -a 'max(_line)' < <(cat in.csv)
	same "$output" max__line "$expected"
}

@test "a line that is too long costs only itself" {
	{
		printf 'a,b\n1,2\n'
		head -c 3000000 /dev/zero | tr '\0' x
		printf '\n3,4\n'
	} >in.csv
	for limit in 1K 1M; do
		run -0 --separate-stderr weir in.csv --max-record "$limit" -s 'a, _line'
		same "$output" a,_line 1,2 3,4
		holds "${stderr-}" 'in.csv:3: '
		holds "${stderr-}" '1 malformed row'
	done
}

@test "--strict stops at the first bad row, -q hides it, and --rejects keeps it" {
	printf '{"a":1}\noops\n{"a":2}\n' >in.json
	run -1 --separate-stderr weir in.json --strict
	holds "${stderr-}" 'in.json:2: '
	[[ $output != *2* ]]
	run -0 weir in.json -q --rejects bad.jsonl
	same "$output" '{"a":1}' '{"a":2}'
	run -0 jq -c '[.file, .line, .kind, .raw]' bad.jsonl
	same "$output" '["in.json",2,"malformed","oops"]'
}

@test "empty input is no error" {
	run -0 weir -a 'count(*)' </dev/null
	same "$output" count 0
	run -0 weir --window 1m -g k </dev/null
}

@test "--describe shows the format, the order and a command that runs" {
	printf 'Time,level,ms\n2024-01-01 10:00:30,info,3\n2024-01-01 10:00:10,warn,4.5\n' >"it's.csv"
	run -0 weir --describe "it's.csv"
	holds "$output" 'format      csv'
	holds "$output" 'number  3, 4.5'
	holds "$output" 'out of order, by up to 20s'
	run -0 eval "$(sed -n 's/^try  *//p' <<<"$output")"
	holds "$output" ',warn,1'
}

@test "--explain shows the fields read and what bounds the state" {
	printf 'ts,k,unused\n1,a,b\n' >in.csv
	run -0 weir in.csv --explain --dedup k --window 1m
	holds "$output" 'unbounded without --watermark'
	[[ $output != *unused* ]]
	run -0 weir in.csv --explain --watermark 1m --window 1m
	holds "$output" 'bounded by the watermark'
}

@test "an event time in epoch seconds compares with a date as a time" {
	printf 'ts\n1767225599\n1767225600\n' >in.csv
	same "$(weir in.csv -w "ts >= '2026-01-01'")" ts 1767225600
}

@test "the set functions match a field with a string of the same spelling" {
	printf 'a,b\n12,012\n' >in.csv
	same "$(weir in.csv -s "size(array_union(array(a, b), split('12,x', ','))) as n")" n 3
	same "$(weir in.csv -s "array_except(array(a, b), array('12'))[0] as rest")" rest 012
}

@test "a column named before * moves to the front, and is not written twice" {
	same "$(printf 'a,b,c\n1,2,3\n' | weir -s 'b, *')" b,a,c 2,1,3
	same "$(echo '{"a":1,"b":2}' | weir -s 'b + 1 as b, *')" '{"b":3,"a":1}'
}

@test "--describe tells times, booleans and nested values from text, and finds a time to try" {
	printf '{"seen at":"2024-01-01T10:00:%s","ok":true,"user":{"id":1}}\n' 00Z 05Z >in.json
	run -0 weir --describe in.json
	holds "$output" 'time    2024-01-01T10:00:00Z'
	holds "$output" 'boolean true'
	holds "$output" 'json    {"id":1}'
	run -0 eval "$(sed -n 's/^try  *//p' <<<"$output")"
	holds "$output" '"window_end":"2024-01-01T10:00:06Z","count":1'
}

@test "a stray text file among tables is pointed out" {
	mkdir in
	printf 'a,b\n1,2\n' >in/1.csv
	echo 'read me first' >in/README
	holds "$(weir in -a 'count(*)' 2>&1)" 'in/README is read as plain text, unlike the rest'
}

@test "a bad value is reported and rejected once, however often it is used" {
	printf 'k,v\na,x\na,1\n' >in.csv
	weir in.csv -a 'sum(v), avg(v), max(v + 1)' --rejects rejects 2>err
	same "$(cat err)" "weir: in.csv:2: v: 'x' is not a number" 'weir: 1 bad value in rows that went on'
	same "$(jq .line rejects)" 2
}

@test "sliding windows that share their panes count as those that do not" {
	many_chunks
	query=(in.csv -q -w 'ts < 9000 or ts > 14000' --window 50m --slide 70s -g 'length(k) as size')
	weir "${query[@]}" -a 'count(*), sum(ts)' >shared
	weir "${query[@]}" -a 'count(*), sum(ts), first(ts)' | cut -d, -f1-5 >apart
	cmp shared apart
	[ "$(wc -l <shared)" -gt 1000 ]
}
