"""The demo, on tiny pictures of each kind that people save."""

import re

import numpy as np
import pytest
from examples import demo, poster
from PIL import ExifTags, Image, ImageCms

import striate as st

HEIGHT, WIDTH = 6, 10


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def halves(left, right, dtype=np.uint8):
    pixels = np.empty((HEIGHT, WIDTH, *np.shape(left)), dtype)
    pixels[:, : WIDTH // 2], pixels[:, WIDTH // 2 :] = left, right
    return pixels


def assert_near(image, expected):
    # Diffusion lets a little colour through even the sharpest edge.
    assert np.shape(image) == expected.shape
    assert np.abs(np.asarray(image, dtype=int) - expected).max() <= 6


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_on(image, name="in.png", **save_options):
    image.save(name, **save_options)
    demo.main([name])
    with Image.open("demo.png") as result:
        return result.copy()


def refusal(*arguments):
    with pytest.raises(SystemExit) as raised:
        demo.main(arguments)
    message = raised.value.code
    assert "\n" not in message
    return message


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 3), (1, 9, 3), (9, 1, 1), (23, 31, 3)])
def test_poster_is_numpys(device, shape, monkeypatch):
    monkeypatch.setattr(poster, "SAMPLE_PIXELS", 100)
    monkeypatch.setattr(poster, "BATCH_PIXELS", 300)
    image = noise(*shape) / np.float32(255)
    expected = poster.posterize(np, image, lambda *_: None)
    actual = poster.posterize(st, st.asarray(image, device=device), lambda *_: None)
    np.testing.assert_array_equal(st.to_numpy(actual), expected, strict=True)
    assert len(np.unique(expected.reshape(-1, shape[2]), axis=0)) <= poster.COLOURS


def test_diffusion_removes_noise_and_keeps_edges():
    clean = halves([0.2], [0.8], np.float32)
    noisy = clean + (noise(*clean.shape) - np.float32(127.5)) / 255 * 0.06
    smooth = poster.diffuse(np, noisy, lambda *_: None)
    assert np.std(smooth - clean) < np.std(noisy - clean) / 2
    assert np.mean(smooth) == pytest.approx(np.mean(noisy), rel=1e-5)


def test_default_picture_and_report(capsys):
    demo.main(["--output", "poster.png"])
    printed = capsys.readouterr()
    with Image.open("poster.png") as result:
        assert (result.size, result.mode) == ((640, 427), "RGB")
        assert len(result.getcolors()) == poster.COLOURS
    for run in ("NumPy", "striate, first run", "striate, warm run"):
        assert re.search(rf"^{run} +[\d.]+ s", printed.out, re.MULTILINE)
        assert re.search(rf"{run} +diffusion", printed.err)
    assert re.search(r"[1-9]\d* launches", printed.out)
    assert "Results: 0 of 273,280 pixels differ" in printed.out


def test_difference_is_described():
    expected = halves([10, 20, 30], [200, 200, 200])
    actual = expected.copy()
    actual[0, 0], actual[1, 1, 0] = (3, 22, 30), 11
    assert demo.describe_difference(actual, expected) == (
        "2 of 60 pixels differ from NumPy's, by at most 7 of 255 levels"
    )


@pytest.mark.parametrize(
    ("mode", "colour"), [("L", 7), ("LA", (7, 9)), ("RGB", (1, 2, 3)), ("RGBA", (1, 2, 3, 4))]
)
def test_one_pixel_is_unchanged(mode, colour):
    result = run_on(Image.new(mode, (1, 1), colour))
    assert (result.mode, result.size, result.getpixel((0, 0))) == (mode, (1, 1), colour)


@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "in.bmp"), ("P", "in.png"), ("P", "in.gif"), ("CMYK", "in.tiff")]
)
def test_colour(mode, name):
    pixels = halves([255, 51, 0], [0, 204, 255])
    assert_near(run_on(Image.fromarray(pixels).convert(mode), name), pixels)


@pytest.mark.parametrize(
    ("dtype", "dark", "light", "name"),
    [
        ("u1", 51, 204, "in.png"),
        ("<u2", 13107, 52428, "in.png"),
        ("<u2", 13107, 52428, "in.pgm"),
        (">u2", 13107, 52428, "in.tiff"),
        ("f4", 0.2, 0.8, "in.tiff"),
    ],
)
def test_grey(dtype, dark, light, name):
    assert_near(run_on(Image.fromarray(halves(dark, light, dtype)), name), halves(51, 204))


def test_black_and_white():
    assert_near(run_on(Image.fromarray(halves(False, True, bool))), halves(0, 255))


@pytest.mark.parametrize(("mode", "channels"), [("LA", 2), ("RGBA", 4)])
def test_alpha_is_kept(mode, channels):
    pixels = noise(HEIGHT, WIDTH, channels)
    result = run_on(Image.fromarray(pixels))
    assert result.mode == mode
    np.testing.assert_array_equal(result.getchannel("A"), pixels[:, :, -1])


@pytest.mark.parametrize(("mode", "key"), [("P", 0), ("L", 0), ("I;16", 0), ("RGB", (0, 0, 0))])
def test_transparent_colour_becomes_alpha(mode, key):
    result = run_on(Image.fromarray(halves(0, 200)).convert(mode), transparency=key)
    np.testing.assert_array_equal(result.getchannel("A"), halves(0, 255))


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pixels = halves(51, 204)
    result = run_on(Image.fromarray(pixels), "in.jpg", exif=exif, quality=100)
    assert_near(result, np.rot90(pixels, -1))
    assert ExifTags.Base.Orientation not in result.getexif()


def test_colour_profile_is_kept():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    result = run_on(Image.fromarray(noise(HEIGHT, WIDTH, 3)), icc_profile=profile)
    assert result.info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.png", "No such file"),
        ("folder", "Is a directory"),
        ("text.png", "not an image"),
        ("cut.png", "truncated"),
    ],
)
def test_unreadable_input(name, cause, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "text.png").write_text("words")
    cut = tmp_path / "cut.png"
    Image.fromarray(noise(32, 32)).save(cut)
    cut.write_bytes(cut.read_bytes()[:500])
    message = refusal(name)
    assert name in message
    assert cause in message
    assert not (tmp_path / "demo.png").exists()


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("demo.png", "is the input"),
        ("link.png", "is the input"),
        ("absent/out.png", "no folder absent"),
        ("out.xyz", "unknown extension '.xyz'"),
        ("out.jpg", "RGBA as JPEG"),
    ],
)
def test_unusable_output_is_refused_before_the_work(output, cause, tmp_path, capsys):
    source = tmp_path / "demo.png"
    Image.fromarray(noise(HEIGHT, WIDTH, 4)).save(source)
    (tmp_path / "link.png").symlink_to(source)
    original = source.read_bytes()
    assert cause in refusal("demo.png", "--output", output)
    assert source.read_bytes() == original
    assert capsys.readouterr().err == ""
