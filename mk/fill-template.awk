# awk -f fill-template.awk credentials.list autorun.c TEMPLATE: prints the template with what lies
# between "// generated: CLASS..." and "// end generated" replaced by the entries of those classes.
#
# credentials.list names its classes. autorun.c gives these, of the rows that picket doesn't protect
# by itself and that an agent needn't write in order to run:
#   autorun-home     those in the home folder
#   autorun-project  those in a project, at any depth
#   autorun-vendor   those in a project's vendor folders, for an exception

function store(class, entry) {
    if (!stored[class, entry]++)
        entries[class, ++count[class]] = entry
}

function lies_in_another(class, entry,    i) {
    for (i = 1; i <= count[class]; i++)
        if (index(entry, entries[class, i] "/") == 1)
            return 1
    return 0
}

function flush() {
    if (line != "")
        print indent line
    line = ""
}

function add(entry) {
    entry = "\"" entry "\","
    if (length(indent line " " entry) > 100)
        flush()
    line = (line == "" ? entry : line " " entry)
}

function fail(message) {
    print FILENAME ":" FNR ": " message >"/dev/stderr"
    failed = 1
    exit
}

FILENAME ~ /\.list$/ {
    if (NF && $1 != "#")
        store($1, substr($0, length($1) + 2))
    next
}

FILENAME ~ /\.c$/ {
    if (/^ *[{]".*AUTORUN_(IF_HOOKED|BY_POLICY)/) {
        split($0, quoted, "\"")
        split(quoted[2], components, "/")
        if (quoted[3] ~ /^, [A-Z |]*HOME/)
            store("autorun-home", "~/" quoted[2])
        if (quoted[3] ~ /^, [A-Z |]*PROJECT/) {
            store("autorun-project", "./**/" quoted[2])
            store("autorun-vendor", "./**/vendor/**/" components[1])
        }
    }
    next
}

/^ *\/\/ end generated$/ { replacing = 0 }

!replacing { print }

/^ *\/\/ generated: / {
    replacing = 1
    indent = substr($0, 1, index($0, "/") - 1)
    for (field = 3; field <= NF; field++) {
        if (!count[$field])
            fail("no list has the class " $field)
        for (i = 1; i <= count[$field]; i++)
            if (!lies_in_another($field, entries[$field, i]))
                add(entries[$field, i])
        flush()
    }
}

END {
    if (replacing && !failed)
        print FILENAME ": \"// end generated\" is missing" >"/dev/stderr"
    exit failed || replacing
}
