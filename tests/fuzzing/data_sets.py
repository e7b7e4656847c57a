"""Small Minari data sets that ask for much. `BOMBS` has each with its format and its refusal."""

import io
import json
import struct
import zlib
from functools import partial

import numpy as np
from gymnasium import spaces

from tests.fuzzing.targets import imported

# By name: what its refusal says, its format, and a function that spoils its `data` folder.
BOMBS = {}
PICTURE = spaces.Box(0, 255, (32, 32), np.uint8)
TOO_MUCH = "unpack to more than"


def bomb(message, *forms):
    def register(function):
        BOMBS.update({f"{function.__name__} {x}": (message, x, function) for x in forms})
        return function

    return register


def run(name, folder):
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    _, form, spoil = BOMBS[name]
    (data := folder / "steps-v0" / "data").parent.mkdir()
    space = PICTURE if "image" in name else spaces.Box(0, 1, (2,))
    storage = MinariStorage.new(data, space, spaces.Discrete(2), data_format=form)
    ends = [False, True]
    seen = np.zeros((3, *space.shape), space.dtype)
    storage.update_episodes([EpisodeBuffer(None, None, None, seen, [0, 1], [0.0, 1.0], ends, ends)])
    spoil(data)
    imported(data.parent)


def in_hdf5(data, name, make):
    """`make` gets the episode, once it has lost `name`."""
    import h5py

    with h5py.File(data / "main_data.hdf5", "a") as file:
        del file["episode_0"][name]
        make(file["episode_0"])


def in_arrow(data, rows=None, **columns):
    """With other `columns`, or else with its first row repeated to make `rows`."""
    import pyarrow as pa
    from pyarrow import ipc, parquet

    (path,) = (data / "0").glob("part*")
    is_parquet = path.suffix == ".parquet"
    table = parquet.read_table(path) if is_parquet else ipc.open_file(path.read_bytes()).read_all()
    table = pa.table({name: table[name] for name in table.column_names} | columns)
    parts = [table.take(np.zeros(2**13, int))] * (rows // 2**13) if rows else [table]
    if is_parquet:
        writer = parquet.ParquetWriter(path, table.schema, compression="zstd", use_dictionary=False)
    else:
        writer = ipc.new_file(path, table.schema, options=ipc.IpcWriteOptions(compression="zstd"))
    with writer:
        for part in parts:
            writer.write_table(part)


def said(data, **entries):
    path = data / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@bomb("claims more than it holds", "hdf5")
def unwritten(data):
    in_hdf5(data, "rewards", lambda x: x.create_dataset("rewards", (2**22,), "f4", chunks=(1,)))


@bomb(TOO_MUCH, "hdf5")
def lying_shape(data):
    in_hdf5(data, "rewards", lambda x: x.create_dataset("rewards", (2**29,), "f4"))


def packed(episode, shape, size, layers=1):
    """Rewards in one chunk, which unpacks to `size` zeros."""
    from h5py import h5d, h5p, h5s, h5t

    options = h5p.create(h5p.DATASET_CREATE)
    options.set_chunk(shape)
    for _ in range(layers):
        options.set_deflate(1)
    space = h5s.create_simple((2,), (h5s.UNLIMITED,))
    stored = h5d.create(episode.id, b"rewards", h5t.NATIVE_FLOAT, space, options)
    packer = zlib.compressobj()
    start = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = struct.pack(">HH", size % 65521, 1)
    chunk = start + more * (size // 2**20 - 1) + packer.flush()[:-4] + checksum
    stored.write_direct_chunk((0,), zlib.compress(chunk) if layers > 1 else chunk)


@bomb(TOO_MUCH, "hdf5")
def large_chunk(data):
    in_hdf5(data, "rewards", partial(packed, shape=(2**29,), size=2**31))


@bomb("unpacks to more than it claims", "hdf5")
def lying_chunk(data):
    in_hdf5(data, "rewards", partial(packed, shape=(2,), size=2**31))


@bomb("gzip or LZF", "hdf5")
def packed_twice(data):
    in_hdf5(data, "rewards", partial(packed, shape=(2,), size=2**31, layers=2))


@bomb(TOO_MUCH, "hdf5")
def one_episode_many_times(data):
    import h5py

    with h5py.File(data / "main_data.hdf5", "w") as file:
        episode, count = file.create_group("episode_0"), 2**17
        shapes = {"observations": (count + 1, 2), "actions": count, "rewards": count}
        for name, shape in (shapes | {"terminations": count}).items():
            episode.create_dataset(name, data=np.zeros(shape, "u1"), compression="gzip")
        for number in range(1, 300):
            file[f"episode_{number}"] = episode
    said(data, total_episodes=300)


@bomb("link", "hdf5")
def external_link(data):
    import h5py

    with h5py.File(other := data.parents[1] / "other.hdf5", "w") as file:
        file["numbers"] = [4.0, 2.0]
    in_hdf5(data, "rewards", lambda x: x.update(rewards=h5py.ExternalLink(other, "numbers")))


@bomb("in another file", "hdf5")
def external_storage(data):
    (other := data.parents[1] / "other").write_bytes(b"42")
    in_hdf5(data, "rewards", lambda x: x.create_dataset("rewards", (2,), "u1", external=other))


@bomb("in another file", "hdf5")
def virtual(data):
    import h5py

    with h5py.File(data.parents[1] / "other.hdf5", "w") as file:
        layout = h5py.VirtualLayout((2,), float)
        layout[:] = h5py.VirtualSource(file.create_dataset("numbers", data=[4.0, 2.0]))
    in_hdf5(data, "rewards", lambda x: x.create_virtual_dataset("rewards", layout))


@bomb("outside the data set's own folder", "hdf5", "arrow", "parquet")
def linked_file(data):
    inner = data / "0" if (data / "0").exists() else data / "main_data.hdf5"
    inner.symlink_to(inner.rename(data.parents[1] / "other"))


def wide_rows():
    import pyarrow as pa

    return pa.FixedSizeListArray.from_arrays(np.zeros(3 * 256, "f"), 256)


@bomb(TOO_MUCH, "arrow", "parquet")
def repeated_row(data):
    in_arrow(data, rows=2**17, observations=wide_rows())


@bomb(TOO_MUCH, "parquet")
def lying_page(data):
    """The page claims 128 MiB, of which the file's footer says nothing."""
    import pyarrow as pa
    from pyarrow import parquet

    in_arrow(data, observations=pa.FixedSizeListArray.from_arrays(np.zeros(3 * 2**17, "f"), 2**17))
    (path,) = (data / "0").glob("part*")
    start = parquet.read_metadata(path).row_group(0).column(0).data_page_offset + 3
    content = path.read_bytes()
    assert [byte > 127 for byte in content[start : start + 4]] == [True, True, True, False]
    path.write_bytes(content[:start] + b"\xfe\xff\xff\x7f" + content[start + 4 :])


@bomb("need 3 rows of 2", "arrow", "parquet")
def lying_width(data):
    in_arrow(data, observations=wide_rows())


def vast_jpeg():
    from PIL import Image

    Image.new("L", (32, 32)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue().replace(b"\x08\x00\x20\x00\x20", struct.pack(">BHH", 8, 13000, 13000))


@bomb("image.*13000", "hdf5", "arrow", "parquet")
def vast_image(data):
    frames = [vast_jpeg()] * 3
    if (data / "0").exists():
        in_arrow(data, observations=frames)
    else:
        rows = np.array([np.frombuffer(frame, "u1") for frame in frames])
        in_hdf5(data, "observations", lambda x: x.update(observations=rows))


@bomb("must have 1 to 4,096 values", "hdf5")
def vast_space(data):
    said(data, observation_space=json.dumps({"type": "MultiBinary", "n": 2**27}))
