# The git section, over SSH through the gateway and over HTTPS, against git's own servers.
load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/sshd"
load "$TESTS/lib/gateway"

setup_file() {
    start_servers
    start_gateway_world
    ln -s "$SERVERS/git/acme" "$SERVER/acme"
    ln -s "$SERVERS/git/other" "$SERVER/other"
    export GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@a.test GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@a.test
    git init -q -b main "$SCRATCH/seed"
    git -C "$SCRATCH/seed" commit -q --allow-empty -m one
    git -C "$SCRATCH/seed" commit -q --allow-empty -m two
}

setup() {
    local name
    gateway_setup
    rm -rf "$SERVERS"/git/*
    for name in acme/app acme/lib other/secret; do
        git clone -q --bare "$SCRATCH/seed" "$SERVERS/git/$name.git"
    done
    clear_server_log
    rules
}

# rules [GIT_FIELDS [NETWORK_FIELDS [TOP_FIELDS]]]
rules() {
    local refs='["refs/heads/agent/*", "refs/tags/agent-*"]'
    policy "{\"extends\": \"code\", \"ssh\": {\"mode\": \"gateway\", \"allowSigning\": true}, ${3:+$3,}
        \"network\": {\"trustedCAs\": [\"$CA_FILE\"]${2:+, $2}},
        \"git\": {\"fetch\": [\"forge.test/acme/*\", \"git.test/acme/*\"], ${1:+$1,}
            \"push\": {\"forge.test/acme/app\": $refs, \"git.test/acme/app\": $refs}}}"
}

remote_refs() {
    git -C "$SERVERS/git/${1:-acme/app}.git" for-each-ref --format='%(refname:short)' | xargs
}

# The same work over either transport. $1 is what comes before a repository's path.
push_only_what_is_listed() {
    BASE=$1 inside <<'END'
refused() { if "$@"; then echo "could: $*"; fi; }
git -c protocol.version=0 clone -q "${BASE}acme/lib.git"
GIT_TRACE_PACKET=$PWD/trace git -c protocol.version=2 clone -q --depth 1 "${BASE}acme/app.git"
refused git clone -q "${BASE}other/secret.git"
refused git -C lib push origin HEAD:refs/heads/agent/x
cd app
git commit -q --allow-empty -m shallow
git tag agent-1
git tag v1
git push -q origin HEAD:refs/heads/agent/one agent-1
head -c 3M /dev/urandom >big
git add big
git commit -qm big
refused git push origin HEAD:main HEAD:refs/heads/agent/two v1
refused git push origin :agent/one
git push -q origin HEAD:refs/heads/agent/big
END
    assert_success
    assert_lacks could:
    assert_equal "$(remote_refs)" 'agent/big agent/one main agent-1'
    assert_equal "$(git -C "$SERVERS/git/acme/app.git" log -1 --format=%s main)" two
    assert_equal "$(remote_refs acme/lib)" main
    grep -q 'version 2' trace
    assert_contains "git.fetch doesn't list the repository"
    assert_contains "git.push doesn't list the repository"
    assert_contains "[remote rejected] HEAD -> main (picket: git.push doesn't list the ref)"
    assert_contains 'HEAD -> agent/two (picket: not sent, as another ref was refused)'
    assert_contains 'agent/one (picket: deleting a ref needs git.allowDelete)'
    rules '"allowDelete": true'
    picket -- git -C app push -q origin :agent/one
    git -C "$SERVERS/git/acme/app.git" config receive.advertisePushOptions true
    run picket -- git -C app push -o merge origin HEAD:refs/heads/agent/option
    assert_contains "(picket: push options can't be checked)"
    run picket -- git -C app push origin HEAD:main
    assert_contains "  picket allow git 'push $2/acme/app refs/heads/main'"
    picket allow git "push $2/acme/app refs/heads/main"
    picket -- git -C app push -q origin HEAD:main
    assert_equal "$(remote_refs)" 'agent/big main agent-1'
    assert_equal "$(git -C "$SERVERS/git/acme/app.git" log -1 --format=%s main)" big
}

@test "over SSH, only the listed repositories are fetched and the listed refs pushed" {
    push_only_what_is_listed work: forge.test
}

@test "over HTTPS, the same rules bind" {
    push_only_what_is_listed https://git.test/ git.test
}

@test "each spelling of a path is the same repository, and the host serves nothing else" {
    inside <<'END'
for url in forge.test:acme/app tester@work:acme/app.git/ ssh://forge.test:22/~/acme/app.git \
    https://GIT.test:443/acme/app/ https://git.test/acme/app.git; do
    git ls-remote -q "$url" main | cut -f2
done
git archive --remote=work:acme/app main | tar t
END
    assert_success
    assert_equal "$(grep -c refs/heads/main <<<"$output")" 5 || fail_with_output 'a spelling failed'
    export LOGINS
    LOGINS=$(sshd_logins)
    clear_server_log
    inside <<'END'
refused() { if "$@"; then echo "could: $*"; fi; }
refused git ls-remote work:acme/../other/secret.git
refused ssh work "git-upload-pack 'acme/app'; touch made; 'a'"
refused ssh work "git-upload-pack '--help'"
refused ssh work "env git-receive-pack acme/app"
refused ssh work git-lfs-authenticate acme/app upload
refused ssh work id
refused curl -fsS https://git.test/acme/app.git/HEAD
END
    assert_lacks could:
    assert_logins 0
    assert_equal "$(requests_to git.test)" ''
    assert_contains 'the host is open for git alone'
    assert_contains "LFS over SSH can't be checked"
}

@test "an entry of allowedCommands starts no service of git unfiltered, however it is quoted" {
    gateway '"allowedHosts": ["forge.test"], "allowedCommands": ["git-receive-pack", "git", "echo"]' \
        '"git": {"push": {"forge.test/acme/app": ["refs/heads/agent/*"]}}'
    git clone -q "$SCRATCH/seed" app
    git -C app commit -q --allow-empty -m three
    inside <<'END'
for service in "git-receive''-pack" 'git receive\-pack' 'echo -n; git-"receive"-pack' 'git receive-pack'; do
    if git -C app push --receive-pack="$service" work:acme/app HEAD:main; then echo "could: $service"; fi
done
ssh work echo served
END
    assert_lacks could:
    assert_contains served
    assert_equal "$(git -C "$SERVERS/git/acme/app.git" log -1 --format=%s main)" two
    run picket config lint
    assert_contains 'can be bypassed'
}

@test "a refused push that is too large to hold sends nothing, and picket says why" {
    git clone -q "$SCRATCH/seed" app
    head -c 33M /dev/zero >app/big
    git -C app config core.compression 0
    git -C app add big
    git -C app commit -qm big
    run picket -- git -C app push https://git.test/acme/app HEAD:main
    assert_status 1
    assert_contains "picket allow git 'push git.test/acme/app refs/heads/main'"
    assert_equal "$(git -C "$SERVERS/git/acme/app.git" log -1 --format=%s main)" two
}

@test "on a host that is open anyway, pages pass but no other form of git does" {
    rules '' '"allowedDomains": ["git.test"]'
    inside <<'END'
status() { curl -so /dev/null -w '%{http_code} ' --path-as-is "${@:2}" "https://git.test/$1"; }
status page
status other/secret.git/info/refs
status 'acme/../other/secret.git/info/refs?service=git-upload-pack'
status other/secret.git/objects/info/packs
for path in git-receive-pack/ 'git-receive-pack?a' git-%72eceive-pack GIT-RECEIVE-PACK 'git-receive-pack;a'; do
    status "acme/app.git/$path" -d 0000
done
status acme/app.git/git-receive-pack -d 0000 -H 'Content-Encoding: gzip'
status acme/app.git/git-receive-pack -d 0099
status acme/lib.git/info/lfs/objects/batch -d '{"operation": "upload"}'
status acme/lib.git/info/lfs/objects/batch -d '{"operation": "download", "Operation": "upload"}'
status acme/lib.git/info/lfs/objects/batch -d '{"operation": "download", "objects": []}'
status acme/app.git/info/lfs/objects/batch -d '{"operation": "upload"}'
END
    assert_contains "404 $(printf '403 %.0s' {1..12})404 404 "
    assert_equal "$(requests_to git.test | xargs)" \
        'GET /page POST /acme/lib.git/info/lfs/objects/batch POST /acme/app.git/info/lfs/objects/batch'
}

@test "with a secret for the host, git needs no credential inside" {
    rules '' '' '"secrets": {"FORGE_TOKEN": {"hosts": ["git.test"]}}'
    FORGE_TOKEN=made-up-token-value inside <<'END'
password=$(git credential fill <<<'url=https://git.test/acme/app' | sed -n 's/^password=//p')
[[ $password && $password != made-up-token-value ]]
git -c "http.extraHeader=Authorization: Bearer $password" ls-remote -q https://git.test/acme/app
END
    assert_success
    assert_contains 'Bearer made-up-token-value' "$(<"$SERVER_LOG")"
}

@test "commits are signed with the agent's key, which can't be used for anything else" {
    git clone -q "$SCRATCH/seed" app
    echo "a@a.test $(<"$SSH_KEY.pub")" >signers
    inside <<'END'
git -C app -c gpg.format=ssh -c user.signingKey="$SERVER/.ssh/id_work" commit -qS --allow-empty -m signed
! ssh-keygen -Y sign -n file -f "$SERVER/.ssh/id_work.pub" <signers || exit 1
! ssh-add -T "$SERVER/.ssh/id_work.pub" || exit 1
! ssh-add -D || exit 1
END
    assert_success
    git -C app -c "gpg.ssh.allowedSignersFile=$PWD/signers" verify-commit HEAD
    ssh-add -T "$SSH_KEY.pub"
}

@test "in direct mode, SSH to a host that git names is refused" {
    policy '{"network": {"allowedDomains": ["forge.test", "box.test"]}, "git": {"fetch": ["forge.test/acme/*"]}}'
    run picket -- ssh keyed echo hi
    assert_output hi
    run picket -- ssh -i "$SSH_KEY" forge.test echo hi
    assert_contains 'apply only to HTTP and the SSH gateway'
    assert_logins 1
}

@test "check answers for git, and git push stays denied where no rule binds it" {
    picket check git 'fetch git@forge.test:acme/lib.git'
    picket check git 'push https://git.test/ACME/app refs/heads/agent/a/b'
    picket check command 'git push origin agent/a'
    run picket check git 'push git.test/acme/app refs/heads/main'
    assert_status 1
    assert_contains "picket allow git 'push git.test/acme/app refs/heads/main'"
    run picket check url https://git.test/page
    assert_contains 'open for git alone'
    run picket check git 'push git.test/acme/app main'
    assert_contains "is not a ref's full name"
    run picket check --unsandboxed command 'git push'
    assert_status 1
    run picket config show
    assert_contains '"git.test/acme/app": ["refs/heads/agent/*", "refs/tags/agent-*"]'
}

@test "config init --project offers rules from the remotes, without their credentials" {
    rm fence.json
    git init -q
    git remote add upstream https://user:made-up@git.test/acme/lib.git
    git remote add origin tester@forge.test:acme/app.git
    git remote add near ../near
    picket config init --project
    assert_lacks made-up "$(<fence.jsonc)"
    sed -i -E '/^  \/\/ ( |"|\})/s|// ||' fence.jsonc
    picket trust
    picket check git 'push forge.test/acme/app refs/heads/agent/a'
    picket check git 'fetch git.test/acme/lib'
    picket -- git ls-remote -q origin
}
