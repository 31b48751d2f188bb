"""A real S3 server on loopback. No client may look for a cloud's metadata, or for AWS itself."""

import os
import shutil
import socket
import subprocess
import time

import pandas as pd
import pytest
from pyarrow.fs import S3FileSystem

import formats
from factories import read, table, vodbench, write_vid, write_yaml
from vodbench import api, locks, paths
from vodbench.cluster.environment import free_port
from vodbench.errors import BadInput
from vodbench.files import SHIPPED
from vodbench.paths import files_under, parse_path

SECRET = "not-a-real-secret"


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    if shutil.which("weed") is None:
        pytest.skip("no SeaweedFS")
    folder, ports = tmp_path_factory.mktemp("s3"), set()
    while len(ports) < 8:
        ports.add(free_port())
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, ports, strict=True))
    settings = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    command = [
        "weed",
        "server",
        "-s3",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
    ]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=0", "-s3.port.iceberg=0"]
    command += ["-master.raftHashicorp", *(f"-{name}={port}" for name, port in ports.items())]
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        with subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server:
            try:
                wait_for(server, ports["s3.port"], folder / "log")
                options = {"endpoint_override": settings["AWS_ENDPOINT_URL"], "region": "us-east-1"}
                S3FileSystem(allow_bucket_creation=True, **options).create_dir("bucket")
                for _ in range(2):  # a new server stalls its first overwrite for many seconds
                    parse_path("s3://bucket/warm").write_bytes(b"up")
                yield "s3://bucket"
            finally:
                server.kill()
                paths._file_system.cache_clear()  # it holds this server's port


def wait_for(server, port, log):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
    pytest.fail(log.read_text())


def upload(folder, uri):
    for name in files_under(folder):
        (parse_path(uri) / name).write_bytes((folder / name).read_bytes())
    return uri


def test_data_weights_and_results_in_a_bucket_on_ray(bucket, scenes, tmp_path):
    upload(scenes, f"{bucket}/mes scènes")
    for name in ("demo_detector", "siamfc_thin"):
        parse_path(f"{bucket}/w/{name}.safetensors").upload(SHIPPED / f"{name}.safetensors")

    def experiment(weights, interval=4):
        detectors = {"d": {"weights": f"{weights}/demo_detector.safetensors", "size": "256x128", "backend": "torch"}}
        methods = {
            "method": "siamfc",
            "detector": "d",
            "interval": interval,
            "weights": f"{weights}/siamfc_thin.safetensors",
            "name": "s",
        }
        return write_yaml(tmp_path / "e.yaml", detectors=detectors, methods=methods)

    local = api.run(experiment(SHIPPED), data=scenes, out=tmp_path / "local", workers=0)
    places = {"data": f"{bucket}/mes scènes", "out": f"{bucket}/run"}
    done = vodbench("run", experiment(f"{bucket}/w"), "--data", places["data"], "--out", places["out"], "--workers", 1)

    assert done.returncode == 0 and done.stdout.endswith(f"Report: {bucket}/run/report.html\n"), done.stderr
    stored = pd.read_parquet(f"{bucket}/run/detections").sort_values(["video", "frame"], kind="stable")
    assert stored.x1.tolist() == table(local.path, "detections").x1.tolist()
    run = parse_path(places["out"])
    assert SECRET not in done.stdout + done.stderr + (run / "run.json").read_bytes().decode()
    first = api.leaderboard(run).rows[0]
    assert api.run(experiment(f"{bucket}/w", 2), workers=0, **places).leaderboard.rows[0].ms != first.ms
    assert api.run(experiment(f"{bucket}/w"), workers=0, **places).leaderboard.rows[0].ms == first.ms  # taken back
    assert api.score(places["data"], api.export(run, format="detrac", out=f"{bucket}/export"))["ap"] == first.ap
    assert not (run / ".lock").exists()


@pytest.mark.parametrize("form", ["vid", "mot with a video", "cocovid", "cvat", "yolo"])
def test_each_reader_gives_what_it_does_on_a_disk(bucket, tmp_path, form):
    formats.DATASETS[form](tmp_path / "data")
    formats.found_table().to_csv(tmp_path / "found.csv.gz", index=False)
    uri = upload(tmp_path, f"{bucket}/{form}")

    assert api.score(f"{uri}/data/", f"{uri}/found.csv.gz") == api.score(tmp_path / "data", tmp_path / "found.csv.gz")
    far, near = (read(data).videos[0].frames() for data in (f"{uri}/data", tmp_path / "data"))
    assert all((a.pixels == b.pixels).all() for a, b in zip(far, near, strict=True))


def test_training_into_a_bucket(bucket, scenes, tmp_path):
    recipe = write_yaml(tmp_path / "r.yaml", steps=[{"train": "siamfc", "out": "s.safetensors", "epochs": 0.5}])
    (file,) = api.train(recipe, data=scenes, out=f"{bucket}/trained", workers=0)
    written = file.info().mtime_ns
    assert api.train(recipe, data=scenes, out=f"{bucket}/trained", workers=0)[0].info().mtime_ns == written


def test_a_lease_keeps_a_second_run_out_until_its_holder_is_gone(bucket, monkeypatch):
    monkeypatch.setattr(locks, "_RENEW_S", 0.5)
    lock = parse_path(f"{bucket}/leased/.lock")
    with locks.exclusive(lock), pytest.raises(BadInput, match="another vodbench"), locks.exclusive(lock):
        pass
    lock.write_bytes(b"another-machine 1 token 0")
    with locks.exclusive(lock) as still_held:
        still_held()
        lock.write_bytes(b"another-machine 1 token 1")
        with pytest.raises(BadInput, match="another vodbench"):
            still_held()


def test_what_is_not_there_is_named(bucket):
    for uri in (f"{bucket}/nothing", "s3://no-such-bucket/data"):
        with pytest.raises(BadInput, match=f"{uri}: no such file or folder"):
            read(uri)


def test_uris_that_need_no_server(tmp_path):
    write_vid(tmp_path / "my data")
    assert read((tmp_path / "my data").as_uri()).format == "imagenet-vid"
    for uri in (f"s3://key:{SECRET}@bucket/data", f"s3://key:{SECRET}/x@bucket", f"abfs://c@a/data?sig={SECRET}"):
        with pytest.raises(BadInput, match="holds credentials") as refusal:
            api.score(uri, "found.txt")
        assert SECRET not in str(refusal.value)
    with pytest.raises(BadInput, match="nosuch://host: cannot be opened"):
        read("nosuch://host/data")
