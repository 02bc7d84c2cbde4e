# The audit log, and picket log.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/report"
load "$TESTS/lib/policy"

setup_file() {
    start_servers
}

# The tests name files by the day, which must not change under them.
setup() {
    common_setup
    while (($(date +%s) % 86400 >= 86370)); do sleep 1; done
}

deny_once() {
    picket "$@" curl -s -o /dev/null http://bad.test/
}

# old_record DAYS_AGO SUBJECT
old_record() {
    printf '{"v":1,"ts":"%sT10:00:00.000Z","allowed":false,"kind":"url","subject":"%s"}\n' \
        "$(day "$1")" "$2"
}

day() {
    date -u -d "$1 days ago" +%F
}

@test "a run with nothing to record makes no file, and a denial makes a private one" {
    picket true
    [[ ! -e $(audit_log) ]]
    deny_once
    assert_equal "$(stat -c %a "$(audit_log)")" 600
    assert_equal "$(jq -c 'del(.ts, .session, .pid)' "$(audit_log)")" \
        '{"v":1,"allowed":false,"kind":"url","subject":"http://bad.test/","rule":"network.allowedDomains","suggestion":"picket allow domain bad.test","reason":"no rule allows it","layer":"http","action":"GET","host":"bad.test","port":80,"status":403,"program":"curl","cwd":"'"$PROJECT"'"}'
    jq -e '.pid > 0 and (.session | length) == 16 and (.ts | test("^[0-9-]{10}T[0-9:.]{12}Z$"))' "$(audit_log)"
}

@test "the level decides what is recorded" {
    local level
    for level in off denied all; do
        policy "{\"network\": {\"allowedDomains\": [\"ok.test\"]}, \"audit\": {\"level\": \"$level\"}}"
        picket --quiet --audit "$OUTSIDE/$level" curl -s http://ok.test/ http://bad.test/ >/dev/null
    done
    [[ ! -e $OUTSIDE/off ]]
    assert_equal "$(jq -r .host "$OUTSIDE/denied")" bad.test
    assert_equal "$(jq -r 'select(.kind == "url").host' "$OUTSIDE/all")" $'ok.test\nbad.test'
}

@test "no password, query or argument is recorded" {
    policy '{"command": {"deny": ["git push"]}}'
    echo 'curl -s "http://me:hunter2@bad.test/p?key=hunter2"; git push https://me:hunter2@git.test/; true' >script
    run picket sh script
    run picket -c 'TOKEN=hunter2 git push hunter2'
    assert_equal "$(jq -r .subject "$(audit_log)")" $'http://bad.test/p\ngit push\ngit push'
    assert_lacks hunter2 "$(<"$(audit_log)")"
}

@test "the sandbox can't change the log or its earlier days" {
    policy "{\"filesystem\": {\"allowWrite\": [\".\", \"~/.local\"]}}"
    old_record 1 earlier >"audit.$(day 1)"
    deny_once --quiet
    deny_once --quiet --audit audit
    run -0 picket --quiet --audit audit -c 'exec 2>/dev/null
        for file in audit audit.2* ~/.local/state/picket/audit.jsonl; do
            echo forged >>$file && echo wrote $file; rm -f $file && echo removed $file
        done; echo fine >other'
    assert_output ''
}

@test "concurrent runs that meet a new day write whole lines and lose none" {
    old_record 1 yesterday >"$OUTSIDE/log"
    local i pids=()
    for i in 1 2 3 4 5 6; do
        picket --audit "$OUTSIDE/log" curl -s "http://bad.test/$i/[1-50]" >/dev/null 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}"
    assert_equal "$(cat "$OUTSIDE"/log* | jq -r .subject | sort -u | wc -l)" 301
    assert_equal "$(head -n1 "$OUTSIDE/log.$(day 1)" | jq -r .subject)" yesterday
    assert_lacks yesterday "$(<"$OUTSIDE/log")"
}

@test "days past keepDays are deleted, and nothing else" {
    policy '{"audit": {"keepDays": 3}}'
    old_record 2 kept >"$OUTSIDE/log.$(day 2)"
    old_record 5 gone | tee "$OUTSIDE/log.$(day 5)" "$OUTSIDE/log.$(day 5).mine" >/dev/null
    echo 'not a log' >"$OUTSIDE/log.$(day 9)"
    deny_once --audit "$OUTSIDE/log"
    assert_equal "$(cd "$OUTSIDE" && echo *)" "log log.$(day 9) log.$(day 5).mine log.$(day 2)"
    rm "$OUTSIDE/log.$(day 9)"
    run -0 picket log --audit "$OUTSIDE/log"
    assert_contains kept "${lines[0]}"
    assert_contains "✗ url http://bad.test/ (no rule allows it) by curl in $PROJECT" "${lines[1]}"
}

@test "a run under another policy keeps the days that the user's policy keeps" {
    user_policy '{"audit": {"keepDays": 90}}'
    policy '{"audit": {"keepDays": 1}}'
    mkdir -p "$(dirname "$(audit_log)")"
    old_record 30 kept >"$(audit_log).$(day 30)"
    old_record 100 gone >"$(audit_log).$(day 100)"
    deny_once -t install
    deny_once
    assert_equal "$(cat "$(audit_log)".* | jq -r .subject)" kept
}

@test "rotation goes on when the day's name is taken" {
    old_record 3 early >"$OUTSIDE/log.$(day 3)"
    touch -d '3 days ago' "$OUTSIDE/log.$(day 3)"
    old_record 3 late >"$OUTSIDE/log"
    deny_once --audit "$OUTSIDE/log"
    assert_equal "$(jq -r .subject "$OUTSIDE"/log.*)" $'early\nlate'
}

@test "a log that can't be written warns once and changes no verdict" {
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    run -0 picket --audit /dev/full curl -s http://bad.test/1 http://bad.test/2 http://ok.test/
    assert_equal "$(count_of 'the audit log is incomplete')" 1
    assert_equal "$(count_of 'Connection blocked')" 2
    assert_contains 'hello from ok.test'
}

@test "a file that is no audit log is left alone" {
    echo 'alias ll="ls -l"' >"$OUTSIDE/rc"
    run -0 deny_once --audit "$OUTSIDE/rc"
    assert_contains 'is not an audit log'
    assert_equal "$(<"$OUTSIDE/rc")" 'alias ll="ls -l"'
}

@test "a torn line costs no other record" {
    { old_record 0 first && old_record 0 torn | head -c 50; } >"$OUTSIDE/log"
    run -0 --separate-stderr picket log --audit "$OUTSIDE/log" --json
    assert_equal "$(jq -r .subject <<<"$output")" first
    assert_contains 'skipped 1 damaged line' "$stderr"
    deny_once --audit "$OUTSIDE/log"
    assert_equal "$(tail -n1 "$OUTSIDE/log" | jq -r .host)" bad.test
}

@test "picket log tells a denial from what was passed upstream or only reported" {
    old_record 0 a | jq -c '.allowed = false | .rule = "r" | del(.reason, .pattern) |
        ., .deferred = "upstream", .reportOnly = true' >"$OUTSIDE/log"
    run -0 picket log --audit "$OUTSIDE/log"
    [[ ${lines[0]} == *✗*'(r)' && ${lines[1]} == *✓*'(r)' ]] || fail "$output"
    [[ ${lines[2]} == *✗*'(r; only reported)' ]] || fail "$output"
}

@test "picket log shows the last N records" {
    run -0 picket log
    assert_contains 'nothing has been recorded'
    picket curl -s 'http://bad.test/[1-60]' >/dev/null
    run -0 picket log
    assert_equal "${#lines[@]}" 20
    assert_equal "$(picket log 2 --json | jq -r .subject | xargs)" 'http://bad.test/59 http://bad.test/60'
    run -1 picket log many
}
