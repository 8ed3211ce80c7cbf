"""Read report.html, and open it in a browser."""

import html
import json
import os
import subprocess
import tempfile
from pathlib import Path

from bs4 import BeautifulSoup
from commands import QUICK
from tools import need

ON_HOST = ("--chip", "host")  # where the proof of windows takes the least time
BRIEF = (*QUICK, *ON_HOST)
MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page, title}) => ({
    title,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth && image.width),
    callEnds: page.querySelector("#usage pre")?.getBoundingClientRect().bottom,
    styled: page.defaultView.getComputedStyle(page.querySelector(".columns")).display == "grid",
  })))</script>"""


def page(folder):
    return BeautifulSoup(Path(folder, "report.html").read_text("utf-8"), "html.parser")


def text(element):
    return " ".join(element.get_text(" ").split())


def plots(folder):
    return {image["alt"]: image["src"] for image in page(folder).select("img")}


def chromium(action, file):
    """What it prints."""
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --no-pdf-header-footer"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={tempfile.mkdtemp(dir=Path.cwd())}"
    command = [need("chromium"), *flags.split(), *as_root, profile, action, file.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def in_frames(paths):
    """What a browser measures of each page, on a phone and then on a wide screen."""
    frames = [
        f'<iframe title="{path} at {width}" width={width} '
        f'srcdoc="{html.escape(path.read_text("utf-8"))}"></iframe>'
        for path in paths
        for width in (360, 1200)
    ]
    frameset = Path("frames.html").absolute()
    frameset.write_text(f'<meta charset="utf-8">{MEASURE}{"".join(frames)}', "utf-8")
    dumped = chromium("--dump-dom", frameset)
    measured = json.loads(BeautifulSoup(dumped, "html.parser").body.text)
    assert len(measured) == len(frames)
    return measured


def printed(folder, paper, scratch, style=""):
    """Each sheet's words."""
    shown, file, pdf = page(folder), scratch / "page.html", scratch / "page.pdf"
    shown.style.append(f"@page {{ size: {paper}; }} {style}")
    file.write_text(str(shown), "utf-8")
    chromium(f"--print-to-pdf={pdf}", file)
    found = subprocess.check_output([need("pdftotext"), "-raw", pdf, "-"], encoding="utf-8")
    return ["".join(sheet.split()) for sheet in found.split("\f")]


def letters(element):
    return "".join(element.get_text().split())


def lost_rows(folder, sheets):
    rows = page(folder).select("tr")
    return [text(row) for row in rows if not any(letters(row) in sheet for sheet in sheets)]
