# Where relative paths start, and denies that hold from any folder of a project.
# shellcheck disable=SC2088 # picket expands ~ itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

setup() {
    common_setup
    local file
    for file in secrets/{key,public/logo} .env api/.env src/{.env,main.c,secrets/key} README \
        web/{secrets/key,lib/a.js}; do
        mkdir -p "$(dirname "$file")"
        echo text >"$file"
    done
    FLAGS=()
}

# Each of these asks both a run and `check`, with the flags in $FLAGS.
readable() {
    local path
    for path; do
        picket "${FLAGS[@]}" cat "$path" || fail "a run can't read $path"
        picket check "${FLAGS[@]}" read "$path" || fail "check denies $path"
    done
}

hidden() {
    local path
    for path; do
        [[ -e $path ]] || fail "$path is missing"
        ! picket "${FLAGS[@]}" cat "$path" || fail "a run can read $path"
        run -1 picket check "${FLAGS[@]}" read "$path"
    done
}

writable() {
    picket "${FLAGS[@]}" touch "$1"
    [[ -e $1 ]]
    picket check "${FLAGS[@]}" write "$1"
}

unwritable() {
    run ! picket "${FLAGS[@]}" touch "$1"
    run -1 picket check "${FLAGS[@]}" write "$1"
}

# needs_no_trust FOLDER...
needs_no_trust() {
    local folder
    for folder; do
        cd "$PROJECT/$folder" || return
        run picket trust --show
        assert_success
        assert_output ''
    done
}

@test "a project's denies hold from a subfolder" {
    policy '{"filesystem": {"denyRead": ["secrets", "**/.env"]}}'
    cd src
    hidden ../secrets/key ../.env ../api/.env .env secrets/key
    readable ../README main.c
}

@test "the denies of the user, a settings file and a template hold up to the git root" {
    git init -q .
    user_policy '{"filesystem": {"denyRead": ["secrets"]}}'
    echo '{"filesystem": {"denyRead": ["api"]}}' >"$OUTSIDE/own.json"
    cd src
    hidden ../secrets/key
    readable ../api/.env
    FLAGS=(-s "$OUTSIDE/own.json")
    hidden ../api/.env
    readable ../secrets/key
    run ! picket -t code --allow-write .. touch ../api/.env
    picket -t code --allow-write .. touch ../api/new
}

@test "new repositories and policies in subfolders don't move the anchors inward" {
    git init -q .
    user_policy '{"filesystem": {"denyRead": ["secrets"]}}'
    for _ in {1..10}; do
        mkdir -p new/.git
        cd new
    done
    echo '{"extends": "@base"}' >fence.json
    hidden "$PROJECT/secrets/key"
    readable "$PROJECT/README"
}

@test "the home folder is never a project's root" {
    mkdir -p "$HOME"/{.git,secrets,work/secrets}
    touch "$HOME"/{secrets,work/secrets}/key
    user_policy '{"workspace": "project", "filesystem": {"allowWrite": ["."], "denyRead": ["secrets"]}}'
    cd "$HOME/work"
    readable ../secrets/key
    hidden secrets/key
    unwritable ../new
    writable new
}

@test "a nested policy's denies stay in its folder" {
    git init -q .
    echo '{"filesystem": {"denyRead": ["secrets"]}}' >web/fence.json
    cd web/lib
    hidden ../secrets/key
    readable ../../secrets/key
}

@test "a nested policy keeps the denies of the one that it extends, and runs unasked" {
    policy '{"filesystem": {"denyRead": ["secrets", "**/.env"], "exceptRead": ["secrets/public"],
        "exceptWrite": [".vscode/tasks.json"]}}'
    for own in '' '"secrets"'; do
        echo '{"extends": "../fence.json", "filesystem": {"denyRead": ['"$own"']}}' >"$PROJECT/web/fence.json"
        needs_no_trust web web/lib
        hidden ../../secrets/key ../../.env ../secrets/key
        readable ../../README
    done
}

@test "an exception follows its deny to the root" {
    policy '{"filesystem": {"denyRead": ["secrets", "**/.env"], "exceptRead": ["secrets/public", "src/.env"]}}'
    for folder in . src web/lib; do
        cd "$PROJECT/$folder"
        readable "$PROJECT"/{secrets/public/logo,src/.env}
        hidden "$PROJECT"/{secrets/key,.env}
    done
}

@test "a project's exception at its root lifts no deny of the user's at the working directory" {
    user_policy '{"filesystem": {"denyRead": [".env"]}}'
    policy '{"extends": "@base", "workspace": "project", "filesystem": {"exceptRead": ["api/.env"]}}'
    cd api
    hidden .env
}

@test "an exception opens no more from a subfolder than that subfolder" {
    mv "$PROJECT" "$HOME/project"
    PROJECT=$HOME/project
    policy '{"filesystem": {"denyRead": ["~", "**/.env", "src/main.c"], "exceptRead": ["."]}}'
    cd "$PROJECT/src"
    readable secrets/key
    hidden ../README .env main.c
}

@test "a project's exception lifts a template's deny at an outer root" {
    git init -q .
    mkdir web/certs
    echo '{"extends": "code", "filesystem": {"exceptWrite": ["certs/dev.pem"]}}' >web/fence.json
    cd web/certs
    touch dev.pem other.pem
    writable dev.pem
    unwritable other.pem
}

@test "a pattern for any depth has one rule, at the root" {
    policy '{"filesystem": {"denyRead": ["**/private"]}}'
    cd src
    run -0 picket config plan --platform macos
    # The profile spells each letter in both cases.
    output=$(sed -E 's/\[[A-Z]([a-z])\]/\1/g; s/\(([a-z])\|[^)]*\)/\1/g' <<<"$output")
    assert_equal "$(grep -c 'project/src(.*/private' <<<"$output")" 0
    [[ $(grep -c 'project(.*/private' <<<"$output") -gt 0 ]]
}

@test "managed denies survive cd, --workspace and another HOME" {
    need_own_machine
    git init -q .
    managed_policy '{"filesystem": {"denyRead": ["secrets"]}}'
    cd src
    hidden ../secrets/key
    run ! picket --workspace "$OUTSIDE" cat ../secrets/key
    run ! picket --workspace "$OUTSIDE" cat secrets/key
    picket --workspace "$OUTSIDE" cat ../README
    HOME=$PROJECT hidden ../secrets/key
    HOME=$PROJECT readable ../README
}

@test "a managed deny under ~ covers the account's home, whatever HOME says" {
    need_own_machine
    account=$(getent passwd "$(id -u)" | cut -d: -f6)
    [[ $account ]] || skip "this user has no entry in the user database"
    managed_policy '{"filesystem": {"denyRead": ["~/vault"]}}'
    user_policy '{"filesystem": {"exceptRead": ["/"]}}'
    run -1 picket check read "$account/vault/key"
    run -1 picket check read "$HOME/vault/key"
    picket check read "$account/other"
}

@test "relative grants start at the working directory, unless the workspace is the project" {
    policy '{"filesystem": {"allowWrite": ["."]}}'
    cd src
    unwritable ../new
    policy '{"workspace": "project", "filesystem": {"allowWrite": ["api", "src/out"]}}'
    writable ../api/new
    writable out
    unwritable api
    run -0 picket pwd
    assert_output "$PROJECT/src"
    picket --allow-write typed touch typed
    run -0 picket config plan
    assert_contains "project's root: $PROJECT"
}

@test "git commits from a subfolder if the workspace is the project" {
    git init -q .
    user_policy '{"workspace": "project", "extends": "code"}'
    cd src
    picket git add main.c
    picket git -c user.name=A -c user.email=a@a.test commit -qm first
    assert_equal "$(git log --format=%s)" first
    unwritable ../.git/hooks/pre-commit
    unwritable ../.env
    unwritable "$OUTSIDE/new"
}

@test "the nearest repository bounds the grants" {
    git init -q .
    git init -q web
    user_policy '{"workspace": "project", "filesystem": {"allowWrite": ["."]}}'
    cd web/lib
    writable ../new
    unwritable ../../new
}

@test "a project that keeps the user's relative denies needs no trust, from any folder" {
    git init -q .
    user_policy '{"filesystem": {"allowWrite": ["."], "denyRead": ["secrets", "**/.env"],
        "denyWrite": ["./**/*.lock", "api"], "exceptRead": ["secrets/public", "src/.env"]}}'
    for more in '' ', "workspace": "project"' ', "filesystem": {"denyRead": ["secrets"]}'; do
        for folder in web .; do
            echo "{\"extends\": \"@base\" $more}" >"$PROJECT/$folder/fence.json"
            needs_no_trust "$folder" "$folder/secrets" web/lib
            rm "$PROJECT/$folder/fence.json"
        done
    done
}

@test "a project that extends a usual template needs no trust, from any folder" {
    git init -q .
    for user in '{}' '{"extends": "code"}'; do
        user_policy "$user"
        for parent in '"code"' '"install"' '"code", "workspace": "project"'; do
            for folder in web .; do
                echo "{\"extends\": $parent}" >"$PROJECT/$folder/fence.json"
                needs_no_trust "$folder" web/lib
                rm "$PROJECT/$folder/fence.json"
            done
        done
    done
}
