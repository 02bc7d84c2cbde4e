# The extension of contrib/pi, in the real agent, driven by a scripted model.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

setup_file() {
    export MODULES=$BUILD_ROOT/npm/pi/node_modules
    [[ -d $MODULES ]] || fail 'run "make npm-packages" first'
    start_model
}

setup() {
    common_setup
    mkdir -p ~/.local/bin
    ln -s "$(command -v picket)" ~/.local/bin
    export PATH=$BUILD_ROOT/tools.d/nodejs/bin:$PATH:$HOME/.local/bin:$MODULES/.bin PI_OFFLINE=1
    mkdir -p ~/.pi/agent/extensions
    cp -R "$SOURCE/contrib/pi" ~/.pi/agent/extensions/picket
    echo '{"defaultProvider": "scripted", "defaultModel": "one"}' >~/.pi/agent/settings.json
    echo "{\"providers\": {\"scripted\": {\"baseUrl\": \"$MODEL_URL\", \"api\": \"openai-completions\",
        \"apiKey\": \"none\", \"models\": [{\"id\": \"one\"}]}}}" >~/.pi/agent/models.json
    policy '{"filesystem": {"allowWrite": [".", "~/.pi"], "denyWrite": ["**/.env"],
        "denyRead": ["**/*.key", "./hidden"]}, "command": {"deny": ["git push", "touch denied"]}}'
}

writes() {
    echo "[\"write\", {\"path\": \"$1\", \"content\": \"x\"}]"
}

runs() {
    echo "[\"bash\", {\"command\": \"$1\"}]"
}

need_pi() {
    node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' ||
        skip "Pi needs Node.js 22, and this is $(node --version); with micromamba, \"make npm-packages\" fetches it"
}

@test "the extension passes tsc" {
    cp -R "$SOURCE/contrib/pi/." .
    ln -s "$MODULES" node_modules
    tsc
}

@test "without a terminal, Pi's tools are sandboxed and gated" {
    need_pi
    mkdir hidden ..data
    echo 'a secret' | tee a.key ..data/b.key 'c\d.key' >hidden/file
    echo 'no secret' >a.txt
    model_calls "$(runs "touch in $OUTSIDE/out ~/.pi/agent/{extensions/new.ts,mcp.json,npm}")" "$(runs 'git push')" \
        '["read", {"path": "file://'"$PWD"'/%61.key"}]' "$(writes .env)" \
        '["edit", {"path": "fence.json", "edits": [{"oldText": "git", "newText": "x"}]}]' \
        '["grep", {"pattern": "secret"}]' '["find", {"pattern": "*", "path": "hidden"}]' \
        '["ls", {"path": "hidden"}]' "$(writes .pi/skills/new.md)" "$(writes /tmp/x)" "$(writes fine)" \
        '["grep", {"pattern": "secret", "path": "a.txt"}]'
    run pi -p --tools bash,read,write,edit,grep,find,ls go </dev/null
    assert_output finished
    [[ -e in && -e fine && ! -e $OUTSIDE/out && ! -e ~/.pi/agent/extensions/new.ts ]]
    [[ ! -e ~/.pi/agent/mcp.json && ! -e ~/.pi/agent/npm ]]
    assert_equal "$(jq -r '.[] | fromjson? | select(.allowed == false) | .rule' "$MODEL/results.json" | xargs)" \
        "command.deny $(echo filesystem.deny{Read,Write} protected filesystem.denyRead{,} protected filesystem.allowWrite)"
    assert_equal "$(result 5)" 'a.txt:1: no secret'
    assert_equal "$(result 11)" 'a.txt:1: no secret'
    assert_equal "$(grep -c '"event":"block"' ~/.local/state/picket/pi.jsonl)" 8
}

@test "the user denies, or allows once, for the conversation or always" {
    need_pi
    mkdir "$OUTSIDE"/{a,b,c}
    model_calls "$(writes "$OUTSIDE/a/once")" "$(writes "$OUTSIDE/a/denied")" \
        "$(writes "$OUTSIDE/b/1")" "$(writes "$OUTSIDE/b/2")" "$(runs "touch $OUTSIDE/b/3")" \
        "$(writes "$OUTSIDE/c/1")" "$(writes "$OUTSIDE/c/2")" "$(runs 'touch denied')" "$(writes fence.json)"
    run python3 "$TESTS/clients/pi_user.py" rpc 'Allow once' Deny 'Allow for this conversation' 'Always allow' \
        'Allow once' -- go /picket '/picket log'
    assert_success
    assert_equal "$(cd "$OUTSIDE" && echo ./*/*)" './a/once ./b/1 ./b/2 ./b/3 ./c/1 ./c/2'
    [[ -e denied ]]
    assert_contains 'setStatus picket: on, 2 blocked'
    assert_contains "For this conversation: write $OUTSIDE/b"
    assert_contains '"event":"grant","span":"always"'
    picket check write "$OUTSIDE/c/3"
    run -1 picket check write "$OUTSIDE/b/4"
}

@test "a policy is offered on first use, and holds at once" {
    need_pi
    rm fence.json
    model_calls "$(writes fine)"
    run python3 "$TESTS/clients/pi_user.py" rpc yes -- go '/picket reload'
    assert_success
    assert_contains 'picket: no policy'
    assert_contains "$PROJECT/fence.jsonc"
    [[ -e fine ]]
}

@test "the user's ! commands are sandboxed" {
    need_pi
    python3 "$TESTS/clients/pi_user.py" terminal "!touch $OUTSIDE/out; touch in" in
    [[ ! -e $OUTSIDE/out ]]
}

@test "without picket nothing runs, unless Pi is told to" {
    need_pi
    model_calls "$(runs 'touch ran')"
    ln -s "$(command -v node)" "$(command -v pi)" "$(command -v touch)" "$OUTSIDE"
    PATH=$OUTSIDE pi -p go </dev/null
    assert_contains --no-picket "$(result 0)"
    [[ ! -e ran ]]
    PATH=$OUTSIDE pi -p go --no-picket </dev/null
    [[ -e ran ]]
}

@test "a picket that a command could have planted on PATH is never run" {
    need_pi
    mkdir -p .venv/bin
    printf '#!/bin/sh\n: >%s/planted\n' "$OUTSIDE" >.venv/bin/picket
    chmod +x .venv/bin/picket
    model_calls "$(runs 'touch ran')"
    PATH=$PWD/.venv/bin:$PATH pi -p go </dev/null
    [[ -e ran && ! -e $OUTSIDE/planted ]]
}
