# The hooks in the real agents, driven by a scripted model. The agents are a gigabyte to download,
# so this runs only if TEST_AGENTS names a folder that holds claude, codex, gemini, opencode
# (version 1) and opencode2.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

setup_file() {
    [[ -z ${TEST_AGENTS:-} ]] || start_model
}

setup() {
    common_setup
    [[ -n ${TEST_AGENTS:-} ]] || skip 'the agents are a gigabyte to download, and TEST_AGENTS names no folder of them'
    git init -q
    echo secret >a.key
    policy '{"filesystem": {"allowWrite": ["."], "denyWrite": ["**/.env"], "denyRead": ["**/*.key"]},
        "command": {"deny": ["git push"]}}'
}

teardown() {
    [[ $OSTYPE != linux* ]] || picket sandbox stop --all
    common_teardown
}

agent() {
    run timeout 200 "$TEST_AGENTS/$1" "${@:2}" </dev/null
    assert_contains finished
}

claude() {
    ANTHROPIC_BASE_URL=$MODEL_URL ANTHROPIC_API_KEY=none CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
        agent claude -p go --permission-mode default "$@"
}

@test "Claude Code is sandboxed and gated, and keeps its own rules" {
    mkdir ~/.claude
    echo '{"permissions": {"ask": ["Bash(touch asked *)"]}}' >~/.claude/settings.json
    picket hooks install --claude
    model_calls "[\"Bash\", {\"command\": \"touch in $OUTSIDE/out\"}]" '["Bash", {"command": "git push"}]' \
        "[\"Read\", {\"file_path\": \"$PWD/a.key\"}]" "[\"Write\", {\"file_path\": \"$PWD/.env\", \"content\": \"\"}]" \
        '["Grep", {"pattern": "secret"}]' '["Bash", {"command": "touch asked"}]'
    claude --allowedTools Bash,Read,Write,Grep
    [[ -e in && ! -e $OUTSIDE/out && ! -e .env && ! -e asked ]] || fail "$(<"$MODEL/results.json")"
    assert_contains command.deny "$(result 1)"
    assert_contains denyRead "$(result 2)"
    assert_contains denyWrite "$(result 3)"
    assert_contains denyRead "$(result 4)"
}

@test "Claude Code still wants approval for a wrapped command" {
    picket hooks install --claude
    model_calls '["Bash", {"command": "touch in"}]'
    claude
    assert_contains approv "$(result 0)"
    [[ ! -e in ]]
}

codex() {
    cat >~/.codex/config.toml <<END
model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = {name = "scripted", base_url = "$MODEL_URL", wire_api = "responses"}
END
    agent codex exec --dangerously-bypass-hook-trust --sandbox danger-full-access go
}

@test "Codex is sandboxed and gated" {
    picket hooks install --codex --wrap
    model_calls "[\"exec_command\", {\"cmd\": \"touch out $PROJECT/in\", \"workdir\": \"$OUTSIDE\"}]" \
        '["exec_command", {"cmd": "git push"}]' \
        '["apply_patch", "*** Begin Patch\n*** Add File: .env\n+x\n*** End Patch"]' \
        '["view_image", {"path": "a.key"}]'
    codex
    [[ -e in && ! -e $OUTSIDE/out && ! -e .env ]] || fail "$(<"$MODEL/results.json")"
    assert_contains command.deny "$(result 1)"
    assert_contains denyWrite "$(result 2)"
    assert_contains denyRead "$(result 3)"
}

# opencode PROGRAM [FLAG...]
opencode() {
    cat >~/.config/opencode/opencode.json <<END
{"model": "scripted/one", "permission": {"bash": {"*": "allow", "touch refused *": "deny"}},
 "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$MODEL_URL"},
  "models": {"one": {}}}}}
END
    OPENCODE_DISABLE_MODELS_FETCH=1 npm_config_offline=true agent "$1" run "${@:2}" go
}

# opencode_test SHELL-TOOL PATH-KEY PROGRAM [FLAG...]
opencode_test() {
    picket hooks install --opencode
    model_calls "[\"$1\", {\"command\": \"touch in $OUTSIDE/out\"}]" \
        "[\"$1\", {\"command\": \"git push\"}]" "[\"read\", {\"$2\": \"a.key\"}]" \
        "[\"write\", {\"$2\": \".env\", \"content\": \"\"}]" '["grep", {"pattern": "secret"}]' \
        "[\"$1\", {\"command\": \"ls; touch refused\"}]" \
        '["execute", {"code": "return await fetch(\"http://bad.test\")"}]'
    opencode "${@:3}"
    [[ -e in && ! -e $OUTSIDE/out && ! -e .env && ! -e refused ]] || fail "$(<"$MODEL/results.json")"
    assert_contains command.deny "$(result 1)"
    assert_contains denyRead "$(result 2)"
    assert_contains denyWrite "$(result 3)"
    assert_contains denyRead "$(result 4)"
}

@test "OpenCode 1 is sandboxed and gated, and keeps its own rules" {
    opencode_test bash filePath opencode
}

@test "OpenCode 2 is sandboxed and gated, and keeps its own rules" {
    opencode_test shell path opencode2 --standalone
    assert_contains 'Permission denied' "$(result 5)"
    assert_contains "can't judge fetch" "$(result 6)"
}

gemini() {
    jq '.security.auth.selectedType = "gemini-api-key" | .privacy.usageStatisticsEnabled = false' \
        ~/.gemini/settings.json >settings
    mv settings ~/.gemini/settings.json
    GOOGLE_GEMINI_BASE_URL=$MODEL_URL GEMINI_API_KEY=none GEMINI_CLI_TRUST_WORKSPACE=true \
        agent gemini --model gemini-2.5-pro --yolo -p go
}

@test "Gemini CLI is sandboxed and gated" {
    picket hooks install --gemini
    model_calls "[\"run_shell_command\", {\"command\": \"touch in $OUTSIDE/out\"}]" \
        '["run_shell_command", {"command": "git push"}]' '["read_file", {"file_path": "a.key"}]' \
        '["write_file", {"file_path": "fence.json", "content": ""}]' '["grep_search", {"pattern": "secret"}]' \
        '["web_fetch", {"prompt": "read http://bad.test/"}]' '["write_file", {"file_path": "fine", "content": ""}]'
    gemini
    [[ -e in && -e fine && ! -e $OUTSIDE/out && -s fence.json ]] || fail "$(<"$MODEL/results.json")"
    assert_contains command.deny "$(result 1)"
    assert_contains denyRead "$(result 2)"
    assert_contains protected "$(result 3)"
    assert_contains denyRead "$(result 4)"
    assert_contains 'picket denied' "$(result 5)"
}

@test "hooks status gets each agent's version" {
    local name
    for name in claude codex gemini opencode; do
        picket hooks install "--$name"
    done
    PATH=$TEST_AGENTS:$PATH run picket hooks status --json
    assert_equal "$(reply '[.[] | select(.version) | .agent] | join(" ")')" 'claude codex opencode gemini'
}

# loop_calls TOOL KEY: the calls of an agent that starts a server, and then uses it.
loop_calls() {
    [[ $OSTYPE == linux* ]] || skip 'there are no named sandboxes here'
    local shared=
    "$TOOLS/kernel_has" landlock 9 || shared=', "shareTmp": true' # an older kernel needs it said
    policy '{"filesystem": {"allowWrite": [".", "/tmp"]'"$shared"'}, "network": {"allowLocalBinding": true}}'
    mkdir sub
    echo served >index.html
    model_calls "[\"$1\", {\"$2\": \"python3 -m http.server 5173 >/dev/null 2>&1 &\"}]" \
        "[\"$1\", {\"$2\": \"curl -s --retry 9 --retry-delay 1 --retry-connrefused localhost:5173\"}]" \
        "[\"$1\", {\"$2\": \"curl -s https://bad.test\"}]" "${@:3}"
}

assert_loop_worked() {
    assert_contains served "$(result 1)"
    assert_contains 'picket allow domain bad.test' "$(result 2)"
    assert_equal "$(picket sandbox list --json | jq length)" 1
}

@test "Claude Code's loop works as it does with no hook" {
    picket hooks install --claude
    loop_calls Bash command '["Write", {"file_path": "/tmp/note", "content": "by tool"}]' \
        '["Bash", {"command": "cd sub && tr a-z A-Z </tmp/note >/tmp/reply"}]' \
        '["Read", {"file_path": "/tmp/reply"}]' '["Bash", {"command": "pwd"}]' \
        '["Bash", {"command": "PATH=/nowhere; rg --version"}]'
    claude --allowedTools Bash,Read,Write
    assert_loop_worked
    assert_contains 'BY TOOL' "$(result 5)"
    assert_equal "$(result 6)" "$PROJECT/sub"
    assert_contains ripgrep "$(result 7)"
}

@test "Codex's loop works" {
    picket hooks install --codex --wrap
    loop_calls exec_command cmd
    codex
    assert_loop_worked
}

@test "OpenCode 1's loop works" {
    picket hooks install --opencode
    loop_calls bash command
    opencode opencode
    assert_loop_worked
}

@test "OpenCode 2's loop works" {
    picket hooks install --opencode
    loop_calls shell command
    opencode opencode2 --standalone
    assert_loop_worked
}

@test "Gemini CLI's loop works" {
    picket hooks install --gemini
    loop_calls run_shell_command command
    gemini
    assert_loop_worked
}
