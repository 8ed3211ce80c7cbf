"""Reading pictures: their forms, their scaling, their refusals and their split."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, write_log
from PIL import Image, ImageOps

from kilonet.data.files.pictures import scaled
from kilonet.data.files.read import read_table
from kilonet.data.prepare import prepare
from kilonet.data.table import ReadOptions
from kilonet.options import DataOptions, Labelling


def smooth(seed, size=(24, 16)):
    cells = np.random.default_rng(seed).integers(256, size=(3, 4, 3), dtype=np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)


def save(picture, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)


def read(picture, name="a.png", size=(), **options):
    save(picture, name, **options)
    table = read_table([Path(name)], ReadOptions(size=size))
    return table.columns[0].numbers.reshape(table.image.shape)


def two_classes(count=6):
    for number in range(count):
        save(smooth(number), f"p/{'ab'[number % 2]}/{number}.png")


@pytest.mark.parametrize(("w", "h"), [(37, 23), (10, 50), (5, 4), (8, 6), (1, 90)])
def test_the_scaling_is_that_of_the_manual(w, h):
    pixels, (W, H) = np.random.default_rng(0).integers(256, size=(h, w, 3), dtype=np.uint8), (8, 6)
    cw, ch = max(min(w, h * W // H), 1), max(min(h, w * H // W), 1)
    crop, found = pixels[(h - ch) // 2 :, (w - cw) // 2 :].astype(int), scaled(pixels, W, H)
    for y, x in np.ndindex(H, W):
        top, left = y * ch // H, x * cw // W
        block = crop[top : max((y + 1) * ch // H, top + 1), left : max((x + 1) * cw // W, left + 1)]
        count = block[..., 0].size
        assert (found[y, x] == (block.sum(axis=(0, 1)) + count // 2) // count).all()


def test_every_form_of_a_picture_gives_its_pixels():
    colour = smooth(0)
    grey, palette, exif = colour.convert("L"), colour.quantize(), Image.Exif()
    exif[0x0112] = 6
    sideways = colour.transpose(Image.Transpose.ROTATE_90)
    assert np.array_equal(read(colour, "a.BMP"), colour)
    assert np.array_equal(read(sideways, exif=exif), colour)
    jpeg = read(sideways, "a.jpg", exif=exif, quality=98, subsampling=0)
    assert np.abs(jpeg - np.asarray(colour, int)).mean() < 3
    assert np.array_equal(read(palette), palette.convert("RGB"))
    assert np.array_equal(read(colour.convert("RGBA")), colour)
    assert (read(Image.new("RGBA", (4, 4), (9, 200, 9, 0))) == 128).all()
    deep = Image.fromarray(np.asarray(grey, np.uint16) * 257)
    for each in (deep, grey.convert("RGB"), grey.convert("LA")):
        assert np.array_equal(read(each), np.asarray(grey)[..., None])
    assert np.abs(read(colour, size=(24, 16, 1))[..., 0] - np.asarray(grey, int)).max() <= 1
    assert read(smooth(0, (640, 480))).shape == (36, 48, 3)


def test_mixed_sizes_take_the_median_shape():
    for number, size in enumerate([(320, 240), (160, 120), (200, 200)]):
        save(smooth(number, size), f"p/{number}.png")
    assert read_table([Path("p")]).image.sides == (48, 36, 3)


def test_stray_files_do_no_harm_and_plots_do_not_hide_logs():
    two_classes(10)
    for stray in ("a/Thumbs.db", "a/.DS_Store", "a/._0.png", "b/notes.txt", "desktop.ini"):
        Path("p", stray).write_bytes(b"\0stray")
    Path("p/b/notes.txt").write_text("Taken on 2 March at 12:30.")
    write_log("p/metadata.csv", x=np.arange(30))
    assert "10 pictures" in kilonet("inspect", "p", "--target-from-folder").out
    Path("p/b/notes.txt").write_text("No table.")
    for name in "ab":
        write_log(f"p/{name}/log.csv", x=np.random.default_rng(0).random(30))
    assert "60 rows" in kilonet("inspect", "p", "--target-from-folder").out
    assert "10 pictures" in kilonet("inspect", "p", "--target-from-folder", "--size", "8x8").out


@pytest.mark.parametrize(("suffix", "plots"), [(".txt", 10), (".csv", 102)])
def test_logs_are_read_however_many_plots_lie_beside_them(suffix, plots):
    two_classes(plots)
    for name in "ab":
        write_log(f"p/{name}/log{suffix}", x=np.random.default_rng(0).random(60))
    assert "120 rows" in kilonet("inspect", "p", "--target-from-folder").out


def test_labels_of_pictures_that_a_log_hides_say_how_to_read_them():
    two_classes()
    write_log("p/a/meta.csv", x=np.arange(30))
    labels = write_log("labels.csv", file=["0.png", "2.png", "4.png"], state=list("uvu"))
    assert kilonet("train", "p/a", "--labels", labels).refused("--size")
    assert "3 pictures" in kilonet("inspect", "p/a", "--labels", labels, "--size", "8x8").out


def test_a_folder_of_logs_is_read_without_entering_its_subfolders(monkeypatch):
    Path("card/lost+found").mkdir(parents=True)
    write_log("card/log.csv", x=np.random.default_rng(0).random(30))
    entered, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: entered.append(path.name) or iterdir(path))
    assert read_table([Path("card")]).rows == 30 and entered == ["card"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    found = read(smooth(0), exif=exif)
    assert np.array_equal(found, ImageOps.exif_transpose(Image.open("a.png")))


def test_damaged_metadata_spoils_no_picture():
    assert np.array_equal(read(smooth(0), exif=b"Exif\0\0garbage"), smooth(0))


def claiming(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda png: png[: len(png) // 2], "damaged"),
        (lambda png: png[:99] + bytes([png[99] ^ 1]) + png[100:], "damaged"),
        (lambda png: b"", "damaged"),
        (lambda png: claiming(png, 10_000), "pixels"),
        (lambda png: claiming(png, 100_000), "pixels"),
    ],
)
def test_a_bad_picture_is_refused_by_name(spoil, words):
    two_classes()
    Path("p/b/bad.png").write_bytes(spoil(Path("p/a/0.png").read_bytes()))
    assert kilonet("train", "p", "--target-from-folder").refused("bad.png", words)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--target-from-folder"),
        ("--target-from-folder", "only 6 images"),
        ("--target-from-folder --window 8", "for logs"),
        ("--target-from-folder --model trees", "--model trees"),
        ("--target-from-folder --size 32", "32x24"),
    ],
)
def test_what_cannot_apply_is_refused(options, words):
    two_classes()
    assert kilonet("train", "p", *options.split()).refused(words)


@pytest.mark.parametrize("pattern", [None, "{group}_*"])
def test_copies_and_groups_stay_on_one_side(pattern):
    g = "g" if pattern else "10"  # kilonet would find groups in g1 unasked
    for seed in range(60):
        picture, folder = smooth(seed), f"p/{'ab'[seed % 2]}"
        save(picture, f"{folder}/{g}{seed // 10}_{seed}.png")
        if seed % 3 == 0:  # in another place of the folder, and in another group
            save(
                picture.resize((96, 64)),
                f"{folder}/{g}{(seed // 10 + 3) % 6}_{seed}.jpg",
                quality=90,
            )
    labelling = Labelling(target_from_folder=True, name_pattern=pattern)
    found = prepare([Path("p")], DataOptions(labelling=labelling))
    train, test = (
        [Path(found.preparation.files[at]).stem.split("_") for at in part.recording]
        for part in (found.train, found.test)
    )
    assert test and not {seed for _, seed in train} & {seed for _, seed in test}
    assert len(train + test) == (60 if pattern else 80)
    assert not (pattern and {group for group, _ in train} & {group for group, _ in test})
