# The completion scripts, in the shells that they are for.
load "$TESTS/lib/common"

# What is typed, and what Tab completes its last word to.
cases() {
    cat <<'END'
picket confi|config
picket config sh|show
picket config show --temp|--template
picket config show -t git|git-readonly
picket config schema --format mar|markdown
picket --allow-do|--allow-domain
picket -m --template local|local-dev-server
picket -t code --settings uniq|unique.json
picket allow dom|domain
picket allow -t code write uniq|unique.json
picket completion z|zsh
picket -t code -- picke|picket
picket -t code cat uniq|unique.json
picket trust uniq|uniq
END
}

completes_in() {
    local typed word lines=() expected=()
    touch unique.json
    while IFS='|' read -r typed word; do
        lines+=("$typed")
        expected+=("${typed% *} $word")
    done < <(cases)
    diff <(printf '%s\n' "${expected[@]}") <(python3 "$TESTS/lib/press_tab.py" "$1" "${lines[@]}" | tr -d =)
}

@test "bash completes subcommands, flags, values, files and commands" {
    completes_in bash
}

@test "zsh completes subcommands, flags, values, files and commands" {
    completes_in zsh
}

@test "fish completes subcommands, flags, values, files and commands" {
    touch unique.json
    cases >lines
    run fish --no-config -c 'picket completion fish | source
        while read -d "|" typed word
            set -l offered (complete -C $typed | string split -f 1 \t)
            set -q offered[1]; or set offered (string split " " $typed)[-1]
            contains -- $word $offered; or echo "$typed: $offered"
        end <lines'
    assert_success
    assert_output ''
}

@test "an unknown shell is refused" {
    run picket completion csh
    assert_status 1
    assert_contains 'bash|zsh|fish'
}
