import av
import cv2
import numpy as np
import PIL.Image
import pytest

from factories import read, write, write_image
from formats import HEIGHT, WIDTH, picture, write_video
from vodbench.errors import BadInput
from vodbench.sources.prefetch import Prefetcher

IMAGES = [picture(frame) for frame in range(24)]


def number_of(frame):
    return round((int(frame.pixels[HEIGHT // 2, HEIGHT // 2, 0]) - 20) / 8)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", {"bf": 3, "g": 8, "b_strategy": 0}),
        ("open groups.mkv", {"bf": 3, "g": 6, "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
        ("broadcast.ts", {"bf": 2, "g": 5}),
        ("bare.h264", {"bf": 2, "g": 5}),
        ("old.AVI", {"codec": "mpeg4", "g": 5, "qmax": 2}),
        ("reordered.avi", {"bf": 2, "g": 5, "b_strategy": 0}),
    ],
)
def test_frames_are_numbered_as_decoded_in_any_order_of_reading(tmp_path, name, options):
    (video,) = read(write_video(tmp_path / name, IMAGES, **options)).videos
    order = np.random.default_rng(0).permutation(24).tolist()
    held = list(video.frames())

    assert (video.length, video.fps, video.origin) == (24, 25, "unlabelled")
    assert [number_of(frame) for frame in video.frames() if frame.index % 7 == 0] == [0, 7, 14, 21]
    assert [number_of(held[k]) for k in order] == [number_of(video.frame(k)) for k in order] == order
    assert [number_of(frame) for frame in video.excerpt(13, 17).frames()] == [13, 14, 15, 16]


def test_a_variable_frame_rate_gives_each_frame_its_own_time(tmp_path):
    times = [0, 40, 50, 400, 440, 1000]
    file = write_video(tmp_path / "phone.mp4", times=times)
    assert [frame.time_s for frame in read(file).videos[0].frames()] == pytest.approx(np.divide(times, 1000))
    assert read(file, fps=10).videos[0].frame(3).time_s == pytest.approx(0.3)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_rotation_tag_is_applied_as_opencv_does(tmp_path, rotation):
    file = write_video(tmp_path / "turned.mov", rotation=rotation)
    expected = cv2.VideoCapture(str(file)).read()[1]
    (video,) = read(file).videos
    assert (
        (video.height, video.width) == expected.shape[:2] == ((HEIGHT, WIDTH) if rotation == 180 else (WIDTH, HEIGHT))
    )
    assert np.abs(video.frame(0).pixels.astype(int) - expected).mean() < 3


def test_a_video_cut_in_the_middle_of_a_group_starts_at_its_first_whole_frame(tmp_path):
    whole = write_video(tmp_path / "whole.ts", IMAGES, g=8, bf=0, sc_threshold=0)
    with av.open(whole) as source:
        start = [packet.pos for packet in source.demux()][3]
    cut = write(tmp_path / "cut.ts", whole.read_bytes()[: 3 * 188] + whole.read_bytes()[start:])
    assert [number_of(frame) for frame in read(cut).videos[0].frames()] == list(range(8, 24))


def test_damaged_videos_are_named(tmp_path):
    content = write_video(tmp_path / "whole.mp4", IMAGES).read_bytes()
    for name, damaged in [("cut.mp4", content[: len(content) // 2]), ("empty.mp4", b""), ("text.avi", b"hello")]:
        with pytest.raises(BadInput, match=f"{name}: not a readable video"):
            read(write(tmp_path / name, damaged))


def test_folders_of_images_and_of_videos(tmp_path):
    for number in (9, 10, 11):
        write_image(tmp_path / "stills/caméra 1" / f"{number}.JPG", shade=10 * number)
        for camera in "ab":
            write_image(tmp_path / "stills/flat" / f"{camera}_{number}.png")
    for name in ("north/day.mp4", "south/day.mp4"):
        write_video(tmp_path / "films" / name)
    write_image(tmp_path / "films/thumbnail.jpg")

    stills = read(tmp_path / "stills")

    assert [(video.name, video.length) for video in stills.videos] == [("caméra 1", 3), ("flat/a", 3), ("flat/b", 3)]
    assert [frame.pixels[0, 0, 0] for frame in stills.videos[0].frames()] == pytest.approx([90, 100, 110], abs=3)
    assert [video.name for video in read(tmp_path / "films").videos] == ["north/day", "south/day"]


def test_grey_deep_and_turned_images(tmp_path):
    grey = np.full((4, 6), 100, np.uint8)
    PIL.Image.fromarray(grey).save(tmp_path / "1.png")
    PIL.Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "2.png")
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(grey.T).save(tmp_path / "0.jpg", exif=exif)
    assert all(np.array_equal(frame.pixels, np.full((4, 6, 3), 100)) for frame in read(tmp_path).videos[0].frames())


def test_prefetching_reads_only_the_stride_that_is_used():
    asked = []
    prefetcher = Prefetcher(lambda index: asked.append(index) or -index, length=100, threads=2)
    assert [prefetcher(index) for index in (*range(0, 100, 8), 99)] == [*range(0, -100, -8), -99]
    assert sorted(asked) == [*range(0, 100, 8), 99]
