# `make install` and `make uninstall`.

load "$TESTS/lib/common"

setup() {
    common_setup
    PREFIX='/opt/my tools'
    INSTALLED=$OUTSIDE$PREFIX
    (umask 077 && make_staged install)
}

# The build is finished, and read-only here.
make_staged() {
    make -s -C "$SOURCE" -o all -o library -o data "$1" BUILD="$BUILD" DESTDIR="$OUTSIDE" \
        PREFIX="$PREFIX"
}

@test "everything lands under DESTDIR and PREFIX, readable by all" {
    local file
    for file in include/picket.h lib/libpicket.a lib/pkgconfig/picket.pc \
        share/{man/man1/picket.1,man/man5/fence.jsonc.5,doc/picket/docs/reference/policy.md} \
        share/{bash-completion/completions/picket,zsh/site-functions/_picket} \
        share/fish/vendor_completions.d/picket.fish; do
        [[ -s $INSTALLED/$file ]] || fail "not installed: $file"
    done
    assert_equal "$(<"$INSTALLED/share/picket/fence.schema.json")" "$(picket config schema)"
    assert_equal "$(find "$OUTSIDE" -type f ! -path "$INSTALLED/*")" ''
    assert_equal "$(find "$INSTALLED" ! -type l ! -perm -444)" ''
    assert_equal "$(grep -rl "$OUTSIDE" "$INSTALLED")" ''
    run "$INSTALLED/bin/picket" -t install -- touch made
    assert_success
    [[ -e made ]]
}

@test "every link in the installed manual resolves" {
    SOURCE=$INSTALLED/share/doc/picket python3 "$TESTS/lib/manual.py" links
}

@test "the service unit starts the installed program" {
    [[ $(uname) == Linux ]] || skip "only Linux has systemd"
    assert_contains "ExecStart=\"$PREFIX/bin/picket\" proxy " \
        "$(<"$INSTALLED/lib/systemd/system/picket-proxy.service")"
}

@test "uninstall removes every file of picket's, and none of anyone else's" {
    make_staged install-fence
    touch "$INSTALLED"/{bin/other,share/doc/picket/notes}
    make_staged uninstall
    assert_equal "$(cd "$INSTALLED" && find . ! -type d | sort | xargs)" \
        './bin/other ./share/doc/picket/notes'
    rm "$INSTALLED/share/doc/picket/notes"
    touch "$INSTALLED/bin/fence"
    make_staged uninstall
    [[ -e $INSTALLED/bin/fence ]]
    assert_equal "$(find "$INSTALLED" -name '*picket*')" ''
}
