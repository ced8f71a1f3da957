#!/usr/bin/env bats
# Split lines and wrapped records, on many cores and from one run to the next.

load ../helpers

@test "wrapped records are neither lost nor repeated when a run ends inside the wrapper" {
	echo '{"resourceLogs":[]}' >in.json
	printf '{"resourceLogs":[{"resource":{"attributes":[{"key":"k","value":{"intValue":7}}]},\n' >>in.json
	printf '"scopeLogs":[{"scope":{},"logRecords":[{"n":1},{"n":2},\n{"n":3},\n' >>in.json
	local query=(in.json -i otlp -s 'k, n' -o logfmt --batch-rows 2 -c state)
	same "$(weir "${query[@]}")" $'k=7 n=1\nk=7 n=2\nk=7 n=3'
	printf '{"n":4}]}]}]}\n' >>in.json
	same "$(weir "${query[@]}")" 'k=7 n=4'
	same "$(weir "${query[@]}")" ''
}

@test "a piece that was read ahead is not read again by the next run" {
	printf '2025-04-02T08:10:00Z %s\n' 'stdout P a' 'stderr P b' 'stdout F c' >in.log
	local query=(in.log -s log -o logfmt -c state)
	same "$(weir "${query[@]}")" 'log=ac'
	printf '2025-04-02T08:10:01Z %s\n' 'stderr F d' 'stdout F e' >>in.log
	same "$(weir "${query[@]}")" $'log=bd\nlog=e'
}

@test "a wrapper may be larger than --max-record" {
	{
		printf '{"Records":['
		seq -s, -f '{"eventTime":"2025-04-02T08:10:00Z","n":%g}' 20000 | tr -d '\n'
		printf ']}'
	} >in.json
	run -0 weir in.json --max-record 1KiB --window 1h -a 'count(*) as n, sum(n) as sum' -s 'n, sum' -o logfmt
	same "$output" 'n=20000 sum=200010000'
}

@test "payloads of mixed formats are read alike by any number of workers" {
	awk 'BEGIN {
		for (n = 0; n < 3000; n++) {
			time = "2025-04-02T08:10:00.000000000Z"
			print time " stdout P {\"level\":\"warn\",\"n\":"
			print time " stderr F level=info n=" n
			print time " stdout F " n "}"
			print time " stdout F plain text"
		}
	}' >in.log
	for workers in 1 4; do
		run -0 weir in.log -j "$workers" -g level -a 'count(*) as lines, sum(n) as sum' -o csv
		same "$output" $'level,lines,sum\n,3000,\ninfo,3000,4498500\nwarn,3000,4498500'
	done
}

@test "journalctl's headings are no bad rows, wherever they come" {
	{
		seq -f 'Apr 02 08:10:00 gate app[%g]: up' 40
		echo '-- Boot 0123456789abcdef0123456789abcdef --'
		echo 'Apr 02 08:11:00 gate kernel: up'
	} >in.log
	run -0 weir in.log -a 'count(*) as n' -o logfmt
	same "$output" 'n=41'
}

@test "the last value before an enriched audit record's own fields is whole" {
	printf "type=USER_AUTH msg=audit(1743581400.120:5): uid=0 msg='op=login res=failed'\035UID=\"root\"\n" >in.log
	same "$(weir in.log -s res)" 'res=failed'
}

@test "a payload is read alike whether its prefix is new or common" {
	sed -n 's/^sample: /2025-04-02T08:10:00Z stdout F /p' "$ROOT"/src/logformat/builtin/*.format >once.log
	weir once.log -i cri -j 1 -o json >once.json
	for _ in {1..25}; do
		cat once.log >>many.log
		cat once.json >>expected
	done
	weir many.log -i cri -j 1 -o json | cmp expected -
	[[ $(grep -c '"level"' once.json) -gt 50 ]]
}
