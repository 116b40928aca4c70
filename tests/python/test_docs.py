import re
import shutil

import pytest
from PIL import Image
from support import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, walkers, walker_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(walkers, "yard.mp4")
    (tmp_path / "photos").mkdir()
    for name in ("cat.jpg", "photos/dog.jpg"):
        Image.fromarray(walker_frames[0]).save(name)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"frame": walker_frames[0]})
