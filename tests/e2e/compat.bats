# What earlier releases stored and offered still works. tests/compat/README.md describes the
# fixtures; linux/compat.bats has those that need Linux.
load "$TESTS/lib/common"
load "$TESTS/lib/compat"

# use_policy NAME: that file of the fixtures becomes the project's policy.
use_policy() {
    cp "$FIXTURES/policy/$1" fence.jsonc
    picket trust >/dev/null
}

# assert_verdicts NAME [FILTER]: the project's policy answers as that file did in its release.
assert_verdicts() {
    jq -ce "${2:-.}" "$FIXTURES/policy/$1.verdicts" >expected
    verdicts <"$FIXTURES/policy/questions.txt" | jq -c "${2:-.}" | diff expected -
}

comments_in() {
    grep -oE '//.*|/\*.*\*/' "$1"
}

@test "a policy that allow edited, and its backup, give the same verdicts" {
    check() {
        for name in fence.jsonc fence.jsonc.bak; do
            use_policy "$name"
            assert_verdicts "$name"
        done
    }
    each_release check
}

@test "a policy that allow edited, and its backup, are enforced with no warning" {
    check() {
        mkdir cache src
        for name in fence.jsonc fence.jsonc.bak; do
            use_policy "$name"
            run -0 picket --strict touch "cache/$name.made"
            assert_output ''
            run -1 picket --strict touch "src/$name.made"
            [[ -e cache/$name.made && ! -e src/$name.made ]]
        done
    }
    each_release check
}

@test "allow edits such a policy again, and keeps its comments and grants" {
    check() {
        use_policy fence.jsonc
        cp "$FIXTURES/policy/fence.jsonc.bak" .
        run -1 picket check write new/file
        picket allow write ./new
        picket check write new/file
        assert_equal "$(comments_in fence.jsonc)" "$(comments_in "$FIXTURES/policy/fence.jsonc")"
        assert_verdicts fence.jsonc 'del(.source)'
        cmp fence.jsonc.bak "$FIXTURES/policy/fence.jsonc"
    }
    each_release check
}

@test "log reads every record of an audit log" {
    check() {
        local expected i
        cp "$FIXTURES/audit.jsonl" .
        run -0 picket log 1000 --audit audit.jsonl --json
        assert_output "$(<audit.jsonl)"

        mapfile -t expected < <(jq -r '"\(.ts) \(if .allowed then "✓" else "✗" end) \(.kind) \(.subject)"' audit.jsonl)
        run -0 picket log 1000 --audit audit.jsonl
        assert_equal "${#lines[@]}" "${#expected[@]}"
        for i in "${!expected[@]}"; do
            assert_contains "${expected[i]}" "${lines[i]}"
        done
    }
    each_release check
}

@test "every subcommand still takes its flags" {
    check() {
        local name flags
        # The parser stops at --help, so a flag before it must be known, and nothing is done.
        run ! picket --no-such-flag --help
        while IFS='|' read -r name flags; do
            # shellcheck disable=SC2086
            run picket $name $flags --help </dev/null
            assert_success
            assert_contains "Usage: picket $name"
        done <"$FIXTURES/flags.txt"
    }
    each_release check
}

@test "every policy field keeps its types and its fixed words" {
    check() {
        policy_fields >fields.txt
        run -0 env LC_ALL=C comm -23 "$FIXTURES/fields.txt" fields.txt
        assert_output ''
    }
    each_release check
}

@test "every template still loads" {
    check() {
        local name
        while read -r name; do
            picket config show --template "$name" >/dev/null
        done <"$FIXTURES/templates.txt"
    }
    each_release check
}
