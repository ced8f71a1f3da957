#!/usr/bin/env bats
# Stages, modes and sinks in combination.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	printf '%s\n' ts,id,v 1700000001,a,1 1700000005,b,2 1700000012,a,3 >left.csv
	printf '%s\n' ts,id,v 1700000002,a,10 1700000026,d,40 >right.csv
	printf '%s\n' id,name a,Ann b,Bob >names.csv
}

@test "the first complete table after a lookup has its header" {
	run -0 weir left.csv -g id --lookup names.csv --on id -m complete
	same "$output" id,count,name a,2,Ann b,1,Bob
	weir left.csv -g id --lookup names.csv --on id -m complete -c state --to out.csv
	same "$(<out.csv)" id,count,name a,2,Ann b,1,Bob
	run -0 weir left.csv -g id --lookup names.csv --on id -w 'count > 9' -m complete
	same "$output" id,count,name
}

@test "a side of a join that is empty on the first run keeps its columns later" {
	mkdir later
	weir -q left.csv --join later/ --on id -c state --to out.csv
	cp names.csv later/
	weir -q left.csv --join later/ --on id -c state --to out.csv
	same "$(sort out.csv)" 1700000001,a,1,Ann 1700000005,b,2,Bob 1700000012,a,3,Ann ts,id,v,name
}

@test "groups are upserted by their keys after a lookup, also in a later run" {
	local query=(left.csv -g id --lookup names.csv --on id -m update -c state --to sqlite:out.db:t)
	weir "${query[@]}" --batch-rows 1
	echo 1700000013,b,4 >>left.csv
	weir "${query[@]}"
	same "$(sqlite3 out.db 'select * from t order by id')" 'a|2|Ann' 'b|2|Bob'
}

@test "rows that would replace one another in SQLite are refused" {
	run -2 weir left.csv -g id -a 'collect_list(v) as vs' --explode vs -m update --to sqlite:out.db:t
	holds "$output" 'use -m complete'
}

@test "--limit ends both sides of a join" {
	run -0 timeout 60 "$WEIR" -q rate://1000 --join rate://1000 --on value --limit 2 -s value
	same "$output" value 0 1
}

@test "after --limit, endless input can be sorted and summed" {
	run -0 timeout 60 "$WEIR" rate://1000 --limit 5 --order-by 'value desc' --limit 2 -a 'sum(value)'
	same "$output" sum_value 7
}

@test "a column selected beside * replaces no field, and no two share a name" {
	run -0 weir left.csv --join right.csv --on id -s 'l.*, r.v' --limit 1
	same "$output" ts,id,v,r.v 1700000001,a,1,10
	run -0 weir -s '*, user.id' <<<'{"id":1,"user":{"id":2}}'
	same "$output" '{"id":1,"user":{"id":2},"user.id":2}'
	run -0 weir names.csv --lookup names.csv --on id -s 'r.*, l.*' --limit 1
	same "$output" id,name,l.id,l.name a,Ann,a,Ann
	run -0 weir names.csv --lookup names.csv --on id --lookup names.csv --on id --limit 1 -o json
	same "$output" '{"id":"a","name":"Ann","r.name":"Ann","r.r.name":"Ann"}'
}

@test "a window says when it does not go by the time that it seems to" {
	run -0 --separate-stderr weir left.csv --with 'ts + interval 1 hour as ts' --window 1h
	holds "$stderr" 'use -t EXPR'
	run -0 --separate-stderr weir left.csv --join right.csv --on id --how full --window 1h
	holds "$stderr" 'leaves out rows that only the right side'
	run -0 --separate-stderr weir left.csv -s 'ts, id' --window 1h
	[ -z "$stderr" ]
}

@test "a shared name of a full join stays merged, after --select and in the next join" {
	printf '%s\n' id,z d,1 q,2 >third.csv
	run -0 weir left.csv -s id --dedup id --join right.csv --on id --how full -s 'id, l.id as left'
	same "$output" id,left a,a b,b d,
	run -0 weir left.csv --join right.csv --on id --how right --lookup third.csv --on id -s id,z
	same "$output" id,z a, a, d,1
	run -0 weir names.csv --join right.csv --on id --how full --join third.csv --on id --how full \
		-s id,v,z --order-by id
	same "$output" id,v,z a,10, b,, d,40,1 q,,2
}

@test "a --key that is a member replaces no other field" {
	run -0 weir --key user.id --state 'n = 1' <<<'{"id":1,"user":{"id":2}}'
	same "$output" '{"id":1,"user":{"id":2},"user.id":2,"n":1,"timed_out":false}'
	run -0 weir left.csv --join right.csv --on id --key r.v --state 'n = 1' --limit 1 -o json
	same "$output" '{"ts":1700000001,"id":"a","v":1,"r.ts":1700000002,"r.v":10,"n":1,"timed_out":false}'
}

@test "a name that is gone, or a line that looks like a header, gets a remedy" {
	run -2 weir left.csv --join right.csv --on id -s 'r.v' -w 'r.v > 1'
	holds "$output" "name a column without 'r.'"
	run -2 weir --explode 'split(line, " ") as word' -g word <<<$'hello, world\nagain, then'
	holds "$output" 'add -i text'
	run -2 weir left.csv --join right.csv --on id -s nothing
	holds "$output" 'there are ts, id, v ('
}

@test "a join says which silent side it waits for, and then goes on" {
	mkfifo side
	"$WEIR" left.csv --join - --on id -s name <side >out 2>err 3>&- &
	exec 5>side
	eventually grep -q 'standard input has sent nothing' err
	cat names.csv >&5
	exec 5>&-
	wait $!
	same "$(<out)" name Ann Bob Ann
}

@test "an empty left side leaves the right's shared name alone" {
	run -0 weir /dev/null --join names.csv --on id --how right -s 'id, l.id, r.id'
	same "$output" id,l.id,r.id a,,a b,,b
}
