#!/usr/bin/env bats
# Which file is which: files that begin alike, spool folders, copies, links and restored folders.

load ../helpers
load ../sources

cron() {
	weir 'app.log*' -c state --to out.csv -w 'id > 0'
}

spool() {
	weir in -c state --to out.csv "$@"
}

# silently COMMAND...: it succeeds, and says nothing.
silently() {
	run -0 "$@"
	same "$output" ''
}

# Some 9 KiB that every log starts with.
banner() {
	seq -f '{"id":-%.0f}' 800
}

# tick: waits until the file system's clock has moved on.
tick() {
	touch .before
	until touch .after && [[ .after -nt .before ]]; do :; done
}

rows_written() {
	same "$(tail -n +2 out.csv | wc -l)" "$1"
}

@test "files that are there together are each read, however alike" {
	local pair first second count
	for pair in events:events-eu events:events-2 events:events_1 a.csv:a.csv.bak a.csv:a-2.csv \
		log.1:log.2 log-20260101:log-20260102 x=1/a:x=2/a; do
		for count in 1 1000 1001; do
			rm -rf in state out.csv
			first=in/${pair%:*} second=in/${pair#*:}
			mkdir -p "${first%/*}" "${second%/*}"
			rows 1 1000 >"$first"
			rows 1 "$count" >"$second"
			silently spool
			rows_written $((1000 + count))
		done
	done
}

@test "a run between the copy and the truncation repeats nothing, whatever the copy's name" {
	local copy
	for copy in app.log.1 app.log-20260101 app.log.old app.1.log app-2026-01-01.log old/app.log.1 \
		old/app.log-2026010112.gz; do
		rm -rf in state out.csv
		mkdir -p in/old
		rows 1 1000 >in/app.log
		spool in/old
		rows 1001 1010 >>in/app.log
		if [[ $copy == *.gz ]]; then gzip; else cat; fi <in/app.log >"in/$copy"
		silently spool in/old
		rows 1011 1020 >>in/app.log
		silently spool in/old
		rows 1021 1030 >in/app.log
		silently spool in/old
		has_ids out.csv 1030
	done
}

@test "a copy that is written over the last one is still a copy" {
	: >app.log
	rows 1 10 >app.log.1
	cron
	rows 11 20 >>app.log
	tick && cp app.log app.log.1
	cron
	rows 21 30 >app.log
	cron
	has_ids out.csv 30
}

@test "a new log with the banner of a packed, longer one is read" {
	{ banner && rows 1 2000; } >app.log
	cron
	mv app.log app.log.1 && gzip app.log.1
	{ banner && rows 2001 2001; } >app.log
	silently cron
	has_ids out.csv 2001
}

@test "a new log with the banner of a longer one that has gone is read" {
	{ banner && rows 1 2000; } >app.log
	cron
	rm app.log
	{ banner && rows 2001 2300; } >app.log
	silently cron
	{ banner && rows 2301 2301; } >app.log
	run -0 cron
	holds "$output" 'app.log begins as it did before, but is shorter'
	has_ids out.csv 2301
}

@test "a log that was rotated before it was seen is no copy of the one before" {
	{ banner && rows 1 2000; } >app.log
	cron
	{ banner && rows 2001 2001; } >app.log.1
	rm app.log
	{ banner && rows 2002 2500; } >app.log
	cron
	has_ids out.csv 2500
}

@test "generations that are wholly alike are each read" {
	local manner round
	for manner in rename compress copytruncate; do
		rm -rf state out.csv app.log*
		for round in 1 2 3; do
			rows 1 2 >app.log
			silently cron
			rows_written $((2 * round))
			case $manner in
			rename) mv app.log "app.log-2026010$round" ;;
			compress) mv app.log "app.log-2026010$round" && gzip "app.log-2026010$round" ;;
			copytruncate) cp app.log "app.log-2026010$round" ;;
			esac
			tick
		done
	done
}

@test "a copy whose log has long gone on without being truncated is reported" {
	rows 1 2 >app.log
	cron
	cp app.log app.log.1
	rows 3 3 >>app.log
	touch -d '1 hour' app.log
	run -0 cron
	holds "$output" 'app.log.1 is skipped as a copy of what was already read as app.log'
	has_ids out.csv 3
}

@test "a checkpoint without file ids goes on: mid-rotation, and from a log noted as a copy" {
	local fixture=$ROOT/tests/fixtures/files-1
	cp -r "$fixture/same-banner" state
	{ banner && rows 1 500; } | gzip >app.log.1.gz
	{ banner && rows 501 510; } >app.log
	same "$(weir 'app.log*' -c state -w 'id > 0' -o csv)" id {501..510}

	rm -r state app.log*
	cp -r "$fixture/mid-rotation" state
	rows 1 10 >app.log.1
	rows 1 12 >app.log
	same "$(weir 'app.log*' -c state -o csv)" id 11 12
	rows 13 13 >app.log
	same "$(weir 'app.log*' -c state -o csv)" id 13
}

@test "files that differ only in the middle are different" {
	{ banner && rows 1001 2000 && banner; } >app.log
	cron
	{ banner && rows 2001 3000 && banner; } >app.log
	cron
	rows_written 2000
}

@test "the next file of a series is read, though it repeats the last" {
	mkdir in
	local number
	for number in 1 2 3; do
		rows 1 $((number < 2 ? 1 : 2)) >"in/order-00$number.json"
		silently spool
		rm in/*
		tick
	done
	rows_written 5
}

@test "a skip under a name that rotation would not give is reported, once" {
	mkdir in
	rows 1 2 >in/monday
	spool
	mv in/monday in/tuesday
	run -0 spool
	holds "$output" 'in/tuesday starts with what was already read as in/monday'
	rows 1 3 >in/friday
	rm in/tuesday
	run -0 spool
	holds "$output" 'in/friday starts with what was already read as in/tuesday'
	holds "$output" '--identity name'
	silently spool
	has_ids out.csv 3
}

@test "a file that is delivered again under its name is reported" {
	mkdir in
	rows 1 2 >in/orders
	spool
	rm in/orders && tick
	rows 1 2 >in/orders
	run -0 spool
	holds "$output" 'in/orders was written again'
	rm in/orders && tick
	rows 1 3 >in/orders
	run -0 spool
	holds "$output" 'in/orders was written again'
	has_ids out.csv 3
}

@test "a restored folder is not read again, and an older backup is reported" {
	mkdir in
	rows 1 1000 >in/app.log.1
	rows 1001 2000 >in/app.log
	cp -a in backup && tick
	rows 2001 2100 >>in/app.log
	spool
	local how
	for how in -r -a; do
		tick && cp "$how" in copy && rm -r in && mv copy in
		silently spool
	done
	cp -a in elsewhere
	silently weir elsewhere -c state --to out.csv
	silently spool
	rm -r in && cp -a backup in
	run -0 spool
	holds "$output" 'in/app.log is skipped as a copy'
	has_ids out.csv 2100
}

@test "many equal files in a folder that is copied elsewhere are each known" {
	mkdir in
	local number identity
	for number in {1..200}; do
		echo '{"id":1}' >"in/part-$number"
	done
	for identity in content name; do
		rm -rf state out.csv elsewhere
		spool --identity "$identity"
		cp -a in elsewhere
		silently weir elsewhere -c state --to out.csv --identity "$identity"
		rows_written 200
	done
}

@test "a log that is replaced by a longer copy, as rsync does, is read on" {
	rows 1 10 >app.log
	cron
	rows 1 20 >remote && tick
	cp -p remote new && mv new app.log
	silently cron
	has_ids out.csv 20
}

@test "--follow waits for a log that is being written again in place" {
	rows 1 2000 >app.log
	start app.log --follow --to out.csv
	eventually has_ids out.csv 2000
	kill -STOP "$PID"
	rows 1 1000 >app.log
	kill -CONT "$PID"
	eventually is_idle
	rows 1001 2010 >>app.log
	eventually has_ids out.csv 2010
	stop
}

@test "a run at each step of logrotate's renamecopy repeats nothing" {
	mkdir in old
	rows 1 10 >in/app.log
	spool old
	mv in/app.log in/app.log.tmp
	rows 11 20 >in/app.log
	silently spool old
	cp in/app.log.tmp old/app.log.1
	silently spool old
	rm in/app.log.tmp
	silently spool old
	has_ids out.csv 20
}

@test "rotation by a hard link repeats nothing" {
	rows 1 10 >app.log
	cron
	ln app.log app.log.1
	rows 11 20 >>app.log
	silently cron
	rm app.log
	rows 21 30 >app.log
	silently cron
	has_ids out.csv 30
}

@test "--identity name reads each new name, and reads on under an old one" {
	mkdir in
	rows 1 2 >in/a
	spool --identity name
	mv in/a in/b
	cp in/b in/b.1
	ln in/b in/$'\xff'
	silently spool --identity name
	rows_written 8
	rows 3 3 >>in/b
	rows 7 9 >in/b.1
	silently spool --identity name
	rows_written 13
	silently weir "$PWD/in" -c state --to out.csv --identity name
	rows_written 13
}

@test "--join-identity is the joined input's own" {
	mkdir right
	rows 1 1 | tee left >right/a
	weir left --join right --on id --join-identity name -c state --to out.csv
	mv right/a right/b
	mv left left.1
	weir 'left*' --join right --on id --join-identity name -c state --to out.csv
	rows_written 2
}

@test "a checkpoint that has read files refuses a change of identity" {
	mkdir in
	spool -i json --identity name
	rows 1 2 >in/a
	spool
	run -1 spool --identity name
	holds "$output" 'go back to --identity content'
	rm -r state out.csv
	spool --identity name
	run -1 spool
	holds "$output" 'go back to --identity name'
}

@test "a commit writes the positions that changed, and not those of every file" {
	mkdir in
	local id
	for id in {1..100}; do
		echo "{\"id\":$id}" >"in/$id"
	done
	spool
	local before
	before=$(cat state/lists-? | wc -c)
	for id in {1..10}; do
		echo "{\"id\":$((100 + id))}" >>"in/$id"
	done
	spool --batch-files 1
	(($(cat state/lists-? state/manifest.json | wc -c) < before * 3 / 2))
	spool
	has_ids out.csv 110
	same "$(weir --inspect state | grep -c 'position.*in/')" 100

	truncate -s '<100' state/lists-?
	run -1 spool
	holds "$output" 'the checkpoint is damaged: state/lists-'
}

@test "a kill at any write of the positions loses and repeats nothing" {
	mkdir in
	local id call nth
	for id in {1..70}; do
		echo "{\"id\":$id}" >"in/$id"
	done
	for call in fdatasync rename,renameat,renameat2; do
		for nth in {1..8}; do
			rm -rf state out.csv
			ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e "trace=$call" \
				-e "inject=$call:signal=KILL:when=$nth" \
				"$WEIR" in -c state --to out.csv --batch-files 33 || true
			spool
			has_ids out.csv 70
		done
	done
}

@test "zstd --long is read, from a file or a pipe" {
	rows 1 10 | zstd -q --long=31 >app.log.zst
	cron
	has_ids out.csv 10
	weir -o csv < <(cat app.log.zst) >piped.csv
	has_ids piped.csv 10
}

@test "a newer file that is too short to be a copy is not skipped in silence" {
	mkdir in
	printf 'item,n\npen,1\nink,2\n' >in/sales.csv
	touch -d '1 hour ago' in/sales.csv
	printf 'item,n\npen,1\n' >in/sales-2026-12-29.csv
	touch -d '5 minutes ago' in/sales-2026-12-29.csv
	run -0 weir in -c state -m complete -a 'sum(n)'
	holds "$output" 'sales-2026-12-29.csv is skipped as a copy'
	holds "$output" '--identity name'
}

@test "a log that was replaced and has grown keeps its position beside its copy" {
	{ echo id && seq 3; } >app.log
	weir 'app.log*' -i csv -c state --to out.csv
	{ cat app.log && echo 4; } >edited
	mv edited app.log
	is_born_later() {
		rm -f app.log.1
		cp app.log app.log.1
		[[ $(stat -c %.6W app.log.1) != "$(stat -c %.6W app.log)" ]]
	}
	[[ $(stat -c %W app.log) != 0 ]] || skip 'this file system keeps no times of birth'
	eventually is_born_later
	weir 'app.log*' -i csv -c state --to out.csv
	same "$(cat out.csv)" id 1 2 3 4
	{ echo id && echo 5; } >app.log
	weir 'app.log*' -i csv -c state --to out.csv
	same "$(cat out.csv)" id 1 2 3 4 5
}
