"""Whether the lower half of a face is covered."""

import cv2
import numpy as np

_CELLS = 28
_EYES, _MOUTH = np.s_[9:15, 7:21], np.s_[17:26, 9:19]


def mouth_detail(rgb: np.ndarray) -> float:
    """A crop's coarse detail round the mouth, over that round the eyes. A plain mask has little."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    detail = np.abs(cv2.Laplacian(grey, cv2.CV_32F))
    mouth, eyes = (np.sort(detail[part], axis=None) for part in (_MOUTH, _EYES))
    return float((mouth[len(mouth) // 2] + 0.2) / (eyes[len(eyes) // 2] + 0.2))
