import numpy as np
from PIL import Image
from support import error_of, output_of

import offramp


def test_the_maps_light_up_where_a_person_appeared(detr, walker_frames):
    reference, current = walker_frames[0], walker_frames[0].copy()
    current[160:240, 250:290] = reference[98:178, 16:56]
    maps = offramp.activation_maps(detr, current, reference, size=256)
    assert [found.exit for found in maps] == detr.exit_names
    for found in maps[:3]:
        tint = np.abs(found.picture.astype(int) - current).sum(2)
        assert found.changed > 0.5
        assert tint[160:240, 250:290].mean() > 5 * tint[:120, :200].mean()


def test_the_command_line_writes_one_picture_for_each_exit(detr, walkers, tmp_path):
    lines = output_of(
        "explain", walkers, "--frame", 8, "--reference", 2, "--size", 128, "-o", tmp_path / "maps"
    )
    assert [line["exit"] for line in lines] == detr.exit_names
    assert [Image.open(line["file"]).size for line in lines] == [(192, 128)] * 4
    assert "no frame 99" in error_of("explain", walkers, "--frame", 99, "-o", tmp_path / "maps")
