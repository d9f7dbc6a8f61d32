"""Rendered RGB-D faces with known identity, landmarks and camera.

from stages.synth import Shot, render
capture = render(7, Shot(yaw=30, expression="smile"))
"""

from stages.synth.face_model import FaceModel
from stages.synth.ict import load_ict
from stages.synth.person import Person, make_person
from stages.synth.scene import Render, render, render_depth
from stages.synth.sensor import Sensor
from stages.synth.shot import EXPRESSIONS, OCCLUSIONS, Light, Shot

__all__ = [
    "EXPRESSIONS",
    "OCCLUSIONS",
    "FaceModel",
    "Light",
    "Person",
    "Render",
    "Sensor",
    "Shot",
    "load_ict",
    "make_person",
    "render",
    "render_depth",
]
