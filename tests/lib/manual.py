"""manual.py CHECK: compares the manual with the program, prints each disagreement, and exits 1 if
there is one or if the check found nothing to look at. It writes in the working directory."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

SOURCE = Path(os.environ["SOURCE"])
PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")])
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")


def picket(*words):
    return subprocess.run(["picket", *words], capture_output=True, text=True, check=False)


def compare(place, found, expected):
    """Like each check, yields a complaint or None for every thing that it looked at."""
    for name in sorted(set(found) | set(expected)):
        if name not in found:
            yield f"{place} lacks {name}"
        else:
            yield None if name in expected else f"{place} has {name}, which picket doesn't"


def flags_in_help():
    """{subcommand: {flag: the name of its value, or None}}; "" runs a command."""
    listing = picket("--help").stdout.split("\nSubcommands")[1]
    table = {}
    for name in ["", *re.findall(r"^  (\S+(?: \S+)*)", listing, re.M)]:
        rows = picket(*name.split(), "--help").stdout.split("\nFlags:\n")[1].split("\n\n")[0]
        table[name] = {}
        for flags, value in re.findall(r"^ {2,6}(-\S+(?: --\S+)?)(?: (\S+))?", rows, re.M):
            table[name].update(dict.fromkeys(flags.split(", "), value or None))
    return table


def check_parser():
    for name, flags in flags_in_help().items():
        for flag, value in [*flags.items(), ("--no-such-flag", None)]:
            words = [*name.split(), flag, *([value.split("|")[0]] if value else []), "--help"]
            agrees = (picket(*words).returncode == 0) == (flag in flags)
            yield None if agrees else f"help and parser disagree on: picket {' '.join(words)}"


def check_manual_page():
    roff = Path(os.environ["BUILD"], "data/picket.1").read_text()
    text = re.sub(r"\\f.", "", roff).replace("\\-", "-")
    sections = dict(part.split("\n", 1) for part in text.split("\n.SH ")[1:])
    table = flags_in_help()
    parts = {"": sections["OPTIONS"]}
    for part in sections["SUBCOMMANDS"].split(".SS\npicket ")[1:]:
        heading = part.split("\n")[0]
        known = [name for name in table if name and f"{heading} ".startswith(f"{name} ")]
        parts[max(known, key=len, default=heading)] = part
    yield from compare("picket(1)", parts, table)
    for name in parts.keys() & table.keys():
        tags = re.findall(r"^\.TP\n(-\S+(?: --\S+)?)", parts[name], re.M)
        found = [*FLAG.findall(" ".join(tags)), "-h", "--help"]
        yield from compare(f"picket(1), under `picket {name}`,", found, table[name])


def code_in(page):
    """Each line of a block, and each span."""
    text = page.read_text()
    for _, block in FENCED.findall(text):
        yield from block.replace("\\\n", " ").splitlines()
    prose = FENCED.sub("", text)
    yield from re.findall(r"^    (.*)", prose.replace("\\\n", " "), re.M)
    yield from (span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose))


def check_flags_documented():
    table = flags_in_help()
    section = (SOURCE / "docs/reference/running.md").read_text().split("\n## Flags\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \| ", section, re.M)
    yield from compare("the table in docs/reference/running.md", FLAG.findall(" ".join(cells)), table[""])
    code = ["\n".join(code_in(page)) for page in PAGES]
    for name in table:
        pages = [text for text in code if re.search(rf"(picket |^){name}\b", text, re.M)]
        yield None if pages else f"no page mentions picket {name}"
        named = set(FLAG.findall("\n".join(pages))) | set(table[""])
        for line in picket(*name.split(), "--help").stdout.splitlines():
            spellings = FLAG.findall(re.match(r"( {2,6}-\S+( --\S+)?)?", line)[0])
            if spellings and not named.intersection(spellings):
                yield f"no page on picket {name} mentions {spellings[-1]}"


def unknown_flags(words, table):
    """Stops at the command to run, whose flags are its own."""
    name = max((n for n in table if words[: len(n.split())] == n.split()), key=len)
    rest = iter(words[len(name.split()) :])
    for word in rest:
        if word in ("--", "|", "&&", ";", ">"):
            return
        if not word.startswith(("-", "[-")):
            if not name:
                return
            continue
        for flag in FLAG.findall(word.split("=")[0]):
            if flag not in table[name] and flag not in table:
                yield flag
            elif table[name].get(flag) and "=" not in word:
                next(rest, None)


def check_flags_used():
    table = flags_in_help()
    for page in PAGES:
        for line in code_in(page):
            for command in re.findall(r"(?:^|[$|&(] ?)picket (.*)", line.strip()):
                try:
                    words = shlex.split(command, comments=True)
                except ValueError:
                    words = command.split()
                wrong = " ".join(unknown_flags(words, table))
                yield f"{page.name}: no such flag, {wrong}: {line}" if wrong else None


def policies():
    """A jsonc block is a policy. So is a json one with a policy's key at its top."""
    keys = json.loads(picket("config", "schema").stdout)["properties"].keys()
    for page in PAGES:
        text = page.read_text()
        for block in FENCED.finditer(text):
            first = re.match(r'\s*\{\s*"([^"]+)"', block[2])
            if block[1] == "jsonc" or (block[1] == "json" and first and first[1] in keys):
                yield f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}", block[2]
    for file in SOURCE.glob("contrib/proxy/*.jsonc"):
        yield file.name, file.read_text()


def check_policies():
    for place, text in policies():
        is_users = text.startswith("// ~/.config/fence/fence.jsonc")
        file = Path.home() / ".config/fence/fence.jsonc" if is_users else Path("example.jsonc")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        for parent in re.findall(r'"extends": *"(\./[^"]+)"', text):
            Path(parent).write_text("{}")
        result = picket("check", "-s", str(file), "read", ".")
        file.unlink()
        clean = result.returncode in (0, 1) and not result.stderr
        yield None if clean else f"{place}: {result.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^) ]+)\)", prose) if "://" not in link]


def check_links():
    for page in PAGES:
        for link in links(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            resolves = target.exists() and (not anchor or anchor in anchors(target))
            yield None if resolves else f"{page.name}: {link} leads nowhere"
    index = SOURCE / "docs/README.md"
    for page in sorted(set(index.parent.glob("**/*.md")) - {index}):
        listed = str(page.relative_to(index.parent)) in links(index)
        yield None if listed else f"docs/README.md doesn't list {page.name}"


results = list(globals()[f"check_{sys.argv[1]}"]())
complaints = [result for result in results if result]
print(*complaints, f"{len(results)} checked", sep="\n")
sys.exit(bool(complaints) or not results)
