# `picket hooks print`, `install` and `uninstall`.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

# round_trip AGENT FILE TEXT: installs twice, leaves the result in $installed, and uninstalls.
round_trip() {
    printf '%b' "$3" | tee "$2" >before
    picket hooks install "--$1" -f "$2" -t code >/dev/null
    cp "$2" once
    assert_contains 'already installed' "$(picket hooks install "--$1" -f "$2" -t code)"
    cmp once "$2"
    installed=$(tr -d '\0' <"$2")
    picket hooks uninstall "--$1" -f "$2" >/dev/null
    cmp before "$2" || fail "not restored: $3"
}

@test "each hook goes into the agent's own file, as printed, and leaves nothing behind" {
    local agent file
    while read -r agent file; do
        picket hooks install "--$agent" -t code
        assert_equal "$(<"$HOME/$file")" "$(picket hooks print "--$agent" -t code)"
        run -1 picket check -t code write "$HOME/$file"
        assert_contains 'picket hook'
        picket hooks uninstall "--$agent"
        [[ ! -e $HOME/$file ]]
        assert_contains 'No ' "$(picket hooks uninstall "--$agent")"
    done <<END
claude .claude/settings.json
codex .codex/hooks.json
cursor .cursor/hooks.json
opencode .config/opencode/plugins/picket.js
hermes .hermes/config.yaml
windsurf .codeium/windsurf/hooks.json
devin .config/devin/config.json
gemini .gemini/settings.json
END
    GEMINI_CLI_HOME=$OUTSIDE picket hooks install --gemini -t code --pass-tool 'db_*'
    assert_contains "--pass-tool 'db_*'" "$(<"$OUTSIDE/.gemini/settings.json")"
    assert_contains --devin "$(picket hooks install --windsurf -t code)"
    CODEX_HOME=$OUTSIDE picket hooks install --codex -t code --wrap
    assert_contains --wrap "$(<"$OUTSIDE/hooks.json")"
}

@test "the installed command works from anywhere, whatever is in the policy's path" {
    echo '{"command": {"deny": ["ls"]}}' >"it's \$a %s.json"
    picket hooks install --claude -s "it's \$a %s.json"
    cd /
    run env PATH=/nowhere /bin/sh -c "$(jq -r '.hooks.PreToolUse[0].hooks[0].command' ~/.claude/settings.json)" \
        <<<'{"tool_name": "Bash", "tool_input": {"command": "ls"}}'
    assert_denied command.deny
}

@test "a hook also protects the project's settings, which could switch it off" {
    picket check -t code write .claude/settings.local.json
    picket hooks install --claude -t code
    run picket -t code -c 'mkdir .claude; touch .claude/notes .claude/settings.local.json'
    [[ -e .claude/notes && ! -e .claude/settings.local.json ]]
}

@test "a hook protects what would have its agent run code outside the sandbox" {
    local path paths=(opencode.json .opencode/tools/bash.ts .cursor/mcp.json ~/.cursor/mcp.json)
    picket check -t code write opencode.json
    picket hooks install --opencode -t code
    picket hooks install --cursor -t code
    for path in "${paths[@]}"; do
        run -1 picket check -t code write "$path"
    done
    run picket -t code -c 'mkdir .opencode; touch .opencode/notes opencode.json'
    [[ -e .opencode/notes && ! -e opencode.json ]]
}

@test "uninstalling from JSON restores the bytes" {
    local text agent
    for text in '' '{}' '{}\n' '{ }' '{"hooks": {}}' '{"hooks":{"PreToolUse":[]}}' '{"hooks": null}' \
        '{\r\n\t"z": "// \\" ,]",\r\n\t"é": [1]\r\n}\r\n'; do
        for agent in claude cursor; do
            round_trip "$agent" s.json "$text"
            assert_contains "--$agent-pre-tool-use" "$installed"
        done
    done
    round_trip claude s.json '\xef\xbb\xbf{"a": 1}\r\n'
    round_trip gemini s.json '// mine, }\n{\n    "hooks": {\n        /* none */\n    },\n    "é": "\\u00e9"\n}'
}

@test "settings that the agent wouldn't read are refused with the reason" {
    local agent text reason
    while IFS='|' read -r agent text reason; do
        printf '%b' "$text" | tee file >before
        run -1 picket hooks install "--$agent" -f file -t code
        assert_contains "$reason"
        cmp before file
    done <<'END'
claude|{\n// why\n}|file:2: Claude Code may ignore a file with a comment
claude|{"a": [1,]}|a trailing comma
gemini|{"a": 1, /* b */ }|a trailing comma
codex|\xef\xbb\xbf{}|a byte order mark
claude|\xff\xfe{\0}\0|save it as UTF-8
hermes|\xff\xfe{\0}\0|save it as UTF-8
END
    run -1 picket hooks install --devin -f .devin/hooks.v1.json -t code
    assert_contains config.json
}

@test "a hook in a UTF-16 file is protected, and can be uninstalled" {
    mkdir ~/.claude
    picket check -t code write ~/.claude/settings.json
    picket hooks print --claude | jq '.a = 1' | iconv -t UTF-16 >~/.claude/settings.json
    run -1 picket check -t code write ~/.claude/settings.json
    picket hooks uninstall --claude
    assert_equal "$(iconv -f UTF-16 ~/.claude/settings.json | jq -c .)" '{"a":1}'
}

@test "other hooks stay, and an older entry of ours is replaced" {
    echo '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "mine"},
        {"command": "fence --claude-pre-tool-use"}]}]}}' >s.json
    picket hooks install --claude -f s.json -t code
    picket hooks install --claude -f s.json -t code-strict
    assert_equal "$(jq -r '.hooks.PreToolUse[].hooks[].command' s.json)" \
        "mine"$'\n'"$BUILD/picket --claude-pre-tool-use --template code-strict"
    jq '.later = 1' s.json >edited
    picket hooks uninstall --claude -f edited
    assert_equal "$(jq -c . edited)" \
        '{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"mine"}]}]},"later":1}'
}

@test "YAML of any layout gains one entry, and uninstalling restores the bytes" {
    local text count=0
    for text in '' '# only\n' 'a: 1' '{}' '---\na: é # c\n...\n' 'hooks: {}\nz: 1\n' 'hooks: # c\nz: 1\n' \
        'hooks: null' 'é: |\n  x\n\nhooks:\n    post: []\n# end\n' '\xef\xbb\xbfa: 1\r\nhooks:\r\n  pre_tool_call: []\r\n' \
        'hooks:\n  pre_tool_call:\n  - command: mine\nz: 1\n' 'hooks:\n  pre_tool_call:\n    # c\n    - command: mine' \
        'hooks: {pre_tool_call: [{command: mine}]}\n' '{"a": 1, "hooks": }' 'hooks: {post: []}'; do
        round_trip hermes c.yaml "$text"
        mv before "$((++count)).before"
        mv once "$count.after"
    done
    /usr/bin/python3 - "$count" <<'END'
import sys, yaml
for n in range(1, int(sys.argv[1]) + 1):
    before, after = (yaml.safe_load(open(f"{n}.{end}", "rb")) or {} for end in ("before", "after"))
    ours = after["hooks"]["pre_tool_call"].pop(0)
    assert "--hermes-pre-tool-use" in ours["command"] and ours["fail_closed"] is True, n
    assert after == {**before, "hooks": {"pre_tool_call": [], **(before.get("hooks") or {})}}, n
END
}

@test "an entry is still found after Hermes has rewritten its file" {
    printf 'a: 1\n' >c.yaml
    picket hooks install --hermes -f c.yaml -t code
    /usr/bin/python3 -c 'import yaml; print(yaml.dump({**yaml.safe_load(open("c.yaml")), "z": 2}, width=30), end="")' >new.yaml
    assert_contains 'already installed' "$(picket hooks install --hermes -f new.yaml -t code)"
    picket hooks uninstall --hermes -f new.yaml
    assert_equal "$(<new.yaml)" $'a: 1\nz: 2'
}

@test "settings that can't be understood are left as they are" {
    local agent text
    while read -r agent text; do
        printf '%b' "$text" | tee file >before
        run -1 picket hooks install "--$agent" -f file -t code
        assert_contains "Error: $PROJECT/file"
        cmp before file
    done <<END
claude {"hooks":
claude {"hooks": []}
claude [1]
hermes a: [
hermes hooks: text
hermes x: &x {}\\\\nhooks: *x
hermes a: $(printf '[%.0s' {1..100})
opencode someone else's
END
    run -1 picket hooks install --claude -s missing.json
    run -1 picket hooks install --windsurf --wrap
    run -1 picket hooks install --claude --codex
    [[ ! -e ~/.claude ]]
}

@test "a linked file stays linked, and keeps its permissions" {
    echo '{"a": 1}' >real.json
    chmod 600 real.json
    ln -s real.json link.json
    picket hooks install --codex -f link.json -t code
    [[ -L link.json && $(stat -c %a real.json) == 600 ]]
    assert_contains --codex-pre-tool-use "$(<real.json)"
}

@test "the OpenCode plugin wraps, denies, and fails closed" {
    picket hooks print --opencode -t code >plugin.mjs
    sed 's|^const COMMAND = .*|const COMMAND = ["/missing"];|' plugin.mjs >broken.mjs
    run node --input-type=module -e '
        for (const [file, command] of [["plugin", "ls"], ["plugin", "git push"], ["broken", "ls"]]) {
            const hooks = await (await import(`./${file}.mjs`)).Picket({directory: process.cwd()});
            const args = {command};
            await hooks["tool.execute.before"]({tool: "bash"}, {args}).then(
                () => console.log(args.command), (error) => console.log(error.message.split("\n")[0]));
        }'
    assert_equal "${lines[0]}" "$BUILD/picket --template code -c ls"
    assert_contains command.deny "${lines[1]}"
    assert_contains 'could not judge' "${lines[2]}"
}
