# What the hooks answer.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

setup() {
    common_setup
    policy '{"filesystem": {"allowWrite": ["."], "denyWrite": ["**/.env"], "denyRead": ["**/*.key"]},
        "network": {"allowedDomains": ["ok.test"]}, "command": {"deny": ["git push"]}}'
}

@test "each agent gets a denial in its own form, with rule and suggestion" {
    local push='{"command": "cd x && git push"}' agent
    for agent in claude codex; do
        call "$agent" Bash "$push"
        assert_success
        assert_equal "$(reply '.hookSpecificOutput | .hookEventName + .permissionDecision')" PreToolUsedeny
        assert_contains 'command.deny "git push" at' "$(reply .hookSpecificOutput.permissionDecisionReason)"
        assert_contains 'picket allow command'
    done
    call cursor Shell "$push"
    assert_equal "$(reply .permission)" deny
    assert_contains command.deny "$(reply .agent_message)"
    call opencode bash "$push"
    assert_equal "$(reply .decision)" deny
    assert_contains command.deny "$(reply .reason)"
    call hermes terminal "$push"
    assert_equal "$(reply .action)" block
    assert_contains command.deny "$(reply .message)"
    call gemini run_shell_command "$push"
    assert_equal "$(reply .decision)" deny
    assert_contains 'ask them' "$(reply .reason)"
    call devin exec "$push"
    assert_status 2
    DEVIN_PROJECT_DIR=$PWD call claude exec "$push"
    assert_status 2
    assert_contains command.deny "$stderr"
    call windsurf pre_run_command '{"command_line": "git push"}'
    assert_status 2
    assert_contains command.deny "$stderr"
    call windsurf pre_run_command '{"command_line": "git status"}'
    assert_passed
}

@test "a wrapped command runs as written, in the sandbox" {
    local command=$'printf "%s|" \'a  b\' "it\'s" $\'\\t\' \\\\ é !x `echo c` $((1+1))\ncat <<\'X\'\n$HOME\nX\n# end'
    shell_call "$command"
    assert_equal "$(bash -c "$(wrapped)")" "$(bash -c "$command")"
    shell_call "touch in; touch $OUTSIDE/out"
    run bash -c "$(wrapped)"
    [[ -e in && ! -e $OUTSIDE/out ]]
}

@test "wrapping keeps the rest of the input, and approves nothing" {
    call claude Bash '{"command": "ls", "timeout": 5000, "more": {"a": [true, null, "\n"]}}'
    assert_equal "$(reply '.hookSpecificOutput | keys | join(" ")')" 'hookEventName updatedInput'
    assert_equal "$(reply '.hookSpecificOutput.updatedInput | del(.command) | tojson')" \
        '{"timeout":5000,"more":{"a":[true,null,"\n"]}}'
}

@test "Cursor gets new input with the permission that it needs to apply it" {
    call cursor Shell '{"command": "ls"}'
    assert_equal "$(reply .permission)" allow
    assert_contains ' -c ls' "$(wrapped)"
}

@test "Claude Code's own ask and deny rules still apply to a wrapped command" {
    mkdir .claude
    echo '{"permissions": {"allow": ["Bash"], "ask": ["Bash(make install *)"], "deny": ["Bash(rm:*)"]}}' \
        >.claude/settings.local.json
    shell_call 'make && make install'
    assert_equal "$(reply .hookSpecificOutput.permissionDecision)" ask
    assert_contains 'picket -c' "$(wrapped)"
    shell_call 'ls; rm -r x'
    assert_denied 'Bash(rm:*)'
    shell_call 'rmdir x; make installer'
    assert_equal "$(reply .hookSpecificOutput.permissionDecision)" null
}

@test "Codex and Hermes are wrapped only on request" {
    call codex Bash '{"command": "ls"}'
    assert_passed
    FENCE_CODEX_WRAP=1 call codex Bash '{"command": "ls"}'
    assert_equal "$(reply .hookSpecificOutput.permissionDecision)" allow
    assert_contains ' -c ls' "$(wrapped)"
    call hermes terminal '{"command": "ls"}'
    assert_passed
    call hermes terminal '{"command": "ls"}' --wrap
    assert_equal "$(reply .action)" modify
}

@test "the hook's policy flags reach the wrapped command, before or after its name" {
    echo "{\"filesystem\": {\"allowWrite\": [\"$OUTSIDE\"]}}" >"other one.json"
    run picket -s 'other one.json' --claude-pre-tool-use <<<"{\"tool_name\": \"Bash\",
        \"tool_input\": {\"command\": \"touch $OUTSIDE/out\"}}"
    (cd "$HOME" && bash -c "$(wrapped)")
    [[ -e $OUTSIDE/out ]]
}

@test "changing folder changes neither the policy nor what is writable" {
    echo '{"filesystem": {"allowWrite": ["."]}}' >"$OUTSIDE/fence.json"
    call opencode bash "{\"command\": \"pwd; touch out $PROJECT/in\", \"workdir\": \"$OUTSIDE\"}"
    cd "$OUTSIDE"
    run bash -c "$(wrapped)"
    assert_equal "${lines[0]}" "$OUTSIDE"
    [[ -e $PROJECT/in && ! -e out ]]
    CLAUDE_PROJECT_DIR=$PROJECT call claude Write '{"file_path": "out"}'
    assert_denied "$OUTSIDE/out"
    CLAUDE_PROJECT_DIR=$PROJECT shell_call ls
    assert_contains "--workspace $PROJECT"
    cd "$PROJECT"
    run picket --codex-pre-tool-use --wrap \
        <<<"{\"tool_name\": \"Bash\", \"tool_input\": {\"command\": \"ls\"}, \"cwd\": \"$OUTSIDE\"}"
    assert_contains "--workspace $PROJECT"
}

@test "an agent can't call picket or fence to get another policy" {
    local command
    for command in 'picket -s other.json -c ls' 'fence -t code ls' 'ls; env A=1 /bin/picket --allow-write / ls' \
        'picket allow domain bad.test' 'sh -c "picket hooks uninstall --claude"' 'picket trust' \
        "picket -c 'picket -t code ls'" 'picket --workspace / -c ls'; do
        shell_call "$command"
        assert_denied 'may not call picket'
    done
    call hermes terminal '{"command": "picket check read x; picket config show; echo picket allow"}'
    assert_passed
}

@test "a command that is wrapped already is checked within, and wrapped once" {
    shell_call 'git status'
    local once=$output
    shell_call "$(wrapped)"
    assert_output "$once"
    shell_call "fence -c 'git status'"
    assert_output "$once"
    shell_call "picket -c 'git push'"
    assert_denied command.deny
    shell_call "picket -c ls >$OUTSIDE/out"
    assert_denied 'may not call picket'
}

@test "every agent's reads, writes and fetches are checked" {
    local agent tool key good bad
    while read -r agent tool key good bad; do
        call "$agent" "$tool" "{\"$key\": \"$good\"}"
        assert_passed
        call "$agent" "$tool" "{\"$key\": \"$bad\"}"
        assert_denied 'picket denied: '
    done <<END
claude Read file_path a.c a.key
claude Edit file_path a.c .env
claude Write file_path a.c ~/x
claude Write file_path a.c fence.json
claude NotebookEdit notebook_path a.ipynb ../outside/a.ipynb
claude WebFetch url https://ok.test/a https://ok.test@bad.test/
codex view_image path a.png a.key
cursor Read file_path a.c a.key
cursor Delete file_path a.c .env
opencode read filePath a.c a.key
opencode edit filePath a.c .git/hooks/pre-commit
opencode webfetch url https://ok.test https://bad.test
opencode read path a.c a.key
opencode write path a.c .env
claude LSP filePath a.c a.key
claude Artifact file_path a.html a.key
claude Artifact out_dir out ../outside
claude Workflow scriptPath a.js a.key
claude Projects local_path a.c a.key
gemini read_file file_path a.c a.key
gemini write_file file_path a.c .env
gemini web_fetch prompt https://ok.test/\\tis https://ok.test/\\u00a0https://bad.test/
devin read file_path a.c a.key
devin edit file_path a.c .env
hermes read_file path a.c a.key
hermes patch path a.c .env
hermes browser_navigate url https://ok.test https://bad.test
windsurf pre_read_code file_path a.c a.key
windsurf pre_write_code file_path a.c .env
END
    call hermes web_extract '{"urls": ["https://ok.test", "https://bad.test"]}'
    assert_denied bad.test
    run picket --cursor-pre-tool-use <<<"{\"hook_event_name\": \"beforeReadFile\",
        \"file_path\": \"$PROJECT/a.key\", \"workspace_roots\": [\"$PROJECT\"]}"
    assert_denied denyRead
    assert_contains a.key "$(picket log)"
}

@test "a path is checked through symlinks, with .. read both ways" {
    mkdir -p deep/er
    ln -s "$OUTSIDE" out
    ln -s deep/er in
    call claude Write '{"file_path": "out/x"}'
    assert_denied "$OUTSIDE/x"
    call claude Write '{"file_path": "in/../../x"}'
    assert_denied "$ROOT/x"
    call claude Write '{"file_path": "in/../x"}'
    assert_passed
}

@test "a file tool can't go through a process to a file or to its variables" {
    [[ -d /proc/self ]] || skip 'there is no /proc'
    local path
    ln -s /proc/self/cwd here
    for path in /proc/self/cwd/.env "/proc/$$/root$OUTSIDE/x" here/.env "/proc/self/cwd/../../..$PWD/a"; do
        call claude Write "{\"file_path\": \"$path\"}"
        assert_denied 'leads into a process'
    done
    for path in /proc/self/cwd/a.key /dev/fd/../cwd/a.key /dev/fd/9 "/proc/$$/environ"; do
        call claude Read "{\"file_path\": \"$path\"}"
        assert_denied 'leads into a process'
    done
    call claude Grep '{"pattern": "TOKEN", "path": "/proc/self"}'
    assert_denied environ
    call claude Read '{"file_path": "/proc/self/status"}'
    assert_passed
    run picket check --unsandboxed --stdin <<<'{"kind": "read", "subject": "here/a.key"}'
    assert_equal "$(reply .allowed)" false
    run -0 picket check read /proc/self/environ
}

@test "a file tool needs a grant for /tmp, since it gets the host's" {
    call claude Write '{"file_path": "/tmp/x"}'
    assert_denied /tmp/x
    call claude Write '{"file_path": "/tmp/x"}' -t code
    assert_passed
    run -0 picket check write /tmp/x
    run -1 picket check --unsandboxed write /tmp/x
    assert_contains 'Writing is allowed in '
    assert_lacks TMPDIR
}

@test "every file of a patch is checked" {
    local start='*** Begin Patch\n*** Update File: a.c\n' rest
    call codex apply_patch "{\"command\": \"$start+*** Add File: .env\"}"
    assert_passed
    for rest in '*** Move to: .env' '  *** Add File: .env \r' '***delete  file:.env\u00a0' '*** Move File: a -> .env'; do
        call hermes patch "{\"patch\": \"$start$rest\"}"
        assert_denied denyWrite
    done
    call opencode apply_patch '{"patchText": "no header"}'
    assert_denied 'names no file'
}

@test "a search is denied only if it would read a denied file" {
    mkdir -p src secrets/deep
    call claude Grep '{"pattern": "x"}'
    assert_passed
    touch secrets/deep/a.key
    call claude Grep '{"pattern": "x"}'
    assert_denied secrets/deep/a.key
    call opencode grep '{"pattern": "x", "include": "*.{c,key}"}'
    assert_denied a.key
    call claude Grep '{"pattern": "x", "glob": "**/*.c"}'
    assert_passed
    call claude Grep '{"pattern": "x", "path": "src"}'
    assert_passed
    call windsurf pre_read_code '{"file_path": "secrets"}'
    assert_denied a.key
    call windsurf pre_read_code '{"file_path": "src"}'
    assert_passed
    call claude Glob '{"pattern": "**/*"}'
    assert_passed
    mkdir ~/.aws
    call claude Glob "{\"pattern\": \"$HOME/.aws/*\"}" -t code
    assert_denied denyRead
}

@test "an unlisted host under ask is put to Claude Code's user, and denied elsewhere" {
    policy '{"network": {"defaultAction": "ask"}}'
    call claude WebFetch '{"url": "https://other.test"}'
    assert_equal "$(reply .hookSpecificOutput.permissionDecision)" ask
    call opencode webfetch '{"url": "https://other.test"}'
    assert_denied other.test
}

@test "a malformed event is denied, and a tool that names nothing is left alone" {
    local event flag
    for event in '' '{' '[]' '{}' '{"tool_name": "Bash"}' '{"tool_name": "Bash", "tool_input": {}}' \
        '{"tool_name": "Bash", "tool_input": {"command": ["ls"]}}' \
        '{"tool_name": "Bash", "tool_input": {"command": "ls", "command": "git push"}}' \
        '{"tool_name": "Read", "tool_input": {"file_path": "a.key\u0000"}}' \
        '{"tool_name": "Read", "tool_input": {"file_path": "a"}, "cwd": "/missing"}'; do
        run --separate-stderr picket --claude-pre-tool-use <<<"$event"
        assert_denied "can't be judged"
    done
    for flag in --{codex,cursor,devin,gemini,opencode,hermes}-pre-tool-use --windsurf-hook; do
        run --separate-stderr picket "$flag" <<<'{'
        assert_denied "can't be judged"
    done
    run --separate-stderr picket --claude-pre-tool-use </dev/zero
    assert_denied "can't read the event"
    run -2 picket --claude-pre-tool-use --bogus
    call claude TodoWrite '{}'
    assert_passed
}

@test "an unknown tool's path is judged, and its command denied, unless the user lets it pass" {
    call opencode later '{"path": "a.c"}'
    assert_passed
    call opencode later '{"paths": ["a.c", ".env"]}'
    assert_denied denyWrite
    call claude Later '{"file_path": "a.key"}'
    assert_denied denyRead
    call opencode db_run '{"command": "ls"}'
    assert_denied '--pass-tool db_run'
    call opencode db_run '{"command": "ls"}' --pass-tool 'db_*'
    assert_passed
    call opencode shell '{"command": "git push"}' --pass-tool '*'
    assert_denied command.deny
    call claude mcp__db__run '{"command": "ls"}'
    assert_passed
    call claude Artifact '{"action": "list"}'
    assert_passed
}

@test "Gemini's patterns are judged, and a path that it would decode or look for is refused" {
    local input
    mkdir src
    touch a.key src/a.c
    call gemini read_many_files '{"include": ["src", "**/*.c", "src/{a,b}.*"]}'
    assert_passed
    for input in '["src", "a.key"]' '["*"]' '["**/*.{c,key}"]' '["."]'; do
        call gemini read_many_files "{\"include\": $input}"
        assert_denied denyRead
    done
    call gemini read_many_files '{"include": ["src/*/../../*"]}'
    assert_denied 'lead out'
    for input in a%2ekey @a.key "file://$PWD/a.key"; do
        call gemini read_file "{\"file_path\": \"$input\"}"
        assert_denied 'plain absolute path'
    done
    call gemini replace '{"file_path": "a.c", "old_string": "x"}'
    assert_denied 'absolute path'
    call gemini replace '{"file_path": "src/a.c", "old_string": "x"}'
    assert_passed
}

@test "a broken or untrusted policy denies" {
    policy '{"filesystem": '
    shell_call ls
    assert_denied fence.json:
    mkdir -p ~/.config/fence
    echo '{"requireTrust": true}' >~/.config/fence/fence.json
    echo '{"filesystem": {"allowWrite": ["~"]}}' >fence.json
    call claude Write '{"file_path": "~/x"}'
    assert_denied requireTrust
    picket trust
    call claude Write '{"file_path": "~/x"}'
    assert_passed
}

@test "inside a sandbox commands are checked but not wrapped" {
    local hook=(picket picket --claude-pre-tool-use)
    run --separate-stderr "${hook[@]}" <<<'{"tool_name": "Bash", "tool_input": {"command": "ls"}}'
    assert_passed
    run --separate-stderr "${hook[@]}" <<<'{"tool_name": "Bash", "tool_input": {"command": "git push"}}'
    assert_denied command.deny
    rm fence.json
    run --separate-stderr picket -t code picket --claude-pre-tool-use \
        <<<'{"tool_name": "Write", "tool_input": {"file_path": "a.c"}}'
    assert_passed
}
