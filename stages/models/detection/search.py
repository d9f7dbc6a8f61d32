"""Finding the faces in an upright frame, with as few detector pixels as will do.

Depth suggests where heads are and, unless it shows that the nearest stands alone, so does a
thumbnail. The detector looks at each place through one small window. The depth finder is asked
where the detector has doubts, and first of all in a dim picture.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stages.geometry.face import Face, distinct, subject_first
from stages.geometry.frame import Frame
from stages.geometry.heads import Head, possible_heads, propose_heads, stands_alone
from stages.models.depth.finder import DepthFinder
from stages.models.detection.looks import WINDOW, Look, Picture, is_dim
from stages.models.runtime.sessions import OnnxModel

BEYOND_DOUBT = 0.77
"""A face the wrong way up seldom scores this. In good light, depth is then not asked."""
UNCONFIRMED, MOST_UNCONFIRMED = 0.06, 0.76
"""A face that depth shows and the picture does not may be a shoulder: cut and cap its score."""
CLEAR = 0.65
"""Colour or depth alone is believed at this score. Below it, the other must agree."""
LIKELY = 0.53
"""The score at which colour is believed if there is no depth to ask."""
MOST_ROLL = 55
"""Degrees. The detector misplaces the landmarks of a face that leans further."""
AGREEMENT = 0.2
"""How far apart two sets of landmarks of one face may be on average, as a share of its side."""
REGISTERED = 0.08
"""Further apart than this, depth is taken to lie beside a clear picture, and only confirms it."""
DEPTH_SHARE = 0.4
"""In poor light, depth's and colour's landmarks err apart, and their mean is better than either."""
THUMBNAIL = 160
TIGHT_FILL = 0.55
WINDOW_PER_FACE = 1.8
WINDOW_MM = 400
MAX_WINDOWS = 4
SCANS = (320, 640, 1280, 1920)


class FaceSearch:
    """Searches frames with the depth finder, and with the pack's detector if there is one.

    Each search gives the faces that it believes, the most prominent first.
    """

    def __init__(self, network: Callable[[], OnnxModel] | None, finder: DepthFinder) -> None:
        self._network, self._finder = network, finder

    def quick(self, frame: Frame) -> list[Face]:
        """The subject, and any face that might rival it."""
        return self._search(frame, _Scene.for_subject)

    def thorough(self, frame: Frame) -> list[Face]:
        """What scans at rising resolution show, for a frame in which `quick` found nothing."""
        return self._search(frame, _Scene.for_small_faces) if self._scenes(frame) else []

    def everyone(self, frame: Frame) -> list[Face]:
        """All that one pass shows, and nothing if depth shows nothing like a head."""
        if frame.distances is not None and not possible_heads(frame.distances, frame.focal, 1):
            return []
        return self._search(frame, _Scene.for_everyone)

    def follow(self, frame: Frame, face: Face) -> Face | None:
        """The face that is now where `face` was, or close by."""
        for scene in self._scenes(frame):
            if found := scene.closer(face):
                return found
        found = self._finder.near(frame, face)
        return found if found and found.score >= CLEAR else None

    def _search(
        self, frame: Frame, attempts: Callable[["_Scene"], Iterator[list[Face]]]
    ) -> list[Face]:
        """Make ever costlier attempts, in each picture in turn, until one shows a clear face."""
        scenes, faces = self._scenes(frame), []
        if not scenes:
            faces = [face for face in self._finder(frame) if face.score >= CLEAR]
        for found in (found for scene in scenes for found in attempts(scene)):
            faces = distinct([*found, *faces])
            if any(face.score >= CLEAR for face in found):
                break
        return subject_first(faces, frame)

    def _scenes(self, frame: Frame) -> list["_Scene"]:
        """The frame with each picture that the detector can be shown, any dim one last."""
        if not (network := self._network):
            return []
        pictures = [pixels for pixels in (frame.rgb, frame.ir) if pixels is not None]
        scenes = [_Scene(frame, Picture(network(), p), is_dim(p), self._finder) for p in pictures]
        return sorted(scenes, key=lambda scene: scene.dim)


@dataclass(frozen=True)
class _Scene:
    """One picture of a frame, and the frame's depth."""

    frame: Frame
    picture: Picture
    dim: bool
    finder: DepthFinder

    def for_subject(self) -> Iterator[list[Face]]:
        if self.dim:
            yield self._from_depth()
        heads, depth = self._heads(), self.frame.distances
        if heads and depth is not None and stands_alone(heads[0], depth, self.frame.focal):
            faces = self._at([], heads)
            if faces and faces[0].score >= CLEAR and faces[0].covers(heads[0].centre):
                yield faces
        yield self._at(self.picture.scan(THUMBNAIL), heads)
        yield self._at(self.picture.scan(WINDOW, TIGHT_FILL), [])
        if not self.dim:
            yield self._from_depth()

    def for_small_faces(self) -> Iterator[list[Face]]:
        for side in SCANS:
            yield self._at(self.picture.scan(side), [])
            if side >= max(self.frame.size):
                break

    def for_everyone(self) -> Iterator[list[Face]]:
        if self.frame.distances is None:
            yield self._at(self.picture.scan(SCANS[0]), [])
        elif self.dim:
            yield self._from_depth()
        else:
            heads = self._heads()
            faces = self._at(self.picture.scan(THUMBNAIL), heads)
            explained = all(any(face.covers(head.centre) for face in faces) for head in heads)
            yield faces if explained else faces + self._from_depth(known=faces)

    def closer(self, face: Face) -> Face | None:
        """The face that a window around this one shows, if it is believed."""
        return self._believed(self._look_around(face))

    def _heads(self) -> list[Head]:
        depth = self.frame.distances
        return [] if depth is None else propose_heads(depth, self.frame.focal)[:MAX_WINDOWS]

    def _at(self, glimpsed: list[Face], heads: list[Head]) -> list[Face]:
        """Look closely at the largest faces of a scan, and at the heads that none explains."""
        glimpsed = sorted(glimpsed, key=lambda face: -face.side)
        small = (face for face in glimpsed[MAX_WINDOWS:] if face.score >= CLEAR)
        faces = distinct([*map(self.closer, glimpsed[:MAX_WINDOWS]), *small])
        for head in heads:
            if not any(face.covers(head.centre) for face in faces):
                side = WINDOW_MM * self.frame.focal / head.distance
                faces = distinct([*faces, self._believed(self.picture.look(head.centre, side))])
        return faces

    def _from_depth(self, known: Sequence[Face] = ()) -> list[Face]:
        """The depth finder's further faces, with their landmarks refined in the picture."""
        new = distinct([*known, *self.finder(self.frame)])[len(known) :]
        return distinct(_joined(self._look_around(face), face) for face in new)

    def _look_around(self, face: Face) -> Look:
        return self.picture.look(face.centre, WINDOW_PER_FACE * face.side)

    def _believed(self, look: Look) -> Face | None:
        face = look.face
        if not face or abs(face.roll) > MOST_ROLL:
            return None
        if face.score >= BEYOND_DOUBT and not look.poor:
            return face
        if not (self.frame.metric and self.frame.distance_at(face.centre, face.side / 4)):
            return face if face.score >= LIKELY else None
        return _joined(look, self.finder.near(self.frame, face))


def _joined(look: Look, in_depth: Face | None) -> Face | None:
    """One face from what a window and the depth finder show of the same place."""
    seen = look.face
    if seen and in_depth:
        apart = np.linalg.norm(seen.landmarks - in_depth.landmarks, axis=1).mean()
        if apart < AGREEMENT * in_depth.side:
            shifted = seen.score >= CLEAR and apart > REGISTERED * in_depth.side
            share = DEPTH_SHARE if (look.poor or seen.score < LIKELY) and not shifted else 0
            landmarks = seen.landmarks + share * (in_depth.landmarks - seen.landmarks)
            return Face(seen.box, landmarks, max(seen.score, in_depth.score))
    if in_depth and not look.blank:
        in_depth = replace(in_depth, score=min(in_depth.score - UNCONFIRMED, MOST_UNCONFIRMED))
    clear = (f for f in (seen, in_depth) if f and f.score >= CLEAR and abs(f.roll) <= MOST_ROLL)
    return max(clear, key=lambda face: face.score, default=None)
