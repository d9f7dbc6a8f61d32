"""The table of dataset layouts."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from stages.datasets.capture import Capture, ReadOptions
from stages.datasets.curtin import read_curtin
from stages.datasets.eurecom import read_eurecom
from stages.datasets.folder import read_folder
from stages.datasets.iiitd import read_iiitd
from stages.datasets.lock3dface import read_lock3dface
from stages.datasets.vap import read_vap


class Dataset(NamedTuple):
    """A layout's reader, and what people need to know of it.

    Attributes:
        example: The path of a typical file.
        request: Where to ask for the data.
    """

    read: Callable[[Path, ReadOptions], list[Capture]]
    title: str
    example: str
    request: str = ""


DATASETS = {
    "folder": Dataset(read_folder, "Your own captures", "manifest.csv or ann/001_depth.png"),
    "iiitd": Dataset(
        read_iiitd,
        "IIIT-D RGB-D: 106 people, Kinect v1, 8-bit depth",
        "fold1/training/2/RGB/122.jpg",
        "the Image Analysis and Biometrics Lab, https://iab-rubric.org",
    ),
    "curtin": Dataset(
        read_curtin,
        "CurtinFaces: 52 people, Kinect v1",
        "01/01.mat",
        "Curtin University, through the authors of Li et al., WACV 2013",
    ),
    "eurecom": Dataset(
        read_eurecom,
        "EURECOM KinectFaceDB: 52 people, two sessions, Kinect v1",
        "0001/s1/RGB/rgb_0001_s1_Neutral.bmp",
        "EURECOM, https://rgb-d.eurecom.fr",
    ),
    "vap": Dataset(
        read_vap,
        "VAP RGB-D: 31 people, Kinect v1",
        "(2012-05-16)(151751)/001_1_c.bmp",
        "Aalborg University, https://vap.aau.dk/rgb-d-face-database",
    ),
    "lock3dface": Dataset(
        read_lock3dface,
        "BUAA Lock3DFace: videos of 509 people, two visits, Kinect v2",
        "001_Kinect_FE_1DEPTH/01.png or 001_Kinect_FE_1DEPTH.RAW",
        "Beihang University, https://irip.buaa.edu.cn/lock3dface",
    ),
}
