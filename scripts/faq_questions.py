#!/usr/bin/env python3
"""Turns the FAQs in Debian's packages into sets for the `recall` example.

Each answer becomes a numbered file, with its question left out. The question goes in a list,
beside that file's name. `docs/knowledge.md` gives the commands.
"""

import argparse
import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

Entry = tuple[str, str]

QUESTION = re.compile("[?？]")
# Tables of contents repeat the questions, and a page ends in navigation.
AFTER_ANSWER = re.compile('<div class="(?:toc|navfooter|footnotes|sphinxsidebar)"')


def from_html(page: str) -> Iterator[Entry]:
    """Each heading, with what follows it up to the next."""
    parts = re.split(r"<h[1-6][^>]*>(.*?)</h[1-6]>", page, flags=re.DOTALL)
    for heading, answer in zip(parts[1::2], parts[2::2], strict=True):
        words = html.unescape(re.sub("<[^>]*>", "", heading))
        yield re.sub(r"^[\d.]+\s|¶", "", words), AFTER_ANSWER.split(answer)[0]


def from_pod(page: str) -> Iterator[Entry]:
    """The same, for Perl's format."""
    parts = re.split(r"^=head\d (.*?)\n\n", page, flags=re.DOTALL | re.MULTILINE)
    yield from zip(parts[1::2], parts[2::2], strict=True)


def write(pages: Iterable[Path], out: Path) -> None:
    """Writes `answers/` and `questions.tsv`. A section that answers no question stays as noise."""
    (out / "answers").mkdir(parents=True)
    lines: list[str] = []
    for page_number, page in enumerate(sorted({page.resolve() for page in pages})):
        read, kind = (from_pod, "txt") if page.suffix == ".pod" else (from_html, "html")
        for number, (heading, answer) in enumerate(read(page.read_text(encoding="utf-8"))):
            name = f"n{page_number}x{number}.{kind}"
            if re.sub("<[^>]*>", "", answer).strip():
                (out / "answers" / name).write_text(answer, encoding="utf-8")
                if QUESTION.search(heading):
                    lines.append(f"{' '.join(heading.split())}\t{name}\n")
    (out / "questions.tsv").write_text("".join(lines), encoding="utf-8")


def main() -> None:
    """Writes a set for each FAQ."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="where the packages were unpacked")
    parser.add_argument("out", type=Path, help="a new folder")
    options = parser.parse_args()
    share = options.root / "usr/share"
    write(share.glob("doc/python3.*/html/faq/*.html"), options.out / "python")
    write(share.glob("perl/*/pod/perlfaq[1-9].pod"), options.out / "perl")
    for language in ("en", "de", "ru", "ja", "zh-cn"):
        pages = share.glob(f"doc/debian/FAQ/**/*.{language}.html")
        write(pages, options.out / f"debian-{language}")


if __name__ == "__main__":
    main()
