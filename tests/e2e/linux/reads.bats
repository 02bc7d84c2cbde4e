# denyRead, exceptRead, the modes in which reads need a grant, and devices.

load "$TESTS/lib/common"
load "$TESTS/lib/files"

@test "a denyRead glob hides a file, a folder and a link's target" {
    put secret.file secret.folder/file "$OUTSIDE"/{target,other} public
    ln -s "$OUTSIDE/target" secret.link
    files '"allowWrite": ["."], "denyRead": ["secret.*"], "denyWrite": ["secret.file"]'
    refused 'cat secret.file' 'ls secret.folder' 'cat secret.folder/file' 'cat secret.link' \
        "cat $OUTSIDE/target" 'echo x >secret.file' 'touch secret.folder/new' 'mv secret.file x' \
        'mv secret.folder x' 'ln secret.file x' 'chmod 755 secret.folder'
    allowed 'cat public' "cat $OUTSIDE/other"
    assert_original secret.file
}

@test "a chain of links that is too long to follow stops the run, and a loop doesn't" {
    local i
    files '"denyRead": ["./**/secret"]'
    ln -s . secret
    picket true
    rm secret
    for i in {1..12}; do
        mkdir "$OUTSIDE/$i"
        ln -s "$OUTSIDE/$((i + 1))" "$OUTSIDE/$i/secret"
    done
    ln -s "$OUTSIDE/1" secret
    files '"denyRead": ["s*/*/*/*/*/*/*/*/*/*/key"]'
    run picket true
    assert_status 1
    assert_contains 'chain of 8 symlinks'
    rm "$OUTSIDE/4/secret"
    picket true
}

@test "a deny wins over every allow, at any depth" {
    put a/b/.env a/b/other "$OUTSIDE/c/.env"
    files "\"allowRead\": [\"a/b/.env\"], \"allowWrite\": [\".\", \"$OUTSIDE\"],
           \"denyRead\": [\"**/.env\"]"
    refused 'cat a/b/.env' "cat $OUTSIDE/c/.env" "cat /proc/1/root/$PROJECT/a/b/.env"
    allowed 'cat a/b/other'
}

@test "an exception opens the project inside a denied home, and a narrower deny still holds" {
    put ~/secret ~/work/{file,.env}
    cd ~/work
    echo '{"filesystem": {"denyRead": ["~", "**/.env"], "exceptRead": ["."], "allowWrite": ["."]}}' \
        >fence.json
    allowed 'cat file' 'ls' 'touch new' "cd $HOME/work"
    refused 'cat ~/secret' 'ls ~' 'cat .env' 'touch ~/new'
}

@test "a folder that one run closes hides nothing from the next run's search" {
    put closed/.env searchable/file
    chmod 0 closed
    chmod 100 searchable
    files '"allowWrite": ["."], "denyRead": ["**/.env", "searchable/file"]'
    refused 'chmod 755 closed; cat closed/.env' 'cat searchable/file'
    chmod 755 closed searchable
    allowed 'ls closed searchable'
}

@test "a folder that one run leaves listable but not searchable is hidden from the next" {
    put listable/.env other/file
    files '"allowWrite": ["."], "denyRead": ["**/.env"]'
    allowed 'chmod 400 listable other'
    refused 'chmod 700 listable; cat listable/.env'
    allowed 'chmod 700 other; cat other/file'
}

@test "700 literal denies and a large denied folder are all hidden" {
    mkdir many data
    (cd many && touch {1..701})
    (cd data && touch {1..2000})
    files "\"allowWrite\": [\".\"], \"denyRead\": [$(printf '"many/%d",' {1..700}) \"data/**\"]"
    refused 'cat many/1' 'cat many/700' 'cat data/5' 'rm many/350'
    allowed 'cat many/701' 'touch many/new' 'grep -q "^CapEff:.0*$" /proc/1/status' \
        'grep -q "^CapPrm:.0*$" /proc/self/status'
}

@test "under defaultDenyRead only listed, system and toolchain paths can be read" {
    put ~/{secret,.bashrc,.nvm/tool,listed/file} file "$OUTSIDE/file"
    ln -s listed ~/alias
    files '"defaultDenyRead": true, "allowRead": ["~/alias"], "allowWrite": ["."]'
    allowed 'cat file' 'touch new' 'cat ~/alias/file' 'cat ~/listed/file' 'cat ~/.nvm/tool' \
        'cat /etc/passwd' '/bin/sh -c true' mktemp
    refused 'cat ~/secret' 'cat ~/.bashrc' "cat $OUTSIDE/file" 'touch ~/new' 'touch ~/listed/new'
    FLAGS="--allow-read $OUTSIDE" allowed "cat $OUTSIDE/file"
}

@test "under strictDenyRead only listed paths can be read" {
    put file
    files '"strictDenyRead": true, "allowRead": ["/usr", "/bin", "/lib*", "/lib", "/lib64"]'
    allowed 'ls /usr'
    refused 'cat /etc/passwd' 'cat file'
}

@test "a granted file in a hidden folder is written in place, and never goes stale" {
    needs_broker
    put ~/.app.json
    files '"defaultDenyRead": true, "allowWrite": ["~/.app*"]'
    allowed 'echo new >~/.app.json' 'grep new ~/.app.json'
    refused 'touch ~/.app.other' 'rm ~/.app.json'
    assert_equal "$(echo ~/.app*)" ~/.app.json
}

@test "allowExecute runs a program but does not list its folder" {
    needs_landlock 2
    mkdir ~/tools
    cp /bin/true ~/tools/
    files '"defaultDenyRead": true, "allowExecute": ["~/tools"], "allowRead": ["."]'
    allowed "$HOME/tools/true" 'ls .' 'ls /usr/bin /tmp /proc /dev'
    refused 'ls ~/tools'
}

@test "a denied read is reported under --monitor, and a missing file is not" {
    needs_broker
    put secret/file
    files '"denyRead": ["secret"]'
    run picket -m -c 'cat secret/file; cat secret/none fence.json' 
    assert_contains "$PROJECT/secret/file" "$(grep ✗ <<<"$output")"
    assert_lacks none "$(grep ✗ <<<"$output")"
}

@test "only the harmless devices are there, unless more are asked for" {
    local device
    device=$(find /dev -maxdepth 1 -type c ! -name 'tty*' ! -name '*random' ! -name console \
        ! -name null ! -name zero ! -name full ! -name ptmx | sort | head -n 1)
    [[ -n $device ]] || skip 'this machine has no other device'
    allowed 'head -c1 /dev/urandom >/dev/null' "! test -e $device"
    policy "{\"devices\": {\"allow\": [\"$device\", \"/dev/missing\"]}}"
    allowed "test -c $device"
    policy '{"devices": {"allow": ["/dev/*", "/dev/*/*", "/dev/stdout", "/dev/ptmx"]}}'
    allowed "test -c $device" 'echo >/dev/stdout' 'touch /dev/shm/own' 'script -qec tty /dev/null'
    policy '{"devices": {"allow": ["/dev/**"]}}'
    allowed "test -c $device"
    touch /dev/shm/shared
    refused 'test -e /dev/shm/shared'
    policy '{"devices": {"allow": ["/dev/{shm,dri*}"]}}'
    allowed 'test -e /dev/shm/shared'
    rm /dev/shm/shared
    policy '{"devices": {"mode": "host"}}'
    allowed "test -c $device" 'touch /dev/shm/own'
    assert_missing /dev/shm/own
}

@test "wslInterop grants /init where reads need a grant" {
    files '"strictDenyRead": true'
    run -1 picket check read /init
    files '"strictDenyRead": true, "wslInterop": true'
    run -0 picket check read /init
}
