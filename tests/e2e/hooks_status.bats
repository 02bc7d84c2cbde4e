# `picket hooks status`, with scripts that stand in for the agents' programs.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

# program NAME TEXT: puts a program on PATH that prints TEXT, and tries to write outside.
program() {
    mkdir -p bin
    printf '#!/bin/sh\ntouch %s/ran\necho "%s"\n' "$OUTSIDE" "$2" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

# assert_state AGENT STATE [TEXT]: the agent's hook is in that state, with TEXT in the reason.
assert_state() {
    run picket hooks status --json
    assert_equal "$(reply ".[] | select(.agent == \"$1\") | .state")" "$2"
    assert_contains "${3:-}" "$(reply ".[] | select(.agent == \"$1\") | .reason")"
    case $2 in
    inactive | outdated) assert_status 1 ;;
    *) assert_success ;;
    esac
}

@test "a hook is judged by the agent's version, which is asked for in a sandbox" {
    assert_state claude none
    picket hooks install --claude -t code
    assert_state claude untested 'not on PATH'
    program claude '2.1.400 (Claude Code)'
    assert_state claude active
    [[ ! -e $OUTSIDE/ran ]]
    run -0 picket hooks status
    assert_equal "${lines[0]}" "Claude Code  2.1.400   active, in $HOME/.claude/settings.json"
    program claude '2.0.9 (Claude Code)'
    assert_state claude inactive '2.0.10 or later'
    program claude 3.0.0
    assert_state claude untested 'this version'
    program claude 'no number'
    assert_state claude untested "didn't tell"
}

@test "every new hook is up to date, from a subfolder too" {
    local agent
    git init -q
    for agent in cursor opencode hermes windsurf devin; do
        picket hooks install "--$agent" -t code --pass-tool "it's"
    done
    picket hooks install --claude -t code -f .claude/settings.local.json
    mkdir sub
    cd sub
    run -0 picket hooks status --json
    assert_equal "$(reply '[.[] | select(.state == "untested")] | length')" 6
}

@test "the first release's plugin is outdated for OpenCode 1, and ignored by OpenCode 2" {
    mkdir -p ~/.config/opencode/plugins
    sed "s|/tmp/compat/bin|$BUILD|" "$TESTS/compat/0.1.0/hooks/opencode.installed" \
        >~/.config/opencode/plugins/picket.js
    program opencode 1.19.5
    assert_state opencode outdated 'picket hooks install --opencode'
    program opencode 'opencode v2.2.5'
    assert_state opencode inactive 'ignores the plugin'
    picket hooks install --opencode -t code
    assert_state opencode active
}

@test "a hook that the agent would skip is inactive, with the reason" {
    picket hooks install --claude -t code
    local file=~/.claude/settings.json good
    good=$(<"$file")
    echo "// mine $good" | sed 's/mine/&\n/' >"$file"
    assert_state claude inactive 'a comment'
    echo "${good%\}}" >"$file"
    assert_state claude inactive malformed
    echo "${good/$BUILD//moved}" >"$file"
    assert_state claude inactive '/moved/picket, is missing'
    echo "$good" >"$file"
    mkdir .claude
    echo '{"disableAllHooks": true}' >.claude/settings.local.json
    assert_state claude inactive disableAllHooks
}

@test "Gemini CLI's hook needs a trusted folder, and Codex's a review" {
    program gemini 0.72.0
    picket hooks install --gemini -t code
    assert_state gemini inactive "doesn't trust"
    echo "{\"$ROOT\": \"TRUST_FOLDER\", \"$PROJECT\": \"DO_NOT_TRUST\"}" >~/.gemini/trustedFolders.json
    assert_state gemini inactive "doesn't trust"
    echo "{\"$OUTSIDE\": \"TRUST_PARENT\"}" >~/.gemini/trustedFolders.json
    assert_state gemini active
    mkdir .gemini
    echo '{"hooksConfig": {"enabled": false}}' >.gemini/settings.json
    assert_state gemini inactive hooksConfig
    rm -r .gemini
    picket hooks install --codex -t code
    assert_state codex inactive /hooks
    echo "[hooks.state.\"$HOME/.codex/hooks.json:pre_tool_use:0:0\"]" >~/.codex/config.toml
    assert_state codex untested
}

@test "Pi's extension is listed too" {
    program pi 1.11.0
    mkdir -p ~/.pi/agent/extensions
    cp -R "$SOURCE/contrib/pi" ~/.pi/agent/extensions/picket
    assert_state pi active
    sed -i.old s/@earendil-works/@mariozechner/ ~/.pi/agent/extensions/picket/index.ts
    assert_state pi outdated contrib/pi
}

@test "under the name fence, --version also gives Fence's" {
    ln -s "$BUILD/picket" fence
    assert_contains $'\n  Version: 0.1.66' "$(./fence --version)"
    assert_equal "$(./fence --version | head -n 1)" "$(picket --version)"
}
