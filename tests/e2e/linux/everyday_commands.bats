# Command rules that let ordinary work through.
load "$TESTS/lib/common"

# verdicts FLAG... -- ALLOWED... -- DENIED...
verdicts() {
    local flags=() expected=0 command
    while [[ $1 != -- ]]; do
        flags+=("$1")
        shift
    done
    shift
    for command; do
        if [[ $command == -- ]]; then
            expected=1
            continue
        fi
        # The check before the start judges every command, reached or not.
        run picket "${flags[@]}" -c "exit 0; $command"
        assert_equal "$command: $status" "$command: $expected"
    done
}

@test "the templates spare help, dry runs and aborts, and nothing that only looks like one" {
    verdicts -t code -- 'git clean -n' 'git -C x clean -fdxn -e a -- b' 'git merge --abort' \
        'git rebase --abort' 'git push --dry-run origin x' 'git reset -h' 'gh pr create --help' \
        'npm publish --dry-run' 'cargo publish --dry-run -p a' \
        -- 'git clean -n -f --no-dry-run' 'git clean -nf --no-dry' 'git clean -f -e -n' \
        'git clean -fen' 'git clean -f -- -n' "git clean -n \$X" 'git merge -m --abort x' \
        'git merge --abort --no-abort x' 'git merge -n x' 'git checkout -- --help' \
        'git push -o -n origin' 'git push -n --receive-pack=x origin' 'sudo ls --help' \
        'npm publish --dry-run false' 'npm publish --dry-run=false' 'gh pr create -t --help'
}

@test "a dry run and an abort work from a script under code" {
    export GIT_AUTHOR_NAME=t GIT_COMMITTER_NAME=t EMAIL=t@a.test
    git init -q -b main && echo 0 >f && git add f && git commit -qm 0
    git switch -qc side && echo 1 >f && git commit -qam 1
    git switch -q main && echo 2 >f && git commit -qam 2
    run -1 git merge side
    echo 'git clean -n && git merge --abort && git clean -nf --no-dry-run' >script
    run ! picket -t code -- sh script
    assert_contains 'Would remove script'
    assert_contains 'matches "git clean"'
    assert_equal "$(<f)" 2
    [[ -e script ]]
}

@test "a user's own deny spares nothing, even where a template has it too" {
    policy '{"extends": "code", "command": {"deny": ["git clean"]}}'
    verdicts -- 'git merge --abort' -- 'git clean -n'
}

@test "an allow passes over harmless options, and never takes a value for its word" {
    verdicts -t code --allow-command 'git push origin' \
        -- 'git push -u origin x' 'git push -qu -o ci.skip origin x' \
        -- 'git push --repo=other origin' 'git push --repo origin other' \
        'git push -o origin other' 'git push -uo origin other' 'git push -uf origin x'
}

@test "--allow-command leaves a policy's narrower denies" {
    policy '{"extends": "code", "command": {"deny": ["git push origin main", "git push --force"]}}'
    verdicts --allow-command 'git push origin' -- 'git push origin x' \
        -- 'git push origin main' 'git push -u origin main' 'git push origin x --force'
    verdicts --allow-command 'git push origin main' -- 'git push origin main'
    verdicts --allow-command git -- 'git reset' -- 'git push origin main'
}

@test "the default on dd binds the command line, and a script only if it writes to a disk" {
    echo 'dd if=/dev/urandom bs=8 count=1 status=none | wc -c; dd if=/dev/null of=/dev/null status=none' >script
    run -0 picket -- sh script
    assert_output 8
    run ! picket -c 'dd if=/dev/null'
    assert_contains 'matches "dd if="'
    echo 'dd if=/dev/null of=//dev/shm/../no-such-disk' >script
    run ! picket -- sh script
    assert_contains 'matches "dd if="'
}
