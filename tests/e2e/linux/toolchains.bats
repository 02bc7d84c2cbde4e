# The templates, with the settings and caches of real tools.
# shellcheck disable=SC2016 # the inner shell expands its variables
load "$TESTS/lib/common"

# writable TEMPLATE FILE...: prints those of the files in the home folder that could be made.
writable() {
    run --separate-stderr picket -t "$1" -- sh -c \
        'cd; for file; do mkdir -p "${file%/*}" && touch "$file" && echo "$file"; done' sh "${@:2}"
}

@test "Maven's and Gradle's caches can be made, but nothing that a later build or shell obeys" {
    local template caches=(.m2/{repository,wrapper}/a .gradle/{caches,daemon,native,wrapper,.tmp}/a .npm/a)
    for template in code agent local-dev-server; do
        writable "$template" "${caches[@]}" .m2/settings.xml .cargo/bin/a .rustup/toolchains/a \
            .gradle/{init.d/a.gradle,init.gradle,gradle.properties,jdks/a}
        assert_output "$(printf '%s\n' "${caches[@]}")"
        rm -r ~/.m2 ~/.gradle
    done
}

@test "a run that doesn't use Maven or Gradle leaves no folder of theirs" {
    picket -t code -- true
    [[ ! -e ~/.m2 && ! -e ~/.gradle ]]
}

@test "local-dev-server hides keys, and not public ones" {
    mkdir ~/.ssh
    echo private >~/.ssh/key
    echo public >~/.ssh/key.pub
    run --separate-stderr picket -t local-dev-server -- cat ~/.ssh/key ~/.ssh/key.pub
    assert_output public
}

@test "npm keeps the user's registry under code-strict, and agent says when it won't" {
    printf 'registry = https://npm.a.test/\n//npm.a.test/:_authToken=made-up\n' >~/.npmrc
    run -0 picket -t code-strict -- cat ~/.npmrc
    assert_output "$(<~/.npmrc)"
    run -0 picket -t agent -- true
    assert_contains 'npm will use the public registry'
    NPM_CONFIG_REGISTRY=https://npm.a.test/ run -0 picket -t agent -- true
    assert_output ''
    head -1 ~/.npmrc >.npmrc
    run -0 picket -t agent -- true
    assert_output ''
    echo '@a:registry=https://npm.a.test/' >>~/.npmrc
    run -0 picket -t agent -- true
    assert_contains '@scope:registry'
}

@test "agent says nothing of an ~/.npmrc that names no registry" {
    printf '; registry=https://npm.a.test/\nfund=false\n' >~/.npmrc
    run -0 picket -t agent -- true
    assert_output ''
}
