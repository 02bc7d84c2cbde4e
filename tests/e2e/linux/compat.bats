# What earlier releases stored still works: the fixtures that are tied to paths under /tmp, and
# programs built against an earlier picket.h. tests/compat/README.md describes them.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"
load "$TESTS/lib/compat"

# use_audit_log DATE: picket rotates and deletes by the records' date, so the copy gets this one.
use_audit_log() {
    enter_fixed_place
    sed -E "s/(\"ts\":\")[0-9-]{10}/\1$1/" "$FIXTURES/audit.jsonl" >old.jsonl
    grep -q "$1" old.jsonl
    cp old.jsonl "$STATE/audit.jsonl"
}

@test "new records are appended to an audit log, with the same members" {
    check() {
        local count
        use_audit_log 2999-01-01 # not today, which could end during the test
        make_audit_records
        count=$(wc -l <old.jsonl)
        head -n "$count" "$STATE/audit.jsonl" | cmp - old.jsonl
        tail -n "+$((count + 1))" "$STATE/audit.jsonl" >new.jsonl
        # Prints each old record that no new one matches. Some members need only keep their type.
        run -0 jq -c --slurpfile new new.jsonl '
            def stable: with_entries(if .key | IN("ts", "session", "pid", "sandboxPid", "reason",
                "suggestion", "bytesSent", "bytesReceived", "durationMs") then .value |= type else . end);
            stable as $old | select(any($new[] | stable; $old + . == . and . + $old == .) | not)' old.jsonl
        assert_output ''
    }
    each_release check
}

@test "an audit log of an earlier day is rotated, and still read" {
    check() {
        local yesterday
        yesterday=$(date -ud yesterday +%F)
        use_audit_log "$yesterday"
        run ! picket curl -sf http://new.test/
        cmp old.jsonl "$STATE/audit.jsonl.$yesterday"
        run -0 picket log 1000 --json
        assert_output "$(cat old.jsonl "$STATE/audit.jsonl")"
        assert_contains new.test "${lines[-1]}"
    }
    each_release check
}

assert_untrusted() {
    run ! picket touch refused
    assert_contains 'picket trust'
    [[ ! -e refused ]]
}

@test "a trusted project runs unasked under requireTrust, until one of its files changes" {
    check() {
        local file
        enter_fixed_place
        mkdir -p ~/.config/fence
        echo '{"requireTrust": true}' >~/.config/fence/fence.json
        cp "$FIXTURES"/trust/project/* .
        assert_untrusted

        cp -R "$FIXTURES/trust/state/." "$STATE"
        for file in *.json; do
            run -0 picket touch "ran-$file.txt"
            assert_output ''
            [[ -e ran-$file.txt ]]
            echo '// changed' >>"$file"
            assert_untrusted
            cp "$FIXTURES/trust/project/$file" .
        done

        picket trust --revoke
        assert_untrusted
    }
    each_release check
}

# each_hook FUNCTION: puts back what `hooks install` left for every agent, then calls the function
# with each agent's name, its file and the flags that it was installed with.
each_hook() {
    local rows row agent file flags
    enter_fixed_place
    cp "$FIXTURES/hooks/agent.json" ~
    cp -R "$FIXTURES/hooks/state/." "$STATE"
    mapfile -t rows <"$FIXTURES/hooks/agents.txt"
    for row in "${rows[@]}"; do
        read -r agent file flags <<<"$row"
        echo "For $agent:"
        install -Dm 644 "$FIXTURES/hooks/$agent.installed" "$HOME/$file"
        # shellcheck disable=SC2086
        "$1" "$agent" "$HOME/$file" $flags
    done
}

# call_stored AGENT FILE COMMAND: puts a shell command to the hook in that file, as the agent would.
call_stored() {
    local hook tool=Bash event
    case $1 in
    opencode)
        cp "$2" plugin.mjs
        run --separate-stderr node --input-type=module -e '
            const hooks = await (await import("./plugin.mjs")).Picket({directory: process.cwd()});
            const args = {command: process.argv[1]};
            console.log(JSON.stringify(await hooks["tool.execute.before"]({tool: "bash"}, {args}).then(
                () => ({args}), (error) => ({decision: "deny", reason: error.message}))));' "$3"
        return
        ;;
    cursor) tool=Shell ;;
    hermes) tool=terminal ;;
    esac
    event="{\"tool_name\": \"$tool\", \"tool_input\": {\"command\": \"$3\"}, \"cwd\": \"$PWD\"}"
    [[ $1 != windsurf ]] ||
        event="{\"agent_action_name\": \"pre_run_command\", \"tool_info\": {\"command_line\": \"$3\"}}"
    hook=$(grep -om 1 -e '/tmp/compat/bin/picket [^"]*' \
        -e "$(realpath /tmp/compat/bin/picket) [^\"]*" "$2" | head -n 1)
    run --separate-stderr sh -c "${hook:?}" <<<"$event"
}

# assert_hook_works AGENT FILE
assert_hook_works() {
    call_stored "$1" "$2" 'git push'
    assert_denied command.deny
    call_stored "$1" "$2" "printenv FENCE_SANDBOX"
    case $1 in
    hermes | windsurf) assert_passed ;;
    *) assert_equal "$(bash -c "$(wrapped)")" 1 ;;
    esac
}

@test "each installed hook still denies one command and lets another run" {
    check() { each_hook assert_hook_works; }
    each_release check
}

# assert_uninstalls AGENT FILE
assert_uninstalls() {
    picket hooks uninstall "--$1"
    if [[ -e $FIXTURES/hooks/$1.before ]]; then
        cmp "$FIXTURES/hooks/$1.before" "$2"
    else
        [[ ! -e $2 ]]
    fi
}

@test "installing again finds the hook up to date, or replaces it with one that works" {
    reinstall() {
        run -0 picket hooks install "--$1" "${@:3}"
        if cmp -s "$FIXTURES/hooks/$1.installed" "$2"; then
            assert_contains 'already installed'
        else
            assert_hook_works "$1" "$2"
        fi
        assert_uninstalls "$1" "$2"
    }
    check() { each_hook reinstall; }
    each_release check
}

@test "uninstalling a hook restores the user's file, and drops picket's note on it" {
    check() {
        each_hook assert_uninstalls
        assert_equal "$(find "$STATE/hooks" -type f)" ''
    }
    each_release check
}

@test "an installed hook still protects its agent's settings" {
    protects() {
        run -1 picket check --settings "$ROOT/everything.json" write "$2"
        assert_contains 'picket hook'
        picket check --settings "$ROOT/everything.json" write "$HOME/notes"
    }
    check() {
        echo '{"filesystem": {"allowWrite": ["/tmp/compat/home"]}}' >"$ROOT/everything.json"
        each_hook protects
    }
    each_release check
}

@test "a program built against an earlier picket.h links and runs, either way" {
    local prefix=$ROOT/prefix
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    make -s -C "$SOURCE" -o library install-library BUILD="$BUILD" PREFIX="$prefix"
    check() {
        local kind function compiler=(cc -pthread ${SANITIZED:+'-fsanitize=address,undefined'})
        "${compiler[@]}" -std=c99 -Wall -Wextra -pedantic -c "$FIXTURES/library/program.c"
        nm -uj program.o >used
        for function in $(cc -E -P "$FIXTURES/library/picket.h" | grep -oE '\bpicket_[a-z_]+\('); do
            grep -qx "${function%(}" used || fail "program.c doesn't use $function)"
        done

        "${compiler[@]}" -o shared program.o "$prefix/lib/libpicket.so.0" "-Wl,-rpath,$prefix/lib"
        assert_contains '[libpicket.so.0]' "$(readelf -d shared)"
        # shellcheck disable=SC2046
        "${compiler[@]}" -o static program.o $(pkg-config --libs --static picket | sed 's/-lpicket/-l:libpicket.a/')
        assert_lacks libpicket "$(readelf -d static)"
        for kind in shared static; do
            mkdir "$kind.d"
            run "./$kind" "$PWD/$kind.d"
            assert_output ok
            assert_success
        done
    }
    each_release check
}
