"""MkDocs hooks that make the site complete on its own.

The pages are written for GitHub, where a link may leave docs/. Here, each file or folder that such
a link leads to gets a page of its own.
"""

import json
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")  # its path, unless it is a URL
PICTURES = (".png", ".jpg", ".svg")


def on_files(files, config):
    def relink(text, source):
        def new_link(link):
            target = (source.parent / link[0]).resolve()
            if not target.exists() or not target.is_relative_to(ROOT):
                return link[0]  # MkDocs reports it
            if not files.get_file_from_path(_address(target)):
                add(target)
            return posixpath.relpath(_address(target), posixpath.dirname(_address(source)) or ".")

        return LINK.sub(new_link, text)

    def add(path):
        unlisted = InclusionLevel.NOT_IN_NAV
        file = File.generated(config, _address(path), abs_src_path=str(path), inclusion=unlisted)
        files.append(file)  # before its links are followed, as they may lead back to it
        if path.suffix == ".md":
            file.content_string = relink(path.read_text("utf-8"), path)
        elif path.suffix not in PICTURES:
            file.content_string = _listing(path)

    for page in files.documentation_pages():
        page.content_string = relink(page.content_string, DOCS / page.src_uri)


def _address(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    # Web servers may hide a folder such as .github.
    address = f"repository/{path.relative_to(ROOT).as_posix()}".replace("/.", "/")
    return address if path.suffix in (".md", *PICTURES) else f"{address}.md"


def _listing(path):
    """A page with a file's text, or with the names of the files below a folder."""
    if path.is_dir():
        below = [file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc"]
        text = "\n".join(sorted(file.relative_to(path).as_posix() for file in below))
    else:
        text = path.read_text("utf-8")
    language = {".py": "python", ".toml": "toml", ".yml": "yaml"}.get(path.suffix, "text")
    title = path.relative_to(ROOT).as_posix()
    return f"---\nsearch:\n  exclude: true\n---\n# `{title}`\n\n````{language}\n{text}\n````\n"


def on_page_content(html, **_):
    """In a table, GitHub needs a backslash before a | in code, and does not show it."""
    return re.sub(r"<td.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), html)


def on_post_build(config):
    """Browsers start no worker from a file on disk, so the search gets its worker from a string."""
    site = Path(config.site_dir)
    (worker,) = site.glob("assets/javascripts/workers/search.*.min.js")
    source = json.dumps(worker.read_text("utf-8"))
    script = f"""window.Worker = class extends Worker {{
        constructor() {{ super(URL.createObjectURL(new Blob([{source}]))) }}
    }}"""
    (site / config.extra["polyfills"][0]).write_text(script, "utf-8")
