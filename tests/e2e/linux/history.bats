# Recorded runs: `picket changes`, `picket undo`, and the store.
# shellcheck disable=SC2016,SC2034

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

setup() {
    common_setup
    STORE=$HOME/.local/state/picket/history
}

teardown() {
    picket sandbox stop --all
    common_teardown
}

# recorded SCRIPT: its summary is in $output, and the run's ID in $RUN.
recorded() {
    run -0 picket --record --allow-write "$PROJECT" -c "$1"
    RUN=$(grep -oP 'recorded run \K\w+' <<<"$output" || true)
}

tree() {
    (cd "$PROJECT" && find . -printf '%p %y %m %T@ %l %n\n' | sort &&
        find . -type f -exec cksum {} + | sort)
}

@test "changes reads like git status, with what will run later first" {
    put src/{a,b}.c old/{x,y} gone/{1,2,3} same tool package.json
    recorded 'echo new >src/a.c; rm src/b.c; mv old new; rm -r gone; chmod +x tool
        echo other >same; echo original >same; touch scratch; rm scratch; echo {} >package.json
        mkdir -p .github/workflows; touch .github/workflows/ci.yml; ln -s tool "$(printf "\e[2J")"'
    assert_output "picket: recorded run $RUN: 4 added, 3 changed, 5 removed, 3 moved"
    run -0 picket changes
    assert_contains "Run $RUN"
    assert_equal "$(tail -n +2 <<<"$output")" '
May run later, outside the sandbox:
  added:    .github/workflows/ci.yml
  changed:  package.json

In the project:
  added:    \x1b[2J
  added:    .github/ (1 file)
  removed:  gone/ (3 files)
  moved:    old/ -> new/ (2 files)
  changed:  src/a.c
  removed:  src/b.c
  changed:  tool (mode 644 to 755)'
    run -0 picket changes --json "${RUN^^}"
    python3 -m json.tool <<<"$output" >/dev/null
    assert_contains "{\"change\":\"moved\",\"type\":\"file\",\"path\":\"$PROJECT/new/x\",\"from\":\"$PROJECT/old/x\",\"runsLater\":false}"
    run -0 env TERM=xterm script -qec 'picket changes' /dev/null
    assert_contains $'\e[31mremoved:  src/b.c\e[m'
}

@test "git's work is recorded from a subfolder, and its patch applies" {
    put src/a.c notes
    head -c 3000 /dev/urandom >image
    repository
    cp -a "$PROJECT" "$OUTSIDE/copy"
    local before
    before=$(tree)
    cd src
    run -0 picket -t agent -c 'echo more >>a.c; echo x >>../image; git mv ../notes ../README
        git config user.name Somebody; git commit -qam second; git gc -q'
    assert_contains ': 2 changed, 1 moved, '
    assert_contains ' inside .git'
    run -0 picket changes
    assert_contains $'moved:    ../notes -> ../README\n'
    assert_contains $'changed:  a.c\n'
    assert_contains 'changed:  ../.git/config'
    assert_contains 'Inside .git'
    picket changes --patch | git -C "$OUTSIDE/copy" apply
    diff -r -x .git "$PROJECT" "$OUTSIDE/copy"
    run -0 picket undo
    assert_equal "$(tree)" "$before"
    git fsck --strict
}

@test "an undo leaves a repository whole, whatever was done in it since the run" {
    local later flags
    for later in 'commit --allow-empty -m mine' 'branch mine' 'tag mine' 'add .' \
        'worktree add --detach ../linked'; do
        for flags in '' --force; do
            rm -rf .git ../linked file mine
            repository
            recorded 'echo new >file; git add file; git commit -qm run'
            echo mine >mine
            # shellcheck disable=SC2086
            git $later &>/dev/null
            run picket undo $flags
            echo "$later $flags: $output"
            [[ ! -e file ]]
            [[ -n $flags ]] || assert_contains "of git's own files"
            [[ $later$flags != 'add .' ]] || assert_contains 'may still be staged'
            git fsck --strict
        done
    done
}

@test "an undo doesn't move back a branch that has been packed since, but revives a deleted one" {
    repository
    git branch deleted
    recorded 'git branch -qD deleted; git gc -q'
    git commit -q --allow-empty -m mine
    git pack-refs --all
    run -1 picket undo
    assert_equal "$(git log -1 --format=%s)" mine
    git rev-parse --verify deleted
    git fsck --strict
}

@test "a repository that the run made keeps later commits, but not its config or hooks" {
    repository
    recorded 'mkdir lib; cd lib; git init -q; touch a; git add a; git commit -qm run'
    git -C lib commit -q --allow-empty -m mine
    run -1 picket undo
    assert_equal "$(git -C lib log --format=%s)" $'mine\nrun'
    git -C lib fsck --strict
    [[ ! -e lib/.git/hooks && ! -e lib/.git/config ]]
}

@test "a shallow clone that the run made keeps later commits" {
    repository
    git commit -q --allow-empty -m second
    recorded 'git clone -q --depth 1 "file://$PWD" lib'
    git -C lib commit -q --allow-empty -m mine
    run -1 picket undo
    git -C lib fsck --strict
    assert_equal "$(git -C lib log --format=%s)" $'mine\nsecond'
}

@test "Git LFS keeps the contents that the kept commits point to" {
    repository
    recorded 'touch a; git add a; git commit -qm run
        mkdir -p .git/lfs/{objects/ab/cd,tmp}; echo large >.git/lfs/objects/ab/cd/abcd'
    git branch mine
    run picket undo
    [[ ! -e a && ! -e .git/lfs/tmp ]]
    assert_equal "$(cat .git/lfs/objects/ab/cd/abcd)" large
}

@test "commits that are undone newest first leave no object behind" {
    repository
    local before first
    before=$(tree)
    recorded 'touch a; git add a; git commit -qm one'
    first=$RUN
    recorded 'touch b; git add b; git commit -qm two'
    picket undo
    picket undo "$first"
    assert_equal "$(tree)" "$before"
}

@test "a patch shows no escape sequence on a terminal, and names a file that has changed since" {
    put a b
    recorded 'printf "\e]0;title\a\n" >a; echo new >b'
    echo later >b
    run -1 env NO_COLOR=1 script -qec 'picket changes --patch' /dev/null
    assert_contains '+\x1b]0;title\x07'
    assert_contains 'the patch leaves out b: it has changed since the run'
    assert_lacks later
    assert_equal "$(find "$STORE" -name 'patch.*')" ''
}

@test "undo leaves the user's later edits alone and names them, unless forced" {
    put edited plain moved
    recorded 'echo run >edited; echo run >plain; mv moved there; mkdir made; touch made/file'
    echo user >edited
    echo user >there
    echo user >made/mine
    run -1 picket undo
    assert_contains 'left alone: edited (it has changed since)'
    assert_contains 'left alone: made/ (it holds files that stay)'
    assert_contains "picket undo $RUN --force"
    assert_original plain
    assert_missing made/file moved
    assert_equal "$(cat edited there made/mine)" $'user\nuser\nuser'
    run -1 picket undo --force
    assert_original edited plain
    assert_equal "$(cat moved made/mine)" $'user\nuser'
    run -0 picket undo "$(grep -oP 'take this back, run: picket undo \K\w+' <<<"$output")"
    assert_equal "$(cat edited there)" $'user\nuser'
}

@test "undo leaves an edit made while the run was going, but not the run's own late writes" {
    put edited log late linked removed
    ln linked "$OUTSIDE/other"
    start picket --record --allow-write . -c 'exec 3>log; echo run | tee edited >linked; rm linked removed
        touch ready; until test -e go; do sleep 0.05; done; echo run >&3
        mkdir made; echo run | tee late >made/file; mv made moved' &>/dev/null
    eventually test -e ready
    # Each scan for open files adds 16 bytes. The second is sure to follow the writes.
    local times size
    times=$(echo "$STORE"/*/*/times)
    size=$(stat -c %s "$times")
    eventually eval '(($(stat -c %s "$times") >= size + 32))'
    sleep 0.25 # times count in tenths of a second
    echo user | tee edited removed >"$OUTSIDE/other"
    touch go
    wait "$STARTED_PID"
    run -1 picket undo
    assert_contains 'left alone: edited (it has changed since)'
    assert_contains '2 left alone'
    assert_equal "$(cat edited removed linked "$OUTSIDE/other")" $'user\nuser\nuser\nuser'
    assert_original log late
    assert_missing moved
}

@test "undo loses no edit made through another link of a removed file" {
    put removed written
    ln removed written "$OUTSIDE"
    start picket --record --allow-write . -c 'echo run >written; rm removed written; touch ready
        until test -e go; do sleep 0.02; done' &>/dev/null
    eventually test -e ready
    echo user >"$OUTSIDE/removed"
    touch go
    wait "$STARTED_PID"
    run -0 picket undo
    assert_equal "$(cat removed "$OUTSIDE/removed")" $'user\nuser'
    assert_original written "$OUTSIDE/written"
    run -0 picket undo
    assert_missing removed written
    assert_equal "$(<"$OUTSIDE/written")" run
}

@test "undo spares an agent's own state unless it is named, but not a project that lies in it" {
    mkdir -p ~/.claude ~/.codex/worktree
    cd ~/.codex/worktree
    put a b ~/.claude/login ~/.codex/login ~/.claude.json
    run -0 picket -t agent -c 'echo run | tee a ~/.claude/login ~/.codex/login ~/.claude.json
        mv b ~/.claude/'
    RUN=$(grep -oP 'recorded run \K\w+' <<<"$output")
    run -0 picket undo
    assert_contains "Kept 3 changes to an agent's own state. To put that back too, run: picket undo $RUN --path /"
    assert_original a b
    assert_equal "$(cat ~/.claude/login ~/.codex/login ~/.claude.json)" $'run\nrun\nrun'
    run -0 picket undo
    assert_equal "$(<a)" run
    run -0 picket undo "$RUN" --path /
    assert_original a ~/.claude/login ~/.claude.json
}

@test "a patch is not steered by the attributes, settings or programs that the run wrote" {
    put a
    run -0 picket --record --allow-write . -c 'printf "run\r\n" >a; mkdir -p bin git
        echo "* -diff text" | tee .gitattributes >git/attributes
        printf "[diff]\nexternal = touch $OUTSIDE/ran\n" >git/config
        printf "#!/bin/sh\ntouch $OUTSIDE/ran\n" >bin/git; chmod +x bin/git'
    run -0 env PATH="$PROJECT/bin:$PATH" XDG_CONFIG_HOME="$PROJECT" picket changes --patch
    assert_contains $'-original\n+run\r\n'
    assert_missing "$OUTSIDE/ran"
}

@test "no file name puts an escape sequence on the terminal" {
    recorded 'touch "$(printf "\e[2J\302\233\r")"'
    echo user >$'\e[2J\302\233\r'
    local command
    for command in changes 'changes --json' 'changes --patch' 'undo --dry-run' undo; do
        # shellcheck disable=SC2086
        run picket $command
        assert_contains '[2J'
        assert_lacks $'\e'
        assert_lacks $'\302\233'
        assert_lacks $'\r'
    done
}

@test "a moved file stays where it is if its old name has been taken" {
    put a
    recorded 'mv a b'
    echo user >a
    run -1 picket undo
    assert_original b
    assert_equal "$(<a)" user
}

@test "after kill -9 undo restores the run's work, and still spares a later edit" {
    put a b
    start picket --record --allow-write . -c 'echo run >a; echo run >b; touch ready; sleep 60' &>/dev/null
    eventually test -e ready
    run -1 picket undo
    assert_contains 'is still going'
    run -0 picket changes
    assert_contains '(still going)'
    kill -KILL "$STARTED_PID"
    eventually eval '! pgrep -x sandbox-init >/dev/null'
    sleep 0.02 # a file's ctime can lag by a tick
    echo user >b
    run -1 picket undo
    assert_original a
    assert_missing ready
    assert_equal "$(<b)" user
}

@test "--path and --dry-run limit an undo, and the next goes on with the same run" {
    put deep/er/a deep/er/b c d
    recorded 'rm -r deep; echo run >c; mv d e'
    local after
    after=$(tree)
    run -0 picket undo --dry-run
    assert_contains $'restore: c\n'
    assert_contains $'remove: e\n'
    assert_equal "$(tree)" "$after"
    run -0 picket undo --path deep/er/a
    assert_original deep/er/a
    assert_missing deep/er/b
    run -0 picket undo --path e
    assert_original d
    assert_equal "$(<c)" run
    run -1 picket undo --path nothing
    assert_contains 'the run changed nothing at'
    run -0 picket undo
    assert_original c deep/er/b
    run -0 picket undo "$RUN"
    assert_contains 'nothing to undo'
}

@test "each command of a named sandbox is a run, and they can be undone in turn" {
    put a
    local before script
    before=$(tree)
    for script in 'mv a b; sleep 60 &>/dev/null &' 'echo second >b' 'rm b; touch c'; do
        run -0 picket --sandbox dev --record --allow-write . -c "$script"
        assert_contains 'recorded run'
    done
    run -0 picket changes --list
    assert_contains 'echo second'
    mapfile -t runs < <(grep -oE '^[0-9a-f]{8}' <<<"$output")
    assert_equal "${#runs[@]}" 3
    run -0 picket undo
    assert_equal "$(ls) $(<b)" 'b second'
    picket undo "${runs[1]}"
    picket undo "${runs[2]}"
    assert_equal "$(tree)" "$before"
}

@test "caches and dependencies are counted but not kept, unless a file was moved there" {
    put node_modules/old out/old source
    policy '{"history": {"exclude": ["out"]}}'
    recorded 'rm node_modules/old out/old; mv source node_modules/; rm node_modules/source'
    assert_contains '1 removed, 3 writes not kept'
    run -0 picket undo
    assert_original source
    assert_missing node_modules/old out/old
}

@test "a write is refused, with the reason, if saving would pass maxSize; a move needs no room" {
    head -c 200000 /dev/zero >large
    put small
    policy '{"history": {"maxSize": "100K"}}'
    run -1 picket --record --allow-write . -c 'rm small; mv large moved; echo >moved || rm moved'
    assert_contains 'would exceed history.maxSize'
    assert_contains 'Disk quota exceeded'
    assert_equal "$(stat -c %s moved)" 200000
    run -0 picket undo
    assert_original small
}

@test "a build's output is kept while there is room, and is never a reason to refuse" {
    put source moved target/debug/{small,large,replaced,renamed,taken}
    truncate -s 200000 target/debug/{large,replaced,renamed,taken}
    policy '{"history": {"maxSize": "100K"}}'
    recorded 'cd target/debug && echo >small && echo >large && touch new && mv new replaced &&
        mv renamed other && mv ../../moved taken && echo >taken && cd ../.. && rm -r target source'
    assert_contains 'not kept'
    run -0 picket undo
    assert_original source moved target/debug/small
}

@test "a write is refused on a full disk" {
    head -c 2000000 /dev/urandom >large
    put small
    mkdir "$OUTSIDE/disk"
    run -0 bwrap --dev-bind / / --size 262144 --tmpfs "$OUTSIDE/disk" \
        --setenv XDG_STATE_HOME "$OUTSIDE/disk" bash -c \
        'picket --record --allow-write . -c "rm large; rm small"; ! test -e small && picket undo'
    assert_contains "its earlier state can't be saved (No space left on device)"
    assert_equal "$(stat -c %s large)" 2000000
    assert_original small
}

@test "a removal that fails doesn't tie the saved contents to the file" {
    put closed/file
    chmod 555 closed
    recorded '! rm -f closed/file && echo run >closed/file'
    run -0 picket undo
    assert_original closed/file
    assert_equal "$(stat -c '%a' closed) $(stat -c %h closed/file)" '555 1'
}

@test "the store is private, and no sandbox can read it" {
    put secret
    recorded 'umask 777; rm secret'
    assert_equal "$(stat -c %a "$STORE" "$STORE"/*/"$RUN" "$STORE"/*/"$RUN"/journal)" $'700\n700\n600'
    grep -rq original "$STORE"
    for FLAGS in '' '-t code' '--record --allow-write .' "--allow-read $STORE" '--enforcement mounts'; do
        refused "grep -rq original $STORE"
    done
    run -1 picket check read "$STORE"
}

@test "nor can a sandbox that started before the first recording" {
    put secret
    run -0 picket --sandbox early true
    recorded 'rm secret'
    grep -rq original "$STORE"
    run ! picket --sandbox early grep -rq original "$STORE"
    run -0 picket --sandbox early test -d "$HOME"
}

@test "old runs are pruned by size and by age" {
    policy '{"history": {"maxSize": "100K"}}'
    local name first
    for name in a b; do
        head -c 60000 /dev/zero >$name
        recorded "rm $name"
        first=${first:-$RUN}
    done
    run -1 picket changes "$first"
    assert_contains 'has no recorded run'
    run -1 picket undo .
    assert_contains 'name a path with --path'
    run -0 picket changes "$RUN"
    # The header's time of expiry is at byte 36. Any project's next run removes it.
    dd if=/dev/zero of="$(echo "$STORE"/*/"$RUN"/journal)" bs=1 seek=36 count=8 conv=notrunc status=none
    (cd "$OUTSIDE" && picket --record --allow-write . touch file)
    run -0 picket changes --list --json
    assert_output '[]'
}

@test "a torn journal is read up to the tear, and a damaged or newer one is refused" {
    put a
    recorded 'rm a'
    local journal
    journal=$(echo "$STORE"/*/"$RUN"/journal)
    printf '\0\0\1\0torn' >>"$journal"
    run -0 picket changes
    assert_contains 'removed:  a'
    printf '\2' | dd of="$journal" bs=1 seek=19 conv=notrunc status=none
    run -1 picket undo "$RUN"
    assert_contains 'its format is version 2'
    run -1 picket undo
    assert_contains 'may be the last'
    printf '\1' | dd of="$journal" bs=1 seek=19 conv=notrunc status=none
    printf '\377' | dd of="$journal" bs=1 seek=68 conv=notrunc status=none
    run -1 picket undo
    assert_contains 'its journal is damaged'
    assert_missing a
}

@test "without a broker --record refuses, and a template warns in one line" {
    local way
    for way in '|--enforcement mounts' '|--allow-nested' 'listener|'; do
        KERNEL=${way%|*}
        # shellcheck disable=SC2086
        run -1 boxed ${way#*|} --record --allow-write . touch file
        assert_contains "--record can't keep this run's changes, because"
        assert_missing file
    done
    KERNEL=''
    run -0 picket -t agent --enforcement mounts touch file
    assert_equal "$(grep -c "not recorded and can't be undone" <<<"$output")" 1
}

@test "a managed policy's history can't be dropped by choosing mounts" {
    echo '{"history": {"enabled": true}}' >/etc/fence/managed.jsonc
    run -0 picket --enforcement mounts --allow-write . touch file
    assert_contains 'since it would weaken history.enabled'
    assert_contains '1 added'
}

@test "a run that is unrecorded or changes nothing leaves no history" {
    picket --allow-write . touch file
    assert_equal "$(ls -A "$STORE")" ''
    recorded 'cat file'
    assert_output 'picket: recorded no changes'
    run -1 picket undo
    assert_contains 'no recorded run has changed anything'
    run -1 picket changes ../etc
    assert_contains 'has no recorded run'
}
