"""MkDocs hooks that add the API reference, and the repository's files that the pages link to.

The pages link to those files by relative paths, which work where the repository is browsed. On the
site each becomes a page of its own, so that the site needs no network.
"""

import os
import re
from pathlib import Path

import api_reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
# Code is matched too, so that what looks like a link in it is passed over.
LINK = re.compile(r"```.*?```|`[^`]*`|(?<=\]\()(?!https?:)(?P<path>[^)#]+)", re.DOTALL)
LANGUAGES = {".cpp": "cpp", ".def": "cpp", ".h": "cpp", ".py": "python"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pending = {*DOCS.glob("*.md")}
    seen = set()
    while pending:
        seen.add(path := pending.pop())
        text, targets = _relinked(path)
        pending |= targets - seen
        if page := files.get_file_from_path(_address(path)):
            page.content_string = text
        else:
            inclusion = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, _address(path), content=text, inclusion=inclusion))

    section = next(each["API reference"] for each in config.nav or () if "API reference" in each)
    for reference in api_reference.pages():
        address = f"reference/{reference.title.lower()}.md"
        files.append(File.generated(config, address, content=reference.markdown()))
        section.append(address)
    return files


def _address(path: Path) -> str:
    """Where the page for a file or a folder is, among the site's sources."""
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    return f"repository/{path.relative_to(ROOT)}".removesuffix(".md") + ".md"


def _relinked(path: Path) -> tuple[str, set[Path]]:
    """The page for a path with its links turned to the site's pages, and what they led to."""
    targets = set()

    def relink(found: re.Match[str]) -> str:
        if found["path"] is None:
            return found[0]
        target = (path.parent / found["path"]).resolve()
        # MkDocs copies a picture, and reports what is missing.
        if target.suffix == ".svg" or not target.exists():
            return found[0]
        targets.add(target)
        return os.path.relpath(_address(target), os.path.dirname(_address(path)))

    return LINK.sub(relink, _markdown(path)), targets


def _markdown(path: Path) -> str:
    if path.suffix == ".md":
        return path.read_text()
    head = f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.is_file())
        return head + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    return f"{head}```{LANGUAGES.get(path.suffix, 'text')}\n{path.read_text()}```\n"
