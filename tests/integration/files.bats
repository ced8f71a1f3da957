#!/usr/bin/env bats
# Files, folders, globs and pipes, read once.

load ../helpers
load ../sources

@test "files come oldest first, then by name" {
	mkdir in
	rows 1 1 >in/c.json
	rows 2 2 >in/a.json
	rows 3 3 >in/b.json
	touch -d 2026-01-01 in/c.json
	touch -d 2026-01-02 in/a.json in/b.json
	same "$(weir in -o csv)" id 1 2 3
	same "$(weir 'in/*.json' -o csv)" id 1 2 3
}

@test "rotated generations of the same age come before their log" {
	rows 1 1 | gzip >app.log.10.gz
	rows 2 2 | gzip >app.log.2.gz
	rows 3 3 >app.log.1
	rows 4 4 >app.log
	rows 1 1 >web-20260101
	rows 2 2 >web-20260102
	rows 3 3 >web
	rows 1 1 >part.1
	rows 2 2 >part.2
	touch -d 2026-01-01 ./*
	same "$(weir 'app.log*' -o csv)" id 1 2 3 4
	same "$(weir 'web*' -o csv)" id 1 2 3
	same "$(weir 'part*' -o csv)" id 1 2
}

@test "a folder gives its partitions, but no hidden names or other subfolders" {
	mkdir -p in/day=1/hour=2 in/done
	rows 1 1 >in/a
	rows 2 2 >in/day=1/hour=2/b
	rows 9 9 | tee in/.c in/_SUCCESS in/day=1/.d >in/done/e
	ln -s nowhere in/dangling
	mkfifo in/fifo
	same "$(weir in/ -o csv)" id 1 2
}

@test "a folder of nothing but subfolders says what to type" {
	mkdir -p in/2026
	rows 1 1 >in/2026/a
	(($(stat -c %h in) > 2)) || skip "this file system does not count subfolders"
	run -0 weir in
	holds "$output" "name 'in/*'"
	same "$(weir 'in/*' -o csv)" id 1
}

@test "a file is read once however often it is named, but equal files are each read" {
	rows 1 1 | tee a.json >b.json
	ln -s a.json link.json
	same "$(weir a.json ./a.json '*.json' -o csv)" id 1 1
}

@test "a name with glob characters is taken as it is, if it exists" {
	rows 1 1 >'a[1].json'
	rows 2 2 >a1.json
	same "$(weir 'a[1].json' -o csv)" id 1
}

@test "what is missing is an error, unless the checkpoint has seen the input" {
	run -1 weir app.log
	holds "$output" 'app.log: No such file'
	run -1 weir 'app.log*' -c state
	holds "$output" "no file matches 'app.log*'"
	rows 1 1 >app.log
	weir 'app.log*' -c state
	rm app.log
	run -0 weir 'app.log*' -c state
	same "$output" ''
}

@test "an unreadable file is an error, not a gap" {
	((EUID)) || skip "root reads everything"
	rows 1 1 | tee a.json >b.json
	chmod 0 b.json
	run -1 weir '*.json'
	holds "$output" 'b.json: Permission denied'
}

@test "an unknown scheme lists the known ones" {
	run -2 weir s3://bucket/key
	holds "$output" 'kafka://'
}

@test "weir's own files are passed over in a folder or glob, and refused by name" {
	rows 1 2 >a.json
	for _ in 1 2; do
		weir '*' . -c state --to out.csv --rejects rejects.json --progress progress.json
	done
	has_ids out.csv 2
	run -2 weir a.json out.csv -c state --to out.csv
	holds "$output" 'out.csv is both read and written'
	mkdir other
	rows 1 2 >other/a.json
	weir other -o csv >other/out.csv
	has_ids other/out.csv 2
}

@test "gzip and zstd are known by content, with any number of members" {
	{ rows 1 30000 | gzip && gzip </dev/null && rows 30001 60000 | gzip && head -c 512 /dev/zero; } >a
	{ rows 1 30000 | zstd && rows 30001 60000 | zstd; } >b
	for file in a b; do
		weir $file -o csv | cmp - <(echo id && seq 60000)
		weir -o csv <$file | cmp - <(echo id && seq 60000)
		dd if=$file bs=999 status=none | weir -o csv | cmp - <(echo id && seq 60000)
	done
}

@test "a truncated archive is an error, but a later run finishes it under a checkpoint" {
	for tool in gzip zstd; do
		rows 1 100000 | $tool >whole
		head -c "$(($(wc -c <whole) / 2))" whole >log
		run -1 weir log -a 'count(*)'
		holds "$output" "log: the $tool data is cut short"
		run -1 weir -a 'count(*)' < <(cat log)
		holds "$output" "stdin: the $tool data is cut short"
		weir log -c $tool.state --to $tool.csv
		cp whole log
		weir log -c $tool.state --to $tool.csv
		has_ids $tool.csv 100000
	done
}

@test "no row of an archive with a bad checksum is committed" {
	rows 1 100000 | gzip >log.gz
	printf XXXX | dd of=log.gz bs=1 seek="$(($(wc -c <log.gz) - 8))" conv=notrunc status=none
	run -1 weir log.gz -a 'count(*)'
	holds "$output" 'log.gz: damaged gzip data'
	run -1 weir log.gz -c state --batch-rows 1000 --to out.csv
	[[ ! -s out.csv ]]
}

@test "a new archive is unpacked once under a checkpoint, and is known again afterwards" {
	rows 1 400000 | gzip >log.gz
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -P "$PWD/log.gz" -e trace=pread64 \
		"$WEIR" 'log*' -j 1 -c state --to out.csv
	(($(awk '/pread64/ {sum += $NF} END {print sum}' calls) < $(wc -c <log.gz) * 3 / 2))
	gunzip log.gz
	rows 400001 400010 >>log
	weir 'log*' -c state --to out.csv
	has_ids out.csv 400010
}

@test "a run that stops inside a new archive leaves the position that a whole survey gives" {
	rows 1 100000 | gzip >log.gz
	weir log.gz -c open --batch-rows 30000 --to open.csv
	weir log.gz -c whole --time id --time-format epoch-s --until 2000-01-01 --to whole.csv
	same "$(jq -c '.. | .cursors? | values' open/manifest*)" \
		"$(jq -c '.. | .cursors? | values' whole/manifest*)"
}

@test "archives that begin alike are told apart, and a packed copy is not read" {
	rows 1 100000 | gzip >a.gz
	{ rows 1 1000 && rows 200001 299000; } | gzip >b.gz
	rows 300001 400000 >c
	gzip -k c
	run -0 weir '[abc]*' -c state -a 'count(*) as n' -m complete -o csv
	same "$output" n 300000
}

@test "archives that are unpacked ahead give their rows and their damage in order" {
	for part in 1 2 3 4 5 6; do
		rows $((part * 200000 - 199999)) $((part * 200000)) | gzip -1 >part$part.gz
	done
	touch -r part1.gz part*.gz
	weir 'part*.gz' -j 4 -o csv | cmp - <(echo id && seq 1200000)
	printf XXXX | dd of=part4.gz bs=1 seek=200000 conv=notrunc status=none
	touch -r part1.gz part4.gz
	run -1 weir 'part*.gz' -j 4 --to out.csv
	holds "$output" 'part4.gz: damaged gzip data'
	weir 'part*.gz' -j 4 --limit 500000 -o csv | cmp - <(echo id && seq 500000)
}

@test "--encoding reads files, archives and pipes" {
	{ echo name,n && seq -f 'Zoë €,%.0f' 50000; } >plain.csv
	for encoding in utf-16 utf-16be windows-1252; do
		iconv -f utf-8 -t $encoding plain.csv >saved.csv
		weir saved.csv --encoding $encoding | cmp - plain.csv
		gzip <saved.csv | weir --encoding $encoding | cmp - plain.csv
		dd if=saved.csv bs=4097 status=none | weir --encoding $encoding | cmp - plain.csv
	done
}

@test "what --encoding cannot decode is marked and reported" {
	printf 'a,b\nx\x81y,1\nz,2\n' >saved.csv
	run -0 --separate-stderr weir saved.csv --encoding windows-1252
	same "$output" a,b 'x�y,1' z,2
	holds "${stderr:?}" 'saved.csv: byte 6 is not windows-1252'
	printf 'a\0\n\0\0\xd8b\0\n\0c' >saved.csv
	same "$(weir saved.csv --encoding utf-16le -q)" a '�b' '�'
	run -2 weir saved.csv --encoding klingon
	holds "$output" "unknown --encoding 'klingon'"
}

@test "an encoded file resumes from its checkpoint" {
	printf 'id\n1\n' | iconv -t utf-16 >log.csv
	weir log.csv --encoding utf-16 -c state --to out.csv
	printf '2\0\n\0003' >>log.csv
	weir log.csv --encoding utf-16 -c state --to out.csv
	printf '\0\n\0' >>log.csv
	weir log.csv --encoding utf-16 -c state --to out.csv
	has_ids out.csv 3
}

@test "standard input goes on from its offset, and is left at its end" {
	{ echo skipped && rows 1 2; } >in
	same "$({ read -r && weir -o csv && cat; } <in)" id 1 2
}

@test "FIFOs, process substitution and /dev/stdin are pipes" {
	mkfifo fifo
	rows 1 2 >fifo 3>&- &
	same "$(weir fifo -o csv)" id 1 2
	same "$(weir <(rows 1 2) <(rows 3 4) -a 'sum(id)' -o csv)" sum_id 10
	same "$(rows 1 2 | weir /dev/stdin -o csv)" id 1 2
}

@test "a pipe stays blocking for whoever shares it" {
	local flags
	flags=$(rows 1 2 | { weir >/dev/null && awk '/^flags/ { print $2 }' /proc/self/fdinfo/0; })
	((!(8#$flags & 8#4000)))
}

@test "a header that arrives in pieces is read whole, and a stop keeps what has arrived" {
	mkfifo fifo
	start fifo --to out.csv -s id
	exec 7>fifo
	printf 'na' >&7
	eventually is_idle
	printf 'me,id\na,1\n' >&7
	eventually has_ids out.csv 1
	eventually is_idle
	printf 'b,2\nc,3' >&7
	stop
	has_ids out.csv 3
}

@test "lines longer than a chunk, and a last one with no newline, are whole" {
	{ echo a,b && head -c 700000 /dev/zero | tr '\0' x && printf ',1\ny,2'; } >in.csv
	same "$(weir in.csv -s 'length(a) as n, b')" n,b 700000,1 1,2
	same "$(gzip <in.csv | weir -s 'length(a) as n, b')" n,b 700000,1 1,2
}

@test "the kernel's files, which have no size, are read to their end" {
	same "$(weir /proc/self/status -i text -w 'line like "Name:%"' -a 'count(*)')" count 1
}

@test "thousands of files fit a small limit on descriptors" {
	mkdir in
	(cd in && rows 1 3000 | split -l 1 -a 4)
	ulimit -n 64
	weir in --to all.csv
	has_ids all.csv 3000
	weir in -c state --to out.csv
	rows 3001 3001 >in/last
	weir in -c state --to out.csv
	has_ids out.csv 3001
}

@test "an empty file counts for --batch-files" {
	mkdir in
	printf 'id\n1\n' >in/a.csv
	printf 'id\n' >in/b.csv
	: >in/c.csv
	printf 'id\n2\n' >in/d.csv
	same "$(weir in --batch-files 1 --batch-column batch)" batch,id 0,1 3,2
}

@test "a file truncated while it is read is an error" {
	rows 1 400000 >log
	mkfifo fifo
	{ read -r && : >log && cat >/dev/null; } <fifo 3>&- &
	start log -j 1 --batch-rows 1000 >fifo
	wait "$PID" || status=$?
	((status == 1))
	has_text errors 'log was replaced or truncated while being read'
}

@test "rate:// counts from 0 at its rate, and goes on from its checkpoint" {
	weir rate://100 --limit 3 >rows.csv
	same "$(weir rows.csv -s value)" value 0 1 2
	same "$(weir rows.csv -a 'unix_millis(max(timestamp(timestamp))) - unix_millis(min(timestamp(timestamp))) as ms')" ms 20
	local count=0
	while ((count < 200)); do
		weir rate://1000 --trigger once -c state -s 'value + 1 as id' --to out.csv
		count=$(($(wc -l <out.csv) - 1))
	done
	has_ids out.csv $count
	run -2 weir rate://fast
	holds "$output" 'rate://10'
}
