#!/usr/bin/env bats
# What a new user gets wrong. Each mistake gets one line, which says what to type.
# Builds: plain asan

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$ROOT"/tests/samples/* .
}

# answers STATUS ADVICE ARGUMENT...: weir writes no row, and one line that holds the advice.
answers() {
	local expected=$1 advice=$2 status=0
	shift 2
	weir "$@" </dev/null >out 2>err || status=$?
	echo "weir $*: status $status"
	holds "$(cat err)" "$advice"
	[[ $status == "$expected" && ! -s out && $(wc -l <err) == 1 && $(cat err) == 'weir: '* ]]
}

refuses() {
	answers 2 "$@"
}

@test "a misspelt or abbreviated option" {
	refuses 'did you mean --window?' access.log --windw 1h
	refuses 'did you mean --watermark?' access.log --water 5s
	refuses 'did you mean --group-by?' access.log --groupby ip
	refuses 'did you mean --join-time?' shown.csv --join clicks.csv --join-tmie clicked
	refuses 'did you mean --join-header?' app.jsonl --lookup users.csv --lookup-header a,b
	refuses 'write --window' access.log -window 1h
	refuses 'weir --help' access.log --frobnicate
	refuses 'weir --help' access.log -z
}

@test "an option of another tool" {
	refuses 'did you mean --where?' access.log --filter 'status = 500'
	refuses 'did you mean --order-by?' access.log --sort ip
	refuses 'did you mean --separator?' sales.csv --delimiter ';'
	refuses 'did you mean --tz?' access.log --timezone UTC
}

@test "a value that is missing, empty or not wanted" {
	refuses 'for example: -g status' access.log -g
	refuses 'for example: -g status' access.log -g --window 1h
	refuses 'not empty; for example: --to out.csv' access.log --to ''
	refuses 'write it alone' access.log --follow=true
	refuses 'name a file' ''
}

@test "lost or misplaced shell quotes" {
	refuses "add quotes: -w 'status = 500'" access.log -w status = 500 -g ip
	refuses "add quotes: -s 'ip, path'" -s ip, path access.log
	refuses "add quotes: --order-by 'count desc'" access.log -g ip --order-by count desc
	refuses 'quote only the value' access.log '--window 1h'
}

@test "a duration with no unit, or the wrong one" {
	refuses 'for example: --window 60s' access.log --window 60
	refuses 'needs a unit' access.log --window 10 minutes
	refuses 'ms, s, m, h, d or w' access.log --window 1y
	refuses 'more than 0s' access.log --window 0s
	refuses '0s or more' access.log --watermark -5s
}

@test "a wrong number, size or character" {
	refuses 'for example: --limit 10' access.log --limit ten
	refuses 'for example: --limit 10' access.log --limit 99999999999999999999
	refuses 'from 1 to 1024' access.log -j 0
	refuses 'for example: --year 2026' auth.log --year 25
	refuses 'COUNT:EXPR' access.log -g ip --top count
	refuses 'for example: --max-memory 2G' access.log --max-memory lots
	refuses 'at most 1G' access.log --max-record 5G
	refuses "for example: --separator ';'" sales.csv --separator '||'
}

@test "a wrong choice" {
	refuses 'did you mean -m update?' access.log -g ip -m updat
	refuses 'inner, left, right, full, semi, anti or asof' shown.csv --join clicks.csv --how outer
	refuses 'did you mean --trigger available-now?' access.log --trigger availableNow
	refuses 'bash, zsh or fish' --completion powershell
}

@test "flags that need another" {
	refuses '--window 10m --slide 1m' access.log --slide 1m
	refuses '--window 1h --offset 15m' access.log --offset 1m
	refuses '--window 1m --fill' access.log --fill
	refuses 'add -c DIR' access.log --wait
	refuses '--watermark 5s' access.log --window 1m --idle 1m
	refuses '--on user' app.jsonl --lookup users.csv
	refuses 'put it after --join SOURCE' app.jsonl --on user --lookup users.csv
	refuses 'put it after --join SOURCE' --join-time clicked shown.csv --join clicks.csv
	refuses 'put it after --dedup' access.log --within 1m
	refuses 'to group rows, use -g' access.log --key ip
	refuses '--timeout needs --state' access.log --timeout 1m
	refuses 'add --engine spark' access.log --master local
}

@test "flags that contradict each other" {
	refuses 'swap them' access.log --window 1m --slide 10m
	refuses 'shorter than --window' access.log --window 1h --offset 1h
	refuses 'put --then' access.log --window 1h --session 5m
	refuses 'put --then' access.log --window 1m --window 1h
	refuses 'put --then' access.log --rolling 1m --top 3
	refuses 'drop -g' access.log --window 1m --fill -g ip
	refuses 'use --join' app.jsonl --lookup users.csv --on user --how full
	refuses 'use --lookup' shown.csv --join clicks.csv --on ad --how anti
	refuses 'write --join-time' shown.csv -t shown --join clicks.csv -t clicked --on ad
	refuses 'keep one' access.log --trigger once -f
	refuses 'keep one' access.log --to a.csv --to b.csv
	refuses 'keep one' access.log --describe --explain
	refuses 'name a file' --join - --on ad
}

@test "a bad file of arguments" {
	printf -- "-g ip\n-w 'status = 500\n" >open
	refuses "open:2: a quote is never closed; add the second '" --args open
	echo '--windw 1h' >misspelt
	refuses 'misspelt: there is no option --windw' --args misspelt
	echo '--args ring' >ring
	refuses 'remove --args ring' --args ring
	iconv -t UTF-16 hourly.args >wide
	refuses 'save it as UTF-8' --args wide
	refuses 'cannot open absent: No such file' --args absent
}
