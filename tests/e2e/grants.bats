# A grant gives what it says and no more, and `allow` and `learn` go through the trust review.
# shellcheck disable=SC2088 # picket expands ~ itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
}

# on_terminal KEY SCRIPT: runs the script on a terminal, and gives that answer to each question.
on_terminal() {
    run python3 -c '
import os, pty, subprocess, sys
outer, inner = pty.openpty()
child = subprocess.Popen(["setsid", "-wc", "bash", "-c", sys.argv[2]], stdin=inner, stdout=inner, stderr=inner)
os.close(inner)
seen = b""
try:
    while True:
        seen += os.read(outer, 4096)
        if seen.endswith(b"[y/N] "):
            os.write(outer, sys.argv[1].encode() + b"\n")
except OSError:
    print(seen.decode())
sys.exit(child.wait())' "$@"
}

learned_hosts() {
    sed 's|//.*||' "$1" | jq -c .network.allowedDomains
}

@test "a local port is opened alone where the listed ports are switched off" {
    start python3 -m http.server -b 127.0.0.1 8201 >/dev/null 2>&1
    start python3 -m http.server -b 127.0.0.1 8202 >/dev/null 2>&1
    eventually curl -so /dev/null http://127.0.0.1:8201/
    eventually curl -so /dev/null http://127.0.0.1:8202/
    policy '{"network": {"allowLocalOutbound": false, "allowLocalOutboundPorts": [8201, 8202]}}'
    run -0 picket --allow-local 8201 curl -sf http://127.0.0.1:8201/
    run ! picket --allow-local 8201 curl -sf http://127.0.0.1:8202/
    run -0 picket learn --allow-local 8201 curl -sf http://127.0.0.1:8201/
    picket check -s fence.learned.jsonc url localhost:8201
    run ! picket check -s fence.learned.jsonc url localhost:8202
    picket allow local 8201
    run -0 picket curl -sf http://127.0.0.1:8201/
    run ! picket curl -sf http://127.0.0.1:8202/
}

@test "removing the last deny beside a star leaves the loopback closed" {
    policy '{"network": {"allowedDomains": ["*"], "deniedDomains": ["bad.test"]}}'
    run -0 picket allow domain bad.test
    assert_contains 'Set network.mode'
    run -0 picket curl -sf http://bad.test/
    run ! picket check url localhost:8201
}

@test "a star as a flag says when it gives the host's network" {
    run -0 picket --allow-domain '*' true
    assert_contains "the host's own network"
    policy '{"network": {"deniedDomains": ["bad.test"]}}'
    run -0 picket --allow-domain '*' true
    assert_lacks "the host's own network"
}

@test "a folder is opened without the protected names in it" {
    local deny
    git init -q .
    for deny in .git '**/.git'; do
        policy '{"filesystem": {"allowWrite": ["."], "denyWrite": ["'"$deny"'"]}}'
        run -1 picket allow write .git/hooks/pre-commit
        assert_contains 'it is protected'
        picket allow write .git
        run -0 picket git -c user.name=me -c user.email=me@git.test commit -q --allow-empty -m x
        run ! picket touch .git/hooks/pre-commit
        run ! picket touch .git/config
    done
}

@test "a hidden file is opened for reading, and for writing only by a second grant" {
    echo old >.env
    policy '{"filesystem": {"allowWrite": ["."], "denyRead": [".env"]}}'
    run -1 picket allow write .env
    assert_contains '`picket allow read` before'
    picket allow read .env
    run -0 picket cat .env
    assert_output old
    run ! picket sh -c 'echo new >.env'
    picket allow write .env
    run -0 picket sh -c 'echo new >.env'
}

@test "an allowed command leaves a narrower deny in force, or asks" {
    policy '{"command": {"deny": ["git push", "git push --force"]}}'
    run -1 picket allow command 'git push origin'
    assert_contains 'also lift command.deny "git push --force"'
    picket allow command 'git push'
    picket check command 'git push origin'
    run ! picket check command 'git push origin --force'
    policy '{"command": {"deny": ["git push", "git push --force"]}}'
    on_terminal y "picket allow command 'git push origin'"
    assert_success
    picket check command 'git push origin'
}

@test "a grant through a symlink that leaves the project is refused, with its target" {
    ln -s "$OUTSIDE" dist
    run -1 picket allow write dist
    assert_contains "it leads to $OUTSIDE, through the symlink"
    [[ ! -e fence.jsonc ]]
    picket allow write "$OUTSIDE"
    run -0 picket touch dist/file
}

@test "allow and learn don't drop the user's denies unasked" {
    user_policy '{"filesystem": {"denyRead": ["~/diary"]}}'
    echo '{}' >fence.json
    run -1 picket allow domain ok.test
    assert_contains '"~/diary" is dropped'
    assert_contains 'add "extends": "@base"'
    run -1 picket learn touch ran
    assert_contains '"~/diary" is dropped'
    on_terminal n 'picket allow domain ok.test'
    assert_status 1
    [[ ! -e ran && $(<fence.json) == '{}' ]]
    on_terminal y 'picket allow domain ok.test'
    assert_success
    run -0 picket trust --show
    run -0 picket learn touch ran
}

@test "nor does a new policy that extends a template" {
    user_policy '{"filesystem": {"denyRead": ["~/diary"]}}'
    run -1 picket allow -t code domain ok.test
    assert_contains 'leave out -t'
    run -1 picket learn -t code touch ran
    [[ ! -e fence.jsonc && ! -e ran ]]
    run -0 picket allow write '~/data'
    assert_contains "The project gains: filesystem.allowWrite \"~/data\""
    run -0 picket trust --show
    run ! picket check read ~/diary
}

@test "a path is stored relative to the project's root where paths start there" {
    policy '{"workspace": "project"}'
    mkdir -p sub/out
    (cd sub && picket allow write out)
    assert_equal "$(jq -c .filesystem.allowWrite fence.json)" '["./sub/out"]'
    cd sub
    run -0 picket touch out/file
    mkdir made
    run -0 picket learn touch made/file
    run -0 picket -s fence.learned.jsonc touch made/other
}

@test "learn grants no host that was refused or not found" {
    policy '{"network": {"deniedAddresses": ["'"$BAD_ADDRESS"'"], "deniedDomains": ["git.test"]}}'
    run -0 picket learn -c 'curl -s http://{ok,bad,missing}.test/;
        curl -sk --connect-to git.test:443:other.test:443 https://git.test/; true'
    assert_equal "$(learned_hosts fence.learned.jsonc)" '["ok.test"]'
}

@test "learn trusts what its flags named, but not what the command chose" {
    run -0 picket learn --allow-write '~/data' curl -sf http://ok.test/
    run -0 picket trust --show
    rm fence.jsonc
    run -0 picket learn --allow-write '~/data' curl -sf "http://$OK_ADDRESS/"
    assert_contains 'not recorded as trusted'
    run -1 picket trust --show
}

@test "learn offers no flag for credentials that the command tried to write" {
    mkdir -p ~/.ssh
    run picket learn -c 'touch ~/.ssh/authorized_keys; mkdir ~/.tool'
    assert_contains "--allow-write '~/.tool/**'"
    assert_lacks .ssh "$(grep -e --allow-write <<<"$output")"
}

@test "a deny under always is not lifted, and the message names the user's file" {
    user_policy '{"filesystem": {"denyRead": ["~/notes"]},
        "always": {"filesystem": {"denyRead": ["~/diary"]}}}'
    run -1 picket allow read '~/diary'
    assert_contains "$HOME/.config/fence/fence.json"
    assert_contains '"always"'
    picket allow read '~/notes'
    picket check read ~/notes
}

@test "several templates all go into a suggestion and into a new policy" {
    run -1 picket check -t code-strict,git-readonly url ok.test
    assert_contains 'picket allow -t code-strict,git-readonly domain ok.test'
    picket allow -t code-strict,git-readonly domain ok.test
    assert_equal "$(jq -c .extends fence.jsonc)" '["code-strict","git-readonly"]'
    rm fence.jsonc
    run -0 picket learn -t code,git-readonly true
    assert_equal "$(sed 's|//.*||' fence.jsonc | jq -c .extends)" '["code","git-readonly"]'
}
