# scripts/check-layers, on a small tree that keeps every rule until a test breaks one.

load "$TESTS/lib/common"

setup() {
    common_setup
    mkdir -p mk tests base/{linux,darwin} policy/{exec,ssh} launcher/init/protocol
    printf '%s\n' '# lowest first' base 'policy/exec policy/ssh' launcher/init/protocol \
        launcher/init launcher >mk/layers
    touch {base/{,linux/,darwin/},policy/{exec,ssh}/,launcher/{,init/,init/protocol/}}a.h
}

# includes FILE HEADER
includes() {
    echo "#include \"$2\"" >>"$1"
}

passes() {
    run -0 "$SOURCE/scripts/check-layers" .
    assert_output ''
}

# fails_with TEXT
fails_with() {
    run -1 "$SOURCE/scripts/check-layers" .
    assert_contains "$1"
}

@test "a file includes from its own layer and lower ones, but not from a higher one" {
    includes policy/exec/a.c base/a.h
    includes policy/exec/a.c policy/ssh/a.h
    includes policy/ssh/a.c policy/exec/a.h
    passes
    includes base/linux/a.c policy/exec/a.h
    fails_with 'base/linux/a.c:1: base/linux may not include policy/exec/a.h'
}

@test "a relative path or angle brackets don't hide an include" {
    echo '#include <sys/stat.h>' >base/a.c
    includes base/a.c generated.inc
    passes
    includes base/a.c ../launcher/a.h
    echo '#include <launcher/a.h>' >>base/a.c
    fails_with 'base/a.c:3: ../launcher/a.h is not a header of the product'
    fails_with 'base/a.c:4: base may not include launcher/a.h'
}

@test "the list names every source folder of the product, once, and no other" {
    touch tests/a.c
    passes
    mkdir base/new other
    touch base/new/a.c other/a.h
    printf '%s\n' gone base >>mk/layers
    fails_with 'the source folder base/new is missing'
    fails_with 'the source folder other is missing'
    fails_with 'gone holds no source'
    fails_with 'base is listed twice'
}

@test "of the init, only the protocol is included from outside" {
    includes launcher/a.c launcher/init/protocol/a.h
    includes launcher/init/a.c launcher/init/a.h
    passes
    includes launcher/a.c launcher/init/a.h
    fails_with 'launcher/a.c:2: launcher/init/a.h is private to the init'
}

@test "only a platform's own code includes from its folders" {
    includes base/linux/a.c base/linux/a.h
    includes base/linux/a.c base/a.h
    includes launcher/init/a.c base/linux/a.h
    passes
    includes launcher/init/protocol/a.c base/linux/a.h
    includes launcher/a.c base/linux/a.h
    includes base/linux/a.c base/darwin/a.h
    fails_with 'launcher/init/protocol/a.c:1: base/linux/a.h is only for code in a linux/ folder'
    fails_with 'launcher/a.c:1: base/linux/a.h is only for code in a linux/ folder'
    fails_with 'base/linux/a.c:3: base/darwin/a.h is only for code in a darwin/ folder'
}

@test "a tag is defined once, whatever its kind or platform" {
    echo 'struct thing {' | tee base/linux/a.h >tests/a.c
    printf '%s\n' 'struct thing;' 'struct thing other = {0};' 'return (struct thing){0};' >base/a.c
    passes
    local again
    for again in 'struct thing {' 'static const union thing {' 'enum thing { ONE };' \
        'struct __attribute__((packed)) thing {'; do
        echo "$again" >launcher/a.c
        fails_with 'launcher/a.c:1: the tag thing is already defined at base/linux/a.h:1'
    done
}
