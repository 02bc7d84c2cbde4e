# scripts/picture, which starts servers of its own and so needs a world of its own.

load "$TESTS/lib/common"

text_of() {
    python3 -c 'import sys, xml.etree.ElementTree as tree
print(*(line.text for line in tree.parse(sys.argv[1]).findall("{*}text")), sep="\n")' "$1"
}

@test "the README's picture shows what picket prints today" {
    "$SOURCE/scripts/picture" >picture.svg 3>&-
    run -0 text_of picture.svg
    assert_contains 'hello from downloads.test'
    diff <(text_of "$SOURCE/docs/guides/picture.svg" | grep picket) <(grep picket <<<"$output") ||
        fail 'draw it again: tests/isolate scripts/picture >docs/guides/picture.svg'
}
