# The program, its help, its manual pages and docs/ say the same.

load "$TESTS/lib/common"

agree() {
    python3 "$TESTS/lib/manual.py" "$1"
}

@test "every flag in a help text is accepted, and an unknown one is not" {
    agree parser
}

@test "picket(1) has the subcommands and flags of the help, and no others" {
    agree manual_page
}

@test "docs/ describes every subcommand and flag" {
    agree flags_documented
}

@test "the commands in the manual use only flags that exist" {
    agree flags_used
}

@test "every policy in the manual loads without a warning" {
    agree policies
}

@test "every link in the manual resolves, and the index lists every page" {
    agree links
}

@test "the manual pages are typeset without a warning" {
    command -v groff >/dev/null || skip "groff is not installed"
    run groff -man -Tutf8 -ww -z "$BUILD/data/picket.1" "$BUILD/data/fence.jsonc.5"
    assert_success
    assert_output ''
}

@test "the word help alone prints the help, and after -- it is a command" {
    run -0 picket help
    assert_output "$(picket --help)"
    run -127 picket -- help
}

@test "help takes a subcommand or a group" {
    assert_equal "$(picket help config init)" "$(picket config init --help)"
    assert_equal "$(picket help hooks)" "$(picket hooks)"
}

@test "a first word that is no program gets the nearest subcommand, unless it follows --" {
    run -127 picket docter
    assert_contains 'Did you mean `picket doctor`?'
    run -127 picket list
    assert_contains '`picket packages list` or `picket sandbox list`?'
    run -127 picket run ls
    assert_contains '`picket -- COMMAND`'
    run -127 picket -t install changes
    assert_contains '`picket changes`? Flags go after a subcommand.'
    run -127 picket -- docter
    assert_lacks 'Did you mean'
    run -127 picket sh -c 'exit 127'
    assert_output ''
}
