# What masks and granted files look like from inside.
# shellcheck disable=SC2016,SC2034 # the sandbox's shell expands the commands; lib/files.bash reads KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/live_sandbox"

# As under Ubuntu's AppArmor profile, bubblewrap makes every mount.
NO_INIT_MOUNTS=mount_setattr:ENOSYS

tracked_secret() {
    put config/secret tool notes
    chmod +x tool
    repository
    files '"allowWrite": ["."], "denyRead": ["config/secret", "tool"]'
}

@test "a denied file looks like an unreadable regular file" {
    put secret public
    files '"allowWrite": ["."], "denyRead": ["secret"]'
    for KERNEL in '' "$NO_INIT_MOUNTS"; do
        allowed 'test -f secret' 'cat public' 'tar cf /tmp/a.tar --ignore-failed-read secret public &&
            [[ $(tar tf /tmp/a.tar) == public ]]'
        refused 'cat secret' 'test -r secret' 'chmod 644 secret' 'echo x >secret'
    done
    assert_original secret
}

@test "git commits and stashes beside a tracked file that is denied, and leaves it as it was" {
    tracked_secret
    allowed 'echo one >>notes; git commit -am one' 'echo two >>notes; git stash' 'git stash pop' \
        'git add -u' '[[ $(git status --porcelain -uno) == "M  notes" ]]'
    refused 'cat config/secret' ./tool
    assert_equal "$(git show --format= --name-only HEAD)" notes
    assert_equal "$(git status --porcelain -uno)" 'M  notes'
    assert_original config/secret tool
}

@test "git commits nothing for a denied file that the host has changed" {
    tracked_secret
    echo changed >>config/secret
    refused 'echo one >>notes; git commit -am one'
    allowed 'git commit -m one notes'
    assert_equal "$(git show HEAD:config/secret)" original
}

@test "an edit in the same second as the index is not hidden from git" {
    put secret notes
    touch -d @1000000000.1 secret notes
    repository
    git config core.trustCtime false
    echo ORIGINAL >notes
    touch -d @1000000000.1 notes
    touch -d @1000000000.2 .git/index
    files '"allowWrite": ["."], "denyRead": ["secret"]'
    picket true
    assert_equal "$(git status --porcelain -uno)" ' M notes'
}

@test "git compares files as usual unless a denied one is tracked" {
    put config/secret
    repository
    put secret
    files '"denyRead": ["secret"]'
    refused 'git config core.checkStat'
    files '"denyRead": ["config/secret"]'
    allowed 'git config core.checkStat'
}

@test "a mask that is restored looks like the file too" {
    put secret
    files '"denyRead": ["secret"]'
    open_sandbox
    save secret
    hidden secret
    inside "[[ \$(stat -c '%F %s %Y' secret) == '$(stat -c '%F %s %Y' secret)' ]]"
}

@test "a run starts while denied files and folders come and go" {
    put public
    files '"denyRead": ["secret*"], "exceptRead": ["secret.d/public"]'
    start python3 -c 'import os
while True:
    os.close(os.open("secret", os.O_CREAT))
    os.mkdir("secret.d")
    os.close(os.open("secret.d/public", os.O_CREAT))
    os.remove("secret")
    os.remove("secret.d/public")
    os.rmdir("secret.d")' >/dev/null
    for _ in {1..40}; do picket -- cat public; done
}

follows_saves() {
    put ~/.app.json ~/.tool/settings ~/.tool/private ~/.keys/{known,key}
    files "$1"
    open_sandbox "${@:2}"
    for text in first second; do
        for file in ~/.app.json ~/.tool/settings; do
            echo "$text" >"$file.new"
            mv "$file.new" "$file"
            eventually inside "grep $text $file"
        done
    done
    rm -r ~/.tool
    put ~/.tool/{settings,private}
    eventually inside 'grep original ~/.tool/settings'
    inside '! cat ~/.tool/private && ! touch ~/.tool/new && ! sh -c "echo x >~/.tool/settings"'
    assert_equal "$(<"$ROOT/errors")" ''
}

@test "a granted file follows the host's saves, and can still be written" {
    needs_broker
    follows_saves '"defaultDenyRead": true, "allowWrite": ["~/.app.json"], "allowRead": ["~/.tool/settings"]'
    inside 'echo mine >~/.app.json && grep mine ~/.app.json'
    grep mine ~/.app.json
}

@test "an exception in a denied folder follows the host's saves" {
    follows_saves '"denyRead": ["~"], "exceptRead": ["~/.app.json", "~/.tool/settings"]'
}

@test "a granted file that becomes a symlink doesn't show its target" {
    put ~/{granted,other}
    echo hidden >~/secret
    files '"defaultDenyRead": true, "allowRead": ["~/granted", "~/other"]'
    open_sandbox
    ln -sf secret ~/granted
    echo new >~/other.new
    mv ~/other.new ~/other
    eventually inside 'grep new ~/other'
    inside '! grep hidden ~/granted'
}

@test "3,000 granted folders are shown, and nothing beside them" {
    [[ -z ${SANITIZED:-} ]] ||
        skip 'the sanitized init is linked dynamically, and would have to mount its own libraries'
    mkdir "$OUTSIDE"/{1..3000}
    put "$OUTSIDE"/{1,3000,other}/file "$OUTSIDE"/1/{secret,closed/{open,shut}}
    files "\"defaultDenyRead\": true, \"allowRead\": [$(printf "\"$OUTSIDE/%s\"," {1..3000}) \".\"],
           \"denyRead\": [\"$OUTSIDE/1/secret\", \"$OUTSIDE/1/closed\"],
           \"exceptRead\": [\"$OUTSIDE/1/closed/open\"]"
    allowed "cat $OUTSIDE/{1,3000}/file $OUTSIDE/1/closed/open" ls
    refused "cat $OUTSIDE/other/file" "cat $OUTSIDE/1/secret" "cat $OUTSIDE/1/closed/shut" \
        "touch $OUTSIDE/1/new" "touch $OUTSIDE/new" "cat /dev/shm/.host$OUTSIDE/other/file"
}

@test "a live socket in the project shows as a socket on an older kernel too" {
    host_socket "$PROJECT/db"
    files '"allowWrite": ["."]'
    for KERNEL in '' landlock-abi=2; do
        allowed 'test -S db' '"$TOOLS/try_call" connect db | grep EACCES'
    done
}

@test "XDG_RUNTIME_DIR is kept if it can be written" {
    export XDG_RUNTIME_DIR=$OUTSIDE
    allowed 'touch $XDG_RUNTIME_DIR/private'
    assert_missing "$OUTSIDE/private"
    files "\"allowWrite\": [\"$OUTSIDE\"]"
    allowed 'touch $XDG_RUNTIME_DIR/kept'
    [[ -e $OUTSIDE/kept ]]
}
