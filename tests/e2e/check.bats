# picket check: one query or a stream, with the verdict that a run would give.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
}

@test "a verdict names rule, pattern, source and suggestion" {
    policy '{"filesystem": {"allowWrite": ["."],
        "denyWrite": ["**/.env"]}}'
    run -1 picket check write .env --json
    assert_contains "{\"allowed\":false,\"kind\":\"write\",\"subject\":\"$PROJECT/.env\",\"rule\":\"filesystem.denyWrite\",\"pattern\":\"**/.env\",\"source\":\"$PROJECT/fence.json:2\",\"suggestion\":\"picket allow write .env\""
    run -1 picket check write .env
    assert_contains "denied: write $PROJECT/.env (filesystem.denyWrite \"**/.env\" at $PROJECT/fence.json:2)"
    assert_contains "Writing is allowed in $PROJECT"
    run -0 picket check write notes
    assert_contains "allowed: write $PROJECT/notes"
}

@test "check and a run agree on paths, through symlinks and dots" {
    mkdir secret sub
    echo key >secret/key
    echo text | tee plain "$OUTSIDE/file" >/dev/null
    ln -s secret/key to-secret
    ln -s "$OUTSIDE" out
    ln -s "$OUTSIDE/missing" dangling
    policy '{"filesystem": {"allowWrite": ["."], "denyRead": ["secret"]}}'
    local path judged='' enforced
    local paths=(plain to-secret sub/../secret/key out/file out/../project/plain dangling fence.json)
    for path in "${paths[@]}"; do
        picket check write "$path" >/dev/null && judged+=y || judged+=n
    done
    enforced=$(picket --quiet sh -c 'for p; do (echo >>"$p") 2>/dev/null && printf y || printf n; done' - "${paths[@]}")
    assert_equal "$judged" ynnnynn
    assert_equal "$enforced" "$judged"
    run -1 picket check read to-secret
    run -0 picket check read out/file
    assert_contains "$OUTSIDE/file"
}

@test "check and a run agree on URLs" {
    policy '{"network": {"allowedDomains": ["ok.test:80", "*.ok.test", "198.51.100.10:8080"]}}'
    local url judged='' enforced
    local urls=(http://ok.test/ HTTP://OK.test./x http://ok.test:8080/ https://ok.test/
        http://ok.test@bad.test/ http://bad.test@ok.test/ 'http://bad.test#@ok.test/'
        'http://bad.test/?ok.test' http://198.51.100.10:8080/ http://198.51.100.10/
        http://0xc633640a:8080/ http://www.ok.test:8080/)
    for url in "${urls[@]}"; do
        picket check url "$url" >/dev/null && judged+=y || judged+=n
    done
    enforced=$(picket --quiet sh -c 'for u; do curl -ksf -o /dev/null "$u" && printf y || printf n; done' - "${urls[@]}")
    assert_equal "$judged" yynnnynnynyy
    assert_equal "$enforced" "$judged"
}

@test "a verdict on a URL shows no password, path or query" {
    run -1 picket check url --json 'https://me:hunter2@bad.test/p?token=t'
    assert_equal "$(jq -r '.subject, .suggestion' <<<"$output")" $'https://bad.test:443\npicket allow domain bad.test'
}

@test "a host that a run would ask about is not allowed" {
    policy '{"network": {"defaultAction": "ask"}}'
    run -1 picket check url ok.test --json
    assert_equal "$(jq -c '[.allowed, .deferred]' <<<"$output")" '[false,"ask"]'
}

@test "commands and ssh hosts are checked" {
    policy '{"command": {"deny": ["git push"]}, "network": {"allowedDomains": ["ok.test", "bad.test"]},
        "ssh": {"allowedHosts": ["ok.test"]}}'
    run -1 picket check command 'ls && git -C . push origin' --json
    assert_equal "$(jq -r .pattern <<<"$output")" 'git push'
    run -0 picket check command 'git status'
    run -1 picket check url ssh://git@bad.test/repo
    run -0 picket check url ssh://git@ok.test/repo
    run -0 picket check url https://bad.test/
}

@test "a bad question or a broken policy exits with 2" {
    run -2 picket check url 'http://ok.test\@bad.test/'
    assert_contains backslash
    run -2 picket check url file:///etc/passwd
    run -2 picket check read ''
    run -2 picket check taste x
    run -2 picket check command git push
    run -2 picket check --no-such-flag
    run -2 picket check -s missing.json read x
    run -0 picket check read x
}

@test "a stream gets one answer for each question, also for bad ones" {
    mkdir sub
    policy '{"filesystem": {"allowWrite": ["sub"]}}'
    {
        printf '\xef\xbb\xbf{"kind":"write","subject":"a","cwd":"%s"}\r\n\n' "$PROJECT/sub"
        echo 'not json'
        echo '{"kind":"write","subject":"sub/a\u0000/../../b"}'
        head -c 9000000 /dev/zero | tr '\0' x
        printf '\n{"kind":"write","subject":"a"}'
    } >"$OUTSIDE/questions"
    run -2 picket check --stdin <"$OUTSIDE/questions"
    assert_equal "$(jq -c '[.allowed, has("error")]' <<<"$output" | tr -d '\n')" \
        '[true,false][false,true][false,true][false,true][false,false]'
}

@test "a stream answers before the next question comes" {
    coproc CHECK { picket check --stdin 3>&-; }
    local answer pid=$CHECK_PID input=${CHECK[1]}
    echo '{"kind":"url","subject":"bad.test"}' >&"$input"
    read -r -t 30 answer <&"${CHECK[0]}"
    assert_contains '"allowed":false' "$answer"
    exec {input}>&-
    wait "$pid"
}

@test "an ssh command that can't be known is refused when no sandbox will check it later" {
    policy '{"network": {"allowedDomains": ["box.test"]},
             "ssh": {"allowedHosts": ["box.test"], "allowedCommands": ["ls"]}}'
    picket check command 'ssh box.test "$what"'
    picket check --unsandboxed command 'ssh box.test ls'
    run picket check --unsandboxed command 'ssh box.test "$what"'
    assert_status 1
}
