import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_snippet_learns_xor(tmp_path):
    (snippet,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.S)
    printed = subprocess.check_output([sys.executable, "-c", snippet], cwd=tmp_path, text=True)
    error, output = map(float, printed.replace("[", "").replace("]", "").split())
    assert error <= 0.01 and output >= 0.9


def test_every_link_leads_to_a_page_and_a_heading():
    for page in PAGES:
        for name, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", title).replace(" ", "-").lower() for title in titles
                ]
                assert heading in anchors, (page.name, name, heading)
