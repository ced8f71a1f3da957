#!/usr/bin/env bats
# Builds: plain asan
# Kafka, against librdkafka's mock cluster, checked with kcat. The mock speaks the protocol over
# loopback; it has no TLS, SASL, replication or real transactions. TSan cannot see inside the library.

load helpers
load sources

# cluster TOPIC:PARTITIONS...: sets $BROKER.
cluster() {
	mkfifo orders answers
	"$TOOLS/mock-kafka" "$@" <orders >answers 3>&- &
	disown # it ends when the test closes its input
	exec 7>orders 8<answers
	read -r BROKER <&8
}

broker() {
	echo "$*" >&7
	read -r <&8
}

# produce TOPIC PARTITION [KCAT-OPTION]...
produce() {
	kcat -P -b "$BROKER" -t "$1" -p "$2" "${@:3}"
}

consume() {
	kcat -C -b "$BROKER" -t "$1" -e -q "${@:2}"
}

@test "every partition of each topic is read to its end, and then only what is new" {
	cluster a:3 b:1
	rows 1 100 | produce a 0
	rows 101 200 | produce a 2
	weir "kafka://$BROKER/a" -c state --to out.csv
	has_ids out.csv 200
	weir "kafka://$BROKER/a" -c state --to out.csv
	rows 201 210 | produce a 1
	rows 211 220 | produce a 2
	rows 221 230 | produce b 0
	weir "kafka://$BROKER/a,b" -c state --to out.csv
	has_ids out.csv 230
}

@test "an empty topic is empty input" {
	cluster a:2
	run -0 weir "kafka://$BROKER/a"
	same "$output" ''
}

@test "rows answer to their topic, partition, offset, key and time" {
	cluster a:2
	printf 'k|{"id":1}\ngone|\n{"id":2}\n' | produce a 1 -K '|' -Z
	same "$(weir "kafka://$BROKER/a" -s 'id, _topic, _partition, _offset, _key' -o csv)" \
		id,_topic,_partition,_offset,_key 1,a,1,0,k 2,a,1,2,
	same "$(weir "kafka://$BROKER/a" -s 'unix_millis(_timestamp) as t' -o csv)" \
		t "$(consume a -f '%T\n' | sed 2d)"
}

@test "a broken message costs only itself" {
	cluster a:1
	printf '{"id":1}\n{"id":\n{"id":2}\n' | produce a 0
	run -0 weir "kafka://$BROKER/a" --to out.csv
	holds "$output" malformed
	has_ids out.csv 2
}

@test "messages may be CSV in another encoding" {
	cluster a:1
	printf '1,Zo\xeb\n' | produce a 0
	same "$(weir "kafka://$BROKER/a" --header id,name --encoding latin1)" id,name 1,Zoë
}

@test "--kafka-start latest is fixed by the first run" {
	cluster a:2
	rows 90 99 | produce a 0
	weir "kafka://$BROKER/a" --kafka-start latest -c state --to out.csv
	rows 1 2 | produce a 0
	rows 3 4 | produce a 1
	weir "kafka://$BROKER/a" --kafka-start latest -c state --to out.csv
	has_ids out.csv 4
}

@test "under a limit, partitions advance in proportion" {
	cluster a:2
	rows 1 300 | produce a 0
	rows 301 400 | produce a 1
	same "$(weir "kafka://$BROKER/a" --batch-rows 200 --batch-column batch -g '_partition as p' \
		-m update -o csv)" batch,p,count 0,0,150 0,1,50 1,0,300 1,1,100
}

@test "expired offsets are an error, until the user says to go on" {
	cluster a:1
	rows 1 1 | produce a 0
	weir "kafka://$BROKER/a" -c state -s id >/dev/null
	# The mock keeps 5 MB of a partition.
	seq -f "{\"id\":%.0f,\"pad\":\"$(printf %01000d 0)\"}" 2 8000 | produce a 0
	run -1 weir "kafka://$BROKER/a" -c state -s id
	holds "$output" 'a partition 0: offsets 1 to'
	holds "$output" 'auto.offset.reset=earliest'
	run -0 --separate-stderr weir "kafka://$BROKER/a" -c state -s id \
		--kafka-option auto.offset.reset=earliest
	holds "${stderr:?}" 'expired before they were read'
	same "${lines[-1]}" '{"id":8000}'
}

@test "a broker that is down is an error, with the reason" {
	cluster a:1
	broker down
	run -1 weir "kafka://$BROKER/a"
	holds "$output" "cannot read kafka://$BROKER/a"
	holds "$output" 'Connection refused'
}

@test "--follow outlasts the broker, and waits for a topic to be readable" {
	cluster a:2 b:1
	rows 1 10 | produce a 0
	rows 11 20 | produce b 0
	broker refuse b
	start "kafka://$BROKER/a,b" --follow --to out.csv
	eventually has_text errors 'cannot read the topic b'
	broker allow b
	eventually has_ids out.csv 20
	broker down
	eventually has_text errors "cannot read kafka://$BROKER"
	broker up
	rows 21 30 | produce a 1
	eventually has_ids out.csv 30
	eventually is_idle
	stop
}

@test "secrets reach neither the checkpoint nor a message" {
	cluster a:1
	rows 1 1 | produce a 0
	printf '# the login\nsasl.password = hunter2\n' >login.properties
	weir "kafka://$BROKER/a" -c state --kafka-option login.properties \
		--kafka-option ssl.key.password=hunter2 --progress progress >out 2>&1
	local option
	for option in security.protocol=hunter2 sasl.pasword=hunter2 hunter2; do
		run ! weir "kafka://$BROKER/a" --kafka-option $option
		echo "$output" >>out
	done
	run -2 weir "kafka://me:hunter2@$BROKER/a"
	echo "$output" >>out
	has_text out "no setting 'sasl.pasword'"
	run -1 grep -r hunter2 state progress out
}

@test "from Kafka to Kafka, with keys" {
	cluster a:1 b:1
	rows 1 3 | produce a 0
	weir "kafka://$BROKER/a" -w 'id != 2' --to "kafka://$BROKER/b" --message-key 'id * 10'
	same "$(consume b -K ' ')" '10 {"id":1}' '30 {"id":3}'
}

@test "from Kafka to SQLite, killed at random and with the broker bounced, counts each message once" {
	cluster a:3
	RANDOM=${SEED:-1}
	local job=("kafka://$BROKER/a" -c state -g 'id % 100 as key' -a 'count(*) as n, sum(id) as ids'
		-m update --batch-rows 70 --to sqlite:out.db:counts) round
	for round in {0..19}; do
		start "${job[@]}" --follow
		rows $((round * 500 + 1)) $((round * 500 + 500)) | produce a $((RANDOM % 3))
		((round % 5 != 2)) || broker down
		sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
		((round % 5 != 2)) || broker up
		sleep "0.0$((RANDOM % 10))"
		kill -9 "$PID"
		wait "$PID" || true
	done
	weir "${job[@]}"
	same "$(sqlite3 out.db 'select count(*), min(n), max(n), sum(ids) from counts')" \
		'100|100|100|50005000'
}

# LeakSanitizer cannot run under strace.
sweep() {
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 "$ROOT/tests/tools/sweep" "$@"
}

@test "the source survives a kill or a failure at each step of a commit" {
	cluster a:2
	rows 1 20 | produce a 0
	rows 21 30 | produce a 1
	sweep --calls 'rename|fsync' -- "kafka://$BROKER/a" --batch-rows 10 -g 'id % 3 as key' \
		-a 'count(*), sum(id)' -m update --to out.csv
}

@test "the sink loses no row to a kill or a failure at any commit" {
	cluster
	sweep --calls rename --read "kcat -C -b $BROKER -t {} -e -q -X fetch.wait.max.ms=10 | sort" -- \
		../left --to "kafka://$BROKER/{}"
}
