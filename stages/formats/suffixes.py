"""What a file's suffix says of it."""

RECORDINGS = (".bag", ".db3", ".r3d")
ARRAYS = (".npy", ".npz", ".exr", ".pfm")
"""Files of numbers, which hold depth more exactly than a picture beside them would."""
MAY_BE_DEPTH = (".png", ".tif", ".tiff", ".pgm", *ARRAYS)
PHONE_PHOTOS = (".heic", ".heif", ".avif")
READABLE = (
    *(*MAY_BE_DEPTH, *PHONE_PHOTOS, *RECORDINGS),
    *(".jpg", ".jpeg", ".jfif", ".bmp", ".ppm", ".webp", ".raw"),
)
NOTES = (
    *(".txt", ".csv", ".tsv", ".json", ".yaml", ".yml", ".xml", ".md", ".ini", ".log", ".pts"),
    *(".xmp", ".aae", ".mtl"),
)
"""Files that lie beside images without being any, unless their names say so."""
SURFACES = (".ply", ".pcd", ".obj", ".stl", ".off", ".xyz", ".wrl", ".abs", ".glb", ".usdz", ".las")
VIDEOS = (".mkv", ".mp4", ".mov", ".avi", ".webm", ".oni", ".svo", ".svo2", ".xef", ".mcap")
OTHER_PHOTOS = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".gif", ".jp2", ".jxl", ".psd")
_CURES = {
    SURFACES: "export the depth image as a 16-bit PNG, in place of a point cloud or mesh",
    VIDEOS: "export its frames, with depth as 16-bit PNGs",
    OTHER_PHOTOS: "convert it to PNG or JPEG",
    (".mat",): "convert it to a 16-bit PNG or a .npy array",
}


def suffix_of(name: str) -> str:
    """The suffix with its dot, in lower case; '' if there is none."""
    _, dot, end = name.rpartition("/")[2].rpartition(".")
    return (dot + end).lower() if dot else ""


def unsupported(name: str) -> str:
    """For a known format of captures that is not read, a message with the cure; else ''."""
    suffix = suffix_of(name)
    cure = next((cure for suffixes, cure in _CURES.items() if suffix in suffixes), "")
    return cure and f"the format {suffix} is not supported: {cure}"
